"""A workbook's visible sheets as text, read in a process of its own.

The library lays out every cell between a sheet's corners, and cannot say first how many that is.
One cell in a far corner takes gigabytes. So the reading process watches its own memory,
which serves every format, and files that unpack to a huge size too.
"""

import io
import os
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

import msgspec
import psutil
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from muster_station import children
from muster_station.errors import MusterError

Rows = list[tuple[int, list[str]]]
"""Those that hold anything, each with its number."""

_MEMORY_BYTES = 250_000_000
_MEMORY_PER_FILE_BYTE = 100
_WATCH_S = 0.005


def read(path: Path) -> dict[str, Rows]:
    try:
        sheets, _ = children.run(__name__, given=path.read_bytes())
    except children.ChildFailed as error:
        raise MusterError(
            f"{path} cannot be read as a workbook ({str(error) or 'its reader crashed'}). Delete "
            "any stray cell far from the table, which Ctrl+End finds, or save the table again as "
            ".xlsx or CSV."
        ) from error
    return msgspec.json.decode(sheets, type=dict[str, Rows])


def _watch(most_bytes: int) -> None:
    process = psutil.Process()
    while process.memory_info().rss < most_bytes:
        time.sleep(_WATCH_S)
    os.write(2, b"it takes too much memory")
    os._exit(1)


def _sheets(data: bytes) -> dict[str, Rows]:
    try:  # Given a path, the library would go by its ending, and .xlsx is often saved as .xls.
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            return {
                sheet.name: list(_rows(book.get_sheet_by_name(sheet.name, load_merged_cells=False)))
                for sheet in book.sheets_metadata
                if sheet.visible == SheetVisibleEnum.Visible
            }
    except CalamineError as error:
        sys.exit(str(error))


def _rows(sheet: CalamineSheet) -> Iterator[tuple[int, list[str]]]:
    """A cell with an error, such as #REF!, reads as in a CSV file, and not as a blank."""
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for number, row in enumerate(rows, 1):
        if row.count("") < len(row) and any(cells := [_text(value) for value in row]):
            yield number, cells


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))  # A spreadsheet holds the id 17 as 17.0.
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(getattr(value, "value", value)).strip()


def _serve() -> None:
    children.forbid_core_files()
    data = sys.stdin.buffer.read()
    allowed = _MEMORY_BYTES + _MEMORY_PER_FILE_BYTE * len(data)
    threading.Thread(target=_watch, args=[allowed], daemon=True).start()
    sys.stdout.buffer.write(msgspec.json.encode(_sheets(data)))


if __name__ == "__main__":
    _serve()
