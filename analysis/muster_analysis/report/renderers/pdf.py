"""A report as a PDF, set by Typst."""

import tempfile
from importlib.resources import files
from pathlib import Path

import matplotlib
import msgspec
import typst

from muster_analysis.report.document import Document

_TEMPLATE = files("muster_resources") / "report" / "report.typ"


def to_pdf(document: Document) -> bytes:
    """Scripts that the first fonts lack are drawn in any font of this machine that has them."""
    # The template's folder is all that the typesetter may read, so it gets one of its own.
    with tempfile.TemporaryDirectory() as folder:
        template = Path(folder, "report.typ")
        template.write_bytes(_TEMPLATE.read_bytes())
        return typst.compile(
            template,
            font_paths=[Path(matplotlib.get_data_path(), "fonts", "ttf")],
            sys_inputs={"document": msgspec.json.encode(document).decode()},
        )
