"""A report as one HTML file."""

import base64
from importlib.resources import files

import jinja2
import msgspec

from muster_analysis.report.document import Document

_TEMPLATES = files("muster_resources") / "report"


def to_html(document: Document) -> bytes:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["base64"] = lambda text: base64.b64encode(text.encode()).decode()
    template = environment.from_string((_TEMPLATES / "report.html").read_text(encoding="utf-8"))
    style = (_TEMPLATES / "report.css").read_text(encoding="utf-8")
    return template.render(msgspec.to_builtins(document), style=style).encode()
