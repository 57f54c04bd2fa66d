"""A roster's rows as registrations, with every error by row and column."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress

from muster_station.clock import Clock
from muster_station.crew.members import LONGEST_TEXT, Registration
from muster_station.crew.roster import bids, cells
from muster_station.crew.roster.columns import Columns
from muster_station.crew.roster.layouts import PLAIN
from muster_station.crew.roster.meanings import AGE, CODED, Meaning, squeezed, targets
from muster_station.crew.roster.sheet import Problem, Sheet
from muster_station.errors import MusterError
from muster_station.plan.model import Plan
from muster_station.protocol.person import Person
from muster_station.user_files import dates
from muster_station.user_files.tables import Row

Widths = dict[int, tuple[int, int]]
"""By row of a text file: its width with, and without, empty last cells."""


ABANDONED = "nobody is named in them"
ORDER = "dates"
"""The one code of an appointment's column. Its value is one of `dates.ORDERS`."""
_NOT_BOOKED = {
    "tba",
    "tbc",
    "tbd",
    "none",
    "na",
    "nan",
    "nat",
    "null",
    "cancelled",
    "canceled",
    "offen",
}
_UNDESCRIBED = bids.Described()
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|count|average|mean)\b[\s:\d]*", re.I)
_REMARK = re.compile(
    r"""[#*]\D.*                # A comment or a footnote.
    | .*(:\s|=).*               # "Source: HR", "N=30".
    | (?i:page)\s\d+
    | (\S+\s){5}.*              # More words than a name has.
    | (?=.*\d)(\S+\s){2}.*      # Several words with a number.
    | \(?\d+\s[a-z]{4,}\)?      # "30 rows".
    """,
    re.VERBOSE,
)


class RowReader:
    """Fills a sheet with its people and its errors."""

    def __init__(
        self,
        sheet: Sheet,
        plan: Plan,
        languages: Mapping[str, str],
        described: Mapping[str, bids.Described],
    ) -> None:
        self._sheet, self._table = sheet, sheet.table
        self._plan, self._languages, self._described = plan, languages, described
        self._targets = {meaning: name for name, meaning in targets(plan).items()}
        self._codes = {
            target: {code.casefold(): value for code, value in known.items()}
            for target, known in sheet.mapping.codes.items()
        }
        keys = [squeezed(cell) for cell in self._table.top[0].cells]
        self._unwanted = [
            (index, rule)
            for rule in self._table.layout.unwanted
            for index, key in enumerate(keys)
            if rule.heading in ("", key)
        ]
        asked = [i for i, meaning in sheet.columns.meanings.items() if meaning.kind != "id"]
        self._has_answers = any(self._table.value(r, i) for r in self._table.body for i in asked)
        self._today = Clock().date().date()
        self._orders = {
            index: dates.order_of(self._table.value(row, index) for row in self._table.body)
            for index, meaning in sheet.columns.meanings.items()
            if meaning.kind == "day"
        }
        self._first_rows: dict[str, int] = {}

    def read_all(self, widths: Widths) -> None:
        sheet, table, top = self._sheet, self._table, self._table.top[0].number
        for first, second in sheet.columns.clashes:
            message = (
                f"It means the same as '{table.titles[first]}'. Ignore one of them, in the "
                "preview or with --column ignore=HEADING."
            )
            sheet.errors.append(Problem(top, table.titles[second], message))
        full = (row for row in table.body if sum(map(bool, row.cells)) > 1)
        id_shapes = {_id_shape(row, sheet.columns) for row in full} - {""}
        for row in table.body:
            if _is_remark(row, sheet.columns, id_shapes):
                sheet.remarks.append(row.number)
            elif widths and widths[row.number][1] > widths[top][0]:
                message = (
                    "It has more cells than the header. Put quotes around text with a separator."
                )
                sheet.errors.append(Problem(row.number, "", message))
            elif reason := self._why_unwanted(row):
                sheet.passed_over[reason].append(row.number)
            else:
                self._read(row)

    def _why_unwanted(self, row: Row) -> str:
        rules = self._unwanted
        return next((r.reason for i, r in rules if squeezed(row.cells[i][:40]) in r.values), "")

    def _read(self, row: Row) -> None:
        sheet, errors = self._sheet, []
        values: dict[Meaning, list[str | int]] = defaultdict(list)
        for index, meaning in sheet.columns.meanings.items():
            try:
                value = self._cell(row, index, meaning)
            except MusterError as error:
                errors.append(Problem(row.number, self._table.titles[index], str(error)))
            else:
                if value != "" and value not in values[meaning]:
                    values[meaning].append(value)
        registration = _registration(values)
        if errors:
            sheet.errors += errors
        elif self._is_abandoned(registration):
            sheet.passed_over[ABANDONED].append(row.number)
        elif registration.person == Person():
            message = "It has no id, name or contact. Add one, or remove the row."
            sheet.errors.append(Problem(row.number, "", message))
        elif max(map(len, vars(registration.person).values())) > LONGEST_TEXT:
            message = f"The name or the contacts come to over {LONGEST_TEXT} characters."
            sheet.errors.append(Problem(row.number, "", message))
        else:
            self._add(row.number, registration)

    def _is_abandoned(self, read: Registration) -> bool:
        """A survey keeps the rows of people who left without saying who they are."""
        layout, id = self._table.layout, read.person.roster_id
        if layout.response_id and re.fullmatch(layout.response_id, id):
            return self._has_answers and read == Registration(Person(roster_id=id))
        return layout is not PLAIN and read.person == Person()

    def _add(self, number: int, new: Registration) -> None:
        people, id = self._sheet.people, new.person.roster_id
        joins = self._table.layout.joins_rows and id
        first = self._first_rows.setdefault(id, number) if joins else number
        if first == number:
            people[number] = new
            return
        people[first] = _joined(people[first], new)
        if _joined(new, people[first]) != people[first]:
            self._sheet.overruled.append(number)

    def _cell(self, row: Row, index: int, meaning: Meaning) -> str | int:
        written = cells.tidy(self._table.value(row, index))
        if len(written) > LONGEST_TEXT:
            raise MusterError(f"It has over {LONGEST_TEXT} characters. Shorten it.")
        if not written or meaning.kind not in CODED:
            return cells.code(written) if meaning.kind in ("id", "contact") else written
        target = self._targets.get(meaning, meaning.kind)
        if meaning.kind in ("day", "time"):
            return self._appointment(written, index, target)
        described = self._described.get(self._table.titles[index], _UNDESCRIBED)
        if squeezed(meaning.about) in AGE and described.short_unit:
            raise MusterError(
                f"Its unit is {described.short_unit}. Give years, or ignore the column."
            )
        codes = self._codes.get(target, {})
        for code in (written.casefold(), written.removesuffix(".0")):  # pandas writes 1 as 1.0.
            if code in codes:
                return codes[code] and self._coded(meaning, codes[code])
        if level := described.level(written):
            with suppress(MusterError):
                value = self._coded(meaning, level)
                self._sheet.explained[self._table.titles[index], written] = value
                return value
        try:
            return self._coded(meaning, written)
        except MusterError:
            if meaning.kind == "language" and self._table.layout.any_language:
                self._sheet.untranslated.append(row.number)
                return ""
            self._sheet.unknown_codes[index][written] = None
            raise

    def _appointment(self, written: str, index: int, target: str) -> str:
        if squeezed(written) in _NOT_BOOKED:
            return ""
        if index not in self._orders:
            return f"{dates.time_of_day(written):%H:%M}"
        order = self._codes.get(target, {}).get(ORDER) or self._orders[index]
        if order not in ("", *dates.ORDERS):
            raise MusterError(f"The order of dates is {' or '.join(dates.ORDERS)}, not '{order}'.")
        try:
            return str(dates.when(written, self._today, order))
        except dates.UnknownOrder as error:
            self._sheet.unknown_codes[index][ORDER] = None
            raise MusterError(
                f"{error} Or give the order, in the preview or with --column "
                f"{target}:{ORDER}=day-first or month-first."
            ) from None

    def _coded(self, meaning: Meaning, written: str) -> str | int:
        if meaning.kind == "language":
            return cells.language(written, self._languages)
        if meaning.kind == "use":
            return cells.habituation(written)
        declared = self._plan.crew.fields[meaning.about]
        is_age = declared.kind == "integer" and squeezed(meaning.about) in AGE
        return cells.demographic(declared, cells.completed_years(written) if is_age else written)


def _joined(first: Registration, later: Registration) -> Registration:
    """The later row only fills in what the first leaves blank."""
    person = {key: value or vars(later.person)[key] for key, value in vars(first.person).items()}
    return Registration(
        Person(**person),
        {**later.demographics, **first.demographics},
        first.language or later.language,
        {**later.habituation, **first.habituation},
        bookings={**later.bookings, **first.bookings},
    )


def _is_remark(row: Row, columns: Columns, id_shapes: set[str]) -> bool:
    """A line of totals, a rule, or lone words such as "Group A" or "Exported on 3 May"."""
    first, *others = [cell for cell in row.cells if cell]
    if not squeezed("".join(row.cells)) or first.startswith("# "):
        return True
    if _TOTAL.fullmatch(first):
        return not any(char.isalpha() for char in "".join(others))
    if others or len(row.cells) == 1:
        return False
    if id_shapes and (shape := _id_shape(row, columns)):
        if shape in id_shapes:
            return False
        if "9" not in shape and all("9" in usual for usual in id_shapes):
            return True
    return _REMARK.fullmatch(first[:LONGEST_TEXT]) is not None


def _id_shape(row: Row, columns: Columns) -> str:
    """Such as "a-9" for the id "EX-104"."""
    id = "".join(row.cells[i] for i, meaning in columns.meanings.items() if meaning.kind == "id")
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", id))


def _registration(values: Mapping[Meaning, list[str | int]]) -> Registration:
    text = defaultdict(str, {m.kind: "; ".join(map(str, found)) for m, found in values.items()})
    # Beside only a first name, "Name" is the last one, as in German lists.
    name, first, last = text["name"], text["first"], text["last"]
    if not name or (first and not last and first not in name.split()):
        name = " ".join(filter(None, (first, text["middle"], last or name)))
    elif last and not first and last not in name:
        name = f"{name} {last}"
    return Registration(
        Person(name, text["contact"], text["id"]),
        {m.about: found[0] for m, found in values.items() if m.kind == "field"},
        text["language"],
        {m.about: str(found[0]) for m, found in values.items() if m.kind == "use"},
        bookings=dict(_bookings(values)),
    )


def _bookings(values: Mapping[Meaning, list[str | int]]) -> Iterator[tuple[str, str]]:
    """A time without a day books nothing."""
    for meaning, found in values.items():
        if meaning.kind == "day":
            when, times = str(found[0]), values.get(Meaning("time", meaning.about))
            yield meaning.about, f"{when.split()[0]} {times[0]}" if times else when
