"""The verdicts of the review, the samples that it shows, and the study as it was without it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import Final, Literal

from muster_station.store.db import audit
from muster_station.store.db.rows import AMONG, listed
from muster_station.store.records.records import Records

Verdict = Literal["sound", "void", "reassign", "link", "re_enrol"]
EVENT: Final = "review"
_CHANGED = ("transaction_ends", "reference_voids", "visit_holders", "subject_links")
_WITH_REPEATS = f"""WITH RECURSIVE made(id) AS (
        SELECT id FROM transaction_records WHERE id {AMONG}
        UNION SELECT t.id FROM transaction_records t JOIN made ON t.repeats = made.id
    ) SELECT id FROM made"""


@dataclass(frozen=True)
class Review:
    """One verdict. It is stored as an event, right after the rows that carry it out."""

    verdict: Verdict
    reason: str
    origin: str
    """Why it was looked at: a kind of suspect, "random", or "error"."""
    blind: bool
    """Whether the origin was hidden from the person who judged."""
    trial: str
    """The transaction that was on the screen, or a corpus's place and the mark of its file."""
    rows: int = 0
    id: str = ""

    @property
    def columns(self) -> dict[str, str]:
        sight = "blind" if self.blind else "open"
        detail = f"{self.verdict} {self.reason} {self.origin} {sight}"
        return {"detail": detail, "value": f"{self.rows} {self.trial}"}

    @property
    def row_ids(self) -> list[str]:
        counter, chain = audit.split_id(self.id)
        return [audit.row_id(n, chain) for n in range(counter - self.rows, counter)]

    @property
    def place(self) -> str:
        """Of its corpus. Empty for the study's own records."""
        return self.trial.rpartition("/")[0]

    @property
    def file(self) -> str:
        """The mark of a corpus's file, without the place."""
        return self.trial.rpartition("/")[2]


@dataclass(frozen=True)
class KeptSample:
    id: str
    """Its presentation's."""
    digest: str
    outcome: str
    transaction_id: str
    subject: str
    system: str
    instance: str | None
    visit: int
    kind: str
    accepted: int | None


def every(study: Records) -> list[Review]:
    """A verdict that is noted at two subjects' visits is given once."""
    sql = "SELECT id, detail, value FROM event_records WHERE kind = ? ORDER BY id"
    found: dict[str, Review] = {}
    for id, detail, value in study.ledger.rows(sql, EVENT):
        (verdict, reason, origin, sight), (rows, trial) = detail.split(), value.split()
        review = Review(verdict, reason, origin, sight == "blind", trial, int(rows), id)
        if found.keys().isdisjoint(review.row_ids):
            found[id] = review
    return list(found.values())


def voided(study: Records) -> list[str]:
    """The system of each transaction that a verdict made void."""
    ids = listed([id for review in every(study) for id in review.row_ids])
    return study.ledger.column(
        f"""SELECT t.system FROM transaction_ends e
        JOIN transaction_records t ON t.id = e.transaction_id
        WHERE e.id {AMONG} AND e.disposition = 'void'""",
        ids,
    )


@contextmanager
def undone(snapshot: Records) -> Iterator[None]:
    """Inside, a private copy is as if no verdict had been given, nor its voids repeated."""
    ledger = snapshot.ledger
    ids = listed([id for review in every(snapshot) for id in review.row_ids])
    ledger.rows("SAVEPOINT before_review")
    try:
        for table in _CHANGED:
            ledger.rows(f"DELETE FROM {table} WHERE id {AMONG}", ids)
        ledger.rows(f"DELETE FROM transaction_records WHERE id IN ({_WITH_REPEATS})", ids)
        ledger.restart()
        yield
    finally:
        ledger.connection.rollback()
        ledger.restart()


def kept_samples(study: Records, subject: str) -> list[KeptSample]:
    """Those of the subject's transactions that stand, in the order of capture."""
    own = {"id": "p.id", "digest": "p.sample_sha256", "outcome": "p.outcome"}
    own |= {"transaction_id": "t.id"}
    columns = ", ".join(own.get(field.name, f"t.{field.name}") for field in fields(KeptSample))
    rows = study.ledger.rows(
        f"""SELECT {columns} FROM all_transactions t
        JOIN attempt_records a ON a.transaction_id = t.id
        JOIN presentation_records p ON p.attempt_id = a.id AND p.sample_kept
        WHERE t.subject = ? AND t.disposition <> 'void' AND t.purpose IN ('planned', 'extra')
            AND NOT EXISTS (SELECT 1 FROM sample_deletions WHERE transaction_id = t.id)
        ORDER BY p.id""",
        subject,
    )
    return [KeptSample(*row) for row in rows]


def transaction_of(study: Records, presentation_id: str) -> str | None:
    found: str | None = study.ledger.value(
        """SELECT a.transaction_id FROM presentation_records p
        JOIN attempt_records a ON a.id = p.attempt_id WHERE p.id = ?""",
        presentation_id,
    )
    return found
