"""The data dictionary: what each column of the views and of an export holds."""

import tomllib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import Literal

ColumnType = Literal["text", "integer", "flag", "number", "time", "any"]


@dataclass(frozen=True)
class ColumnEntry:
    type: ColumnType
    meaning: str
    refers: str | None = None
    """A foreign key to this table. Give it only if every export has the row that is meant."""
    supplier: str = "withheld"
    """What a supplier's export makes of each value: "as_is", or a rule in `supplier_tables`."""
    in_frame: bool = True
    """Whether the view's data frame has it."""
    of: str | None = None
    """In a joined table, the table that it comes from."""

    @property
    def exported_type(self) -> ColumnType:
        return "integer" if self.type == "flag" else self.type


@dataclass(frozen=True)
class TableEntry:
    name: str
    about: str
    columns: dict[str, ColumnEntry]
    key: Sequence[str] = ()
    """The columns of its primary key."""
    source: Literal["view", "vault", "export", "join"] = "view"
    """Its rows come from the view of that name, the vault, the export itself, or earlier tables."""


def tables(fields: Iterable[str] = ()) -> dict[str, TableEntry]:
    """Every table that an export can have, in a study with these demographic fields."""
    text = (files("muster_resources") / "dictionary.toml").read_text(encoding="utf-8")
    found: dict[str, TableEntry] = {}
    for name, table in tomllib.loads(text).items():
        columns = {column: ColumnEntry(**row) for column, row in table.pop("columns").items()}
        joined = {
            column: replace(entry, of=other)
            for other, left_out in table.pop("joins", {}).items()
            for column, entry in found[other].columns.items()
            if column not in left_out
        }
        found[name] = TableEntry(name, columns=joined | columns, **table)
    for field in fields:
        found["subjects"].columns[field] = ColumnEntry("any", 'A demographic field, or "declined".')
    return found


def rows(described: Iterable[TableEntry]) -> Iterator[tuple[str, str | None, str | None, str]]:
    """The rows of an export's table `dictionary`."""
    for table in described:
        yield table.name, None, None, table.about
        for name, column in table.columns.items():
            yield table.name, name, column.exported_type, column.meaning
