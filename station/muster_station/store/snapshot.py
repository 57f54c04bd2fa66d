"""A consistent, private copy of study.db. Analysis reads this, so it never holds up a station."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from muster_station.clock import Clock
from muster_station.errors import REPAIR, NeedsRepair
from muster_station.plan.load import PLAN_FILE, parse_plan, read_plan_text
from muster_station.store.db import migrations, schema
from muster_station.store.db.rows import listed
from muster_station.store.folder import layout, staging, stamps
from muster_station.store.records import records
from muster_station.store.vault import pairing, vault

_IN_MEMORY_BYTES = 128 * 2**20
_STEP_PAGES, _MOST_PASSES = 256, 4
_WAIT_S = 30


class Snapshot(records.Records):
    """Needs neither the station's lock nor the passphrase, and runs none of the plan's code.

    A repair passes the `file` to read. That file is not checked against the study's vault.
    """

    def __init__(self, folder: Path, file: Path | None = None) -> None:
        if staging.is_unfinished(folder):
            with suppress(layout.InUse), layout.lock(folder):
                pass
        stamp = None if file else stamps.read(folder)
        self._file = file = file or folder / schema.DATABASE
        # With no name, SQLite spills to a private file that goes when the copy is closed.
        is_large = file.exists() and file.stat().st_size > _IN_MEMORY_BYTES
        name = "" if is_large else ":memory:"
        copy = sqlite3.connect(name, isolation_level=None, check_same_thread=False)
        try:
            copy.execute("PRAGMA cache_size = -32768")
            if file.exists():
                with closing(schema.connect(file, wait_s=_WAIT_S)) as source, schema.faults(file):
                    _copy(source, copy)
                schema.check_readable(copy, file)
                self.stored_format = migrations.version_of(copy)
                migrations.upgrade(copy, "study", file)
            else:
                records.found(copy, folder, text_of_unused_plan(folder), Clock())
                self.stored_format = schema.FORMAT
            super().__init__(folder, copy, Clock())
            pairing.check_stamp_file(self, stamp)
        except BaseException:
            copy.close()
            raise

    def lacks(self, ids: Iterable[str]) -> set[str]:
        """A row that a running station has added since the snapshot does not count as lacking."""
        if not (lacking := super().lacks(ids)) or not self._file.exists():
            return lacking
        with closing(schema.connect(self._file, wait_s=_WAIT_S)) as now, schema.faults(self._file):
            return {id for (id,) in now.execute(records.LACKING, (listed(lacking),))}

    def save(self, file: Path) -> None:
        """Write a new study.db, which holds no trace of deleted rows."""
        file.touch(mode=0o600)
        with schema.faults(file):
            into = os.fsencode(file.absolute())
            self.ledger.connection.execute("VACUUM INTO CAST(? AS TEXT)", (into,))

    def has_sessions(self) -> bool:
        """Whether a session of attacks was ever begun."""
        return bool(self.ledger.value("SELECT 1 FROM visit_records WHERE number = 0"))

    def count_erased(self) -> int:
        """How many people were erased. The view is slow, so it is read only if someone was."""
        return len(self.table("tombstones", "id")[1] and self.table("erasures", "id")[1])

    def table(self, name: str, *columns: str) -> tuple[list[str], list[tuple[Any, ...]]]:
        """The column names and rows of a view or table; all its columns unless some are named."""
        with self._reading(name, columns) as cursor:
            return [column[0] for column in cursor.description], cursor.fetchall()

    def batches(self, name: str, *columns: str) -> Iterator[list[tuple[Any, ...]]]:
        """The rows of a view or table, a few thousand at a time."""
        with self._reading(name, columns) as cursor:
            while rows := cursor.fetchmany(8192):
                yield rows

    @contextmanager
    def _reading(self, name: str, columns: Sequence[str]) -> Iterator[sqlite3.Cursor]:
        chosen = ", ".join(f'"{column}"' for column in columns) or "*"
        with self.ledger.lock, schema.faults(self.ledger.file):
            yield self.ledger.connection.execute(f'SELECT {chosen} FROM "{name}"')


class _KeepsChanging(Exception):
    pass


def _copy(source: sqlite3.Connection, copy: sqlite3.Connection) -> None:
    """In short steps, between which a station can write. SQLite then starts the copy afresh.

    A study that never rests, as in an unattended rehearsal, is copied in one step instead.
    """
    steps = 0

    def count(status: int, remaining: int, pages: int) -> None:
        nonlocal steps
        _give_up_if_busy(status)
        steps += 1
        if steps > _MOST_PASSES * (pages // _STEP_PAGES + 1):
            raise _KeepsChanging

    try:
        source.backup(copy, pages=_STEP_PAGES, progress=count)
    except _KeepsChanging:
        source.backup(copy, progress=lambda status, *_: _give_up_if_busy(status))


def _give_up_if_busy(status: int) -> None:
    """The source's whole timeout has passed by then, and Python would try again for ever."""
    if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        raise sqlite3.OperationalError("database is locked")


def text_of_unused_plan(folder: Path) -> str:
    """The plan of a study that has no study.db yet. A vault shows that it had one, and lost it."""
    if vault.exists(folder):
        raise NeedsRepair(f"{folder} has a vault but no {schema.DATABASE}. Please {REPAIR}.")
    text = read_plan_text(folder)
    parse_plan(text, str(folder / PLAN_FILE))
    return text
