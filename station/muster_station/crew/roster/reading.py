"""A roster's file as registrations, with every error by row and column."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from muster_station.crew.members import LONGEST_TEXT, Registration
from muster_station.crew.roster import cells
from muster_station.crew.roster.columns import Header, Meaning, find_header, squeezed
from muster_station.errors import MusterError
from muster_station.plan.model import Plan
from muster_station.protocol.person import Person
from muster_station.user_files import tables
from muster_station.user_files.tables import Row

MAX_BYTES = 20_000_000
MAX_ROWS = 50_000
"""That hold anything, the header among them."""
MAX_CELLS = 10_000_000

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


class Problem(NamedTuple):
    row: int
    column: str
    message: str

    def __str__(self) -> str:
        column = f", column '{self.column}'" if self.column else ""
        return f"Row {self.row}{column}: {self.message}"


@dataclass
class Sheet:
    header: Header
    unread: list[str]
    """Other sheets of the workbook that look like rosters too."""
    people: dict[int, Registration] = field(default_factory=dict)
    """By row number. A row with an error is left out."""
    errors: list[Problem] = field(default_factory=list)
    remarks: list[int] = field(default_factory=list)
    """The rows that hold a total or a remark, and no person."""

    def heading(self, meaning: Meaning) -> str:
        found = (self.header.row.cells[i] for i, m in self.header.meanings.items() if m == meaning)
        return next(found, meaning.about or meaning.kind)


def read(path: Path, plan: Plan, languages: Mapping[str, str]) -> Sheet:
    rows, widths, unread = _rows(path, plan)
    header = find_header(rows, plan)
    if header is None:
        raise MusterError(
            f"{path} has no header that names an id, a name or a contact. Put a row such as "
            f"'{', '.join(['id', 'name', *plan.crew.fields])}' above the people."
        )
    sheet, top = Sheet(header, unread), header.row
    for first, second in header.clashes:
        message = f"It means the same as '{first}'. Rename or remove one of them."
        sheet.errors.append(Problem(top.number, second, message))
    body = [row for row in rows if row.number > top.number and not _repeats(row, top)]
    id_shapes = {_id_shape(row, header) for row in body if sum(map(bool, row.cells)) > 1} - {""}
    for row in body:
        if _is_remark(row, header, id_shapes):
            sheet.remarks.append(row.number)
        elif widths and widths[row.number][1] > widths[top.number][0]:
            message = "It has more cells than the header. Put quotes around text with a separator."
            sheet.errors.append(Problem(row.number, "", message))
        else:
            _read_row(sheet, row, plan, languages)
    return sheet


def _rows(path: Path, plan: Plan) -> tuple[list[Row], dict[int, tuple[int, int]], list[str]]:
    """The rows, a text file's row widths with and without empty last cells, and unread sheets."""
    if not path.is_file():
        raise MusterError(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise MusterError(f"{path} is over {MAX_BYTES // 10**6} MB, the limit for a roster.")
    widths, unread = {}, []
    if path.suffix.lower() in tables.WORKBOOKS:
        sheets = tables.read_sheets(path)
        headers = {name: found for name in sheets if (found := find_header(sheets[name], plan))}
        best, *unread = sorted(headers, key=lambda name: -len(headers[name].meanings)) or [""]
        rows = sheets.get(best, [])
    else:
        text, rows = tables.read_text(path), []
        for row in tables.split(text, tables.separator(text), path):
            filled = max(index for index, cell in enumerate(row.cells, 1) if cell)
            widths[row.number] = len(row.cells), filled
            rows.append(row)
            if len(rows) > MAX_ROWS:
                break
    if len(rows) > MAX_ROWS:
        raise MusterError(f"{path} has over {MAX_ROWS:,} rows, the limit for a roster.")
    return tables.even(rows, most_cells=MAX_CELLS), widths, unread


def _repeats(row: Row, header: Row) -> bool:
    return all(a.casefold() == b.casefold() for a, b in zip(row.cells, header.cells, strict=True))


def _is_remark(row: Row, header: Header, id_shapes: set[str]) -> bool:
    """A line of totals, a rule, or lone words such as "Group A" or "Exported on 3 May"."""
    first, *others = [cell for cell in row.cells if cell]
    if not squeezed("".join(row.cells)) or first.startswith("# "):
        return True
    if _TOTAL.fullmatch(first):
        return not any(char.isalpha() for char in "".join(others))
    if others or len(header.row.cells) == 1:
        return False
    if id_shapes and (shape := _id_shape(row, header)):
        if shape in id_shapes:
            return False
        if "9" not in shape and all("9" in usual for usual in id_shapes):
            return True
    return _REMARK.fullmatch(first[:LONGEST_TEXT]) is not None


def _id_shape(row: Row, header: Header) -> str:
    """Such as "a-9" for the id "EX-104"."""
    text = "".join(row.cells[i] for i, meaning in header.meanings.items() if meaning.kind == "id")
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", text))


def _read_row(sheet: Sheet, row: Row, plan: Plan, languages: Mapping[str, str]) -> None:
    values: dict[Meaning, list[str | int]] = defaultdict(list)
    errors = []
    for index, meaning in sheet.header.meanings.items():
        try:
            value = _value(meaning, cells.tidy(row.cells[index]), plan, languages)
        except MusterError as error:
            errors.append(Problem(row.number, sheet.header.row.cells[index], str(error)))
        else:
            if value != "":
                values[meaning].append(value)
    registration = _registration(values)
    if errors:
        sheet.errors += errors
    elif registration.person == Person():
        message = "It has no id, name or contact. Add one, or remove the row."
        sheet.errors.append(Problem(row.number, "", message))
    elif max(map(len, vars(registration.person).values())) > LONGEST_TEXT:
        message = f"The name or the contacts come to over {LONGEST_TEXT} characters."
        sheet.errors.append(Problem(row.number, "", message))
    else:
        sheet.people[row.number] = registration


def _value(meaning: Meaning, text: str, plan: Plan, languages: Mapping[str, str]) -> str | int:
    if len(text) > LONGEST_TEXT:
        raise MusterError(f"It has over {LONGEST_TEXT} characters. Shorten it.")
    match meaning.kind:
        case _ if not text:
            return ""
        case "field":
            return cells.demographic(plan.crew.fields[meaning.about], text)
        case "use":
            return cells.habituation(text)
        case "language":
            return cells.language(text, languages)
        case "id" | "contact":
            return cells.code(text)
    return text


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
    )
