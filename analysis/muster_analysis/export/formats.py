"""Writes an extract's tables as CSV, xlsx or Parquet. Text stays text in each."""

import csv
import io
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.worksheet import Worksheet

from muster_analysis.study.frames import typed_frame
from muster_station.errors import MusterError
from muster_station.store.extract import Extract

CSV_ENCODING = "utf-8-sig"
"""Without the byte order mark, Excel takes a CSV file to be in the computer's code page."""
_FORMULA_STARTS = frozenset("=+-@\t\r\n")
_SHEET_ROWS = 1_048_575
_CELL_CHARACTERS = 32_767
_BATCH_ROWS = 20_000


def write_csv(extract: Extract, folder: Path) -> None:
    for table in extract.tables:
        with (folder / f"{table.name}.csv").open("w", encoding=CSV_ENCODING, newline="") as file:
            writer = csv.writer(file)
            writer.writerow(table.columns)
            writer.writerows(map(inert, extract.rows(table.name)))


def inert(row: Iterable[object]) -> list[object]:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    return [f"'{v}" if type(v) is str and v.lstrip(" ")[:1] in _FORMULA_STARTS else v for v in row]


def write_parquet(extract: Extract, folder: Path) -> None:
    for table in extract.tables:
        types = {name: column.exported_type for name, column in table.columns.items()}
        # Polars reports a full disk as a fault in its own format, so Python writes the file.
        encoded = io.BytesIO()
        typed_frame(types, _batches(extract.rows(table.name))).write_parquet(encoded)
        (folder / f"{table.name}.parquet").write_bytes(encoded.getbuffer())


def _batches(rows: Iterator[tuple[Any, ...]]) -> Iterator[list[tuple[Any, ...]]]:
    while batch := list(islice(rows, _BATCH_ROWS)):
        yield batch


def write_xlsx(extract: Extract, file: Path) -> None:
    for table in extract.tables:
        if extract.count(table.name) > _SHEET_ROWS:
            raise MusterError(
                f"'{table.name}' has more than the {_SHEET_ROWS:,} rows that a sheet holds. "
                "Choose another format, or fewer visits."
            )
    encoded = io.BytesIO()  # A zip file that a full disk cut short prints a traceback later.
    with _workbook(encoded, file.parent) as book:
        bold = book.add_format({"bold": True})
        for table in extract.tables:
            sheet = book.add_worksheet(table.name)
            sheet.freeze_panes(1, 0)
            for place, (name, column) in enumerate(table.columns.items()):
                width = 24 if column.type in ("text", "time") else len(name) + 4
                sheet.set_column(place, place, width)
                sheet.write_string(0, place, name, bold)
            _write_rows(sheet, extract.rows(table.name))
    file.write_bytes(encoded.getbuffer())


@contextmanager
def _workbook(out: io.BytesIO, folder: Path) -> Iterator[Workbook]:
    """Rows may hold names, so they wait in `folder` and not in the system's temporary folder.

    After a fault the library leaves its files open, and they would keep a full disk full.
    """
    book = Workbook(out, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
    try:
        yield book
        book.close()
    except FileCreateError as error:
        cause: OSError = error.args[0]
        traceback.clear_frames(cause.__traceback__)
        raise OSError(cause.errno, cause.strerror) from None
    finally:
        sheets = book.worksheets()
        for opened in (book.fh, *(s.fh for s in sheets), *(s.row_data_fh for s in sheets)):
            if opened:
                with suppress(OSError):
                    opened.close()


def _write_rows(sheet: Worksheet, rows: Iterable[tuple[Any, ...]]) -> None:
    """The library's `write` is not used, since it makes formulae and links of text."""
    for number, row in enumerate(rows, 1):
        for place, value in enumerate(row):
            if type(value) is float:
                sheet.write_number(number, place, _ExactFloat(value))
            elif type(value) is int:
                sheet.write_number(number, place, value)
            elif value and sheet.write_string(number, place, value):  # Non-zero if too long.
                # Excel counts UTF-16 units, and some characters take two.
                fits = value.encode("utf-16-le")[: 2 * (_CELL_CHARACTERS - 40)]
                cut = f"{fits.decode('utf-16-le', 'ignore')} [cut here: a cell holds no more]"
                sheet.write_string(number, place, cut)


class _ExactFloat(float):
    """The library writes 16 digits. A score may need 17 to stay on its side of a threshold."""

    def __format__(self, spec: str) -> str:
        return repr(self)


WRITERS = {"csv": write_csv, "xlsx": write_xlsx, "parquet": write_parquet}
