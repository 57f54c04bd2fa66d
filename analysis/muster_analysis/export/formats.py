"""Writes an extract's tables as CSV, xlsx or Parquet. Text stays text in each."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from muster_analysis.export.dictionary import Table
from muster_station.errors import MusterError
from muster_station.store.extract import Extract

_FORMULA_STARTS = frozenset("=+-@\t\r\n")
_SHEET_ROWS = 1_048_575
_CELL_CHARACTERS = 32_767
_BATCH_ROWS = 20_000


def write_csv(extract: Extract, tables: Sequence[Table], folder: Path) -> None:
    for table in tables:
        with (folder / f"{table.name}.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(table.columns)
            writer.writerows(map(inert, extract.rows(table.name)))


def inert(row: Iterable[object]) -> list[object]:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    return [f"'{v}" if type(v) is str and v.lstrip(" ")[:1] in _FORMULA_STARTS else v for v in row]


def write_parquet(extract: Extract, tables: Sequence[Table], folder: Path) -> None:
    import polars as pl

    for table in tables:
        schema = {
            column: {"integer": pl.Int64, "number": pl.Float64}.get(kind, pl.String)
            for column, kind in table.types.items()
        }
        rows = extract.rows(table.name)
        frames = [pl.DataFrame(schema=schema)]
        while batch := list(islice(rows, _BATCH_ROWS)):
            columns = dict(zip(schema, zip(*batch, strict=True), strict=True))
            for column in (c for c, kind in table.types.items() if kind == "any"):
                columns[column] = tuple(v if v is None else str(v) for v in columns[column])
            frames.append(pl.DataFrame(columns, schema=schema))
        times = [column for column, kind in table.types.items() if kind == "time"]
        # Polars reports a full disk as a fault in its own format, so Python writes the file.
        encoded = io.BytesIO()
        pl.concat(frames).with_columns(
            pl.col(times).str.to_datetime("%Y-%m-%dT%H:%M:%S%.3fZ", time_unit="ms", time_zone="UTC")
        ).write_parquet(encoded)
        (folder / f"{table.name}.parquet").write_bytes(encoded.getbuffer())


def write_xlsx(extract: Extract, tables: Sequence[Table], file: Path) -> None:
    from rustpy_xlsxwriter import write_worksheets

    for table in tables:
        if extract.count(table.name) > _SHEET_ROWS:
            raise MusterError(
                f"'{table.name}' has more than the {_SHEET_ROWS:,} rows that a sheet holds. "
                "Choose another format, or fewer visits."
            )
    encoded = io.BytesIO()  # The library's own error does not say that a disk is full.
    write_worksheets(
        [(table.name, _records(extract, table)) for table in tables],
        encoded,
        freeze_panes={"general": {"row": 1}},
        bold_headers=True,
        column_widths={
            table.name: {
                column: 24.0 if kind in ("text", "time") else len(column) + 4.0
                for column, kind in table.types.items()
            }
            for table in tables
        },
    )
    file.write_bytes(encoded.getbuffer())


def _records(extract: Extract, table: Table) -> Iterator[dict[str, Any]]:
    """A sheet takes its header from its first record, so an empty table gives a blank one."""
    columns = table.columns
    if not extract.count(table.name):
        yield dict.fromkeys(columns)
    for row in extract.rows(table.name):
        yield dict(zip(columns, map(_fitted, row), strict=True))


def _fitted(value: object) -> object:
    if type(value) is str and len(value) > _CELL_CHARACTERS:
        return f"{value[: _CELL_CHARACTERS - 40]} [cut here: a cell holds no more]"
    return value
