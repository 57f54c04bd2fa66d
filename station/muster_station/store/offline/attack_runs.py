"""What the stored attack samples gave offline. Only totals are kept, so it holds no one's data."""

import hashlib
import json
from dataclasses import asdict, dataclass
from typing import Any

from muster_station.plan.systems import SystemPlan
from muster_station.store.records.records import Records

_FACT = "offline attacks"
_RUN = """SELECT id, subject, kind FROM all_transactions WHERE system = ? AND kind <> 'enrolment'
    AND disposition IN ('decided', 'undecided') ORDER BY id"""


@dataclass(frozen=True)
class AttackRun:
    system: str
    captured_by: str
    """The system whose samples were run."""
    matcher: str
    """What it says it is."""
    matcher_digest: str
    threshold: float
    basis: str
    """The `basis_of` its samples when it was run."""
    species: dict[str, dict[str, dict[str, Any]]]
    """The fields of each species' rates."""
    bpcer: dict[str, Any]
    notes: list[str]


def matcher_digest(system: SystemPlan) -> str:
    """Its settings may hold a login, so they are not stored."""
    return _digest(system.matcher and system.matcher.model_dump(mode="json", exclude_defaults=True))


def basis_of(study: Records, captured_by: str) -> str:
    """It changes with a further transaction, a void, an erasure, or another kind of interval."""
    analysis = study.plan.analysis
    run = list(map(tuple, study.ledger.rows(_RUN, captured_by)))
    return _digest([run, analysis.confidence, analysis.sides, analysis.method])


def save(study: Records, run: AttackRun) -> None:
    """It is kept in study.db, so it is audited, backed up and merged with the rest."""
    study.set_fact(_FACT, json.dumps(asdict(run), allow_nan=False))


def latest(study: Records) -> list[AttackRun]:
    """The last run of each system, matcher and threshold."""
    stored = study.ledger.column("SELECT value FROM study_facts WHERE key = ? ORDER BY id", _FACT)
    runs = (AttackRun(**json.loads(text)) for text in stored)
    return list({(r.system, r.matcher, r.matcher_digest, r.threshold): r for r in runs}.values())


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
