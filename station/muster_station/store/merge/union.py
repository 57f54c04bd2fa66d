"""Putting several copies' rows together. Ids are unique and rows never change, so it is a union."""

import hashlib
import itertools
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version

from muster_station.clock import Clock
from muster_station.errors import MusterError
from muster_station.store.db import audit, rows
from muster_station.store.records.records import Records


def check_compatible(copies: Sequence[Records]) -> None:
    """Refuse what no choice within a merge could settle."""
    for one, other in itertools.combinations(copies, 2):
        both = f"{one.folder} and {other.folder}"
        if one.id != other.id:
            raise MusterError(f"{both} are different studies. Only copies of one can be merged.")
        if {one.mode, other.mode} >= {"live", "rehearsal"}:
            raise MusterError(f"Of {both}, one is live and one is a rehearsal. They never mix.")
        ours, theirs = one.subjects.record_ids(), other.subjects.record_ids()
        if clashes := sorted(s for s in ours.keys() & theirs.keys() if ours[s] != theirs[s]):
            raise MusterError(
                f"{both} each registered someone as {', '.join(clashes[:10])}: they were copied "
                "instead of split. Erase those subjects from one of them, and merge again."
            )
    latest = [copy for copy in copies if not any(_supersedes(other, copy) for other in copies)]
    for other in latest:
        if other.plan != latest[0].plan:
            raise MusterError(
                f"The plans of {latest[0].folder} and {other.folder} were changed separately, and "
                "differ. Put the plan.toml that shall hold into both, amend where that is a "
                "change (on the Plan page, or with 'muster amend'), and merge again. Each visit "
                "keeps the plan that it ran under."
            )


def take_rows(study: Records, source: Records, after: str = "") -> None:
    """Call this inside `atomic`. With `after`, only the rows whose ids follow that one."""
    study.ledger.rows("PRAGMA defer_foreign_keys = ON")  # The tables come in any order.
    for table in ("audit", *rows.all_with_ids(source.ledger)):
        found = source.ledger.connection.execute(f"SELECT * FROM {table} WHERE id > ?", (after,))
        names = [column[0] for column in found.description]
        study.ledger.connection.executemany(
            f"INSERT OR IGNORE INTO {table} ({', '.join(names)}) "
            f"VALUES ({', '.join('?' * len(names))})",
            found,
        )
    study.ledger.restart()


def repeatable(study: Records, date: datetime) -> Records:
    """The same rows, with a ledger whose additions depend on nothing but those rows.

    The salts derive from the subjects' own, so they too are lost when a subject is erased.
    """
    ledger = study.ledger
    heads = sorted(audit.heads(ledger.connection).items())
    salts = ledger.column("SELECT salt FROM subject_records ORDER BY id")
    seed = hashlib.sha256(repr((heads, salts, version("muster-station"))).encode()).digest()
    derived = Records(study.folder, ledger.connection, _Stopped(date))
    draws = itertools.count()
    derived.ledger.random_bytes = lambda n: hashlib.shake_256(b"%d" % next(draws) + seed).digest(n)
    derived.station.operator = "merge"
    return derived


def renumber_plans(study: Records) -> None:
    """Keep one number for one plan, where stations amended separately."""
    in_force = study.ledger.rows(
        """SELECT id, number FROM all_plans WHERE author IS NOT NULL
            OR id IN (SELECT plan_id FROM visit_records)
            OR id = (SELECT max(id) FROM plan_versions WHERE author IS NULL)
        ORDER BY id"""
    )
    versions = itertools.groupby(in_force, key=lambda row: study.plans.plan(row["id"]))
    for number, (_, alike) in enumerate(versions, 1):
        for row in alike:
            if row["number"] != number:
                study.ledger.add("plan_renumberings", plan_id=row["id"], number=number)


def to_void(study: Records) -> list[tuple[str, str]]:
    """Transactions that a correction at another station would have voided, with the reason."""
    found = study.ledger.rows(
        """SELECT t.id, 'reference_void' FROM all_transactions t
        WHERE t.disposition <> 'void' AND t.kind <> 'enrolment' AND (t.system, t.handle) IN (
            SELECT system, handle FROM reference_records
            WHERE version = 1
                AND id IN (SELECT reference_id FROM reference_voids WHERE reason <> 'lost')
        )"""
    )
    own = [(id, "same_person") for id in study.transactions.against_oneself()]
    return sorted([(id, reason) for id, reason in found] + own)


def surviving_subjects(study: Records, source: Records) -> dict[str, str]:
    """The source's subjects that the merged study still has, with their records' ids."""
    return dict(source.subjects.record_ids().items() & study.subjects.record_ids().items())


def erased_people(study: Records) -> set[str]:
    return set(study.ledger.column("SELECT record_id FROM tombstones"))


def _supersedes(newer: Records, older: Records) -> bool:
    """An edited draft does not replace the plan under which another station has begun."""
    theirs, ours = older.plans.current(), newer.plans.current()
    known = newer.ledger.value("SELECT 1 FROM plan_versions WHERE id = ?", theirs.id)
    return bool(known) and ours.id != theirs.id and (ours.author is not None or older.mode is None)


class _Stopped(Clock):
    def __init__(self, date: datetime) -> None:
        self._date = date.astimezone(UTC)

    def date(self) -> datetime:
        return self._date
