"""Transactions, with their attempts, presentations and candidate lists."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from muster_station.protocol.blocks import Block
from muster_station.protocol.presentation import Presented
from muster_station.protocol.transaction import AttemptResult
from muster_station.protocol.trial_kinds import TRIAL_KINDS, StoredKind, TrialKind
from muster_station.store.db.ledger import Ledger
from muster_station.store.records.station import Station

Disposition = Literal["pending", "decided", "undecided", "barred", "void", "not_run"]
Purpose = Literal["planned", "extra", "practice", "off_protocol"]


@dataclass(frozen=True)
class Transaction:
    id: str
    visit_id: str
    subject: str
    visit: int
    system: str
    kind: StoredKind
    impostor_level: int | None
    sequence: int
    purpose: Purpose
    repeats: str | None
    claimed: str | None
    handle: str | None
    disposition: Disposition
    accepted: int | None
    duration_s: float | None
    reason: str | None
    started_at: str | None
    characteristic: str | None
    levels: str | None
    instance: str | None
    artefact: str | None
    species: str | None

    @cached_property
    def block(self) -> Block:
        """As it was planned. `Transactions.levels` has any corrections."""
        levels = tuple(json.loads(self.levels).items()) if self.levels else ()
        return Block(self.system, levels, self.instance)

    @property
    def trial(self) -> TrialKind:
        return TRIAL_KINDS[self.kind, self.impostor_level]

    @property
    def is_enrolment(self) -> bool:
        return self.kind == "enrolment"

    @property
    def counts(self) -> bool:
        return self.purpose in ("planned", "extra")

    @property
    def was_run(self) -> bool:
        return self.disposition in ("decided", "undecided")


@dataclass(frozen=True)
class Attempt:
    id: str
    level: int
    number: int
    after_decision: int
    result: AttemptResult


def slot_columns(trial: TrialKind, block: Block) -> dict[str, object]:
    return {
        "kind": trial.kind,
        "impostor_level": trial.impostor_level,
        "system": block.system,
        "levels": json.dumps(dict(block.levels)) if block.levels else None,
        "instance": block.instance,
    }


def _columns(record: Any) -> str:
    return ", ".join(field.name for field in fields(record))


_SELECT = f"SELECT {_columns(Transaction)} FROM all_transactions"
_SAMPLES = """FROM all_transactions t
    JOIN attempt_records a ON a.transaction_id = t.id
    JOIN presentation_records p ON p.attempt_id = a.id AND p.sample_sha256 IS NOT NULL"""
_CHANGERS = ("transaction_records", "transaction_starts", "transaction_ends")
# The plus keeps SQLite from going through the whole visit by its index.
_CHANGED_SINCE = """+visit_id = ?1 AND id IN (SELECT id FROM transaction_records WHERE id > ?2
    UNION ALL SELECT transaction_id FROM transaction_starts WHERE id > ?2
    UNION ALL SELECT transaction_id FROM transaction_ends WHERE id > ?2)"""
_VISITS_HELD = 64


class _Held(NamedTuple):
    """A visit's transactions, as they were when `last_row` had been added."""

    upheavals: int
    """How often the study had changed in a way that can touch any transaction."""
    changes: int
    last_row: str
    made: list[Transaction]


class Transactions:
    def __init__(self, ledger: Ledger, station: Station) -> None:
        self._ledger = ledger
        self._station = station
        self._held: dict[str, _Held] = {}

    def get(self, id: str) -> Transaction:
        return self._where("id = ?", id)[0]

    def in_visit(self, visit_id: str) -> list[Transaction]:
        """In the sequence in which each system runs them.

        The runner asks several times for each transaction, so only what has changed is read again.
        """
        ledger, held = self._ledger, self._held.get(visit_id)
        with ledger.lock:
            upheavals = ledger.rollbacks + ledger.additions["visit_holders"]
            changes = sum(ledger.additions[table] for table in _CHANGERS)
        if held and (held.upheavals, held.changes) == (upheavals, changes):
            return held.made.copy()
        last_row = ledger.value("SELECT max(id) FROM audit")
        if held and held.upheavals == upheavals:
            made = held.made + self._where(_CHANGED_SINCE, visit_id, held.last_row)
        else:
            made = self._where("visit_id = ?", visit_id)
        made = sorted({t.id: t for t in made}.values(), key=attrgetter("sequence", "id"))
        if len(self._held) >= _VISITS_HELD:
            self._held = {}
        self._held[visit_id] = _Held(upheavals, changes, last_row, made)
        return made.copy()

    def of(self, subject: str) -> list[Transaction]:
        return self._where("subject = ? ORDER BY visit, id", subject)

    def begun(self, visit_id: str) -> list[Transaction]:
        """In the order in which they were started."""
        start = "SELECT max(id) FROM transaction_starts WHERE transaction_id = all_transactions.id"
        return self._where(f"visit_id = ? AND started_at NOTNULL ORDER BY ({start})", visit_id)

    def levels(self, visit_id: str) -> dict[str, dict[str, str]]:
        """By transaction, its level of each planned or noted condition, as corrected."""
        found: dict[str, dict[str, str]] = {}
        sql = "SELECT transaction_id, condition, level FROM all_transaction_conditions"
        for id, condition, level in self._ledger.rows(f"{sql} WHERE visit_id = ?", visit_id):
            found.setdefault(id, {})[condition] = level
        return found

    def claiming(self, subject: str) -> list[Transaction]:
        claims = "SELECT transaction_id FROM transaction_starts WHERE claimed = ?"
        return self._where(f"id IN ({claims})", subject)

    def latest(self, system: str, count: int) -> list[Transaction]:
        """The last ones that this station began on the system, newest first."""
        ids = self._ledger.column(
            """SELECT t.id FROM transaction_starts s
            JOIN transaction_records t ON t.id = s.transaction_id
            WHERE t.system = ? AND s.station = ? ORDER BY s.id DESC LIMIT ?""",
            system,
            self._station.name,
            count,
        )
        return [self.get(id) for id in ids]

    def against_oneself(self) -> list[str]:
        """Transactions, not yet void, that compared someone with their own second registration."""
        return self._ledger.column(
            """SELECT DISTINCT t.id FROM duplicates d
            JOIN all_transactions t ON t.subject = d.original
            WHERE t.disposition <> 'void' AND t.kind <> 'enrolment' AND t.visit > 0 AND (
                t.claimed = d.subject OR t.claimed IS NULL AND EXISTS (
                    SELECT 1 FROM reference_records r
                    WHERE r.subject = d.subject AND r.system = t.system AND r.at <= t.started_at
                )
            ) ORDER BY 1"""
        )

    def claims(self, system: str, trial: TrialKind) -> Counter[str]:
        """How often each reference has been the target in this kind of trial."""
        return Counter(
            self._ledger.column(
                """SELECT claimed FROM all_transactions WHERE system = ? AND kind = ?
                AND impostor_level IS ? AND disposition IN ('decided', 'undecided')""",
                system,
                trial.kind,
                trial.impostor_level,
            )
        )

    def add(
        self,
        visit_id: str,
        block: Block,
        trial: TrialKind,
        sequence: int,
        purpose: Purpose = "planned",
        repeats: str | None = None,
        **attack: str | None,
    ) -> str:
        """`attack` may hold `artefact` and `species`."""
        return self._ledger.add(
            "transaction_records",
            visit_id=visit_id,
            sequence=sequence,
            purpose=purpose,
            repeats=repeats,
            **slot_columns(trial, block),
            **attack,
        )

    def repeat(self, id: str) -> str:
        """Plan a void transaction again, as it was first planned and in the same place."""
        (row,) = self._ledger.rows("SELECT * FROM transaction_records WHERE id = ?", id)
        trial = TRIAL_KINDS[row["kind"], row["impostor_level"]]
        block = self.get(id).block
        attack = {key: row[key] for key in ("artefact", "species")}
        return self.add(
            row["visit_id"], block, trial, row["sequence"], row["purpose"], id, **attack
        )

    def start(self, id: str, configuration_id: str, **claim: str | None) -> None:
        """`claim` may hold `claimed`, `handle`, `reference_id`, `characteristic` and `post`."""
        self._ledger.add(
            "transaction_starts",
            transaction_id=id,
            configuration_id=configuration_id,
            **claim,
            **self._station.signature,
        )

    def end(
        self,
        id: str,
        disposition: Disposition,
        reason: str,
        *,
        accepted: bool = False,
        duration_s: float | None = None,
        author: str | None = None,
    ) -> None:
        """An attempt that is still open ends with its transaction, as interrupted."""
        counted = disposition in ("decided", "undecided", "barred")
        with self._ledger.atomic():
            for attempt_id in self._ledger.column(
                """SELECT id FROM attempt_records a WHERE transaction_id = ?
                AND NOT EXISTS (SELECT 1 FROM attempt_ends WHERE attempt_id = a.id)""",
                id,
            ):
                self.end_attempt(attempt_id, AttemptResult("interrupted", reason))
            self._ledger.add(
                "transaction_ends",
                transaction_id=id,
                disposition=disposition,
                accepted=accepted if counted else None,
                duration_s=duration_s,
                reason=reason,
                author=author,
            )

    def attempts(self, id: str) -> list[Attempt]:
        rows = self._ledger.rows(
            f"""SELECT id, level, number, after_decision, {_columns(AttemptResult)}
            FROM all_attempts WHERE transaction_id = ? ORDER BY id""",
            id,
        )
        return [Attempt(r[0], r[1], r[2], r[3], AttemptResult(*r[4:])) for r in rows]

    def start_attempt(self, id: str, level: int, number: int, after_decision: bool) -> str:
        return self._ledger.add(
            "attempt_records",
            transaction_id=id,
            level=level,
            number=number,
            after_decision=after_decision,
        )

    def end_attempt(
        self, attempt_id: str, result: AttemptResult, author: str | None = None
    ) -> None:
        self._ledger.add("attempt_ends", attempt_id=attempt_id, author=author, **vars(result))

    def add_presentation(
        self, attempt_id: str, number: int, presented: Presented, *, timed: bool, **about: object
    ) -> None:
        """`about` holds the columns for the spoken words and the sample."""
        self._ledger.add(
            "presentation_records",
            attempt_id=attempt_id,
            number=number,
            outcome=presented.outcome,
            stage=presented.stage,
            waited_s=presented.waited_s if timed else None,
            duration_s=presented.duration_s if timed else None,
            clock_start=presented.answer.clock_start,
            quality=presented.answer.quality,
            flags=" ".join(flag[:30] for flag in presented.answer.flags[:10]) or None,
            **about,
        )

    def add_candidates(self, attempt_id: str, ranked: Sequence[tuple[str, float | None]]) -> None:
        for rank, (candidate, score) in enumerate(ranked, 1):
            self._ledger.add(
                "candidate_records",
                attempt_id=attempt_id,
                rank=rank,
                candidate=candidate,
                score=score,
            )

    def spent_samples(self, subject: str, system: str, claimed: str | None) -> list[str]:
        """Samples that this subject has used in enrolment, or under this claim."""
        return self._ledger.column(
            f"""SELECT DISTINCT p.sample_sha256 {_SAMPLES} WHERE t.subject = ? AND t.system = ?
            AND t.disposition <> 'void' AND (t.kind = 'enrolment' OR t.claimed IS ?)""",
            subject,
            system,
            claimed,
        )

    def recordings(self, subject: str, system: str) -> list[tuple[str, str]]:
        """The utterance and digest of each kept sample from which this subject was enrolled."""
        rows = self._ledger.rows(
            f"""SELECT p.utterance, p.sample_sha256 {_SAMPLES} WHERE t.subject = ? AND t.system = ?
            AND t.kind = 'enrolment' AND t.accepted AND t.purpose IN ('planned', 'extra')
            AND p.sample_kept AND p.outcome IN ('acquired', 'enrolled') ORDER BY p.id""",
            subject,
            system,
        )
        return [(row[0], row[1]) for row in rows]

    def kept_samples(self, subject: str) -> set[str]:
        sql = f"""SELECT p.sample_sha256 {_SAMPLES} WHERE t.subject = ? AND p.sample_kept
            AND NOT EXISTS (SELECT 1 FROM sample_deletions WHERE transaction_id = t.id)"""
        return set(self._ledger.column(sql, subject))

    def history(self, id: str) -> list[dict[str, Any]]:
        """Every ending that the transaction has had, oldest first."""
        rows = self._ledger.rows(
            """SELECT at, disposition, accepted, reason, author FROM transaction_ends
            WHERE transaction_id = ? ORDER BY id""",
            id,
        )
        return [dict(row) for row in rows]

    def _where(self, condition: str, *values: object) -> list[Transaction]:
        rows = self._ledger.rows(f"{_SELECT} WHERE {condition}", *values)
        return [Transaction(*row) for row in rows]
