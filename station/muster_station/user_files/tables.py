"""A user's CSV, TSV, text or spreadsheet file, as rows of text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from muster_station.errors import MusterError

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
MAX_BYTES = 200_000_000
MAX_CELLS = 50_000_000
SPACES = " "
"""As a separator: any run of spaces and tabs."""

_SAMPLE_LINES = 200
_DECIMAL_COMMA = re.compile(r"(?<![^\s;|])[-+]?[\d.]+,\d+([eE][-+]?\d+)?(?![^\s;|])")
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
    from muster_station.user_files import (
        workbook,  # Its libraries would slow every command's start.
    )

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


def read_text(path: Path) -> str:
    _check_size(path)
    return decode(path.read_bytes(), path)


def decode(data: bytes, path: Path) -> str:
    from charset_normalizer import from_bytes

    matches = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100)
    # Left to itself, the library may read valid UTF-8 with few accents as cp1252.
    match = min(matches, key=lambda found: found.encoding == "cp1252", default=None)
    if match is None or "\0" in str(match):
        raise MusterError(f"{path} cannot be read as text. Save it again as UTF-8.")
    return io.StringIO(str(match), newline=None).read()


def separator(text: str, *, spaces: bool = False) -> str:
    """The separator that splits the first lines most evenly. With `spaces`, blanks may be it."""
    if hint := _SEPARATOR_HINT.match(text):
        return hint[1]
    lines = (line.strip(" ") for line in text[:100_000].split("\n") if line.strip())
    sample = "\n".join(islice(lines, _SAMPLE_LINES))
    # The first wins a tie.
    samples = dict.fromkeys("\t;|", sample)
    if spaces:
        samples[SPACES] = re.sub(r"[ \t]+", " ", re.sub(r" *([,;|]) +| +([,;|])", ",", sample))
    if not any(_only_decimal_commas(part, mark) for mark, part in samples.items()):
        samples[","] = sample
    marks = [mark for mark, part in samples.items() if mark in part] or ["\t"]
    if len(marks) == 1:
        return marks[0]
    return max(marks, key=lambda mark: _evenness(samples[mark], mark))


def _evenness(sample: str, mark: str) -> float:
    from clevercsv.detect_pattern import pattern_score
    from clevercsv.dialect import SimpleDialect

    return float(pattern_score(sample, SimpleDialect(mark, '"', "")))


def _only_decimal_commas(sample: str, mark: str) -> bool:
    """True if most lines are split by `mark`, and have no comma but those in numbers."""
    lines = sample.split("\n")
    fitting = sum(mark in line and "," not in _DECIMAL_COMMA.sub("", line) for line in lines)
    return 2 * fitting > len(lines)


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
