"""What a roster's column can hold, and the headings by which that is recognised."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import Literal, NamedTuple

from muster_station.plan.model import Plan

Kind = Literal[
    "id", "name", "first", "middle", "last", "contact", "language", "field", "use", "day", "time"
]
CODED: tuple[Kind, ...] = ("language", "field", "use", "day", "time")
"""These have set values, which a file may write as codes. The others tell people apart."""
IGNORE = "ignore"
BARE = 3
"""The rank of "Date" and "Time". They are an appointment only if both are there."""
AGE = ("age", "ageyears", "ageinyears", "ageyrs", "alter", "howoldareyou", "currentage")

_PEOPLE = ("", "subject", "participant", "person", "volunteer", "proband", "teilnehmer")
_OWNERS = (
    *_PEOPLE, "probanden", "roster", "study", "lab", "crew", "staff", "employee", "user", "record"
)  # fmt: skip
_ID = [
    owner + word
    for owner in _OWNERS
    for word in ("id", "identifier", "idno", "idnumber", "code", "no", "nr", "number", "nummer")
    if owner or word.startswith("id")
]
_CONTACT = re.compile(
    r"(contact|work|home|private)?(e?mail|(tele|mobile|cell)?phone|tel|mobile?|telefon|handy)"
    r"(address|adresse|number|nummer|no|nr)?\d?|(contact|kontakt)(details|info|number)?"
)
_QUESTION = re.compile(
    r"^(please)?(whatis|whats|enter|state|give|provide|select|indicate|type)?your"
)
# In each entry the earlier names win: beside "gender", a column "sex" is something else.
_NAMES: dict[Kind, Sequence[Sequence[str]]] = {
    "id": (["id"], _ID, [*_PEOPLE[1:], "pseudonym", "code", "kennung", "personalnummer"]),
    "name": (["name"], ["fullname", "names", *(f"{person}name" for person in _PEOPLE)]),
    "first": (
        ["firstname", "givenname", "givennames", "forename", "first", "namefirst", "vorname"],
    ),
    "middle": (["middlename", "namemiddle"],),
    "last": (
        ["lastname", "familyname", "surname", "last", "namelast", "nachname", "familienname"],
    ),
    "language": (["language"], ["lang", "preferredlanguage", "sprache"]),
}
_FIELDS = (
    AGE,
    ("gender", "sex", "geschlecht"),
    ("education", "educationlevel", "bildung"),
    ("occupation", "profession", "job", "beruf"),
    ("ethnicity", "ethnicgroup", "ethnicorigin", "ethnicitysimplified"),
    ("handedness", "dominanthand", "handigkeit"),
)
_USE = ("habituation", "familiarity", "experience", "gewohnung")
_BOOKED = ("appointment", "appt", "slot", "timeslot", "booking", "termin", "scheduled")
_HELD = ("visit", "session", "besuch")
_DAY = ("date", "day", "datum", "datetime", "dateandtime")
_TIME = ("time", "starttime", "uhrzeit", "zeit")

_PARTS: tuple[tuple[Kind, str], ...] = (("day", ""), ("time", "_time"))


class Meaning(NamedTuple):
    kind: Kind
    about: str = ""
    """The demographic field, the system whose use is stated, or the visit that is booked."""


Ranked = tuple[Meaning, int]
"""Of two columns with one meaning, that with the lower rank is read."""


@lru_cache(maxsize=1024)
def squeezed(text: str) -> str:
    """Letters and digits only, in lower case and without accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))


def targets(plan: Plan) -> dict[str, Meaning]:
    """All that a column can be read as, by the name that a user gives it."""
    return {
        "id": Meaning("id"),
        "name": Meaning("name"),
        "first_name": Meaning("first"),
        "middle_name": Meaning("middle"),
        "last_name": Meaning("last"),
        "contact": Meaning("contact"),
        "language": Meaning("language"),
        **{
            "appointment" + (f"_{number}" if number > 1 else "") + end: Meaning(kind, str(number))
            for number in range(1, len(plan.visits) + 1)
            for kind, end in _PARTS
        },
        **{field: Meaning("field", field) for field in plan.crew.fields},
        **{f"habituation_{system}": Meaning("use", system) for system in plan.systems},
    }


class Headings:
    """The headings that are understood without help, under one plan."""

    def __init__(self, plan: Plan) -> None:
        self._known = dict(_known_headings(plan))

    def meaning(self, heading: str) -> Ranked | None:
        whole = squeezed(heading[:200])
        if whole in self._known:
            return self._known[whole]
        # Such as "Age (years)", or "What is your name?".
        bare = _QUESTION.sub("", squeezed(re.sub(r"(?s)[(\[].*", "", heading[:200])))
        if _CONTACT.fullmatch(bare):
            return Meaning("contact"), 0
        is_tick_box = "(choice=" in heading  # REDCap's column for one answer of several.
        if bare in self._known and "month" not in whole and not is_tick_box:
            return self._known[bare][0], self._known[bare][1] + 1
        return None


def _appointment_headings(plan: Plan) -> Iterator[tuple[str, Ranked]]:
    """Such as "Appointment", "Visit 2 date" or "Time of session". "Visit" alone may be a count."""
    yield from ((name, (Meaning("day", "1"), BARE)) for name in ("date", "datum"))
    yield from ((name, (Meaning("time", "1"), BARE)) for name in ("time", "uhrzeit"))
    for number in map(str, range(1, len(plan.visits) + 1)):
        day, time = Meaning("day", number), Meaning("time", number)
        for word, n in product((*_BOOKED, *_HELD), ["1", ""] if number == "1" else [number]):
            if word in _BOOKED:
                yield word + n, (day, 1)
            for meaning, part in (*product([day], _DAY), *product([time], _TIME)):
                names = word + n + part, word + part + n, part + word + n, f"{part}of{word}{n}"
                yield from ((name, (meaning, 0)) for name in names)


def _known_headings(plan: Plan) -> Iterator[tuple[str, Ranked]]:
    """A later one replaces an earlier one."""
    yield from _appointment_headings(plan)
    for kind, ranks in _NAMES.items():
        for rank, names in reversed(list(enumerate(ranks))):
            yield from ((name, (Meaning(kind), rank)) for name in names)
    for system in plan.systems:
        for word in _USE:
            names = [word + link + squeezed(system) for link in ("", "with", "to")]
            names.append(squeezed(system) + word)
            if len(plan.systems) == 1:
                names.append(word)
            yield from ((name, (Meaning("use", system), 0)) for name in names)
    for field in plan.crew.fields:
        for synonyms in _FIELDS:
            if squeezed(field) in synonyms:
                yield from ((name, (Meaning("field", field), 1)) for name in synonyms)
    yield from ((squeezed(field), (Meaning("field", field), 0)) for field in plan.crew.fields)
