"""Finds registrations that may be the same person, for staff to decide (7.2.4)."""

import re
import unicodedata
from collections.abc import Hashable, Iterator, Mapping
from typing import TypeVar

from muster_station.protocol.person import Person

Key = TypeVar("Key", bound=Hashable)
_MOST_ALIKE = 5


def name_words(name: str) -> list[str]:
    """In alphabetical order, so that "Weber, Anna" is "Anna Weber"."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    words = "".join(c if c.isalnum() else " " for c in letters if not unicodedata.combining(c))
    return sorted(words.split())


def bare_id(roster_id: str) -> str:
    """The id as it is after a spreadsheet has made a number of it."""
    text = roster_id.strip().casefold()
    return (text.lstrip("0") or "0") if text.isdecimal() else text


def contacts(contact: str) -> set[str]:
    """Each address or number, without the punctuation and first zeros of a phone number."""
    parts = ("".join(part.split()) for part in re.split("[;,]", contact.casefold()))
    return {
        re.sub(r"\D", "", part).lstrip("0") if re.fullmatch(r"[\d+()/.-]+", part) else part
        for part in parts
    } - {""}


def marks(person: Person) -> set[tuple[str, str]]:
    # Müller is also written Mueller and Muller.
    name = re.sub("(?<=[aou])e", "", " ".join(name_words(person.name)))
    found = {("name", name), ("id", bare_id(person.roster_id))}
    found |= {("contact", contact) for contact in contacts(person.contact)}
    return {mark for mark in found if mark[1]}


def alike(people: Mapping[Key, Person]) -> Iterator[tuple[Key, Key, str]]:
    """Each person with an earlier one, and what they share, such as "contact and name".

    A contact that many share, such as an agency's, is ignored. People with a common name are
    paired with its first few holders only, which keeps the number of pairs small.
    """
    marked = {key: marks(person) for key, person in people.items()}
    holders: dict[tuple[str, str], list[Key]] = {}
    for key, own in marked.items():
        for mark in own:
            holders.setdefault(mark, []).append(key)
    for key, own in marked.items():
        shared: dict[Key, dict[str, None]] = {}
        for mark in sorted(own):
            if mark[0] == "contact" and len(holders[mark]) > _MOST_ALIKE:
                continue
            for other in holders[mark][:_MOST_ALIKE]:
                if other == key:
                    break
                shared.setdefault(other, {})[mark[0]] = None
        yield from ((key, other, " and ".join(what)) for other, what in shared.items())
