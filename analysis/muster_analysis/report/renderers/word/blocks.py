"""Writes a report's blocks into a Word document, in named styles that a lab can change."""

import io
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.shared import Emu, Pt
from docx.table import _Cell
from PIL import Image

from muster_analysis.presentation.model import Cell, Figure, Table
from muster_analysis.report import document as d
from muster_analysis.report.renderers.word import template, text

_CAPTION = re.compile(r"(Table|Figure)( \w+-)(\d+)(\. .*)", re.DOTALL)
_CELL_PT, _DETAIL_SHARE, _LETTER_EM, _PADDING_PT = 8, 0.86, 0.56, 8
_WIDEST_PT, _NARROWEST_PROSE_PT = 136, 60
_UNBROKEN_ROWS, _UNBROKEN_LETTERS = 10, 600


class Body:
    def __init__(self, word: Any, pictures: Mapping[str, bytes]) -> None:
        """`pictures` holds a PNG for each SVG."""
        self.word, self._pictures = word, pictures
        page = word.sections[0]
        self.width = page.page_width - page.left_margin - page.right_margin
        self._tallest = page.page_height - abs(page.top_margin) - abs(page.bottom_margin) - Pt(60)
        # python-docx would search all the styles again for each paragraph.
        self._style_id = cache(lambda name: template.style(word, name).style_id)
        self._bookmarks = itertools.count(1000)

    def styled(self, paragraph: Any, style: str) -> Any:
        paragraph._p.style = self._style_id(style)
        return paragraph

    def paragraph(self, words: str = "", style: str = "Normal", tone: str = "") -> Any:
        made = self.styled(self.word.add_paragraph(), style)
        if words:
            text.run(made, words, tone)
        return made

    def heading(self, id: str, words: str, level: int) -> Any:
        made, mark = self.paragraph(style=f"Heading {level}"), next(self._bookmarks)
        # The text refers to these numbers, so a template's own numbering is turned off.
        made._p.get_or_add_pPr().get_or_add_numPr().get_or_add_numId().val = 0
        made._p.append(text.element("bookmarkStart", id=mark, name=text.bookmark_name(id)))
        text.run(made, words)
        made._p.append(text.element("bookmarkEnd", id=mark))
        return made

    def add(self, block: d.Block) -> None:
        match block:
            case d.Heading():
                self.heading(block.id, numbered(block.number, block.text), 2)
            case d.Paragraph(tone="good" | "warning" | "bad"):
                self.paragraph(block.text, "Report Notice")
            case d.Paragraph():
                self.paragraph(block.text, tone=block.tone)
            case d.Bullets():
                has_bullet = template.style(self.word, "List Bullet").element.xpath(".//w:numPr")
                for item in block.items:
                    self.paragraph(item if has_bullet else f"•\u2002{item}", "List Bullet")
            case d.Facts():
                self.facts(block, "Report Fact")
            case Table():
                self._table(block)
            case Figure():
                holder = self.paragraph()
                holder.paragraph_format.keep_with_next = True
                self.picture(holder, block.svg, block.caption, self.width, self._tallest)
                self._caption(block.caption)
            case d.CodeBlock():
                self.paragraph(block.text, "Report Code")

    def picture(self, holder: Any, svg: str, about: str, widest: int, tallest: int) -> None:
        png = io.BytesIO(self._pictures[svg])
        width, height = Image.open(png).size
        fitted = Emu(int(min(widest, tallest * width / height)))
        shape = holder.add_run().add_picture(png, width=fitted)
        shape._inline.docPr.set("descr", text.clean(about))

    def facts(self, block: d.Facts, style: str) -> None:
        rows = self.grid([27, 73], len(block.rows), style)
        for (row, (label, value)), (name, cell) in zip(rows, block.rows, strict=True):
            text.run(label, name, bold=True)
            _fill(value, cell)
            _keep_whole(row, [cell])
        self.gap()

    def grid(
        self,
        shares: Sequence[float],
        rows: int,
        style: str,
        *,
        ruled: bool = True,
        headed: bool = False,
    ) -> Iterator[tuple[Any, list[Any]]]:
        """Adds a table as wide as the text. Gives each row, and the paragraph in each cell."""
        table = self.word.add_table(rows, len(shares))
        table.autofit = False
        table._tbl.tblStyle_val = self._style_id(template.TABLE) if ruled else None
        for look in table._tbl.xpath("w:tblPr/w:tblLook"):
            plain = text.element("tblLook", val="0620" if headed else "0600", firstRow=int(headed))
            look.getparent().replace(look, plain)
        widths = [Emu(int(self.width * share / sum(shares))) for share in shares]
        for column, width in zip(table.columns, widths, strict=True):
            column.width = width
        for row in table._tbl.tr_lst:
            for cell, width in zip(row.tc_lst, widths, strict=True):
                cell.width = width
            yield row, [self.styled(_Cell(c, table).paragraphs[0], style) for c in row.tc_lst]

    def gap(self) -> None:
        """Word joins two tables that have no paragraph between them."""
        spacing = self.paragraph().paragraph_format
        spacing.space_after, spacing.line_spacing = Pt(0), Pt(8)

    def _caption(self, caption: str) -> Any:
        """Its number is a field, so that Word's cross-references and lists of figures find it."""
        if not (parts := _CAPTION.fullmatch(caption)):
            return self.paragraph(caption, "Caption")
        made = self.paragraph(parts[1] + parts[2], "Caption")
        text.field(made, f"SEQ {parts[1]} \\r {parts[3]}", parts[3])
        text.run(made, parts[4])
        return made

    def _table(self, table: Table) -> None:
        self._caption(table.caption).paragraph_format.keep_with_next = True
        widths, fit = _widths_pt(table, Emu(self.width).pt)
        lines = [[Cell(column) for column in table.columns], *table.rows]
        rows = self.grid(widths, len(lines), "Report Cell", headed=True)
        for index, ((row, paragraphs), line) in enumerate(zip(rows, lines, strict=True)):
            _keep_whole(row, line)
            if not index:
                row.get_or_add_trPr().append(text.element("tblHeader"))
            is_last = index == len(table.rows)
            stays = not index or (len(table.rows) <= _UNBROKEN_ROWS and not is_last)
            for paragraph, cell, kind in zip(paragraphs, line, table.layout, strict=True):
                _fill(paragraph, cell, fit, bold=not index)
                if kind == "r":
                    paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
                if stays or (is_last and table.note):
                    paragraph.paragraph_format.keep_with_next = True
        if table.note:
            self.paragraph(table.note, "Report Note")
        else:
            self.gap()


def numbered(number: str, words: str) -> str:
    return f"{number}\u2002{words}" if number else words


def _fill(paragraph: Any, cell: Cell, fit: float = 1, bold: bool = False) -> None:
    tone = "link" if cell.link else cell.tone
    bold = bold or cell.tone in ("good", "warning", "bad") or bool(cell.link and cell.detail)
    made = text.run(paragraph, cell.text, tone, bold, _CELL_PT * fit if fit < 1 else 0)
    if cell.link:
        text.link(paragraph, cell.link, made)
    if cell.detail:
        text.run(paragraph, f"\n{cell.detail}", "muted", size_pt=_CELL_PT * fit * _DETAIL_SHARE)


def _keep_whole(row: Any, cells: Sequence[Cell]) -> None:
    if all(len(cell.text) + len(cell.detail) <= _UNBROKEN_LETTERS for cell in cells):
        row.get_or_add_trPr().append(text.element("cantSplit"))


def _widths_pt(table: Table, line_pt: float) -> tuple[list[float], float]:
    """Each column's width, and by how much the type must shrink. Letters are counted."""
    needs = []
    for title, kind, *cells in zip(table.columns, table.layout, *table.rows, strict=True):
        letters = [1.1 * len(word) for word in title.split()]
        for cell in cells if kind != "w" else ():
            # Capitals are wider, and most names of rates are all capitals.
            letters += (
                len(line) * (1.35 if line.isupper() else 1) for line in cell.text.split("\n")
            )
            letters += (_DETAIL_SHARE * len(line) for line in cell.detail.split("\n"))
        needs.append(min(max(letters, default=1) * _LETTER_EM * _CELL_PT, _WIDEST_PT))
    wraps = table.layout.count("w")
    room = line_pt - _PADDING_PT * len(needs)
    fit = max(min(1, (room - wraps * _NARROWEST_PROSE_PT) / (sum(needs) or 1)), 0.5)
    spare = max(room - fit * sum(needs), 0)
    shares = [(kind == "w") / wraps if wraps else 1 / len(needs) for kind in table.layout]
    return [fit * n + _PADDING_PT + s * spare for n, s in zip(needs, shares, strict=True)], fit
