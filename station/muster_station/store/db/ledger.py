"""Adds audited rows to study.db, all or nothing, from any thread."""

import json
import os
import sqlite3
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from importlib.metadata import version
from pathlib import Path
from typing import Any

from muster_station.clock import Clock
from muster_station.errors import StorageFault
from muster_station.store.db import audit, schema


def timestamp(date: datetime) -> str:
    return date.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Ledger:
    def __init__(self, connection: sqlite3.Connection, file: Path, clock: Clock) -> None:
        self.connection = connection
        self.file = file
        self.clock = clock
        self.lock = threading.RLock()
        self.additions: Counter[str] = Counter()
        self.rollbacks = 0
        """These two only grow, and tell a cache when to reload."""
        self.chain_letter = "c"
        self.random_bytes: Callable[[int], bytes] = os.urandom
        """For salts and chains' names. A merge derives them, so that it is repeatable."""
        self.after_commit: Callable[[], None] = lambda: None
        self._thread = threading.local()
        self._chain = ""
        self._counter = 0
        self._link = b""

    @contextmanager
    def atomic(self) -> Iterator[None]:
        """Commit everything inside, or nothing. Blocks may nest; the outermost commits."""
        with self.lock, self.faults():
            if self.connection.in_transaction:
                yield
                return
            before = self.last_id
            self.connection.execute("BEGIN IMMEDIATE")
            try:
                yield
                self.connection.execute("COMMIT")
            except BaseException:
                if self.last_id != before:  # The vault may hold something under those rows' ids.
                    self._chain = ""
                self.rollbacks += 1
                self.connection.rollback()
                raise
            self.after_commit()

    @property
    def last_id(self) -> str | None:
        """The last row added here, which follows all others. None until a chain has begun."""
        return audit.row_id(self._counter, self._chain) if self._chain else None

    def add(self, table: str, **columns: object) -> str:
        """Add one row with its audit entry, and give its id."""
        with self.atomic():
            if not self._chain:
                self._start_chain()
            self._counter += 1
            id = audit.row_id(self._counter, self._chain)
            date = self.clock.date()
            offset_min = (date.utcoffset() or timedelta()) // timedelta(minutes=1)
            row = {"id": id, "at": timestamp(date), "offset_min": offset_min, **columns}
            row["salt"] = self.random_bytes(12)
            marks = ", ".join("?" * len(row))
            self.connection.execute(
                f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", tuple(row.values())
            )
            digest = audit.digest(table, row)
            self._link = audit.link(self._link, id, table, digest)
            self.connection.execute(
                "INSERT INTO audit VALUES (?, ?, ?, ?)", (id, table, digest, self._link)
            )
            self.additions[table] += 1
            return id

    def rows(self, sql: str, *values: object) -> list[Any]:
        """Rows that can be read by column name, by position, or with `**`."""
        while True:
            wait = None if self.is_writing else getattr(self._thread, "wait", None)
            try:
                with self.lock, self.faults():
                    cursor = self.connection.cursor()
                    cursor.row_factory = sqlite3.Row
                    return cursor.execute(sql, values).fetchall()
            except StorageFault as fault:
                if wait is None:
                    raise
                with self.patiently(None):
                    wait(fault)

    @property
    def is_writing(self) -> bool:
        """Whether this thread is inside `atomic`."""
        with self.lock:
            return self.connection.in_transaction

    @contextmanager
    def patiently(self, wait: Callable[[StorageFault], None] | None) -> Iterator[None]:
        """Inside, a read by this thread that fails calls `wait`, and is then tried again."""
        before, self._thread.wait = getattr(self._thread, "wait", None), wait
        try:
            yield
        finally:
            self._thread.wait = before

    def column(self, sql: str, *values: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *values)]

    def value(self, sql: str, *values: object) -> Any:
        """The first value of the first row, or None."""
        return next(iter(self.column(sql, *values)), None)

    def restart(self) -> None:
        """After rows came in from elsewhere: the next row starts a chain that follows them."""
        with self.lock:
            self._chain = ""
            self.rollbacks += 1

    def _start_chain(self) -> None:
        last = self.value("SELECT max(id) FROM audit")
        self._counter = audit.split_id(last)[0] if last else 0
        # The letter keeps spreadsheets from taking an id for a number or a date.
        self._chain, self._link = f"{self.chain_letter}{self.random_bytes(5).hex()}", b""
        heads = json.dumps(audit.heads(self.connection), sort_keys=True)
        self.add("chains", heads=heads, software=f"Muster {version('muster-station')}")

    @contextmanager
    def faults(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            schema.raise_if_damage(error, self.file)
            if isinstance(error, sqlite3.OperationalError) and error.sqlite_errorcode != 1:
                raise StorageFault(schema.explain(error, self.file)) from error
            raise
