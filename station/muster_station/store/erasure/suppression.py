"""Noticing an erased person in a later roster, without keeping who they were.

Of their name, contacts and id, the vault keeps 12 bits of a hash each. One in 4,096 of all names
has the same bits, so no name or number can be worked out from them. They are the note of the
person's tombstone, and so travel with it through backups and merges.
"""

import hashlib
import re
from collections.abc import Iterable

from muster_station.protocol import duplicates
from muster_station.protocol.person import Person
from muster_station.protocol.pseudonyms import pseudonym
from muster_station.store.study import Study
from muster_station.store.vault.vault import Vault

_DIGITS = 3
_LEAD = "tags"
"""It makes the note one word, which no erased id or name can be redacted out of."""


def tag(mark: tuple[str, str]) -> str:
    """The first letter of the mark's kind, and the bits."""
    kind, text = mark
    return kind[0] + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:_DIGITS]


def note_of(person: Person) -> str:
    return _LEAD + "".join(sorted(map(tag, duplicates.marks(person))))


def keep(study: Study, erased: Iterable[str]) -> None:
    """Store these subjects' tags. Call this before they are removed from the vault."""
    people, notes, stones = study.vault.people(), study.vault.notes(), _tombstones(study)
    study.vault.put_notes(
        {
            stones[subject][0]: note_of(people[subject])
            for subject in erased
            if subject in people and not notes.keys() & stones[subject]
        }
    )


def tags(study: Study) -> set[str]:
    """The tags of everyone who was erased."""
    return set().union(*_tags_of_each(study))


def noted(vault: Vault) -> list[str]:
    """The ids of the tombstones that this vault knows of."""
    form = re.compile(rf"{_LEAD}([a-z][0-9a-f]{{{_DIGITS}}})*")
    return [id for id, note in vault.notes().items() if form.fullmatch(note)]


def lookalikes(study: Study) -> list[str]:
    """Subjects who may be an erased person under another pseudonym.

    Two tags have to fit where there are two, since one alone often fits by chance.
    """
    erased, people = _tags_of_each(study), study.vault.people()
    own = {
        s: set(map(tag, duplicates.marks(people[s]))) for s in study.subjects.all() if s in people
    }
    return [
        subject
        for subject, found in own.items()
        if any(len(found & gone) >= max(min(2, len(found), len(gone)), 1) for gone in erased)
    ]


def _tags_of_each(study: Study) -> list[set[str]]:
    notes = (study.vault.note(id) for ids in _tombstones(study).values() for id in ids)
    return [set(re.findall("." * (_DIGITS + 1), note.removeprefix(_LEAD))) for note in notes]


def _tombstones(study: Study) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for number, id in study.ledger.rows("SELECT subject_number, id FROM tombstones ORDER BY id"):
        found.setdefault(pseudonym(number), []).append(id)
    return found
