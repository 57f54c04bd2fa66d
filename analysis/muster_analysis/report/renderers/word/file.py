"""Puts the Word file together: cover, sections, contents, page marks and attachments."""

import io
import zipfile
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
import typst
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.shared import Mm, Pt

from muster_analysis.presentation.model import Figure
from muster_analysis.report import document as d
from muster_analysis.report.renderers import pdf
from muster_analysis.report.renderers.word import template, text
from muster_analysis.report.renderers.word.blocks import Body, numbered

UNEDITED = b"A Muster report, as Muster wrote it"
"""The archive's comment. Word drops it on saving, so a file that was edited is never replaced."""
_MARK = "Report Page Mark"
_ATTACHMENT = "urn:muster:attachment"
_NO_DATE = datetime(2000, 1, 1, tzinfo=UTC)
_PICTURES = pdf.TEMPLATE.with_name("pictures.typ")


def to_word(document: d.Document, lab_template: Path | None = None) -> bytes:
    word = template.blank(lab_template, document.paper)
    body = Body(word, _pictures(document))
    first, *rest = document.sections
    opening = [first, document.statements] if document.statements.blocks else [first]
    _cover(body, document)
    for section in opening:
        _section(body, section, starts_page=section is first)
    _contents(body, [*opening, *rest])
    for section in rest:
        _section(body, section, starts_page=section.is_annex or section is rest[0])
    body.paragraph("End of report", tone="muted").alignment = WD_ALIGN_PARAGRAPH.CENTER
    for file in document.attachments:
        _attach(body, file)
    _mark_pages(body, document)
    about = word.core_properties
    about.title, about.author = text.clean(document.title)[:255], text.clean(document.cover.lab)
    about.comments = about.last_modified_by = ""
    about.created = about.modified = _NO_DATE
    return _saved(word)


def _pictures(document: d.Document) -> dict[str, bytes]:
    """Drawn by the PDF's typesetter, so that they look the same in both."""
    blocks = (block for section in document.sections for block in section.blocks)
    svgs = [block.svg for block in blocks if isinstance(block, Figure)]
    svgs = list(dict.fromkeys(filter(None, [*svgs, document.cover.logo])))
    if not svgs:
        return {}
    inputs = {"pictures": msgspec.json.encode(svgs).decode()}
    pages = typst.compile(_PICTURES, format="png", ppi=220, font_paths=pdf.FONTS, sys_inputs=inputs)
    return dict(zip(svgs, pages if isinstance(pages, list) else [pages], strict=True))


def _cover(body: Body, document: d.Document) -> None:
    cover = document.cover
    ((_, (lab, logo)),) = body.grid([60, 40], 1, "Report Lab", ruled=False)
    text.run(lab, cover.lab)
    text.run(body.styled(lab._parent.add_paragraph(), "Report Fact"), cover.letterhead, "muted")
    if cover.logo:
        logo.alignment = WD_ALIGN_PARAGRAPH.RIGHT
        body.picture(logo, cover.logo, "Logo", int(0.36 * body.width), Mm(22))
    body.paragraph(document.kind, "Report Kind")
    body.paragraph(document.title, "Title")
    body.paragraph(document.subtitle, "Subtitle")
    body.facts(cover.facts, "Report Cover")
    ((_, places),) = body.grid([1] * len(cover.signatories), 1, "Report Cover", ruled=False)
    for place, (role, name) in zip(places, cover.signatories, strict=True):
        place.paragraph_format.space_before = Pt(50)
        text.run(place, f"{role}\n", "muted")
        text.run(place, f"{name}\n\n\n", bold=True)
        text.run(place, "_" * 32 + "\n", "muted")
        text.run(place, "Signature and date", "muted", size_pt=7.5)


def _title(section: d.ReportSection) -> str:
    number = f"Annex {section.number}" if section.is_annex else section.number
    return numbered(number, section.title)


def _section(body: Body, section: d.ReportSection, *, starts_page: bool) -> None:
    heading = body.heading(section.id, _title(section), 1)
    heading.paragraph_format.page_break_before = starts_page or None
    for block in section.blocks:
        body.add(block)


def _contents(body: Body, sections: list[d.ReportSection]) -> None:
    """A field of Word's own, with links. Only a word processor could tell the pages' numbers."""
    body.paragraph("Contents", "TOC Heading")
    for index, (level, id, words) in enumerate(_entries(sections)):
        line = body.paragraph(style=f"toc {level}")
        if not index:
            text.begin_field(line, 'TOC \\o "1-2" \\h \\n')
        text.link(line, id, text.run(line, words))
    text.end_field(line)


def _entries(sections: list[d.ReportSection]) -> Iterator[tuple[int, str, str]]:
    for section in sections:
        yield 1, section.id, _title(section)
        for block in section.blocks:
            if isinstance(block, d.Heading):
                yield 2, block.id, numbered(block.number, block.text)


def _attach(body: Body, file: d.Attachment) -> None:
    """Word lists no attachments and drops them on saving, so the file is printed as well."""
    main = body.word.part
    name = PackURI(f"/attachments/{file.name}")
    main.relate_to(Part(name, "text/plain", file.text.encode(), main.package), _ATTACHMENT)
    heading = body.paragraph(f"Attached: {file.name}", "TOC Heading")
    heading.paragraph_format.page_break_before = True
    body.paragraph(f"{file.description}.")
    body.add(d.CodeBlock(file.text.strip()))


def _mark_pages(body: Body, document: d.Document) -> None:
    """Under whatever a template has in each of its headers and footers."""
    page = body.word.sections[0]
    pairs = [(page.header, page.footer)]
    if page.different_first_page_header_footer:
        pairs.append((page.first_page_header, page.first_page_footer))
    if body.word.settings.odd_and_even_pages_header_footer:
        pairs.append((page.even_page_header, page.even_page_footer))
    for header, footer in pairs:
        # The template may be an earlier report, with that one's number and marks.
        for line in (*header.paragraphs, *footer.paragraphs):
            if line._p.style == template.style(body.word, _MARK).style_id:
                line.clear()
        if document.marks:
            line = body.styled(_new_line(header), _MARK)
            line.alignment = WD_ALIGN_PARAGRAPH.RIGHT
            text.run(line, " · ".join(document.marks).upper(), "warning", bold=True)
        is_numbered = "PAGE" in header._element.xml + footer._element.xml
        line = body.styled(_new_line(footer), _MARK)
        text.run(line, document.reference, bold=True)
        text.run(line, f" · {document.footer}")
        if not is_numbered:
            for words, field in ((" · Page ", "PAGE"), (" of ", "NUMPAGES")):
                text.run(line, words)
                text.field(line, field)


def _new_line(margin: Any) -> Any:
    last = margin.paragraphs[-1:]
    return (
        last[0] if last and not last[0]._p.xpath("*[not(self::w:pPr)]") else margin.add_paragraph()
    )


def _saved(word: Any) -> bytes:
    """Without the time of saving, so that the same report gives the same bytes."""
    dated, plain = io.BytesIO(), io.BytesIO()
    word.save(dated)
    with zipfile.ZipFile(dated) as given, zipfile.ZipFile(plain, "w") as made:
        for name in given.namelist():
            made.writestr(zipfile.ZipInfo(name), given.read(name), zipfile.ZIP_DEFLATED)
        made.comment = UNEDITED
    return plain.getvalue()
