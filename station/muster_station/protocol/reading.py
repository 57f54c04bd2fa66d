"""Lays a plan's long text out as headings and paragraphs, and cuts it into pages."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

_LONGEST_HEADING, _SHORTEST_WRAPPED_LINE = 64, 50
_BULLET = re.compile(r"[-*•]\s+")
_SENTENCE = re.compile(r".+?(?:[.!?]\s+|[。！？]|$)")
_WORD = re.compile(r"\s*[^\s\u2e80-\uffff]{1,30}|\s*\S")
_ENDINGS = tuple(".,;!。")
_GAP_LINES = 0.4


@dataclass(frozen=True)
class Passage:
    text: str
    is_heading: bool = False


Page = tuple[Passage, ...]


def passages(text: str) -> list[Passage]:
    """A heading begins with #, or is a short line with no full stop that has more text after it."""
    lines = [" ".join(line.split()) for line in text.strip().splitlines()]
    found: list[Passage] = []
    for place, line in enumerate(lines):
        before = lines[place - 1] if place else ""
        is_wrapped = len(before) >= _SHORTEST_WRAPPED_LINE and not before.endswith((".", ":", "?"))
        if not line:
            continue
        if line.startswith("#"):
            found.append(Passage(line.lstrip("# "), is_heading=True))
        elif bullet := _BULLET.match(line):
            found.append(Passage(f"• {line[bullet.end() :]}"))
        elif before and not found[-1].is_heading and (is_wrapped or line[0].islower()):
            found[-1] = Passage(f"{found[-1].text} {line}")
        else:
            following = lines[place + 1 : place + 2]
            is_short = len(line) <= _LONGEST_HEADING and not line.endswith(_ENDINGS)
            begins = not before or before.endswith(_ENDINGS)
            leads = bool(following) and not following[0][:1].islower()
            found.append(Passage(line, is_short and begins and leads))
    return found


def pages(text: str, columns: int, lines: int) -> list[Page]:
    """A section that would run over begins a new page. Breaks fall between sentences."""
    made: list[list[Passage]] = [[]]

    def fits(*more: Passage) -> bool:
        page = (*made[-1], *more)
        return sum(_lines(one.text, columns) + _GAP_LINES for one in page) <= lines + _GAP_LINES

    for section in _sections(passages(text)):
        if made[-1] and not fits(*section):
            made.append([])
        for passage in section:
            held = ""
            for piece in _pieces(passage.text, columns, lines - 3):
                if not fits(Passage(held + piece)):
                    made[-1] += [Passage(held.strip(), passage.is_heading)] if held else []
                    made.append([])
                    held = ""
                held += piece
            made[-1].append(Passage(held.strip(), passage.is_heading))
    return [tuple(page) for page in made if page]


def same_place(place: int, old: Sequence[Page], new: Sequence[Page]) -> int:
    """The index of the new page that has the first word of this old one."""
    read = sum(map(_letters, old[:place]))
    for index, page in enumerate(new):
        if (read := read - _letters(page)) < 0:
            return index
    return 0


def _letters(page: Page) -> int:
    return sum(len(word) for passage in page for word in passage.text.split())


def _sections(found: list[Passage]) -> list[list[Passage]]:
    sections: list[list[Passage]] = []
    for passage in found:
        if not sections or (passage.is_heading and not sections[-1][-1].is_heading):
            sections.append([])
        sections[-1].append(passage)
    return sections


def _pieces(text: str, columns: int, most_lines: int) -> Iterator[str]:
    for sentence in _SENTENCE.findall(text):
        is_short = _lines(sentence, columns) <= most_lines
        yield from (
            [sentence] if is_short else [*_WORD.findall(sentence), " " * (sentence[-1] == " ")]
        )


def _lines(text: str, columns: int) -> int:
    count, used = 1, 0
    for word in _WORD.findall(text):
        width = sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in word)
        count, used = (count + 1, width) if used + width > columns else (count, used + width)
    return count
