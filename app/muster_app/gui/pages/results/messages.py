"""What the page and its worker say to each other, as one line of JSON each.

These hold only finished text, so that the window's own process need not load the analysis.
"""

from typing import Any, Literal

from msgspec import Struct

Topic = Literal[
    "progress",
    "rates",
    "attacks",
    "effort",
    "scores",
    "times",
    "groups",
    "conditions",
    "balance",
    "room",
    "claims",
    "checks",
    "trials",
    "presentations",
    "interim",
]


class ResultsRequest(Struct, frozen=True):
    topic: Topic
    system: str = ""
    """A system's label. If the study has no such system, the first is shown."""
    factor: str = ""
    key: str = ""
    """The key of the cell that was clicked."""


class TableText(Struct, tag=True):
    title: str
    columns: list[str]
    rows: list[tuple[str, ...]]
    labels: int
    """How many columns, from the left, hold words. The others hold numbers."""
    note: str
    keys: list[list[str | None]]
    """What each cell leads to: a rate, a transaction or a sample."""
    spans: list[tuple[float, float, float] | None]
    """The lower limit, value and upper limit of each row's rate."""


class Plot(Struct, tag=True):
    title: str
    svg: str
    colours: dict[str, str]
    """For each colour in the SVG, the name of the theme's colour that replaces it."""


class Remark(Struct, tag=True):
    text: str
    tone: str = "info"


Part = TableText | Plot | Remark


class Outline(Struct):
    """What the page shows whichever tab is open."""

    standing: str
    systems: list[str]
    factors: list[str]
    split: bool
    warnings: int
    varies: bool = False
    """The plan varies conditions, fingers or handsets."""


class ResultsReply(Struct):
    outline: Outline | None = None
    parts: list[Part] = []
    summary: dict[str, Any] | None = None
    """For an interim analysis."""
    error: str = ""
