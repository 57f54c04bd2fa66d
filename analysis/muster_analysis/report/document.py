"""A report as data, from which the HTML, PDF and Word files are made. Strings are plain text."""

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
    """A digit, an annex's letter, or nothing."""
    title: str
    blocks: list[Block]
    is_annex: bool = False
    """An annex starts a page, and its heading reads "Annex B"."""


class Cover(Struct, frozen=True):
    lab: str
    letterhead: str
    """The lines under the lab's name."""
    logo: str
    """Muster's own SVG, or nothing."""
    facts: Facts
    signatories: list[tuple[str, str]]
    """A role and a name for each line to sign on."""


class Attachment(Struct, frozen=True):
    """A text file that travels inside the report."""

    name: str
    description: str
    text: str


class Document(Struct, frozen=True):
    """In order: the cover, the first section, the statements, the contents and the rest."""

    kind: str
    title: str
    subtitle: str
    marks: list[str]
    """Such as "Rehearsal" and "Draft". They stand on every page, as the next two do."""
    reference: str
    """The report's number and revision, or that it is not issued."""
    footer: str
    paper: str
    """Either "a4" or "letter"."""
    cover: Cover
    statements: ReportSection
    sections: list[ReportSection]
    attachments: list[Attachment]
