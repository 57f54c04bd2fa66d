"""The layout of study.db, and the version that each of the study's files carries."""

import errno
import json
import os
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote

from muster_station.errors import REPAIR, MusterError, NeedsRepair, StorageFault
from muster_station.plan.load import parse_plan

FORMAT = 2
APPLICATION_ID = int.from_bytes(b"MSTR")
DATABASE = "study.db"

_LISTS = {
    "chains": "heads",
    "tombstones": "erased_ids, slots, handles",
    "settlements": "kept_ids, aside_ids",
}
"""The columns of JSON that the checks themselves rely on."""
_OLDEST_SQLITE = (3, 37)
_UNWRITABLE = (errno.EACCES, errno.EPERM, errno.EROFS)
_ROW = "id TEXT PRIMARY KEY, at TEXT NOT NULL, offset_min INTEGER NOT NULL, salt BLOB NOT NULL"


def create(connection: sqlite3.Connection) -> None:
    _check_sqlite()
    connection.execute("BEGIN")
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {FORMAT}")
    run(connection, re.sub(r"(?<!`)ROW(?=,)", _ROW, _script("tables.sql")))
    create_views(connection)
    connection.execute("COMMIT")


def create_views(connection: sqlite3.Connection) -> None:
    run(connection, f"{_script('views.sql')}\n{subjects_view(())};")


def run(connection: Any, script: str) -> None:
    """Run a script inside the open transaction, which `executescript` would commit first."""
    statement = ""
    for part in script.split(";"):
        statement += f"{part};"
        if sqlite3.complete_statement(statement):
            connection.execute(statement)
            statement = ""


def _script(name: str) -> str:
    return (files(__package__) / name).read_text(encoding="utf-8")


def _check_sqlite() -> None:
    """An older SQLite cannot read STRICT tables, and calls the file malformed."""
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise MusterError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and Muster needs 3.37 or later. "
            "Nothing is wrong with the study. Install a newer Python, or a newer SQLite library."
        )


def is_study_file(file: Path) -> bool:
    """Reads the header. Never pass a study.db that is open here: closing it drops its locks."""
    with file.open("rb") as content:
        return content.read(72)[68:] == APPLICATION_ID.to_bytes(4)


def fields(connection: sqlite3.Connection) -> list[str]:
    """The demographic fields of all versions of the plan."""
    plans = (
        parse_plan(text) for (text,) in connection.execute("SELECT text FROM plans ORDER BY id")
    )
    return list({field: None for plan in plans for field in plan.crew.fields})


def show_fields(connection: sqlite3.Connection) -> None:
    """Give the `subjects` view a column for each demographic field."""
    run(connection, f"DROP VIEW subjects; {subjects_view(fields(connection))};")


def subjects_view(fields: Iterable[str]) -> str:
    """Field names are safe to write into SQL: the plan allows letters, digits and _ only."""
    columns = "".join(
        f""",
    (SELECT value FROM subject_facts WHERE subject = r.subject AND topic = 'demographic'
        AND about = '{field}' ORDER BY id DESC LIMIT 1) AS "{field}\""""
        for field in fields
    )
    return (
        f"CREATE VIEW subjects AS\nSELECT subject{columns}\nFROM subject_records r\n"
        "WHERE subject NOT IN (SELECT subject FROM duplicates)"
    )


def set_durability(connection: Any, *, durable: bool) -> None:
    """A commit ends by deleting its journal. Only EXTRA waits for that to reach the disk: under
    FULL, a power cut just after can undo the commit. On macOS only fullfsync reaches the disk."""
    connection.execute(f"PRAGMA synchronous = {'EXTRA' if durable else 'OFF'}")
    connection.execute("PRAGMA fullfsync = ON")


def journal_of(file: Path) -> Path:
    return file.with_name(f"{file.name}-journal")


def remove(file: Path) -> None:
    """Delete a database and its journal."""
    for part in (journal_of(file), file):
        part.unlink(missing_ok=True)


@contextmanager
def faults(file: Path) -> Iterator[None]:
    """Turn SQLite's errors into messages that name the file."""
    try:
        yield
    except UnicodeDecodeError as error:  # SQLite's message quotes the damaged bytes.
        raise NeedsRepair(damaged(file)) from error
    except sqlite3.OperationalError as error:
        raise StorageFault(explain(error, file)) from error
    except sqlite3.DatabaseError as error:
        raise NeedsRepair(explain(error, file)) from error


def connect(file: Path, *, wait_s: float = 5.0) -> sqlite3.Connection:
    """Open an existing study.db. Reading it also finishes the recovery from a kill."""
    _check_sqlite()
    # With every separator escaped, SQLite cannot take a network path's server for an authority.
    uri = f"file:{quote(os.fsencode(file.absolute()), safe='')}?mode=rw"
    with faults(file):
        connection = sqlite3.connect(
            uri, uri=True, timeout=wait_s, isolation_level=None, check_same_thread=False
        )
    try:
        _check(connection, file)
    except BaseException:
        connection.close()
        raise
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA temp_store = MEMORY")
    return connection


def _check(connection: sqlite3.Connection, file: Path) -> None:
    with faults(file):
        connection.execute("BEGIN")
        (application,) = connection.execute("PRAGMA application_id").fetchone()
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        connection.execute("SELECT count(*) FROM sqlite_schema").fetchone()
        (page_bytes,) = connection.execute("PRAGMA page_size").fetchone()
        size = file.stat().st_size
        connection.execute("COMMIT")
    if size == 0 or (application == APPLICATION_ID and size % page_bytes):
        raise NeedsRepair(damaged(file))
    if application != APPLICATION_ID:
        raise NeedsRepair(_foreign(file))
    check_version(version, file)


def check_pages(connection: Any, file: Path, check: str = "quick_check") -> None:
    """Read the whole file, so that nothing is added to one that is damaged."""
    try:
        (verdict,) = connection.execute(f"PRAGMA {check}(1)").fetchone()
    except sqlite3.DatabaseError as error:
        raise NeedsRepair(explain(error, file)) from error
    if verdict != "ok":
        raise NeedsRepair(damaged(file))


def check_readable(connection: sqlite3.Connection, file: Path) -> None:
    """Its pages, plans and lists of ids, since damage inside a row leaves its page in order."""
    check_pages(connection, file)
    try:
        for (text,) in connection.execute("SELECT text FROM plan_versions"):
            parse_plan(text)
        for table, columns in _LISTS.items():
            for row in connection.execute(f"SELECT {columns} FROM {table}"):
                for stored in row:
                    json.loads(stored)
    except (MusterError, sqlite3.DatabaseError, TypeError, ValueError) as error:
        raise NeedsRepair(damaged(file)) from error


def raise_if_damage(error: BaseException | None, file: Path) -> None:
    if isinstance(error, sqlite3.DatabaseError) and is_damage(error):
        raise NeedsRepair(damaged(file)) from error


def damaged(file: Path) -> str:
    return f"{file} is damaged or cut short. It was left as it is. Please {REPAIR}."


def _foreign(file: Path) -> str:
    return f"{file} is not a Muster study. It was left as it is. If it was one, {REPAIR}."


def check_version(version: int, file: Path) -> None:
    if version > FORMAT:
        raise MusterError(
            f"{file} was written by a newer Muster (format {version}; this one reads {FORMAT}). "
            "It was left as it is. Upgrade Muster to open it."
        )


def is_damage(error: Exception) -> bool:
    """SQLite finds a broken page, and Python finds stored text that is no longer UTF-8."""
    return "malformed" in str(error) or str(error).startswith("Could not decode")


def explain(error: Exception, file: Path) -> str:
    """What went wrong with a database, and what to do. Also fits SQLCipher's errors."""
    text = getattr(error, "strerror", None) or str(error)
    number = getattr(error, "errno", None)  # Windows words its errors in the user's language.
    if "not a database" in text:
        return _foreign(file)
    if is_damage(error):
        return damaged(file)
    if "locked" in text:
        return f"Another program is holding {file}. Close that program, then try again."
    if "full" in text or number in (errno.ENOSPC, errno.EDQUOT):
        return f"The disk that holds {file} is full. Free some space, then try again."
    if "readonly" in text or "unable to open" in text or number in _UNWRITABLE:
        return f"{file} cannot be written. Make its folder writable, then try again."
    return f"{file} cannot be used ({text}). Check the disk and its free space, then try again."
