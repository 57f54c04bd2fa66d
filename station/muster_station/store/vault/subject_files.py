"""The vault's biometric data: one SQLCipher file for each subject, under that subject's key.

A backup so copies only what changed, and erasure deletes one file and one key.
"""

import hashlib
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from muster_station.errors import NeedsRepair
from muster_station.ports import Sample
from muster_station.store.db import migrations, schema
from muster_station.store.folder import layout, staging
from muster_station.store.folder.stamps import Stamp
from muster_station.store.vault import cipher

REFERENCE = "application/x-muster-reference"
_TABLES = """
CREATE TABLE items (
    sha256 TEXT PRIMARY KEY, media_type TEXT NOT NULL, dpi INTEGER, data BLOB NOT NULL
) STRICT;
CREATE TABLE features (
    sample TEXT NOT NULL REFERENCES items ON DELETE CASCADE,
    maker TEXT NOT NULL, data BLOB NOT NULL, PRIMARY KEY (sample, maker)
) STRICT;
CREATE TABLE stamp (text TEXT NOT NULL) STRICT;
"""


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def file_of(folder: Path, subject: str) -> Path:
    return folder / layout.SUBJECTS / f"{subject}.db"


def listed(folder: Path) -> set[str]:
    """The subjects who have a file."""
    files = map(Path, layout.vault_files(folder))
    return {file.stem for file in files if file.parent == layout.SUBJECTS}


def remove_file(folder: Path, subject: str) -> None:
    """This needs no passphrase."""
    staging.patiently(schema.remove, file_of(folder, subject))


class SubjectFiles:
    """`path` and `key_of` give a subject's file and its key."""

    def __init__(
        self,
        path: Callable[[str], Path],
        key_of: Callable[[str], str],
        lock: "threading.RLock",
        *,
        durable: bool = True,
    ) -> None:
        self.path, self._key_of, self._lock, self._durable = path, key_of, lock, durable
        self.current_stamp: Callable[[], Stamp | None] = lambda: None

    def put(self, subject: str, items: Iterable[Sample]) -> None:
        """Commit samples and references, each under its SHA-256, before any row names them."""
        rows = [(sha256(item.data), item.media_type, item.dpi, item.data) for item in items]
        if rows:
            self._write(subject, "INSERT OR IGNORE INTO items VALUES (?, ?, ?, ?)", rows)

    def get(self, subject: str, digest: str) -> Sample | None:
        return dict(self.each(subject, [digest]))[digest]

    def each(self, subject: str, digests: Collection[str]) -> Iterator[tuple[str, Sample | None]]:
        """As `get` for each digest in turn, with the file opened once."""
        if not (digests and self._exists(subject)):
            yield from dict.fromkeys(digests).items()
            return
        with self._open(subject) as connection:
            for digest in digests:
                sql = "SELECT data, media_type, dpi FROM items WHERE sha256 = ?"
                rows = connection.execute(sql, (digest,)).fetchall()
                yield digest, Sample(*rows[0]) if rows else None

    def whole(self, subject: str, digests: Collection[str]) -> Iterator[tuple[str, Sample]]:
        """The items that are in the file and match their digests."""
        for digest, item in self.each(subject, sorted(digests)):
            if item is not None and sha256(item.data) == digest:
                yield digest, item

    def stamp(self, subject: str) -> Stamp | None:
        if not self._exists(subject):
            return None
        with self._open(subject) as connection:
            return cipher.stamp_in(connection)

    def check_pages(self, subject: str) -> None:
        if self._exists(subject):
            with self._open(subject) as connection:
                schema.check_pages(connection, self.path(subject))

    def held(self, subject: str) -> set[str]:
        """The digests of the subject's samples and references."""
        if not self._exists(subject):
            return set()
        with self._open(subject) as connection:
            return {digest for (digest,) in connection.execute("SELECT sha256 FROM items")}

    def put_features(self, subject: str, rows: list[tuple[str, str, bytes]]) -> None:
        """What a matcher made offline: sample, maker and data. It goes when its sample does."""
        self._write(subject, "INSERT OR REPLACE INTO features VALUES (?, ?, ?)", rows)

    def features(self, subject: str) -> dict[tuple[str, str], bytes]:
        with self._open(subject) as connection:
            rows = connection.execute("SELECT sample, maker, data FROM features")
            return {(sample, maker): data for sample, maker, data in rows}

    def keep_only(self, subject: str, digests: set[str]) -> None:
        """Remove what no row names, from every byte of the subject's file."""
        if not self._exists(subject):
            return
        with self._open(subject) as connection:
            held = connection.execute("SELECT sha256 FROM items").fetchall()
            if orphans := [row for row in held if row[0] not in digests]:
                cipher.commit(connection, ("DELETE FROM items WHERE sha256 = ?", orphans))
            # Free pages alone mean that a kill came between the two steps.
            if orphans or connection.execute("PRAGMA freelist_count").fetchone()[0]:
                connection.execute("VACUUM")

    def _write(self, subject: str, sql: str, rows: list[Any]) -> None:
        with self._open(subject) as connection:
            migrations.upgrade(connection, "subject", self.path(subject))
            cipher.commit(connection, (sql, rows), cipher.stamping(self.current_stamp()))

    @contextmanager
    def _open(self, subject: str) -> Iterator[Any]:
        file, key = self.path(subject), self._key_of(subject)
        with self._lock, cipher.faults(file):
            try:
                connection = cipher.connect(file, f"x'{key}'", _TABLES, durable=self._durable)
            except cipher.WrongKey:
                raise NeedsRepair(schema.damaged(file)) from None
            with closing(connection):
                yield connection

    def _exists(self, subject: str) -> bool:
        return self.path(subject).exists() and self.path(subject).stat().st_size > 0
