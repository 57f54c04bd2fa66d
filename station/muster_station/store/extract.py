"""Copies the chosen part of a snapshot's views into a database of plain tables."""

import errno
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from muster_station.store.records import issued, retention
from muster_station.store.snapshot import Snapshot

_TYPES = {"text": "TEXT", "time": "TEXT", "integer": "INTEGER", "number": "REAL", "any": ""}
_OF_TRANSACTIONS = "transaction_id IN (SELECT id FROM out.transactions)"
_OF_ATTEMPTS = "attempt_id IN (SELECT id FROM out.attempts)"
_OF_SYSTEMS = "system IN (SELECT name FROM chosen_systems)"
_OF_VISITS = "visit IN (SELECT number FROM chosen_visits)"
_BY_VISIT = {
    "visits": _OF_VISITS,
    "device_order": _OF_VISITS,
    "transactions": _OF_VISITS,
    "events": _OF_VISITS,
    "attempts": _OF_TRANSACTIONS,
    "presentations": _OF_ATTEMPTS,
    "candidates": _OF_ATTEMPTS,
    "environment": """id IN (
        SELECT r.id FROM out.visits v CROSS JOIN (SELECT DISTINCT quantity FROM reading_records) q
        CROSS JOIN reading_records r ON r.quantity = q.quantity AND r.station = v.station
            AND r.at BETWEEN v.checked_in_at AND coalesce(v.closed_at, '9'))""",
}
_BY_SYSTEM = {
    "transactions": _OF_SYSTEMS,
    "events": _OF_SYSTEMS,
    "reference_history": _OF_SYSTEMS,
    "attempts": _OF_TRANSACTIONS,
    "presentations": _OF_ATTEMPTS,
    "candidates": _OF_ATTEMPTS,
    "configurations": "device IN (SELECT name FROM chosen_systems)",
    "facts": """topic IN ('habituation', 'characteristic', 'gallery')
        AND about IN (SELECT name FROM chosen_systems)""",
    "relations": "0",
}
_ALWAYS = {"events": f"kind <> '{issued.KIND}'", "facts": "topic <> 'demographic'"}
_SOURCES = {"environment": "(SELECT *, at AS time FROM reading_records)"}


@dataclass(frozen=True)
class Selection:
    """With no visits or no systems named, all are meant."""

    visits: Sequence[int] = ()
    systems: Sequence[str] = ()
    rewrites: Mapping[tuple[str, str], Callable[[Any], Any]] = field(default_factory=dict)
    """By table and column, what becomes of each value that is not null."""


class Extract:
    """Tables are added in an order in which each comes after those that it refers to."""

    def __init__(self, snapshot: Snapshot, file: Path, selection: Selection) -> None:
        self._snapshot = snapshot
        self._db = snapshot.ledger.connection
        self._selection = selection
        file.touch(mode=0o600)
        self._db.execute("ATTACH ? AS out", (str(file),))
        self._db.executescript(
            """PRAGMA out.journal_mode = OFF; PRAGMA out.synchronous = OFF;
            CREATE TEMP TABLE chosen_visits (number); CREATE TEMP TABLE chosen_systems (name);"""
        )
        self._db.executemany("INSERT INTO chosen_visits VALUES (?)", zip(selection.visits))
        self._db.executemany("INSERT INTO chosen_systems VALUES (?)", zip(selection.systems))

    def close(self) -> None:
        self._db.executescript("DETACH out; DROP TABLE chosen_visits; DROP TABLE chosen_systems")

    def copy(self, view: str, types: Mapping[str, str]) -> None:
        """Only the columns named are copied, so a new column of a view never leaves unasked."""
        chosen = self._selection
        conditions = {
            _ALWAYS.get(view, "1"),
            _BY_VISIT.get(view, "1") if chosen.visits else "1",
            _BY_SYSTEM.get(view, "1") if chosen.systems else "1",
        }
        values = ", ".join(self._value(view, column) for column in types)
        with self._new_table(view, types):
            self._db.execute(
                f"INSERT INTO out.{view} SELECT {values} FROM {_SOURCES.get(view, f'main.{view}')} "
                f"WHERE {' AND '.join(sorted(conditions))}"
            )

    def add(self, table: str, types: Mapping[str, str], rows: Iterable[Sequence[object]]) -> None:
        with self._new_table(table, types):
            marks = ", ".join("?" * len(types))
            self._db.executemany(f"INSERT INTO out.{table} VALUES ({marks})", rows)

    def put_reasons(self, reasons: Mapping[int, str]) -> None:
        """Those of the amendments, which are notes in the vault."""
        sql = "UPDATE out.plans SET reason = ?2 WHERE plan_version = ?1"
        self._db.executemany(sql, reasons.items())

    def count(self, table: str) -> int:
        return int(self._db.execute(f"SELECT count(*) FROM out.{table}").fetchone()[0])

    def rows(self, table: str, *columns: str) -> Iterator[tuple[Any, ...]]:
        chosen = ", ".join(f'"{column}"' for column in columns) or "*"
        return self._db.execute(f"SELECT {chosen} FROM out.{table}")

    def kept_samples(self) -> list[tuple[str, str, str, str]]:
        """Presentation, subject, system and digest, for subjects who still agree to the keeping."""
        retention.check_usable(self._snapshot)
        return self._db.execute(
            """SELECT p.id, t.subject, t.system, p.sample_sha256
            FROM out.presentations p
            JOIN out.attempts a ON a.id = p.attempt_id
            JOIN out.transactions t ON t.id = a.transaction_id
            WHERE p.sample_kept AND t.disposition <> 'void' AND t.subject IN (
                SELECT subject FROM main.facts
                WHERE topic = 'consent' AND about = 'keep_samples' AND value)
            ORDER BY t.subject, p.id"""
        ).fetchall()

    def _value(self, view: str, column: str) -> str:
        rewrite = self._selection.rewrites.get((view, column))
        if rewrite is None:
            return f"[{column}]"
        name = f"[rewrite {view} {column}]"
        self._db.create_function(name[1:-1], 1, lambda v: None if v is None else rewrite(v))
        return f"{name}([{column}])"

    @contextmanager
    def _new_table(self, table: str, types: Mapping[str, str]) -> Iterator[None]:
        columns = ", ".join(f'"{column}" {_TYPES[kind]}' for column, kind in types.items())
        try:
            self._db.execute(f"CREATE TABLE out.{table} ({columns})")
            self._db.execute("BEGIN")
            with self._db:
                yield
                if "id" in types:
                    self._db.execute(f"CREATE UNIQUE INDEX out.{table}_by_id ON {table} (id)")
        except sqlite3.OperationalError as error:
            # As any other failed write, so that the message names the export and not its draft.
            is_full = error.sqlite_errorcode == sqlite3.SQLITE_FULL
            raise OSError(errno.ENOSPC if is_full else errno.EIO, str(error)) from error
