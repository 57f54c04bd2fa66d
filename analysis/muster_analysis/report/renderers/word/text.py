"""Runs of text, fields and links. The user's text only ever becomes the text of a run."""

import re
from typing import Any

from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Pt, RGBColor

from muster_analysis.report.renderers.word.template import ACCENT, MUTED

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_COLOURS = {"muted": MUTED, "good": "14622F", "warning": "7A4A00", "bad": "A3231B", "link": ACCENT}


def clean(text: str) -> str:
    return _NOT_IN_XML.sub(" ", text.replace("\r\n", "\n"))


def element(tag: str, **attributes: object) -> Any:
    return OxmlElement(f"w:{tag}", {qn(f"w:{key}"): str(v) for key, v in attributes.items()})


def run(paragraph: Any, text: str, tone: str = "", bold: bool = False, size_pt: float = 0) -> Any:
    made = paragraph.add_run(clean(text))
    if tone:
        made.font.color.rgb = RGBColor.from_string(_COLOURS[tone])
    if bold:
        made.bold = True
    if size_pt:
        made.font.size = Pt(round(size_pt * 2) / 2)
    return made


def link(paragraph: Any, id: str, *runs: Any) -> None:
    around = element("hyperlink", anchor=bookmark_name(id))
    paragraph._p.append(around)
    around.extend(one._r for one in runs)


def bookmark_name(id: str) -> str:
    """The underscore hides it from the lab's own list of bookmarks."""
    return "_" + re.sub(r"\W", "_", id)[:39]


def begin_field(paragraph: Any, instruction: str) -> None:
    """What follows, up to `end_field`, is shown until Word works the field out again."""
    code = element("instrText")
    code.text = instruction
    ends = (element("fldChar", fldCharType=kind) for kind in ("begin", "separate"))
    for part in (next(ends), code, next(ends)):
        paragraph.add_run()._r.append(part)


def end_field(paragraph: Any) -> None:
    paragraph.add_run()._r.append(element("fldChar", fldCharType="end"))


def field(paragraph: Any, instruction: str, shown: str = "") -> None:
    begin_field(paragraph, instruction)
    run(paragraph, shown)
    end_field(paragraph)
