"""Copies the chosen part of a snapshot's views into a database of plain tables."""

import errno
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from sqlite_utils import Database

from muster_station.protocol.trial_kinds import TRIAL_KINDS
from muster_station.store.db.dictionary import TableEntry
from muster_station.store.db.flat_table import FlatTable
from muster_station.store.offline import samples
from muster_station.store.records import issued, reports, retention
from muster_station.store.snapshot import Snapshot

Rewrite = Callable[[Any], Any]

_TYPES = {"text": str, "time": str, "integer": int, "flag": int, "number": float, "any": bytes}
_OF_TRANSACTIONS = "transaction_id IN (SELECT id FROM out.transactions)"
_OF_ATTEMPTS = "attempt_id IN (SELECT id FROM out.attempts)"
_OF_SYSTEMS = "system IN (SELECT name FROM chosen_systems)"
_OF_VISITS = "visit IN (SELECT number FROM chosen_visits)"
_BY_VISIT = {
    "visits": _OF_VISITS,
    "device_order": _OF_VISITS,
    "transactions": _OF_VISITS,
    "events": _OF_VISITS,
    "artefacts": "code IN (SELECT artefact FROM out.transactions)",
    "transaction_conditions": _OF_TRANSACTIONS,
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
    "transaction_conditions": _OF_TRANSACTIONS,
    "attempts": _OF_TRANSACTIONS,
    "presentations": _OF_ATTEMPTS,
    "candidates": _OF_ATTEMPTS,
    "configurations": "device IN (SELECT name FROM chosen_systems)",
    "facts": """topic IN ('habituation', 'characteristic', 'gallery')
        AND about IN (SELECT name FROM chosen_systems)""",
    "relations": "0",
    "artefacts": "code IN (SELECT artefact FROM out.transactions)",
}
_ALWAYS = {
    "events": f"kind NOT IN ('{issued.KIND}', '{reports.KIND}')",
    "facts": "topic NOT IN ('demographic', 'document', 'booking')",
}
_SOURCES = {"environment": "(SELECT *, at AS time FROM reading_records)"}


class Extract:
    """A new database with these tables, to be filled in their order.

    With no `visits` or no `systems` named, all are meant.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        file: Path,
        tables: Sequence[TableEntry],
        visits: Sequence[int] = (),
        systems: Sequence[str] = (),
    ) -> None:
        self.tables = tables
        self._snapshot = snapshot
        self._db = snapshot.ledger.connection
        self._filters = [_ALWAYS, _BY_VISIT if visits else {}, _BY_SYSTEM if systems else {}]
        self._cursors = ExitStack()
        _create(file, tables)
        # Rows go from one database to the other inside SQLite, which is much quicker than Python.
        self._db.execute("ATTACH ? AS out", (str(file),))
        self._db.executescript(
            """PRAGMA out.journal_mode = OFF; PRAGMA out.synchronous = OFF;
            PRAGMA foreign_keys = OFF;  -- Some tables are filled before those that they refer to.
            CREATE TEMP TABLE chosen_visits (number); CREATE TEMP TABLE chosen_systems (name);"""
        )
        self._db.executemany("INSERT INTO chosen_visits VALUES (?)", zip(visits))
        self._db.executemany("INSERT INTO chosen_systems VALUES (?)", zip(systems))

    def close(self) -> None:
        self._cursors.close()  # One that a fault left half read would keep the file attached.
        self._db.executescript("DETACH out; DROP TABLE chosen_visits; DROP TABLE chosen_systems")

    def copy(self, view: TableEntry, rewrites: Mapping[str, Rewrite]) -> None:
        """`rewrites` says, by column, what becomes of each value that is not null."""
        values = (self._value(view.name, column, rewrites.get(column)) for column in view.columns)
        source = _SOURCES.get(view.name, f"main.{view.name}")
        condition = " AND ".join(dict.fromkeys(f.get(view.name, "1") for f in self._filters))
        with _write_faults():
            self._db.execute(
                f"INSERT INTO out.{view.name} "
                f"SELECT {', '.join(values)} FROM {source} WHERE {condition}"
            )

    def add(self, table: TableEntry, rows: Iterable[Sequence[object]]) -> None:
        marks = ", ".join("?" for _ in table.columns)
        with _write_faults(), self._db:
            self._db.execute("BEGIN")
            self._db.executemany(f"INSERT INTO out.{table.name} VALUES ({marks})", rows)

    def join(self, flat: FlatTable) -> None:
        with _write_faults():
            flat.fill(self._db)

    def put_reasons(self, reasons: Mapping[int, str]) -> None:
        """Say why each plan was amended. These replace any that format 1 kept in study.db."""
        sql = "UPDATE out.plans SET reason = ?2 WHERE plan_version = ?1"
        with _write_faults():
            self._db.execute("UPDATE out.plans SET reason = NULL")
            self._db.executemany(sql, reasons.items())

    def count(self, table: str) -> int:
        return int(self._db.execute(f"SELECT count(*) FROM out.{table}").fetchone()[0])

    def rows(self, table: str, *columns: str) -> Iterator[tuple[Any, ...]]:
        chosen = ", ".join(f'"{column}"' for column in columns) or "*"
        cursor = self._db.execute(f"SELECT {chosen} FROM out.{table} ORDER BY _rowid_")
        return self._cursors.enter_context(closing(cursor))

    def kept_samples(self) -> Iterator[tuple[str, str, str, str]]:
        """Presentation, subject, corpus and digest, of the samples that are still consented to.

        A corpus has one finger or eye of each person, and nothing but usual presentations.
        """
        study = self._snapshot
        retention.check_usable(study)
        rows = self._db.execute(
            f"""SELECT p.id, p.sample_sha256, t.subject, t.claimed, t.system, t.instance, t.kind,
                t.impostor_level, {samples.IS_WRONG} AS wrong
            FROM out.presentations p
            JOIN out.attempts a ON a.id = p.attempt_id
            JOIN out.transactions t ON t.id = a.transaction_id
            WHERE p.sample_kept AND t.disposition <> 'void' AND NOT {samples.IS_REVOKED}
            ORDER BY t.subject, p.id"""
        ).fetchall()
        modalities = {
            name: system.modality
            for version in study.plans.all()
            for name, system in version.plan.systems.items()
        }
        allowed = {name: samples.consenting(study, modalities[name]) for name in modalities}
        for id, digest, subject, claimed, system, instance, kind, level, wrong in rows:
            trial = TRIAL_KINDS[kind, level]
            # An artefact or a replay is a likeness of its source, whoever presents it.
            source = (claimed or subject) if trial.is_imitated else subject
            needed = map(
                study.subjects.agreeing, trial.target_consents if trial.is_imitated else ()
            )
            if subject in allowed[system] and all(source in s for s in (allowed[system], *needed)):
                part = instance if trial.is_usual_presentation and not wrong else "set apart"
                yield id, subject, f"{system} ({part})" if part else system, digest

    def _value(self, view: str, column: str, rewrite: Rewrite | None) -> str:
        if rewrite is None:
            return f"[{column}]"
        name = f"[rewrite {view} {column}]"
        self._db.create_function(name[1:-1], 1, lambda v: None if v is None else rewrite(v))
        return f"{name}([{column}])"


def _create(file: Path, tables: Sequence[TableEntry]) -> None:
    by_name = {table.name: table for table in tables}
    links = {
        table.name: {name: column.refers for name, column in table.columns.items() if column.refers}
        for table in tables
    }
    parents_first = TopologicalSorter({name: link.values() for name, link in links.items()})
    file.touch(mode=0o600)
    with _write_faults(), closing(Database(file, execute_plugins=False)) as database:
        database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        for name in parents_first.static_order():
            sql = database.create_table_sql(
                name,
                {column: _TYPES[entry.type] for column, entry in by_name[name].columns.items()},
                pk=by_name[name].key,
                foreign_keys=list(links[name].items()),
            )
            # A column of mixed values gets no type. Under ANY, SQLite would turn "007" into 7.
            database.execute(sql.replace('" BLOB', '"'))


@contextmanager
def _write_faults() -> Iterator[None]:
    """Raises OSError like any failed write, so that the message names the export, not its draft."""
    try:
        yield
    except sqlite3.OperationalError as error:
        is_full = error.sqlite_errorcode == sqlite3.SQLITE_FULL
        raise OSError(errno.ENOSPC if is_full else errno.EIO, str(error)) from error
