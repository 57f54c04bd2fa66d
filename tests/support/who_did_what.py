"""A simple model of what one copy of a study should hold, and a reader of what it does hold."""

import hashlib
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field

import sqlcipher3

from tests.support.safekeeping import KEY


@dataclass(frozen=True)
class Registration:
    subject: str
    name: str


@dataclass
class Visit:
    number: int
    holders: list[tuple[int, Registration]]
    """Who checked in, then each reassignment, with the step at which that was said."""
    samples: dict[str, Registration]
    """By digest, with whoever was claimed or enrolled."""
    voided: set[str] = field(default_factory=set)

    @property
    def holder(self):
        return self.holders[-1][1]


@dataclass
class Model:
    people: set[Registration] = field(default_factory=set)
    visits: dict[str, Visit] = field(default_factory=dict)
    links: set[frozenset[Registration]] = field(default_factory=set)
    notes: set[str] = field(default_factory=set)
    """A word of each note and each amendment's reason."""
    erased: set[Registration] = field(default_factory=set)
    gone: set[str] = field(default_factory=set)
    """Visits that were erased, or lost a conflict."""
    overruled: set[tuple[int, Registration]] = field(default_factory=set)
    """Reassignments that lost a conflict."""
    overruled_voids: set[str] = field(default_factory=set)
    """Samples that only one side of a conflict had voided, so that the void may have lost."""

    @property
    def living(self):
        return self.people - self.erased

    @property
    def standing(self):
        return {id: visit for id, visit in self.visits.items() if id not in self.gone}

    def _erase_linked(self):
        while more := {p for link in self.links if link & self.erased for p in link} - self.erased:
            self.erased |= more

    def erase(self, *people):
        self.erased |= set(people)
        self._erase_linked()
        self.gone |= {id for id, visit in self.visits.items() if visit.holder in self.erased}

    def samples(self):
        """By digest, whose each is."""
        return {
            digest: visit.holder.subject
            for visit in self.standing.values()
            for digest, claimed in visit.samples.items()
            if claimed not in self.erased
        }

    def take_in(self, other, is_ours):
        """`is_ours(subjects, number)` says whose record was chosen, and fails if none was."""
        ours, theirs = set(self.visits), set(other.visits)
        for one in self.living - other.people:
            twins = (two for two in other.living - self.people if two.name == one.name)
            self.links |= {
                frozenset((one, two))
                for two in twins
                if two not in self.erased and one not in other.erased
            }
        for name in ("people", "links", "notes", "erased", "gone", "overruled", "overruled_voids"):
            setattr(self, name, getattr(self, name) | getattr(other, name))
        self._erase_linked()
        held_here = {id: visit.holder for id, visit in self.visits.items()}
        for id, visit in other.visits.items():
            if id not in ours:
                self.visits[id] = visit
            elif id not in self.gone:
                self._join(self.visits[id], visit, is_ours)
        self.erase()
        places = {}
        for id, visit in self.standing.items():
            places.setdefault((visit.holder, visit.number), []).append(id)
        for (holder, number), ids in places.items():
            if len(ids) > 1:
                here = is_ours({holder.subject}, number)
                kept = [
                    id
                    for id in ids
                    if (held_here.get(id) == holder) == here and id in (ours if here else theirs)
                ]
                self.gone |= set(ids) - set(kept[:1])

    def _join(self, ours, theirs, is_ours):
        mine, other = ([h for h in v.holders if h not in self.overruled] for v in (ours, theirs))
        if set(mine) <= set(other) or set(other) <= set(mine):
            ours.holders = max(mine, other, key=len)
        elif {mine[-1][1], other[-1][1]} & self.erased:
            ours.holders = mine if mine[-1][1] in self.erased else other
        else:
            here = is_ours({mine[-1][1].subject, other[-1][1].subject}, ours.number)
            ours.holders, lost = (mine, other) if here else (other, mine)
            self.overruled |= set(lost) - set(ours.holders)
        ours.voided |= theirs.voided


def _rows(file, sql, key=None):
    if not file.exists():
        raise FileNotFoundError(file)
    with closing((sqlcipher3 if key else sqlite3).connect(file)) as connection:
        if key:
            connection.executescript(f'PRAGMA cipher_log_level = NONE; PRAGMA key = "{key}"')
        return [connection.execute(statement).fetchall() for statement in sql]


@dataclass
class Stored:
    """What the files hold."""

    names: dict[str, str]
    subjects: set[str]
    notes: str
    in_rows: dict[str, str]
    in_files: set[tuple[str, str]]
    voided: set[str]
    counted: set[str]


def read(folder):
    subjects, counted, shown = _rows(
        folder / "study.db",
        [
            "SELECT subject FROM subject_records",
            "SELECT subject FROM subjects",
            """SELECT p.sample_sha256, t.subject, t.disposition FROM presentation_records p
            JOIN attempt_records a ON a.id = p.attempt_id
            JOIN all_transactions t ON t.id = a.transaction_id""",
        ],
    )
    sql = ["SELECT subject, name, key FROM people", "SELECT text FROM notes"]
    people, notes = _rows(folder / "vault/index.db", sql, KEY.literal)
    keys = {subject: key for subject, _, key in people}
    sql = ["SELECT data FROM items WHERE media_type = 'image/png'"]
    in_files = {
        (hashlib.sha256(data).hexdigest(), file.stem)
        for file in folder.glob("vault/subjects/*.db")
        for (data,) in _rows(file, sql, f"x'{keys[file.stem]}'")[0]
    }
    return Stored(
        {subject: name for subject, name, _ in people},
        {subject for (subject,) in subjects},
        " ".join(text for (text,) in notes),
        {digest: subject for digest, subject, _ in shown},
        in_files,
        {digest for digest, _, disposition in shown if disposition == "void"},
        {subject for (subject,) in counted},
    )


def meaning(folder, name, *, with_local):
    """All that one file says, or None if it cannot be read through."""
    file, key = folder / name, None
    if name == "vault/stamp.txt":
        return "It only checks the others."
    if name == "vault/keys.json":
        return file.read_bytes() if file.exists() else "The passphrase does without it."
    try:
        if name.startswith("vault/subjects"):
            sql = [f"SELECT key FROM people WHERE subject = '{file.stem}'"]
            key = f"x'{_rows(folder / 'vault/index.db', sql, KEY.literal)[0][0][0]}'"
        elif name == "vault/index.db":
            key = f"x'{KEY.value.hex()}'"
        layout, check = _rows(
            file, ["SELECT name, type, sql FROM sqlite_schema", "PRAGMA integrity_check"], key
        )
        skipped = () if with_local else ("local", "stamp")
        tables = [name for name, kind, _ in layout if kind == "table" and name not in skipped]
        rows = _rows(file, [f"SELECT * FROM {table}" for table in tables], key)
    except (OSError, IndexError, ValueError, sqlite3.Error, sqlcipher3.Error):
        return None
    return (
        sorted(map(repr, layout)),
        check,
        {t: sorted(map(repr, r)) for t, r in zip(tables, rows, strict=True)},
    )
