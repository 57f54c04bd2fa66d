"""What the page and its worker say to each other, as one line of JSON each."""

from typing import Any, Literal

from msgspec import Struct

Topic = Literal[
    "progress",
    "rates",
    "effort",
    "scores",
    "times",
    "groups",
    "balance",
    "room",
    "claims",
    "checks",
    "trials",
    "presentations",
    "interim",
]
Points = list[tuple[float, float]]


class ResultsRequest(Struct, frozen=True):
    topic: Topic
    system: str = ""
    """A label. One that the study does not have means the first."""
    factor: str = ""
    key: str = ""
    """Of the row that was clicked."""


class Listing(Struct, tag=True):
    title: str
    columns: tuple[str, ...]
    rows: list[tuple[str, ...]]
    labels: int
    notes: tuple[str, ...]
    keys: list[str | None]
    """What each row leads to: a rate, a transaction or a sample."""
    spans: list[tuple[float, float, float] | None]
    """Each rate's lower limit, value and upper limit."""


class Series(Struct):
    name: str
    style: Literal["line", "dashed", "dotted", "strokes"]
    """With "strokes", each two points are a stroke of their own."""
    tone: str
    points: Points


class Axis(Struct):
    title: str
    least: float
    most: float
    ticks: list[tuple[float, str]]


class Plot(Struct, tag=True):
    title: str
    x: Axis
    y: Axis
    series: list[Series]


class Remark(Struct, tag=True):
    text: str
    tone: str = "info"


Part = Listing | Plot | Remark


class Outline(Struct):
    """What the page shows whichever tab is open."""

    standing: str
    systems: list[str]
    factors: list[str]
    split: bool
    warnings: int


class ResultsReply(Struct):
    outline: Outline | None = None
    parts: list[Part] = []
    summary: dict[str, Any] | None = None
    """For an interim analysis."""
    error: str = ""
