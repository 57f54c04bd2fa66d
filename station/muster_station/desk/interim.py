"""Interim analyses (7.3.7): when one is due, and the dated snapshots that a study keeps."""

import json
from dataclasses import dataclass
from typing import Any, Final

from muster_station.store.records.records import Records
from muster_station.store.study import Study

EVENT: Final = "interim_analysis"


@dataclass(frozen=True)
class Interim:
    id: str
    time: str
    operator: str
    finished_visits: int
    summary: dict[str, Any]
    """Rates by system, verdicts and flags. It holds nothing about any one person."""


def due(study: Records) -> int | None:
    """The latest of the plan's checkpoints that has been reached with no analysis since."""
    checkpoints = study.plan.analysis.interim_after
    if not checkpoints:
        return None
    finished = sum(visit.state == "finished" for visit in study.visits.all())
    analysed = max((int(event.value or 0) for event in study.events.of_kind(EVENT)), default=0)
    return max((point for point in checkpoints if analysed < point <= finished), default=None)


def reminder(checkpoint: int) -> str:
    return f"An interim analysis is due, at {checkpoint:,} finished visits."


def save(study: Study, finished_visits: int, summary: dict[str, Any]) -> Interim:
    """It is kept in study.db, so it is audited, backed up and merged with the rest."""
    with study.atomic():
        id = study.events.add(EVENT, value=finished_visits)
        study.set_fact(_key(id), json.dumps(summary, allow_nan=False))
    return next(interim for interim in saved(study) if interim.id == id)


def saved(study: Records) -> list[Interim]:
    """Oldest first."""
    return [
        Interim(
            e.id, e.time, e.operator, int(e.value or 0), json.loads(study.fact(_key(e.id)) or "{}")
        )
        for e in study.events.of_kind(EVENT)
    ]


def _key(event_id: str) -> str:
    return f"interim {event_id}"
