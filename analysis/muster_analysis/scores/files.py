"""The one reader: from a file of any layout to a data frame."""

import gzip
import io
import mmap
import re
import zlib
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from textwrap import shorten

import numpy as np
import polars as pl

from muster_analysis.scores import cells
from muster_analysis.scores.cells import Unreadable
from muster_analysis.scores.layouts import Content, Layout, Options
from muster_analysis.scores.recognition import recognise
from muster_analysis.stats.inputs import Codes, Flags, Floats
from muster_station.errors import MusterError
from muster_station.user_files import tables
from muster_station.user_files.tables import Row
from muster_station.user_files.text import decode

HEAD_BYTES, HEAD_ROWS = 1_000_000, 2000
MOST_GROUPS = 12
"""A column with no more values than this might name systems."""
_MOST_PACKING = 50
_COMMENT = re.compile(r"^#+(?: .*)?$", re.MULTILINE)
_DECIMAL_COMMA = re.compile(r"[-+]?\d+(,\d+(e[-+]?\d+)?)?", re.IGNORECASE)
_NOT_READ = {
    b"\x93NUMPY": "a NumPy array",
    b"\x89HDF": "an HDF5 file",
    b"MATLAB ": "a MATLAB file",
    b"PAR1": "a Parquet file",
    b"\x80\x04\x95": "a pickle",
    b"PK\3\4": "a zip archive",
    b"BZh9": "a bzip2 archive",
    b"\xfd7zXZ": "an xz archive",
    **dict.fromkeys((b"S2\n", b"D2\n"), "an OpenBR matrix or mask"),
}


@dataclass(frozen=True, eq=False)
class Sheet:
    path: Path
    layout: Layout
    frame: pl.DataFrame
    """`row`, and columns named by their index: scores as numbers, and text as categories."""
    notes: tuple[str, ...] = ()
    first: tuple[str, ...] = ()
    """The file's first row, if it was taken for data."""

    def __getitem__(self, role: str) -> pl.Series:
        return self.frame[str(self.layout.roles[role])]

    @property
    def scores(self) -> Floats:
        return self.frame.select(map(str, self.layout.score_columns)).to_numpy().ravel()

    @property
    def texts(self) -> list[int]:
        return [int(name) for name, kind in self.frame.schema.items() if kind == pl.Categorical]

    @property
    def ids(self) -> list[int]:
        """The columns of text that do not say what kind of comparison a row is."""
        kinds = {self.layout.roles.get(role) for role in ("label", "species", "bona_fide")}
        return [index for index in self.texts if index not in kinds]

    def keeping(self, rows: Flags) -> "Sheet":
        return replace(self, frame=self.frame.filter(pl.Series(rows)))

    def error(self, text: str, rows: Flags | None = None) -> MusterError:
        """It names the file, and the first of the faulty rows."""
        place = "" if rows is None else f"in row {self.frame['row'][int(rows.argmax())]}, "
        return MusterError(f"{self.path}: {place}{text}")


def levels(column: pl.Series) -> tuple[list[str], Codes]:
    """The distinct texts in order, and each row's index among them in the narrowest type."""
    distinct = column.unique()
    found, physical = [text.strip() for text in distinct], distinct.to_physical().to_numpy()
    index = {name: code for code, name in enumerate(sorted({*found}))}
    recode = np.zeros(physical.max(initial=0) + 1, np.min_scalar_type(len(index)))
    recode[physical] = [index[name] for name in found]
    return [*index], recode[column.to_physical().to_numpy()]


class ScoreFile:
    """With `is_list`, a line such as 0,25 is one number."""

    def __init__(self, path: Path, *, is_list: bool = False) -> None:
        self.path, self._is_list = path, is_list
        self._is_workbook = path.suffix.lower() in tables.WORKBOOKS
        self._data = b"" if self._is_workbook else _contents(path)

    def read(self, content: Content, options: Options) -> Sheet:
        # Row by row, an irregular file may yet be read, unless it is too large for that.
        retried = [Unreadable] if len(self._data) <= tables.MAX_BYTES else []
        try:
            with suppress(*retried):
                if sheet := self._read_quickly(content, options):
                    return sheet
            return self._read_by_row(content, options)
        except Unreadable as error:
            raise MusterError(f"{self.path}: {error}") from error

    @property
    def sample(self) -> list[Row]:
        return self._head[1] if self._head else self._rows[:HEAD_ROWS]

    def _read_by_row(self, content: Content, options: Options) -> Sheet:
        sample = self._rows[:HEAD_ROWS] + self._rows[HEAD_ROWS :: len(self._rows) // 500 + 1]
        layout = recognise(sample, content, options)
        width, header = layout.width, list(layout.header)
        rows = [row for row in self._rows[layout.start :] if row.cells[:width] != header]
        if wide := [row.number for row in rows if any(row.cells[width:])]:
            raise Unreadable(
                f"row {wide[0]} has more than the {width} cells of the others. If commas both "
                "separate cells and mark decimals, save it with another separator."
            )
        kinds = _kinds(layout, sample, content, options)
        columns = {name: [row.cells[int(name)] for row in rows] for name in kinds}
        frame = pl.DataFrame(columns, kinds).with_columns(row=pl.Series([r.number for r in rows]))
        return self._sheet(layout, frame, sample, options)

    def _read_quickly(self, content: Content, options: Options) -> Sheet | None:
        """For a large file in UTF-8 with evenly split rows. None for any other."""
        if not self._head:
            return None
        mark, sample = self._head
        layout = recognise(sample, content, options)
        seen = [row.cells[i] for row in sample[layout.start :] for i in layout.score_columns]
        decimal = options.decimal or cells.decimal_mark(pl.Series(seen, dtype=pl.String))
        kinds, first = _kinds(layout, sample, content, options), sample[layout.start].number
        plain = dict.fromkeys(map(str, layout.score_columns), pl.Float64()) if decimal else {}
        for numbers in (plain, {}):  # Reading scores as text, in any spelling, is slower.
            with suppress(pl.exceptions.PolarsError):
                frame = pl.read_csv(
                    self._data if isinstance(self._data, bytes) else self.path,
                    has_header=False,
                    separator=mark,
                    skip_lines=first - 1,
                    schema={str(i): pl.String() for i in range(layout.width)} | kinds | numbers,
                    decimal_comma=decimal == ",",
                    glob=False,
                )
                frame = frame.select(*kinds).with_row_index("row", first)
                if all(frame.null_count().row(0)[1:]):
                    frame = frame.filter(~pl.all_horizontal(pl.exclude("row").is_null()))
                texts = [frame[name] for name in kinds if kinds[name] == pl.Categorical]
                is_lined_up = mark == tables.SPACES and any(text.has_nulls() for text in texts)
                is_padded = any((text[0] or "") != (text[0] or "").strip() for text in texts)
                if is_lined_up or (is_padded and content in ("scores", "key")):
                    return None
                return self._sheet(layout, frame, sample, options)
        return None

    def _sheet(
        self, layout: Layout, frame: pl.DataFrame, sample: list[Row], options: Options
    ) -> Sheet:
        if names := frame.select(pl.col(pl.String)).columns:
            text, rows = pl.concat(frame[names]), pl.concat([frame["row"]] * len(names))
            scores, size = cells.numbers(text.fill_null(""), rows, options.decimal), frame.height
            parts = {name: scores.slice(i * size, size) for i, name in enumerate(names)}
            frame = frame.with_columns(**parts)
        if options.missing:
            frame = frame.with_columns(pl.col(pl.Float64).replace([*{*options.missing}], np.nan))
        frame = frame.with_columns(
            c.fill_null("") for c in frame if c.dtype == pl.Categorical and c.has_nulls()
        )
        if layout.start <= bool(layout.header):
            return Sheet(self.path, layout, frame, (), () if layout.start else (*sample[0].cells,))
        above = shorten(" ".join(cell for row in sample[: layout.start] for cell in row.cells), 80)
        note = f"the data start in row {sample[layout.start].number}. Not used: {above!r}."
        return Sheet(self.path, layout, frame, (f"{self.path}: {note}",))

    @cached_property
    def _rows(self) -> list[Row]:
        if self._is_workbook:
            return tables.read_rows(self.path)
        if len(self._data) > tables.MAX_BYTES:
            raise Unreadable(
                f"a file over {tables.MAX_BYTES // 10**6} MB must be regular: UTF-8, one separator "
                "between cells, and nothing but comparisons below the header."
            )
        # Files that were joined end to end may each begin with a byte order mark.
        text = _COMMENT.sub("", decode(self._data[:], self.path).replace("\ufeff", ""))
        return tables.even(tables.split(text, self._separator(text), self.path))

    @cached_property
    def _head(self) -> tuple[str, list[Row]] | None:
        """A large file's separator, its first rows, and some from all over: it may be sorted."""
        data, start = self._data, self._data[:HEAD_BYTES]
        lines = start.split(b"\n")[:-1][:HEAD_ROWS]
        if len(data) <= HEAD_BYTES or b"\0" in start or len(lines) < 2:
            return None
        if len(lines) == HEAD_ROWS:
            places = range(sum(map(len, lines)) + HEAD_ROWS, len(data), len(data) // 500)
            further = (data[at : at + 2000].split(b"\n")[1:-1][:1] for at in places)
            lines += [line for found in further for line in found if line.count(b'"') % 2 == 0]
        text = b"\n".join(lines).decode("utf-8-sig", "replace").replace("\r", "")
        mark = self._separator(text := _COMMENT.sub("", text))
        return mark, tables.even(tables.split(text, mark, self.path), keep_empty=True)

    def _separator(self, text: str) -> str:
        mark = tables.separator(text, spaces=True)
        if mark != "," or not self._is_list:
            return mark
        # In a list such as 0,25 the comma marks decimals, unless it follows a running number.
        lines = text[:10_000].split("\n")[:-1] or [text]
        data = [line.strip() for line in lines if cells.is_number(line.split(",")[0].strip())]
        if not data or not all(_DECIMAL_COMMA.fullmatch(line) for line in data):
            return mark
        wholes = [int(line.split(",")[0]) for line in data]
        running = len(wholes) > 2 and wholes == list(range(wholes[0], wholes[0] + len(wholes)))
        return mark if running else "\t"


def _contents(path: Path) -> bytes | mmap.mmap:
    with path.open("rb") as file:
        is_large = path.stat().st_size > HEAD_BYTES
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if is_large else file.read()
    if data[:2] == b"\x1f\x8b":
        most = tables.MAX_BYTES + _MOST_PACKING * len(data)
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(most)
        except (OSError, EOFError, zlib.error) as error:
            raise MusterError(f"{path}: its gzip data are damaged or cut short.") from error
        if len(data) == most:
            raise MusterError(f"{path} unpacks to over {most // 10**6:,} MB. Unpack it first.")
    for magic, name in _NOT_READ.items():
        if data[: len(magic)] == magic:
            raise MusterError(f"{path} is {name}, which is not read. Save it as text or CSV.")
    return data


def _kinds(
    layout: Layout, sample: list[Row], content: Content, options: Options
) -> dict[str, pl.DataType]:
    """The columns worth their memory: those with a role, and those that may be ids or groups."""
    kinds: dict[str, pl.DataType] = {str(index): pl.String() for index in layout.score_columns}
    has_pairs = content in ("scores", "key") or layout.width > len(layout.roles) + 1
    asked = {*layout.roles.values(), *map(layout.find, options.where)}
    for index in (index for index in range(layout.width) if str(index) not in kinds):
        seen = {row.cells[index] for row in sample[layout.start :]}
        may_be_ids = has_pairs and not cells.mostly(cells.is_decimal, seen)
        if index in asked or may_be_ids or len(seen) <= MOST_GROUPS:
            kinds[str(index)] = pl.Categorical()
    return kinds
