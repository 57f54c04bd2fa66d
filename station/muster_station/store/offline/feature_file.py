"""The file in which a corpus's features are cached."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from muster_station.errors import StorageFault
from muster_station.store.db import schema
from muster_station.store.folder.layout import OFFLINE

FILE = Path(OFFLINE, "features.db")
_TABLE = "CREATE TABLE IF NOT EXISTS made (name BLOB PRIMARY KEY, subject TEXT, box BLOB) STRICT"


def keep_only(folder: Path, subjects: set[str]) -> None:
    """Drop the whole cache if it holds a subject of this study who is not among these."""
    if not (folder / FILE).exists():
        return
    try:
        with connected(folder) as connection:
            held = {subject for (subject,) in connection.execute("SELECT subject FROM made")}
        if held <= {None, *subjects}:
            return
    except StorageFault:
        pass  # Nobody can tell whom it holds.
    schema.remove(folder / FILE)


@contextmanager
def connected(folder: Path) -> Iterator[sqlite3.Connection]:
    file = folder / FILE
    file.parent.mkdir(mode=0o700, exist_ok=True)
    if not file.exists():
        file.touch(mode=0o600)
    try:
        with closing(sqlite3.connect(file, timeout=30)) as connection:
            connection.execute(_TABLE)
            yield connection
    except sqlite3.OperationalError as error:
        raise StorageFault(schema.explain(error, file)) from error
    except sqlite3.DatabaseError as error:
        raise StorageFault(
            f"{file} is damaged. Delete it: it holds only what can be extracted again."
        ) from error
