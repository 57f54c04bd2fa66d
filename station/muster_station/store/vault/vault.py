"""The vault's index, under the passphrase: who the subjects are, notes, and each subject's key."""

import secrets
import threading
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import closing
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Any

from muster_station.errors import REPAIR, MusterError, NeedsPassphrase, NeedsRepair
from muster_station.protocol.person import Person
from muster_station.store.db import migrations, schema
from muster_station.store.folder import layout, staging
from muster_station.store.folder.stamps import Stamp
from muster_station.store.vault import cipher, keys, subject_files

SHORTEST_PASSPHRASE = 8

# `record_id` is the person's row in study.db. `changes` has one row for each write.
_TABLES = """
CREATE TABLE people (
    subject TEXT PRIMARY KEY, key TEXT NOT NULL,
    name TEXT NOT NULL, contact TEXT NOT NULL, roster_id TEXT NOT NULL, pin TEXT NOT NULL,
    revision INTEGER NOT NULL, record_id TEXT
) STRICT;
CREATE TABLE private_facts (
    subject TEXT NOT NULL REFERENCES people ON DELETE CASCADE,
    about TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (subject, about)
) STRICT;
CREATE TABLE notes (event_id TEXT PRIMARY KEY, text TEXT NOT NULL) STRICT;
CREATE TABLE changes (id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
CREATE TABLE stamp (text TEXT NOT NULL) STRICT;
"""


class WrongPassphrase(MusterError):
    pass


def exists(folder: Path) -> bool:
    """An empty index is one whose creation was interrupted."""
    return (folder / layout.INDEX).is_file() and (folder / layout.INDEX).stat().st_size > 0


def is_open(folder: Path) -> bool:
    """Whether the vault exists and needs no passphrase."""
    if not exists(folder):
        return False
    try:
        Vault(folder, None).close()
    except WrongPassphrase:
        return False
    return True


class Vault:
    """Opens the vault, and creates it if there is none. With no passphrase it is unprotected.

    Only the holder of the study's lock may `upgrade` an older index. Others read a copy of it.
    `index` names another file than the usual one, such as a sync tool's conflicting copy.
    """

    def __init__(
        self,
        folder: Path,
        passphrase: keys.Secret,
        *,
        durable: bool = True,
        upgrade: bool = False,
        index: Path | None = None,
    ) -> None:
        self.folder = folder
        self.lock = threading.RLock()
        path = partial(subject_files.file_of, folder)
        self.files = subject_files.SubjectFiles(path, self.key_of, self.lock, durable=durable)
        self.on_change: Callable[[str], None] = lambda change: None
        self._file, self._durable, self._upgrade = index or folder / layout.INDEX, durable, upgrade
        with cipher.faults(self._file):
            is_new = index is None and not exists(folder)
            self.key = self._new_key(passphrase) if is_new else self._old_key(passphrase)
            self._index = self._open_index()

    @property
    def protected(self) -> bool:
        return self.key.protects

    @property
    def needs_recovery_key(self) -> bool:
        is_lasting = self.protected and not self.key.is_temporary
        return is_lasting and not keys.has_recovery_key(self.folder, self.key.salt)

    def change_passphrase(self, passphrase: str) -> None:
        """The old passphrase and the old recovery key stop working, in one step."""
        check_length(passphrase)
        new, draft = keys.derive(passphrase), staging.draft_of(self._file)
        with self.lock, cipher.faults(self._file):
            cipher.export(self._index, draft, new.literal)
            keys.record(self.folder, self.key, new)
            self._index.close()
            try:
                staging.put_in_place(draft, self._file)
                self.key = new
            finally:
                self._index = self._open_index()
            keys.record(self.folder, new)
        self.note_change()

    def check_index(self) -> None:
        with self.lock, cipher.faults(self._file):
            schema.check_pages(self._index, self._file)

    def close(self) -> None:
        self._index.close()

    @property
    def stamp(self) -> Stamp | None:
        with self.lock, cipher.faults(self._file):
            return cipher.stamp_in(self._index)

    def put_stamp(self, stamp: Stamp) -> None:
        self._commit(cipher.stamping(stamp))

    def pair(self, stamp: Stamp, record_ids: Mapping[str, str]) -> None:
        """Tie a new or repaired index, or one of format 1, to its study.db."""
        sql = "UPDATE people SET record_id = ?2 WHERE subject = ?1"
        self._commit((sql, list(record_ids.items())), cipher.stamping(stamp))

    def has_change(self, change: str | None) -> bool:
        return change is None or bool(self._read("SELECT 1 FROM changes WHERE id = ?", change))

    def note_change(self, *statements: tuple[str, list[Any]]) -> None:
        """Commit these, and have study.db remember it, so that an older index will show."""
        change = secrets.token_hex(8)
        self._commit(*statements, ("INSERT INTO changes VALUES (?)", [(change,)]))
        self.on_change(change)

    def take_changes(self, other: "Vault") -> None:
        """Once this index has all that the other has, it fits each study.db that the other fits."""
        changes = other._read("SELECT id FROM changes")
        self._commit(("INSERT OR IGNORE INTO changes VALUES (?)", changes))

    def add_people(self, people: Mapping[str, Person], record_ids: Mapping[str, str]) -> None:
        """Each gets a new key, which never changes."""
        self._check_protected_for(people.values())
        self._clear_way({subject: record_ids[subject] for subject in people})
        rows = [(s, secrets.token_hex(32), *astuple(p), record_ids[s]) for s, p in people.items()]
        self._write("INSERT INTO people VALUES (?, ?, ?, ?, ?, ?, 0, ?)", rows)

    def update_people(self, people: Mapping[str, Person]) -> None:
        self._check_protected_for(people.values())
        self._write(
            """UPDATE people SET name = ?2, contact = ?3, roster_id = ?4, pin = ?5,
                revision = revision + 1
            WHERE subject = ?1 AND (name, contact, roster_id, pin) <> (?2, ?3, ?4, ?5)""",
            [(subject, *astuple(person)) for subject, person in people.items()],
        )

    def take_people(self, other: "Vault", record_ids: Mapping[str, str]) -> None:
        """Take in another copy's people. Of two versions, the one changed more often stands."""
        self._clear_way(record_ids)
        found = other._read("SELECT * FROM people")
        self._write(
            """INSERT INTO people VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
            name = excluded.name, contact = excluded.contact, roster_id = excluded.roster_id,
            pin = excluded.pin, revision = excluded.revision
            WHERE (revision, name, contact, roster_id, pin) < (
                excluded.revision, excluded.name, excluded.contact, excluded.roster_id, excluded.pin
            )""",
            [(*row[:-1], record_ids[row[0]]) for row in found if row[0] in record_ids],
        )
        facts = [row for row in other._read("SELECT * FROM private_facts") if row[0] in record_ids]
        self._write("INSERT OR IGNORE INTO private_facts VALUES (?, ?, ?)", facts)

    def _check_protected_for(self, people: Iterable[Person]) -> None:
        if not self.protected and any(person.is_identified for person in people):
            raise NeedsPassphrase("a name, a contact or a roster id")

    def _clear_way(self, record_ids: Mapping[str, str]) -> None:
        """A registration or a merge that never committed may have left someone in their place."""
        held = self.record_ids()
        self.remove_people(s for s, id in record_ids.items() if held.get(s, id) != id)

    def people(self) -> dict[str, Person]:
        rows = self._read("SELECT subject, name, contact, roster_id, pin FROM people")
        return {subject: Person(*details) for subject, *details in rows}

    def person(self, subject: str) -> Person:
        sql = "SELECT name, contact, roster_id, pin FROM people WHERE subject = ?"
        return next((Person(*row) for row in self._read(sql, subject)), Person())

    def record_ids(self) -> dict[str, str | None]:
        """By pseudonym. An index of format 1 has none until it is paired."""
        return dict(self._read("SELECT subject, record_id FROM people"))

    def remove_people(self, subjects: Iterable[str]) -> None:
        subjects = list(subjects)
        for subject in subjects:
            subject_files.remove_file(self.folder, subject)
        self._write("DELETE FROM people WHERE subject = ?", [(subject,) for subject in subjects])

    def keep_only(self, subjects: Collection[str], notes: Mapping[str, str]) -> None:
        """Remove all other people, and put these notes in place of all, down to the free pages."""
        self.note_change(
            ("DELETE FROM notes", [()]), ("INSERT INTO notes VALUES (?, ?)", list(notes.items()))
        )
        self.remove_people(subject for subject in self.people() if subject not in subjects)
        staging.draft_of(self._file)  # Clears the draft of a killed change of passphrase.
        self._read("VACUUM")

    def put_facts(self, subject: str, facts: dict[str, str]) -> None:
        """Such as the words that a subject speaks, or whom they play in a corpus."""
        rows = [(subject, about, value) for about, value in facts.items()]
        self._write("INSERT OR REPLACE INTO private_facts VALUES (?, ?, ?)", rows)

    def facts(self, subject: str) -> dict[str, str]:
        return dict(self._read("SELECT about, value FROM private_facts WHERE subject = ?", subject))

    def fact_values(self, about: str) -> set[str]:
        rows = self._read("SELECT value FROM private_facts WHERE about = ?", about)
        return {value for (value,) in rows}

    def put_notes(self, notes: Mapping[str, str]) -> None:
        """Each under the id of its row: an event, an amendment or a tombstone."""
        self._write("INSERT OR REPLACE INTO notes VALUES (?, ?)", list(notes.items()))

    def notes(self) -> dict[str, str]:
        return dict(self._read("SELECT event_id, text FROM notes"))

    def note(self, id: str) -> str:
        rows = self._read("SELECT text FROM notes WHERE event_id = ?", id)
        return rows[0][0] if rows else ""

    def key_of(self, subject: str) -> str:
        found = self._read("SELECT key FROM people WHERE subject = ?", subject)
        if not found:
            raise NeedsRepair(f"The vault has no key for {subject}. Please {REPAIR}.")
        return str(found[0][0])

    def _old_key(self, passphrase: keys.Secret) -> keys.Key:
        if cipher.is_cut_short(self._file):
            raise NeedsRepair(schema.damaged(self._file))
        return keys.key_for(self.folder, passphrase, keys.salt_of(self._file))

    def _new_key(self, passphrase: keys.Secret) -> keys.Key:
        if isinstance(passphrase, str):
            check_length(passphrase)
        key = passphrase if isinstance(passphrase, keys.Key) else keys.derive(passphrase)
        staging.make_folder(self.folder / layout.SUBJECTS)
        keys.record(self.folder, key)
        return key

    def _open_index(self) -> Any:
        try:
            index = cipher.connect(self._file, self.key.literal, _TABLES, durable=self._durable)
        except cipher.WrongKey:
            raise self._refusal() from None
        if migrations.version_of(index) < schema.FORMAT and not self._upgrade:
            with closing(index) as stored:
                index = cipher.in_memory(stored, self._file, self.key.literal)
        migrations.upgrade(index, "index", self._file, compare_rows=True)
        return index

    def _refusal(self) -> MusterError:
        """Only keys.json tells a wrong passphrase from a damaged first page."""
        salts = keys.salts(self.folder)
        if not salts or keys.rules_out(self.folder, self.key):
            return WrongPassphrase(f"That is not the passphrase of {self.folder}.")
        if self.key.salt in salts:
            return NeedsRepair(schema.damaged(self._file))
        return UnknownIndex(
            f"{self._file} does not open. It is damaged or cut short, or it is from before or "
            f"after a change of passphrase. If the passphrase is right, {REPAIR}."
        )

    def _read(self, sql: str, *values: object) -> list[Any]:
        with self.lock, cipher.faults(self._file):
            return list(self._index.execute(sql, values))

    def _write(self, sql: str, rows: list[Any]) -> None:
        if rows:
            self.note_change((sql, rows))

    def _commit(self, *statements: tuple[str, Any]) -> None:
        with self.lock, cipher.faults(self._file):
            cipher.commit(self._index, *statements)


class UnknownIndex(WrongPassphrase, NeedsRepair):
    """keys.json was written for another index, so either may be the cause."""


def check_length(passphrase: str) -> None:
    if len(passphrase) < SHORTEST_PASSPHRASE:
        raise MusterError(f"A passphrase needs at least {SHORTEST_PASSPHRASE} characters.")
