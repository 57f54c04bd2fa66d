"""Bringing a study's files up to this Muster's format: all of it, checked, or none of it.

A step is plain SQL, so it stays true whatever becomes of the code that reads the tables. It may
add tables and empty columns, and may rebuild a table. It must not change or lose a row. It leaves
the views alone, since they are made afresh from views.sql.

Subjects' files are upgraded only when they are next written, so a step may only add to them.
"""

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import sqlcipher3

from muster_station.errors import MusterError
from muster_station.store.db import audit, schema

Kind = Literal["study", "index", "subject"]


@dataclass(frozen=True)
class FormatStep:
    """The SQL for study.db, for the vault's index, and for each subject's file."""

    study: str = ""
    index: str = ""
    subject: str = ""


STEPS: Mapping[int, FormatStep] = {
    1: FormatStep(
        study="""
            CREATE TABLE redactions (
                id TEXT PRIMARY KEY, at TEXT NOT NULL, offset_min INTEGER NOT NULL,
                salt BLOB NOT NULL, plan_id TEXT NOT NULL REFERENCES plan_versions,
                digest BLOB NOT NULL
            ) STRICT, WITHOUT ROWID;
            ALTER TABLE plan_slots ADD COLUMN levels TEXT;
            ALTER TABLE plan_slots ADD COLUMN instance TEXT;
            ALTER TABLE visit_states ADD COLUMN block_orders TEXT;
            CREATE TABLE earlier AS SELECT * FROM transaction_records;
            DROP TABLE transaction_records;
            CREATE TABLE transaction_records (
                id TEXT PRIMARY KEY, at TEXT NOT NULL, offset_min INTEGER NOT NULL,
                salt BLOB NOT NULL,
                visit_id TEXT NOT NULL REFERENCES visit_records ON DELETE CASCADE,
                system TEXT NOT NULL,
                kind TEXT NOT NULL
                    CHECK (kind IN ('enrolment', 'genuine', 'impostor', 'attack', 'bona_fide')),
                impostor_level INTEGER, sequence INTEGER NOT NULL,
                purpose TEXT NOT NULL
                    CHECK (purpose IN ('planned', 'extra', 'practice', 'off_protocol')),
                repeats TEXT, levels TEXT, instance TEXT, artefact TEXT, species TEXT
            ) STRICT, WITHOUT ROWID;
            INSERT INTO transaction_records SELECT *, NULL, NULL, NULL, NULL FROM earlier;
            DROP TABLE earlier;
            CREATE INDEX transaction_records_by_visit ON transaction_records (visit_id);
            CREATE TABLE artefact_records (
                id TEXT PRIMARY KEY, at TEXT NOT NULL, offset_min INTEGER NOT NULL,
                salt BLOB NOT NULL, code TEXT NOT NULL,
                subject TEXT NOT NULL REFERENCES subject_records (subject) ON DELETE CASCADE,
                species TEXT NOT NULL, level TEXT NOT NULL, instance TEXT, maker TEXT NOT NULL,
                materials TEXT NOT NULL, cost REAL, photo_sha256 TEXT, operator TEXT NOT NULL
            ) STRICT, WITHOUT ROWID;
            CREATE INDEX artefact_records_by_subject ON artefact_records (subject, code);
            ALTER TABLE transaction_starts ADD COLUMN post TEXT;
            ALTER TABLE reading_records ADD COLUMN post TEXT;
            ALTER TABLE tombstones ADD COLUMN artefacts TEXT;
            ALTER TABLE attempt_ends ADD COLUMN attack_detected INTEGER;
            ALTER TABLE reference_records ADD COLUMN instance TEXT;""",
        index="""
            ALTER TABLE people ADD COLUMN record_id TEXT;
            CREATE TABLE changes (id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
            CREATE TABLE stamp (text TEXT NOT NULL) STRICT;""",
        subject="CREATE TABLE stamp (text TEXT NOT NULL) STRICT;",
    ),
}
"""By the format that each leads from."""


class _Unsound(Exception):
    """A step has harmed the data."""


def version_of(connection: Any) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def upgrade(connection: Any, kind: Kind, file: Path, *, compare_rows: bool = False) -> None:
    """Keys and row counts are always checked. With `compare_rows`, so is each row's digest."""
    found = version_of(connection)
    if found == schema.FORMAT:
        return
    if not all(version in STEPS for version in range(found, schema.FORMAT)):
        raise MusterError(f"{file} is in format {found}, which this Muster cannot read.")
    # With keys on, dropping a table empties its children. Inside a transaction this does nothing.
    connection.execute("PRAGMA foreign_keys = OFF")
    try:
        connection.execute("BEGIN IMMEDIATE")
        _take_steps(connection, kind, file, compare_rows)
        connection.execute("COMMIT")
    except (sqlite3.Error, sqlcipher3.Error, _Unsound) as error:
        raise MusterError(
            f"{file} could not be upgraded ({error}). It is unchanged, and still in format {found}."
        ) from error
    finally:
        connection.rollback()
        connection.execute("PRAGMA foreign_keys = ON")


def _take_steps(connection: Any, kind: Kind, file: Path, compare_rows: bool) -> None:
    tables = _names(connection, "table")
    before = {table: _contents(connection, table, compare_rows) for table in tables}
    broken_keys = _broken_keys(connection)
    for view in _names(connection, "view"):
        connection.execute(f'DROP VIEW "{view}"')
    for version in range(version_of(connection), schema.FORMAT):
        schema.run(connection, getattr(STEPS[version], kind))
    for table, (count, digests) in before.items():
        count_now, digests_now = _contents(connection, table, compare_rows)
        if count_now != count:
            raise _Unsound(f"the {count:,} rows of {table} would become {count_now:,}")
        if digests_now != digests:
            raise _Unsound(f"a row of {table} would change, and break the audit chain")
    if _broken_keys(connection) > broken_keys:
        raise _Unsound("a row would lose the row that it refers to")
    if kind == "study":
        schema.create_views(connection)
        schema.show_fields(connection)
    connection.execute(f"PRAGMA user_version = {schema.FORMAT}")


def _names(connection: Any, kind: str) -> list[str]:
    sql = "SELECT name FROM sqlite_schema WHERE type = ?"
    return [name for (name,) in connection.execute(sql, (kind,))]


def _contents(connection: Any, table: str, with_digests: bool) -> tuple[int, int]:
    """The number of rows, and the sum of their digests.

    If no digest changes, the `audit` table's included, the chain holds just as it did. A study
    that had a fault before can so be upgraded too, and `verify` still finds that fault.
    """
    (count,) = connection.execute(f'SELECT count(*) FROM "{table}"').fetchone()
    if not with_digests:
        return count, 0
    rows = connection.execute(f'SELECT * FROM "{table}"')
    columns = [column[0] for column in rows.description]
    digests = (audit.digest(table, dict(zip(columns, row, strict=True))) for row in rows)
    return count, sum(map(int.from_bytes, digests))


def _broken_keys(connection: Any) -> int:
    return len(connection.execute("PRAGMA foreign_key_check").fetchall())
