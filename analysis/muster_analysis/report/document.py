"""A report as data, from which both the HTML and the PDF are made. Every string is plain text."""

from typing import Literal

from msgspec import Struct

Tone = Literal["", "muted", "good", "warning", "bad"]


class Cell(Struct, frozen=True):
    text: str
    detail: str = ""
    """A smaller line beneath."""
    link: str = ""
    """The id of a section or heading."""
    tone: Tone = ""


class Heading(Struct, frozen=True, tag="heading"):
    id: str
    number: str
    text: str


class Paragraph(Struct, frozen=True, tag="paragraph"):
    text: str
    tone: Tone = ""


class Bullets(Struct, frozen=True, tag="bullets"):
    items: list[str]


class Facts(Struct, frozen=True, tag="facts"):
    rows: list[tuple[str, Cell]]


class Table(Struct, frozen=True, tag="table"):
    caption: str
    columns: list[str]
    rows: list[list[Cell]]
    layout: str
    """A letter for each column: "l" is short text, "w" is text that wraps, "r" is numbers."""
    note: str = ""


class Figure(Struct, frozen=True, tag="figure"):
    """A chart, or a picture wrapped in SVG. The SVG is always Muster's own."""

    caption: str
    svg: str


class CodeBlock(Struct, frozen=True, tag="listing"):
    text: str


Block = Heading | Paragraph | Bullets | Facts | Table | Figure | CodeBlock


class ReportSection(Struct, frozen=True):
    id: str
    number: str
    title: str
    blocks: list[Block]


class Document(Struct, frozen=True):
    """The first section shares the first page with the title, and the contents follow it."""

    kind: str
    title: str
    subtitle: str
    marks: list[str]
    """Such as "Rehearsal" and "Draft". They stand on every page."""
    footer: str
    sections: list[ReportSection]
