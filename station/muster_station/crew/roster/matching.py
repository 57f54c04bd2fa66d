"""Tells which rows of a roster are new people, and which are registered already."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from muster_station.crew.members import Registration
from muster_station.crew.roster.cells import tidy
from muster_station.crew.roster.meanings import Meaning
from muster_station.crew.roster.sheet import Problem, Sheet
from muster_station.protocol.duplicates import bare_id, contacts, name_words
from muster_station.user_files.text import USUAL_CODE_PAGE

Status = Literal["new", "known", "completed", "changed", "repeated", "gone"]
"""A "completed" row only fills in what was unknown. A "gone" one looks like an erased person."""


class Change(NamedTuple):
    meaning: Meaning
    old: object
    new: object


@dataclass(frozen=True)
class RosterEntry:
    row: int
    status: Status
    registration: Registration
    """As it will be stored."""
    subject: str = ""
    changes: tuple[Change, ...] = ()
    note: str = ""
    """What a person should know of this row."""


_Placed = RosterEntry | Problem


def match(sheet: Sheet, known: Mapping[str, Registration]) -> list[RosterEntry]:
    """An entry for each row that can be placed. The others are added to the sheet's errors."""
    entries = dict(_repeats(sheet))
    rows = {row: new for row, new in sheet.people.items() if row not in entries}
    free = dict(known)
    # The surest matches come first, so that a doubtful row cannot take another row's subject.
    for key, place in (
        (_id, _by_id),
        (_bare_id, _by_bare_id),
        (_who, _agreeing),
        (_who, _by_name),
        (_contacts, _by_contact),
    ):
        index = defaultdict(list)
        for subject, old in free.items():
            index[key(old)].append(subject)
        for row, new in list(rows.items()):
            fitting = {s: free[s] for s in index[key(new)] if s in free} if key(new) else {}
            if fitting and (placed := place(sheet, row, fitting)):
                del rows[row]
                entries[row] = placed
                if isinstance(placed, RosterEntry):
                    del free[placed.subject]
    entries |= {row: RosterEntry(row, "new", new) for row, new in rows.items()}
    sheet.errors += [entry for entry in entries.values() if isinstance(entry, Problem)]
    return [entry for _, entry in sorted(entries.items()) if isinstance(entry, RosterEntry)]


def _id(registration: Registration) -> str:
    return registration.person.roster_id.strip().casefold()


def _bare_id(registration: Registration) -> str:
    return bare_id(registration.person.roster_id)


def _who(registration: Registration) -> str:
    person = registration.person
    return " ".join(name_words(person.name) or sorted(contacts(person.contact)))


def _contacts(registration: Registration) -> str:
    return " ".join(sorted(contacts(registration.person.contact)))


def _repeats(sheet: Sheet) -> Iterator[tuple[int, _Placed]]:
    ids: dict[str, int] = {}
    contents: dict[str, int] = {}
    for row, new in sheet.people.items():
        first = contents.setdefault(_content(new), row)
        if first != row:
            note = f"It repeats row {first}, and counts once."
            yield row, RosterEntry(row, "repeated", new, note=note)
        elif _id(new) and (first := ids.setdefault(_id(new), row)) != row:
            message = f"Row {first} has this id too, with other values. Mend or remove one."
            yield row, Problem(row, sheet.heading(Meaning("id")), message)


def _content(registration: Registration) -> str:
    """The same for rows that differ only in how they are written."""
    person = registration.person
    values = sorted(item for item in _values(registration).items() if item[0].about)
    who = _bare_id(registration), name_words(person.name), sorted(contacts(person.contact))
    return repr((who, registration.language, values))


def _by_id(sheet: Sheet, row: int, fitting: Mapping[str, Registration]) -> _Placed:
    new = sheet.people[row]
    entries = [
        _entry(row, new, subject, old)
        for subject, old in fitting.items()
        if not _strangers(old, new) or old.person.name == _garbled(new.person.name, sheet.code_page)
    ]
    if not entries:
        message = (
            f"This id is that of {next(iter(fitting))}, who has quite another name. Give the row "
            "its own id, or correct the name on the Crew page."
        )
        return Problem(row, sheet.heading(Meaning("id")), message)
    return _surest(sheet, entries, "id")


def _by_bare_id(sheet: Sheet, row: int, fitting: Mapping[str, Registration]) -> _Placed | None:
    new = sheet.people[row]
    entries = [_entry(row, new, s, old) for s, old in fitting.items() if not _strangers(old, new)]
    if not entries:
        return None
    entry = _surest(sheet, entries, "id")
    if isinstance(entry, Problem):
        return entry
    old = fitting[entry.subject]
    ids = f"The id {new.person.roster_id} is {old.person.roster_id} but for its leading zeros"
    if entry.changes and not (_who(old) and _who(old) == _who(new)):
        message = f"{ids}, yet the row differs from {entry.subject}. Mend the id or the row."
        return Problem(row, sheet.heading(Meaning("id")), message)
    return replace(entry, note=f"{ids}, so the row is taken for {entry.subject}.")


def _agreeing(sheet: Sheet, row: int, fitting: Mapping[str, Registration]) -> RosterEntry | None:
    new = sheet.people[row]
    entries = (_entry(row, new, s, old) for s, old in fitting.items() if not _id(new))
    return next((entry for entry in entries if entry.status == "known"), None)


def _by_name(sheet: Sheet, row: int, fitting: Mapping[str, Registration]) -> _Placed | None:
    new = sheet.people[row]
    entries = [
        _entry(row, new, s, old) for s, old in fitting.items() if not (_id(new) and _id(old))
    ]
    reached = contacts(new.person.contact)
    sure = [
        entry
        for entry in entries
        if all(change.meaning.kind == "day" for change in entry.changes)
        or reached & contacts(fitting[entry.subject].person.contact)
    ]
    if sure:
        entry = _surest(sheet, sure, "name")
        if isinstance(entry, RosterEntry) and entry.status != "known":
            entry = replace(entry, note=f"It is taken for {entry.subject}, who has this name.")
        return entry
    if _id(new) or not entries:
        return None
    what = " and ".join(sheet.heading(change.meaning) for change in entries[0].changes)
    message = (
        f"{entries[0].subject} has this name, but another {what}. If it is the same person, "
        "correct that on the Crew page. If not, give the row an id."
    )
    return Problem(row, sheet.heading(Meaning("name")), message)


def _by_contact(sheet: Sheet, row: int, fitting: Mapping[str, Registration]) -> _Placed | None:
    """Someone who was imported by their contact alone, before the name's column was chosen."""
    (subject, old), *others = fitting.items()
    if others or old.person.name or _id(old):
        return None
    entry = _entry(row, sheet.people[row], subject, old)
    return replace(entry, note=f"It is taken for {subject}, who has this contact and no name.")


def _surest(sheet: Sheet, entries: list[RosterEntry], kind: Literal["id", "name"]) -> _Placed:
    if len(entries) == 1:
        return entries[0]
    if agreeing := [entry for entry in entries if entry.status == "known"]:
        return agreeing[0]
    message = f"It could be {' or '.join(e.subject for e in entries[:5])}. Give each its own id."
    return Problem(entries[0].row, sheet.heading(Meaning(kind)), message)


def _strangers(old: Registration, new: Registration) -> bool:
    before, after = set(name_words(old.person.name)), set(name_words(new.person.name))
    return bool(before and after and not before & after)


def _garbled(name: str, code_page: str) -> str:
    """What an earlier import made of the name, if nobody had named the code page."""
    written = name.encode(code_page or USUAL_CODE_PAGE, "replace")
    return tidy(written.decode(USUAL_CODE_PAGE, "replace"))


def _values(registration: Registration) -> dict[Meaning, object]:
    values: dict[Meaning, object] = {
        Meaning("name"): registration.person.name,
        Meaning("contact"): registration.person.contact,
        Meaning("language"): registration.language,
        **{Meaning("field", name): value for name, value in registration.demographics.items()},
        **{Meaning("use", system): use for system, use in registration.habituation.items()},
        **{Meaning("day", visit): when for visit, when in registration.bookings.items()},
    }
    return {meaning: value for meaning, value in values.items() if value != ""}


def _entry(row: int, new: Registration, subject: str, old: Registration) -> RosterEntry:
    """The row laid over the registration. A blank cell takes nothing away."""
    person = old.person
    if name_words(new.person.name) not in ([], name_words(person.name)):
        person = replace(person, name=new.person.name)
    if not contacts(new.person.contact) <= contacts(person.contact):
        person = replace(person, contact=new.person.contact)
    if len(new.person.roster_id) > len(person.roster_id):
        person = replace(person, roster_id=new.person.roster_id)
    merged = Registration(
        person,
        {**old.demographics, **new.demographics},
        new.language or old.language,
        {**old.habituation, **new.habituation},
        old.characteristics,
        {**old.bookings, **new.bookings},
    )
    before, after = _values(old), _values(merged)
    changes = tuple(Change(m, was, after[m]) for m, was in before.items() if was != after[m])
    status: Status = "changed" if changes else "known" if merged == old else "completed"
    return RosterEntry(row, status, merged, subject, changes)
