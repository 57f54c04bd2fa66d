"""The rows of data under a score file's header, as arrays."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from muster_analysis.scores.cells import MISSING, is_number
from muster_analysis.scores.layouts import ScoreLayout, Unreadable
from muster_analysis.stats.inputs import Codes, Flags, Floats, Ints
from muster_station.user_files.tables import Row

_USUAL_MISSING = ["NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "FTA", "-"]
# 1,234 or 1.234: a decimal mark to some, and a thousands mark to others.
_AMBIGUOUS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_GROUPED = r"^[-+]?[1-9]\d{{0,2}}([{mark}'’\u00a0\u202f]\d{{3}})+([{decimal}]\d*)?$"


@dataclass(frozen=True)
class TextColumn:
    names: list[str]
    codes: Codes
    """Each row's index into `names`, in the narrowest type: memory is the cost in a large file."""

    @classmethod
    def of(cls, series: pl.Series) -> "TextColumn":
        series = series.cast(pl.Categorical)
        distinct = series.drop_nulls().unique().to_frame("text")
        found = distinct.select(pl.col("text").cast(pl.String).str.strip_chars())["text"].to_list()
        physical = distinct["text"].to_physical().to_numpy()
        empty = int(physical.max(initial=0)) + 1
        names = sorted({*found, *([""] if series.null_count() else [])})
        index = {name: code for code, name in enumerate(names)}
        recode = np.zeros(empty + 1, np.min_scalar_type(len(names)))  # The empty name is first.
        recode[physical] = [index[name] for name in found]
        return cls(names, recode[series.to_physical().fill_null(empty).to_numpy()])

    def take(self, rows: Flags) -> "TextColumn":
        codes = self.codes[rows]
        present = np.bincount(codes, minlength=len(self.names)) > 0
        names = [name for name, used in zip(self.names, present, strict=True) if used]
        return TextColumn(names, (np.cumsum(present) - 1)[codes])


@dataclass(frozen=True)
class Body:
    scores: Floats
    """A column for each of the layout's score columns. NaN is a missing score."""
    texts: dict[int, TextColumn]
    row_numbers: Ints | None = None
    ends_blank: bool = False
    """Whether the last row holds neither a score nor a word for a missing one."""

    def take(self, rows: Flags) -> "Body":
        texts = {index: column.take(rows) for index, column in self.texts.items()}
        numbers = None if self.row_numbers is None else self.row_numbers[rows]
        return Body(self.scores[rows], texts, numbers)

    def place(self, column: TextColumn, name: str) -> str:
        """The first row that holds this text, in words for a message."""
        first = int((column.codes == column.names.index(name)).argmax())
        if self.row_numbers is None:
            return f"row {first + 1} of the data"
        return f"row {self.row_numbers[first]}"


def from_rows(rows: list[Row], layout: ScoreLayout, decimal: str | None) -> Body:
    """The slow way, for any spelling of numbers. An error names the row at fault."""
    width, header = layout.width, list(layout.header)
    rows = [row for row in rows[layout.start :] if row.cells[:width] != header]
    for number, cells in rows:
        if any(cells[width:]):
            raise Unreadable(
                f"row {number} has more than the {width} cells of the others. If commas both "
                "separate cells and mark decimals, save it with another separator."
            )
    numbers, places = np.array([row.number for row in rows], np.intp), layout.score_columns
    text = pl.Series([row.cells[index] for row in rows for index in places], dtype=pl.String)
    scores = _numbers(text, np.repeat(numbers, len(places)), decimal).reshape(-1, len(places))
    texts = {
        index: TextColumn.of(pl.Series([row.cells[index] for row in rows], dtype=pl.String))
        for index in _text_columns(layout)
    }
    return Body(scores, texts, numbers, bool(rows) and not any(text.tail(len(places))))


def from_regular_file(
    path: Path, mark: str, head: list[Row], layout: ScoreLayout, decimal: str | None
) -> Body | None:
    """The quick way, for UTF-8 with evenly split rows and plain numbers. None for any other."""
    sample = [row.cells[index] for row in head[layout.start :] for index in layout.score_columns]
    decimal = decimal or _decimal_mark(pl.Series(sample, dtype=pl.String))
    if decimal is None:
        return None
    scores, texts = set(layout.score_columns), _text_columns(layout)
    kinds = [
        pl.Float64() if index in scores else pl.Categorical() if index in texts else pl.String()
        for index in range(layout.width)
    ]
    read = partial(
        pl.read_csv,
        path,
        has_header=False,
        separator=mark,
        skip_lines=head[layout.start].number - 1,
        schema={f"column_{index}": kind for index, kind in enumerate(kinds)},
        decimal_comma=decimal == ",",
        glob=False,
    )
    for markers in (None, _USUAL_MISSING):  # Looking out for them slows every row down.
        with suppress(pl.exceptions.PolarsError):
            return _from_frame(read(null_values=markers), layout)
    return None


def refuse_first_row(body: Body, layout: ScoreLayout, head: list[Row]) -> None:
    """Some tools begin a file with its columns' numbers, or with the count of its rows."""
    if layout.start or len(head) < 4:
        return
    first, *others = (row.cells[layout.roles["score"]] for row in head)
    cells = head[0].cells[: layout.width]
    headers = ([*map(str, range(layout.width))], [str(len(body.scores) - 1)])
    if cells in headers and not any(cell.lstrip("-").isdecimal() for cell in others):
        raise Unreadable(
            f"row {head[0].number} looks like a header, since {first} is the only whole score. "
            "Delete the row, or if it is a comparison, move it down."
        )


def refuse_last_row(body: Body, layout: ScoreLayout) -> None:
    """A footnote, or a row cut short, would count as somebody's failure to acquire."""
    if not body.ends_blank:
        return
    columns = [
        body.texts[i] for role, i in layout.roles.items() if role in ("subject", "reference")
    ]
    references = layout.header[1:] if layout.is_matrix else ()
    known = {*references, *(c.names[code] for c in columns for code in np.unique(c.codes[:-1]))}
    for column in columns:
        if (name := column.names[column.codes[-1]]) and name not in known:
            raise Unreadable(
                f"{body.place(column, name)} has no score, and {name[:40]!r} is in no other row. "
                "Delete a footnote. For a failure to acquire, write nan."
            )


def _from_frame(frame: pl.DataFrame, layout: ScoreLayout) -> Body | None:
    texts = _text_columns(layout)
    if all(frame.null_count().row(0)):
        frame = frame.filter(~pl.all_horizontal(pl.all().is_null()))
    if any(frame.to_series(index).null_count() for index in texts):
        return None  # Blanks that line columns up look like empty cells here.
    columns = {index: TextColumn.of(frame.to_series(index)) for index in texts}
    scores = frame[:, layout.score_columns]
    ends_blank = all(scores.tail(1).null_count().row(0))
    return Body(scores.to_numpy(), columns, ends_blank=ends_blank)


def _text_columns(layout: ScoreLayout) -> Sequence[int]:
    return sorted({*layout.roles.values(), *layout.where} - {*layout.score_columns})


def _numbers(text: pl.Series, row_numbers: Ints, decimal: str | None) -> Floats:
    plain = text.str.replace("−", "-", literal=True)
    decimal = decimal or _decimal_mark(plain)
    if decimal is None:
        at = int(plain.str.contains(",", literal=True).arg_true()[0])
        raise Unreadable(
            f"in row {row_numbers[at]}, the comma in {text[at]} could mark decimals or thousands. "
            "Say which with --decimal comma or --decimal point."
        )
    other = "," if decimal == "." else "."
    grouped = plain.str.contains(_GROUPED.format(mark=other, decimal=decimal))
    plain = plain.str.replace_all(f"[{other}'’\u00a0\u202f]", "").zip_with(grouped, plain)
    values = plain.str.replace(decimal, ".", literal=True).cast(pl.Float64, strict=False)
    wrong = values.is_null() | plain.str.contains(other, literal=True)
    wrong &= ~text.str.to_lowercase().is_in(list(MISSING))
    if wrong.any():
        at = int(wrong.arg_true()[0])
        advice = "Leave a missing score empty, and delete rows that are not comparisons."
        if is_number(text[at]) and re.search("[.,]", text[at]):
            advice = f"The decimal mark of this file is {decimal!r}: use it throughout."
        raise Unreadable(f"in row {row_numbers[at]}, {text[at][:40]!r} is not a score. {advice}")
    return values.to_numpy()


def _decimal_mark(text: pl.Series) -> str | None:
    """None where every comma could as well mark thousands."""
    if not text.str.contains(",", literal=True).any():
        return "."
    telling = text.filter(~text.str.contains(_AMBIGUOUS))
    commas = telling.str.contains(r"^[^,]*,[^.,]*$").sum()
    points = telling.str.contains(r"^[^.]*\.[^.,]*$|,.*,").sum()
    return None if commas == points == 0 else "," if commas > points else "."
