"""Opens a roster's file, and finds the table in it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from muster_station.crew.roster import bids
from muster_station.crew.roster.columns import TITLE_ROWS, assign, find_table
from muster_station.crew.roster.mapping import Remembered, RosterMapping
from muster_station.crew.roster.meanings import Headings, targets
from muster_station.crew.roster.rows import ABANDONED, RowReader, Widths
from muster_station.crew.roster.sheet import Sheet
from muster_station.errors import MusterError
from muster_station.plan.model import Plan
from muster_station.user_files import tables, text
from muster_station.user_files.tables import Row

MAX_BYTES = 20_000_000
MAX_ROWS = 50_000
"""That hold anything, the header among them."""
MAX_CELLS = 10_000_000


class NoPeople(MusterError):
    """No column tells people apart. The sheet lets a user choose one."""

    def __init__(self, path: Path, plan: Plan, sheet: Sheet) -> None:
        usual = ", ".join(["id", "name", *plan.crew.fields])
        super().__init__(
            f"{path} has no header that names an id, a name or a contact. Say which column does, "
            f"in the preview or with --column name=HEADING, or put a row such as '{usual}' above "
            "the people."
        )
        self.sheet = sheet


def read(
    path: Path,
    plan: Plan,
    languages: Mapping[str, str],
    given: RosterMapping | None = None,
    remembered: Sequence[Remembered] = (),
) -> Sheet:
    given = given or RosterMapping()
    if not path.is_file():
        raise MusterError(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise MusterError(f"{path} is over {MAX_BYTES // 10**6} MB, the limit for a roster.")
    if path.suffix.lower() in tables.WORKBOOKS:
        sheet, widths = _best_sheet(path, plan, given, remembered), Widths()
    else:
        sheet, widths = _text_sheet(path, plan, given, remembered)
    if not sheet.columns.tell_people_apart:
        raise NoPeople(path, plan, sheet)
    RowReader(sheet, plan, languages, bids.described(path)).read_all(widths)
    if ABANDONED in sheet.passed_over and not (sheet.people or sheet.errors):
        raise NoPeople(path, plan, sheet)
    return sheet


def _text_sheet(
    path: Path, plan: Plan, given: RosterMapping, remembered: Sequence[Remembered]
) -> tuple[Sheet, Widths]:
    if given.encoding:
        given = replace(given, encoding=text.code_page_named(given.encoding))
        return _decoded_sheet(path, plan, given, remembered, given.encoding)
    # A remembered code page holds only for the same form, which its headings tell.
    for code_page in dict.fromkeys(filter(None, (each.mapping.encoding for each in remembered))):
        with suppress(MusterError):
            sheet, widths = _decoded_sheet(path, plan, given, remembered, code_page)
            if sheet.code_page in ("", sheet.recalled.encoding):
                return sheet, widths
    return _decoded_sheet(path, plan, given, remembered, text.USUAL_CODE_PAGE)


def _decoded_sheet(
    path: Path, plan: Plan, given: RosterMapping, remembered: Sequence[Remembered], named: str
) -> tuple[Sheet, Widths]:
    try:
        content, code_page = text.decode_as(path.read_bytes(), path, named)
    except text.NotText:
        raise text.NotText(
            f"{path} is neither Unicode nor {named} text. Name its encoding, in the preview or "
            "with --encoding, such as cp1250, cp1251 or mac-roman. Or save it again as UTF-8."
        ) from None
    rows, widths = [], {}
    for row in tables.split(content, tables.separator(content), path):
        widths[row.number] = len(row.cells), max(i for i, cell in enumerate(row.cells, 1) if cell)
        rows.append(row)
        if len(rows) > MAX_ROWS:
            break
    return replace(_sheet(path, rows, plan, given, remembered), code_page=code_page), widths


def _best_sheet(
    path: Path, plan: Plan, given: RosterMapping, remembered: Sequence[Remembered]
) -> Sheet:
    """The workbook's sheet with the most columns that are read."""
    sheets, refusals = {}, []
    for name, rows in (tables.read_sheets(path) or {"": []}).items():
        try:
            sheets[name] = _sheet(path, rows, plan, given, remembered)
        except MusterError as error:  # Such as that it lacks a column that was named.
            refusals.append((len(rows), error))
    fit = [name for name, sheet in sheets.items() if sheet.columns.tell_people_apart]
    longest = max((len(sheets[name].table.body) for name in fit), default=-1)
    if refusals and (not fit or max(size for size, _ in refusals) > max(longest, MAX_ROWS)):
        raise max(refusals, key=lambda refusal: refusal[0])[1]
    if not fit:
        return max(sheets.values(), key=lambda sheet: len(sheet.table.body))
    best, *unread = sorted(fit, key=lambda name: -len(sheets[name].columns.meanings))
    return replace(sheets[best], unread=unread)


def _sheet(
    path: Path, rows: list[Row], plan: Plan, given: RosterMapping, remembered: Sequence[Remembered]
) -> Sheet:
    if len(rows) > MAX_ROWS:
        raise MusterError(f"{path} has over {MAX_ROWS:,} rows, the limit for a roster.")
    headings = Headings(plan)
    seen = [each for each in remembered if any(each.fits(row.cells) for row in rows[:TITLE_ROWS])]
    named = [*given.columns, *(title for each in seen for title in each.mapping.columns)]
    table = find_table(tables.even(rows, most_cells=MAX_CELLS), headings, named)
    last = next((r for r in remembered if r.fits(table.titles)), None)
    earlier = last.mapping if last else RosterMapping()
    present = {title: to for title, to in earlier.columns.items() if title in table.titles}
    given = replace(given, columns={table.title_of(h): to for h, to in given.columns.items()})
    mapping = given.over(replace(earlier, columns=present))
    recalled, known = mapping.without(given), targets(plan)
    # A new column headed "gender" is as good as the remembered one. If they differ, they clash.
    held = {known[to]: to for to in recalled.columns.values() if to in known}
    rivals = {
        title: held[ranked[0]]
        for title in (last.gained(table.titles) if last else ())
        if (ranked := headings.meaning(title)) and ranked[0] in held
    }
    columns = assign(table, headings, rivals | mapping.columns, known)
    return Sheet(table, columns, mapping, recalled, "", [])
