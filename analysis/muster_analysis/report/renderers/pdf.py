"""A report as a PDF, set by Typst."""

from importlib.resources import files
from pathlib import Path

import matplotlib
import msgspec
import typst

from muster_analysis.report.document import Document

TEMPLATE = Path(str(files("muster_resources")), "report", "report.typ")
FONTS = [Path(matplotlib.get_data_path(), "fonts", "ttf")]


def to_pdf(document: Document) -> bytes:
    """Scripts that the first fonts lack are drawn in any font of this machine that has them."""
    # The typesetter may read only the template's folder, which holds only Muster's own files.
    return typst.compile(
        TEMPLATE,
        font_paths=FONTS,
        sys_inputs={"document": msgspec.json.encode(document).decode()},
    )
