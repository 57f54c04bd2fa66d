"""Takes erased people's names, contacts and ids out of text that is about something else.

Text and names are compared in a folded form, without case, accents or compatibility forms. So
any Unicode spelling of a name is found, and the rest of the text stays exactly as it was typed.
"""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from muster_station.protocol.person import Person
from muster_station.store.records import tombstones
from muster_station.store.records.records import Records
from muster_station.store.vault.vault import Vault

Redact = Callable[[str], str]
MARK = "[erased]"

_LETTER = "[0-9a-z\u00c0-\u058f]"
"""Of the scripts that put a space between words, and write no prefix onto a name."""
_START, _END = f"(?<!{_LETTER})", f"(?!{_LETTER})"
_DECLINED = re.compile("([\u0370-\u052f]{3,}?)[аеиоуыьяαεηιουσ]*")
"""A Greek or Cyrillic word, whose ending changes with its case."""
_BEFORE_AN_ID = r"(?:id|participant|subject|roster)\W*(?:(?:no|nr|number)\W*)?"
_SHORTEST = 3
_LONG_NUMBER, _PHONE_ENDING = 6, 8


def for_the_erased(study: Records, vaults: Sequence[Vault]) -> Redact:
    """A redactor for the erased people, from whatever these vaults still know of them."""
    erased, staying = tombstones.erased_subjects(study), study.subjects.registered()
    people = [known for each in vaults for known in each.people().items()]
    gone = [(subject, person) for subject, person in people if subject in erased]
    return redactor(
        [*gone, *((subject, Person()) for subject in erased)],
        (person for subject, person in people if subject in staying),
    )


def redactor(gone: Collection[tuple[str, Person]], staying: Iterable[Person] = ()) -> Redact:
    """`gone` has pseudonyms and people. A name that stays is spared if it only looks alike."""
    if not gone:
        return lambda text: text
    marks = {mark for subject, person in gone for mark in _marks(subject, person)}
    pattern = re.compile("|".join(sorted(marks, key=lambda mark: (-len(mark), mark))))
    names = {_folded(p.name) for p in staying} - {_folded(p.name) for _, p in gone}
    spared = [re.escape(name) for name in sorted(names) if pattern.search(name)]
    finder = re.compile("|".join([*spared, f"(?P<gone>{pattern.pattern})"]))

    def redact(text: str) -> str:
        places = [place for place, letter in enumerate(text) for _ in _folded(letter)]
        places.append(len(text))
        for found in reversed(list(finder.finditer(_folded(text)))):
            if found["gone"]:
                start, end = found.span()
                text = text[: places[start]] + MARK + text[max(places[end], places[end - 1] + 1) :]
        return text

    return redact


def _folded(text: str) -> str:
    letters = (unicodedata.normalize("NFKD", letter).casefold() for letter in text)
    kept = (c for c in "".join(letters) if unicodedata.category(c) not in ("Mn", "Mc", "Cf"))
    return "".join(kept).replace("ı", "i")


def _marks(subject: str, person: Person) -> Iterator[str]:
    """Patterns for what a note might call this person."""
    yield _whole(subject.casefold())
    yield from _name_marks(re.findall(r"[^\W_]+", _folded(person.name)))
    for contact in re.split("[;,]", _folded(person.contact)):
        digits = re.sub(r"\D", "", contact)
        if not re.fullmatch(r"[\d\s+()/.-]*", contact):
            yield from [_whole(contact)] if len(contact.strip()) >= _SHORTEST else []
        elif len(digits) >= _LONG_NUMBER:  # With or without its country's and area's codes.
            ending = r"[\s()/.-]*".join(digits.lstrip("0")[-_PHONE_ENDING:] or digits)
            yield rf"{_START}(?:[+(\d][\d ()/-]{{0,10}}?)?{ending}{_END}"
    yield from _id_marks(_folded(person.roster_id).strip())


def _whole(text: str) -> str:
    return _START + r"\s+".join(map(re.escape, text.split())) + _END


def _id_marks(id: str) -> Iterator[str]:
    """A short number is an id only where the note says so: "120 lx" names nobody."""
    if id.isdecimal():
        yield rf"{_START}{_BEFORE_AN_ID}0*{id.lstrip('0') or '0'}{_END}"
    is_plain_number = id.isdecimal() and id[0] != "0" and len(id) < _LONG_NUMBER
    if len(id) >= _SHORTEST and not is_plain_number:
        yield rf"(?<!\d[.,:]){_whole(id)}"


def _name_marks(words: list[str]) -> Iterator[str]:
    """With the family name first or last, and with or without the middle names."""
    letters = "".join(words)
    is_spaced = bool(re.match(_LETTER, letters))
    if len(letters) < (_SHORTEST if is_spaced else 2):
        return
    first, last = words[:1], words[1:][-1:]
    for order in (words, words[1:] + first, words[-1:] + words[:-1], first + last, last + first):
        if is_spaced:
            ending = f"{_LETTER}{{0,2}}" if last else "s?"  # As in "Müllers Bruder".
            yield _START + r"[\W_]{1,3}".join(map(_word, order)) + f"(?={ending}{_END})"
        else:
            yield r"[\W_]{0,2}".join("".join(order))


def _word(word: str) -> str:
    if declined := _DECLINED.fullmatch(word):
        return f"{declined[1]}{_LETTER}{{0,3}}"
    return re.sub("([aou])e?", r"\1e?", word)  # Müller is also written Mueller.
