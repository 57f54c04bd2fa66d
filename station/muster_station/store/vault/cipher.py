"""One SQLCipher file of the vault: opening it, writing to it, and naming its faults."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import Any

import sqlcipher3

from muster_station.errors import NeedsRepair, StorageFault
from muster_station.store.db import migrations, schema
from muster_station.store.folder import staging, stamps
from muster_station.store.folder.stamps import Stamp

_PAGE_BYTES = 4096


class WrongKey(Exception):
    """A wrong key and a damaged first page look alike."""


def connect(file: Path, key: str, tables: str, *, durable: bool) -> Any:
    """Open the file in the format that it has. A new one is given the tables."""
    if not file.exists():
        staging.make_folder(file.parent)
        file.touch(mode=0o600)
    connection = sqlcipher3.connect(file, isolation_level=None, check_same_thread=False)
    try:
        connection.execute("PRAGMA cipher_log_level = NONE")
        connection.execute(f'PRAGMA key = "{key}"')
        version = migrations.version_of(connection)
        schema.check_version(version, file)
        connection.executescript("PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY")
        schema.set_durability(connection, durable=durable)
        if version == 0:
            script = f"BEGIN; {tables} PRAGMA user_version = {schema.FORMAT}; COMMIT;"
            connection.executescript(script)
    except BaseException as error:
        connection.close()
        if "not a database" in str(error):
            raise WrongKey from None
        raise
    return connection


def in_memory(connection: Any, file: Path, key: str) -> Any:
    """A copy of the open file, which can be upgraded while the file stays as it is."""
    copy = sqlcipher3.connect(":memory:", isolation_level=None, check_same_thread=False)
    copy.execute("ATTACH ? AS stored KEY ?", (str(file), key))
    copy.executescript(
        f"""SELECT sqlcipher_export('main', 'stored'); DETACH stored;
        PRAGMA user_version = {migrations.version_of(connection)}"""
    )
    return copy


def export(connection: Any, file: Path, key: str) -> None:
    """Write the open database to a new file, under another key and in the same format."""
    file.touch(mode=0o600)
    connection.execute("ATTACH ? AS new KEY ?", (str(file), key))
    try:
        connection.executescript(
            f"""SELECT sqlcipher_export('new');
            PRAGMA new.user_version = {migrations.version_of(connection)}"""
        )
    finally:
        connection.execute("DETACH new")


def is_cut_short(file: Path) -> bool:
    """With a journal beside it, a file may be in any state."""
    size = file.stat().st_size
    return (size == 0 or size % _PAGE_BYTES > 0) and not schema.journal_of(file).exists()


def looks_damaged(file: Path, earlier: Path | None) -> bool:
    """What shows without the key, beside an earlier version that is known to be whole.

    Each write of a page makes all of it new random bytes. So a page is damaged if it has a run of
    zeros, or if only a part of it has changed.
    """
    for page, before in zip_longest(
        _pages(file), _pages(earlier) if earlier else (), fillvalue=b""
    ):
        ends_alike = page[16:32] == before[16:32] or page[-16:] == before[-16:]
        if bytes(16) in page or (page and page != before and ends_alike):
            return True
    return False


def _pages(file: Path) -> Iterator[bytes]:
    with file.open("rb") as content:
        while page := content.read(_PAGE_BYTES):
            yield page


def commit(connection: Any, *statements: tuple[str, Sequence[Any]]) -> None:
    """Each statement is run once for each of its rows."""
    connection.execute("BEGIN IMMEDIATE")
    try:
        for sql, rows in statements:
            connection.executemany(sql, rows)
        connection.execute("COMMIT")
    except BaseException:
        connection.rollback()
        raise


def stamp_in(connection: Any) -> Stamp | None:
    """None for a file of format 1."""
    if migrations.version_of(connection) == 1:
        return None
    rows = connection.execute("SELECT text FROM stamp").fetchall()
    return stamps.parse(rows[0][0]) if rows else None


def stamping(stamp: Stamp | None) -> tuple[str, Sequence[Any]]:
    """A statement for `commit`."""
    return "REPLACE INTO stamp (rowid, text) VALUES (1, ?)", [(stamp.text,)] if stamp else []


@contextmanager
def faults(file: Path) -> Iterator[None]:
    try:
        yield
    except (sqlcipher3.OperationalError, OSError) as error:
        raise StorageFault(schema.explain(error, file)) from error
    except sqlcipher3.DatabaseError as error:
        raise NeedsRepair(schema.explain(error, file)) from error
