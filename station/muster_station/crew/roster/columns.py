"""Finds a roster's header, and what each column under it holds."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from muster_station.crew.roster import layouts
from muster_station.crew.roster.cells import BLANKS
from muster_station.crew.roster.layouts import Layout
from muster_station.crew.roster.meanings import (
    BARE,
    CODED,
    IGNORE,
    Headings,
    Meaning,
    Ranked,
    squeezed,
)
from muster_station.errors import MusterError
from muster_station.user_files.tables import Row

TITLE_ROWS = 50
_ROW_NUMBERS = ("no", "nr", "number", "nummer")
_BY_HAND, _TOOLS_OWN, _EMPTY = -1, 10, 100
"""Ranks. Those of ordinary headings lie from 0 to 3."""
_NAME_PARTS = ("first", "middle", "last")
_MOST_LISTED = 40


@dataclass(frozen=True)
class Table:
    layout: Layout
    top: list[Row]
    """The header. Qualtrics writes each question's tag, then its text, and then its own id."""
    titles: list[str]
    """What each column is called. No two are the same."""
    body: list[Row]

    def names(self, index: int) -> list[str]:
        return [row.cells[index] for row in self.top[:2]]

    def value(self, row: Row, index: int) -> str:
        """The cell, unless it is the tool's word for a blank."""
        cell, blanks = row.cells[index], self.layout.blanks
        return "" if blanks and squeezed(cell[:40]) in blanks else cell

    def title_of(self, heading: str) -> str:
        """The title of the one column that a user means."""
        if heading in self.titles:
            return heading
        for key in (str.strip, squeezed):
            found = [
                title
                for index, title in enumerate(self.titles)
                if key(heading) and key(heading) in map(key, [title, *self.names(index)])
            ]
            if len(found) == 1:
                return found[0]
            if found:
                raise MusterError(f"'{heading}' could be any of these columns: {listed(found)}.")
        raise MusterError(f"No column is headed '{heading}'. There are: {listed(self.titles)}.")


@dataclass(frozen=True)
class Columns:
    meanings: dict[int, Meaning]
    """By the column's index. Any other column is never read."""
    clashes: list[tuple[int, int]]
    """Pairs of columns that mean the same, over different cells."""

    @property
    def tell_people_apart(self) -> bool:
        return any(meaning.kind not in CODED for meaning in self.meanings.values())


def listed(titles: Sequence[str]) -> str:
    more = f", and {len(titles) - _MOST_LISTED:,} more" if len(titles) > _MOST_LISTED else ""
    return ", ".join(titles[:_MOST_LISTED]) + more


def find_table(rows: Sequence[Row], headings: Headings, named: Collection[str]) -> Table:
    """The header is a survey tool's, or else the row that names the most columns."""
    wanted = set(map(squeezed, named))

    def fitness(row: Row) -> tuple[int, int, int]:
        filled = [cell[:200] for cell in row.cells if cell]
        known = sum(headings.meaning(cell) is not None for cell in filled)
        return len(wanted & set(map(squeezed, filled))), known, 0 if known else len(filled)

    first = rows[:TITLE_ROWS]
    best = max(first, key=fitness, default=Row(0, []))
    found = layouts.recognise(first)
    # A line above the header, such as "Timestamp, 3 May", is no tool's mark.
    if found is None or (best not in found[1] and fitness(best)[:2] > fitness(found[1][0])[:2]):
        found = layouts.PLAIN, [best]
    layout, top = found
    body = [
        row
        for row in rows
        if row.number > top[-1].number and not any(_repeats(row, each) for each in top)
    ]
    return Table(layout, top, _titles(top), body)


def assign(
    table: Table, headings: Headings, by_hand: Mapping[str, str], targets: Mapping[str, Meaning]
) -> Columns:
    """`by_hand` gives targets by title, and goes before whatever a heading suggests."""
    chosen = {targets[to] for to in by_hand.values() if to != IGNORE}
    found: dict[int, Ranked] = {}
    for index, title in enumerate(table.titles):
        if title in by_hand:
            if by_hand[title] != IGNORE:
                found[index] = targets[by_hand[title]], _BY_HAND
        elif ranked := _suggested(table, index, headings):
            meaning, rank = ranked
            is_empty = all(table.value(row, index).casefold() in BLANKS for row in table.body)
            if meaning.kind == "contact" or meaning not in chosen:
                found[index] = meaning, _EMPTY + rank if is_empty else rank
    found = _one_kind_of_name(_appointments(table, found))
    if (spare := _spare_id(table, found, by_hand)) is not None:
        found[spare] = Meaning("id"), 0
    return _settle(found, table.body)


def _repeats(row: Row, header: Row) -> bool:
    return all(a.casefold() == b.casefold() for a, b in zip(row.cells, header.cells, strict=True))


def _titles(top: Sequence[Row]) -> list[str]:
    titles, seen = [], Counter[str]()
    for cells in zip(*(row.cells for row in top[:2]), strict=True):
        tag, text = (" ".join(cell.split()) for cell in (cells[0], cells[-1]))
        title = tag if squeezed(text) in ("", squeezed(tag)) else f"{tag}: {text}"
        title = title[:200] or "(no heading)"
        seen[title] += 1
        titles.append(title if seen[title] == 1 else f"{title} #{seen[title]}")
    return titles


def _suggested(table: Table, index: int, headings: Headings) -> Ranked | None:
    names = table.names(index)
    key = squeezed(names[0])
    # A form's own "Name" comes first, and a question may have the same heading.
    if key in table.layout.own and table.top[0].cells.index(names[0]) == index:
        kind = table.layout.own[key]
        return (Meaning(kind), _TOOLS_OWN) if kind else None
    if names[0].endswith("_TEXT") and names[-1].endswith("- Text"):  # Qualtrics's "Other: …".
        return None
    names += [name.removesuffix("- Selected Choice") for name in names]
    return next(filter(None, map(headings.meaning, names)), None)


def _appointments(table: Table, found: dict[int, Ranked]) -> dict[int, Ranked]:
    """A lone "Date", or a survey tool's, is when the person signed up.

    Beside a date, "Slot" is the time. Without one, "Appointment time" has to hold the date too.
    """
    booked = {i: ranked for i, ranked in found.items() if ranked[0].kind in ("day", "time")}
    bare = {i for i, (_, rank) in booked.items() if rank % _EMPTY in (BARE, BARE + 1)}
    is_paired = sum(meaning.about == "1" for meaning, _ in booked.values()) > 1
    if table.layout is not layouts.PLAIN or not is_paired:
        booked = {i: ranked for i, ranked in booked.items() if i not in bare}
        found = {i: ranked for i, ranked in found.items() if i not in bare}
    for about in {meaning.about for meaning, _ in booked.values()}:
        own = [i for i, (meaning, _) in booked.items() if meaning.about == about]
        kinds = [booked[index][0].kind for index in own]
        if kinds == ["time"]:
            found[own[0]] = Meaning("day", about), booked[own[0]][1]
        elif kinds == ["day", "day"]:
            for index in own:
                if squeezed(table.titles[index]).rstrip("0123456789").endswith("slot"):
                    found[index] = Meaning("time", about), booked[index][1]
    return found


def _one_kind_of_name(found: dict[int, Ranked]) -> dict[int, Ranked]:
    """A name that was chosen by hand, or asked for, is not mixed with a lesser one's parts."""

    def standing(rank: int) -> int:
        return sum(rank >= edge for edge in (0, _TOOLS_OWN, _EMPTY))

    whole = {i: standing(rank) for i, (m, rank) in found.items() if m.kind == "name"}
    parts = {i: standing(rank) for i, (m, rank) in found.items() if m.kind in _NAME_PARTS}
    if not (whole and parts) or min(whole.values()) == min(parts.values()):
        return found
    lesser = max(whole, parts, key=lambda ranks: min(ranks.values()))
    return {index: ranked for index, ranked in found.items() if index not in lesser}


def _spare_id(table: Table, found: Mapping[int, Ranked], by_hand: Collection[str]) -> int | None:
    """With nothing better, "No." is the id, or the tool's own code for the response."""
    filled = {meaning.kind for meaning, rank in found.values() if rank < _EMPTY - 1}
    is_named = bool(filled & {"name", "first", "last"})
    if "id" in filled or (is_named and not table.layout.spare_id):
        return None
    pattern = table.layout.spare_id or "|".join(_ROW_NUMBERS)
    for index, title in enumerate(table.titles):
        if re.fullmatch(pattern, squeezed(table.top[0].cells[index])):
            return None if index in found or title in by_hand else index
    return None


def _settle(found: Mapping[int, Ranked], body: Sequence[Row]) -> Columns:
    meanings: dict[int, Meaning] = {}
    taken: dict[Meaning, int] = {}
    clashes = []
    for index, (meaning, rank) in sorted(found.items(), key=lambda item: item[1][1]):
        first = taken.setdefault(meaning, index)
        if first == index or meaning.kind == "contact":
            meanings[index] = meaning
        elif found[first][1] == rank and any(r.cells[first] != r.cells[index] for r in body):
            clashes.append((first, index))
    return Columns(dict(sorted(meanings.items())), clashes)
