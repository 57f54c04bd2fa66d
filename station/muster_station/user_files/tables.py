"""A user's CSV, TSV, text or spreadsheet file, as rows of text."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from muster_station.errors import MusterError
from muster_station.user_files import workbook
from muster_station.user_files.text import decode

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
MAX_BYTES = 200_000_000
MAX_CELLS = 50_000_000
SPACES = " "
"""As a separator: any run of spaces and tabs."""

_SAMPLE_LINES = 200
_SEPARATORS = "\t;|,"  # The first wins a tie.
_PADDED = re.compile(r" *([,;|]) *")
_DECIMAL_COMMA = re.compile(r"(?!^[^\s;|]*$)(?<![^\s;|])[-+]?[\d.]+,\d+([eE][-+]?\d+)?(?![^\s;|])")
"""A number with a comma, unless it is the whole line: "1,5" may well be two cells."""
_SEPARATOR_HINT = re.compile(r"\A\"?sep=(.)\"?[ \t,;]*$", re.IGNORECASE | re.MULTILINE)


class Row(NamedTuple):
    number: int
    """From 1, as an editor or a spreadsheet shows it."""
    cells: list[str]


def read_rows(path: Path) -> list[Row]:
    """Every row that holds anything, with its cells trimmed and all rows equally wide.

    Columns that are empty throughout are dropped. A workbook gives the first visible sheet with
    several rows and columns, which passes over a cover; failing that, the longest.
    """
    if path.suffix.lower() in WORKBOOKS:
        sheets = read_sheets(path).values()
        tables = (rows for rows in sheets if len(rows) > 1 and len(rows[0].cells) > 1)
        return next(tables, None) or max(sheets, key=len, default=[])
    text = read_text(path)
    return even(split(text, separator(text), path))


def read_sheets(path: Path) -> dict[str, list[Row]]:
    """The rows of each visible sheet of a workbook, by the sheet's name."""
    _check_size(path)
    return {name: even(map(Row._make, rows)) for name, rows in workbook.read(path).items()}


def even(
    rows: Iterable[Row], *, keep_empty: bool = False, most_cells: int = MAX_CELLS
) -> list[Row]:
    """Pads the rows to one width, and drops the columns that are empty throughout."""
    rows = list(rows)
    width = max((len(row.cells) for row in rows), default=0)
    if width * len(rows) > most_cells:
        raise MusterError(f"The table has over {most_cells:,} cells, more than can be read.")
    for _, cells in rows:
        cells.extend([""] * (width - len(cells)))
    used = [i for i in range(width) if keep_empty or any(row.cells[i] for row in rows)]
    if len(used) == width:
        return rows
    return [Row(number, [cells[index] for index in used]) for number, cells in rows]


def column_key(name: str) -> str:
    """A column's name without its case and punctuation: "Subject ID" gives "subject_id"."""
    return "_".join(re.findall(r"[^\W_]+", name.casefold()))


def id_key(name: str) -> str:
    """An id without what typing or a spreadsheet changes: S007 gives s7, and 7.0 gives 7."""
    name = re.sub(r"^(\d+)\.0$", r"\1", unicodedata.normalize("NFKC", name).casefold())
    return re.sub(r"(?<![\d.])0+(?=\d)", "", name)


def read_text(path: Path) -> str:
    _check_size(path)
    return decode(path.read_bytes(), path)


def separator(text: str, *, spaces: bool = False) -> str:
    """The separator that gives the most lines one width. With `spaces`, blanks may be it."""
    if hint := _SEPARATOR_HINT.match(text):
        return hint[1]
    lines = [line.strip(" ") for line in text[:100_000].splitlines() if line.strip()]
    # Neither a decimal comma nor a blank beside another separator parts two cells.
    lines = [_PADDED.sub(r"\1", _DECIMAL_COMMA.sub("0", line)) for line in lines[:_SAMPLE_LINES]]

    def evenness(mark: str) -> tuple[int, int]:
        sample = (" ".join(line.split()) for line in lines) if mark == SPACES else lines
        widths = Counter(len(cells) for cells in csv.reader(sample, delimiter=mark))
        return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))

    return max([*_SEPARATORS, SPACES] if spaces else _SEPARATORS, key=evenness)


def split(text: str, mark: str, path: Path) -> Iterator[Row]:
    """The rows of `text` that hold anything."""
    text = _SEPARATOR_HINT.sub("", text)
    if mark == SPACES:
        text = re.sub(r"[ \t]+$", "", text.replace("\t", " "), flags=re.MULTILINE)
    reader = csv.reader(io.StringIO(text), delimiter=mark, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            if any(trimmed := [cell.strip() for cell in cells]):
                yield Row(number, trimmed)
            number = reader.line_num + 1
    except csv.Error as error:
        raise MusterError(
            f"{path}, row {number}: {error}. Look for a stray or unclosed quote."
        ) from error


def _check_size(path: Path) -> None:
    if path.stat().st_size > MAX_BYTES:
        raise MusterError(f"{path} is over {MAX_BYTES // 10**6} MB, the limit for this table.")
