"""A report as data, from which both the HTML and the PDF are made. Every string is plain text."""

from msgspec import Struct

from muster_analysis.presentation.model import Cell, Figure, Table, Tone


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
