"""Finds a roster's header, and what each column under it holds."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from muster_station.plan.model import Plan
from muster_station.user_files.tables import Row

Kind = Literal["id", "name", "first", "middle", "last", "contact", "language", "field", "use"]
_TITLE_ROWS = 50

_PEOPLE = ("", "subject", "participant", "person", "volunteer", "proband", "teilnehmer")
_OWNERS = (*_PEOPLE, "probanden", "roster", "study", "lab", "crew", "staff", "employee", "user")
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
# In each entry the earlier names win: beside "gender", a column "sex" is something else.
_NAMES: dict[Kind, Sequence[Sequence[str]]] = {
    "id": (["id"], _ID, [*_PEOPLE[1:], "pseudonym", "code", "kennung", "personalnummer"]),
    "name": (["name"], ["fullname", "names", *(f"{person}name" for person in _PEOPLE)]),
    "first": (["firstname", "givenname", "givennames", "forename", "first", "vorname"],),
    "middle": (["middlename"],),
    "last": (["lastname", "familyname", "surname", "last", "nachname", "familienname"],),
    "language": (["language"], ["lang", "preferredlanguage", "sprache"]),
}
_ROW_NUMBERS = ("no", "nr", "number", "nummer")
_FIELDS = (
    ("age", "ageyears", "ageinyears", "ageyrs", "alter"),
    ("gender", "sex", "geschlecht"),
    ("education", "educationlevel", "bildung"),
    ("occupation", "profession", "job", "beruf"),
    ("ethnicity", "ethnicgroup", "ethnicorigin"),
    ("handedness", "dominanthand", "handigkeit"),
)
_USE = ("habituation", "familiarity", "experience", "gewohnung")


class Meaning(NamedTuple):
    kind: Kind
    about: str = ""
    """The demographic field, or the system whose use is stated."""


@dataclass(frozen=True)
class Header:
    row: Row
    meanings: dict[int, Meaning]
    """By the column's index. Any other column is never read."""
    clashes: list[tuple[str, str]]
    """Pairs of headings that mean the same, over different cells."""

    @property
    def ignored(self) -> list[str]:
        cells = enumerate(self.row.cells)
        return [cell or "(no heading)" for index, cell in cells if index not in self.meanings]


def squeezed(text: str) -> str:
    """Letters and digits only, in lower case and without accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))


def find_header(rows: Sequence[Row], plan: Plan) -> Header | None:
    """The row that names the most columns, if it names one that tells people apart."""
    known = dict(_known_headings(plan))
    found = [(row, _candidates(row, known)) for row in rows[:_TITLE_ROWS]]
    row, candidates = max(found, key=lambda pair: len(pair[1]), default=(Row(0, []), {}))
    if not any(m.kind in ("id", "name", "first", "last") for m, _ in candidates.values()):
        for index, cell in enumerate(row.cells):  # With nothing better, "No." is the id.
            if squeezed(cell) in _ROW_NUMBERS:
                candidates[index] = Meaning("id"), 0
    if all(m.kind in ("language", "field", "use") for m, _ in candidates.values()):
        return None
    return _settle(row, candidates, [below for below in rows if below.number > row.number])


def _known_headings(plan: Plan) -> Iterator[tuple[str, tuple[Meaning, int]]]:
    """Each heading with its meaning and rank. A later one replaces an earlier one."""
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


def _candidates(row: Row, known: dict[str, tuple[Meaning, int]]) -> dict[int, tuple[Meaning, int]]:
    found = {}
    for index, cell in enumerate(row.cells):
        whole = squeezed(cell[:200])
        bare = squeezed(re.sub(r"[(\[].*", "", cell[:200], flags=re.DOTALL))
        if whole in known:
            found[index] = known[whole]
        elif _CONTACT.fullmatch(bare):
            found[index] = Meaning("contact"), 0
        elif bare in known and "month" not in whole:  # Such as "Age (years)".
            found[index] = known[bare][0], known[bare][1] + 1
    return found


def _settle(row: Row, candidates: dict[int, tuple[Meaning, int]], body: list[Row]) -> Header:
    meanings: dict[int, Meaning] = {}
    taken: dict[Meaning, int] = {}
    clashes = []
    for index, (meaning, rank) in sorted(candidates.items(), key=lambda item: item[1][1]):
        first = taken.setdefault(meaning, index)
        if first == index or meaning.kind == "contact":
            meanings[index] = meaning
        elif candidates[first][1] == rank and any(r.cells[first] != r.cells[index] for r in body):
            clashes.append((row.cells[first], row.cells[index]))
    return Header(row, dict(sorted(meanings.items())), clashes)
