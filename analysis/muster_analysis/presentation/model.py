"""A table and a figure as data. Every string in them is plain text."""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

Tone = Literal["", "muted", "good", "warning", "bad"]


class Cell(Struct, frozen=True):
    text: str
    detail: str = ""
    """Smaller lines beneath."""
    link: str = ""
    """The id of a section or heading of the report."""
    tone: Tone = ""
    behind: object = None
    """What a click leads to: a `Counted` rate, a frame of transactions, or a record's id."""


Value = str | int | Cell


class Table(Struct, frozen=True, tag="table"):
    caption: str
    columns: list[str]
    rows: list[list[Cell]]
    """A table without rows is not shown."""
    layout: str
    """A letter for each column: "l" is short text, "w" is text that wraps, "r" is numbers."""
    note: str = ""

    @property
    def labels(self) -> int:
        """How many columns, from the left, come before the numbers."""
        return len(self.layout.rstrip("r"))


class Figure(Struct, frozen=True, tag="figure"):
    """A chart, or a picture wrapped in SVG. The SVG is always Muster's own."""

    caption: str
    svg: str


def cell(value: Value) -> Cell:
    if isinstance(value, Cell):
        return value
    return Cell(value if isinstance(value, str) else f"{value:,}")


def traced(value: Value, behind: object) -> Cell:
    """The cell with these records behind it. None lets go of the records that it had."""
    return replace(cell(value), behind=behind)


def tabulate(
    caption: str,
    columns: Sequence[str],
    rows: Iterable[Sequence[Value]],
    layout: str = "l",
    note: str = "",
) -> Table:
    """Columns beyond `layout` hold numbers."""
    cells = [[cell(value) for value in row] for row in rows]
    return Table(caption, list(columns), cells, layout.ljust(len(columns), "r"), note)
