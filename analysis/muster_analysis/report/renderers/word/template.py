"""The empty Word file that a report is written into: the lab's template, or Muster's own look."""

import io
import zipfile
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.exceptions import OpcError
from docx.opc.oxml import serialize_part_xml
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Mm, Pt, RGBColor

from muster_station.errors import MusterError

INK, MUTED, RULE, ACCENT, WASH = "1B2430", "566170", "D5DAE1", "17507E", "F3F5F8"
TABLE = "Report Table"
_PAPERS_MM = {"a4": (210, 297), "letter": (215.9, 279.4)}
_LARGEST_BYTES = 50 * 2**20
_MARGINS = ".//w:headerReference|.//w:footerReference"
_MARGIN_TYPES = (CONTENT_TYPE.WML_HEADER, CONTENT_TYPE.WML_FOOTER)
_KEPT_PARTS = ("styles", "numbering", "settings", "theme", "fontTable")
_TEMPLATE_TYPE = CONTENT_TYPE.WML_DOCUMENT_MAIN.replace("document.main", "template.main")


class _Look(NamedTuple):
    size_pt: float
    """With 0 it is the size of the body's text."""
    before_pt: float = 0
    after_pt: float = 0
    colour: str = INK
    bold: bool = False
    keeps_with_next: bool = False
    xml: str = ""
    """What python-docx has no word for."""


_RULED = f'<w:pBdr><w:bottom w:val="single" w:sz="10" w:space="4" w:color="{ACCENT}"/></w:pBdr>'
_WASHED = f'<w:shd w:val="clear" w:color="auto" w:fill="{WASH}"/>'
_NOTICE = (
    '<w:pBdr><w:left w:val="single" w:sz="24" w:space="6" w:color="B36B00"/></w:pBdr>'
    '<w:shd w:val="clear" w:color="auto" w:fill="FDF4E3"/><w:ind w:left="170"/>'
)
_STYLES = {
    "Normal": _Look(9.5, 0, 6),
    "Title": _Look(26, 6, 10, ACCENT, True, xml=_RULED),
    "Subtitle": _Look(11, 0, 30, MUTED),
    "Heading 1": _Look(15, 20, 8, ACCENT, True, True, f'{_RULED}<w:outlineLvl w:val="0"/>'),
    "Heading 2": _Look(11, 14, 5, INK, True, True, '<w:outlineLvl w:val="1"/>'),
    "TOC Heading": _Look(15, 20, 8, ACCENT, True, True, _RULED),
    "toc 1": _Look(8.5, 3, 0, INK, True),
    "toc 2": _Look(8, xml='<w:ind w:left="240"/>'),
    "Caption": _Look(8.5, 8, 4, INK, True),
    "List Bullet": _Look(0, 0, 3),
    "Report Page Mark": _Look(7.5, colour=MUTED),
    "Report Lab": _Look(13, 0, 3, ACCENT, True),
    "Report Kind": _Look(11, 90, 0, ACCENT, True, True),
    "Report Cover": _Look(10, 3, 3),
    "Report Notice": _Look(0, 4, 8, xml=_NOTICE),
    "Report Cell": _Look(8),
    "Report Fact": _Look(8.5),
    "Report Note": _Look(7.5, 4, 8, MUTED),
    "Report Code": _Look(7, 4, 8, xml=_WASHED),
}
_TABLE_STYLE = f"""<w:style {nsdecls("w")} w:type="table" w:customStyle="1" w:styleId="ReportTable">
<w:name w:val="{TABLE}"/><w:tblPr><w:tblBorders>
<w:bottom w:val="single" w:sz="4" w:color="{RULE}"/>
<w:insideH w:val="single" w:sz="4" w:color="{RULE}"/></w:tblBorders><w:tblCellMar>
<w:top w:w="50" w:type="dxa"/><w:left w:w="70" w:type="dxa"/>
<w:bottom w:w="50" w:type="dxa"/><w:right w:w="70" w:type="dxa"/></w:tblCellMar></w:tblPr>
<w:tblStylePr w:type="firstRow"><w:tcPr>{_WASHED}<w:vAlign w:val="bottom"/></w:tcPr></w:tblStylePr>
</w:style>"""


def blank(template: Path | None, paper: str) -> Any:
    """A template keeps its styles, page, header and footer, and gains the styles that it lacks."""
    word = _opened(template) if template else docx.Document()
    page = word.element.body.get_or_add_sectPr()
    _empty(word, page)
    _drop_hidden(word)
    margins = page.left_margin, page.right_margin, page.top_margin, page.bottom_margin
    if not template or None in (page.page_width, page.page_height, *margins):
        page.page_width, page.page_height = map(Mm, _PAPERS_MM[paper])
        page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(20)
    page.header, page.footer = page.header or Mm(8), page.footer or Mm(8)
    for name, look in _STYLES.items():
        if style(word, name) is None:
            made = word.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH, "Report" not in name)
            made.base_style = None if name == "Normal" else style(word, "Normal")
        elif template:
            continue
        _restyle(style(word, name), look)
    if not template:
        style(word, "Normal").font.name = "Arial"
        for older in word.settings.element.xpath(".//w:compatSetting[@w:name='compatibilityMode']"):
            older.set(f"{{{older.nsmap['w']}}}val", "15")
    if style(word, TABLE) is None:
        word.styles.element.append(parse_xml(_TABLE_STYLE))
    return word


def _empty(word: Any, page: Any) -> None:
    """Nothing of the body stays in the file, since a template may be another client's report."""
    body = word.element.body
    # The last section takes any header or footer that it lacks from those before it.
    margins = {(one.tag, one.type_): one for one in body.xpath(_MARGINS)}
    for element in (*body.xpath("./*[not(self::w:sectPr)]"), *page.xpath(_MARGINS)):
        element.getparent().remove(element)
    page[:0] = margins.values()
    used = {one.rId for one in margins.values()}
    for printer in page.xpath("w:printerSettings"):
        page.remove(printer)
    for id, part in list(word.part.rels.items()):
        if id not in used and part.reltype.rpartition("/")[2] not in _KEPT_PARTS:
            del word.part.rels[id]
    for notes in word.settings.element.xpath("w:footnotePr|w:endnotePr|w:trackRevisions"):
        word.settings.element.remove(notes)


def _drop_hidden(word: Any) -> None:
    """A Word file also has a picture of its first page, properties, variables and paths.

    Only the properties and variables that a header or footer shows are kept.
    """
    parts = (one.target_part for one in word.part.rels.values() if not one.is_external)
    margins = [part.element for part in parts if part.content_type in _MARGIN_TYPES]
    codes = "w:instrText/text()", "w:fldSimple/@w:instr"
    fields = "".join(text for one in margins for code in codes for text in one.xpath(f".//{code}"))
    for margin in margins:
        # Unbound, a content control keeps its text. The title is the one that Muster fills in.
        for binding in margin.xpath(".//w:dataBinding[not(contains(@w:xpath, ':title'))]"):
            binding.getparent().remove(binding)
    package, settings = word.part.package, word.settings
    for id, one in list(package.rels.items()):
        if one.reltype == RELATIONSHIP_TYPE.CUSTOM_PROPERTIES and "DOCPROPERTY" in fields:
            properties = parse_xml(one.target_part.blob)
            properties[:] = [each for each in properties if each.get("name", "\0") in fields]
            one.target_part._blob = serialize_part_xml(properties)
        elif one.reltype != RELATIONSHIP_TYPE.OFFICE_DOCUMENT:
            del package.rels[id]
    unshown = (
        one
        for one in settings.element.xpath(".//w:docVar")
        if one.get(qn("w:name"), "\0") not in fields
    )
    for element in (*unshown, *settings.element.xpath("w:mailMerge|*[@r:id]")):
        element.getparent().remove(element)
    word.part.part_related_by(RELATIONSHIP_TYPE.SETTINGS).rels.clear()


def style(word: Any, name: str) -> Any:
    """Word ignores the letter case of a style's name."""
    return next((one for one in word.styles if (one.name or "").lower() == name.lower()), None)


def _restyle(style: Any, look: _Look) -> None:
    bullet = style.element.xpath("w:pPr/w:numPr")
    for old in style.element.xpath("w:pPr | w:rPr"):
        style.element.remove(old)
    given = parse_xml(f"<w:pPr {nsdecls('w')}>{look.xml}</w:pPr>")
    style.element.get_or_add_pPr().extend([*bullet, *given])
    font, spacing = style.font, style.paragraph_format
    font.size, font.bold = Pt(look.size_pt) or None, look.bold or None
    font.color.rgb = RGBColor.from_string(look.colour)
    if style.name == "Report Code":
        font.name = "Courier New"
    spacing.space_before, spacing.space_after = Pt(look.before_pt), Pt(look.after_pt)
    spacing.line_spacing = 1.05
    spacing.keep_with_next = look.keeps_with_next or None


def _opened(file: Path) -> Any:
    """python-docx opens no .dotx, which differs from a .docx only in the type that it declares."""
    copy = io.BytesIO()
    try:
        with zipfile.ZipFile(file) as given, zipfile.ZipFile(copy, "w") as made:
            if sum(part.file_size for part in given.infolist()) > _LARGEST_BYTES:
                raise MusterError(f"The Word template {file} holds over 50 MB. Use a smaller one.")
            for name in dict.fromkeys(given.namelist()):
                data = given.read(name)
                if name == "[Content_Types].xml":
                    kinds = _TEMPLATE_TYPE.encode(), CONTENT_TYPE.WML_DOCUMENT_MAIN.encode()
                    data = data.replace(*kinds)
                made.writestr(name, data)
        word = docx.Document(copy)
        word.element.body.get_or_add_sectPr()
        return word
    except OSError as error:
        raise MusterError(f"The Word template {file} cannot be read: {error.strerror}.") from error
    except (
        *(zipfile.BadZipFile, zlib.error, OpcError, SyntaxError),
        *(AttributeError, LookupError, RuntimeError, ValueError),
    ) as error:
        raise MusterError(
            f"{file} cannot be read as a Word template. Save it as .docx or .dotx, without macros "
            "or a password."
        ) from error
