"""Writes a report to files, and logs them in the study."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from muster_analysis.export.issuing import Issued, issue
from muster_analysis.report.document import Document
from muster_analysis.report.renderers.html import to_html
from muster_analysis.report.renderers.pdf import to_pdf
from muster_station.errors import MusterError
from muster_station.store.folder import outputs
from muster_station.store.snapshot import Snapshot

_RENDERERS = {".html": to_html, ".htm": to_html, ".pdf": to_pdf}
_REPORT = outputs.Kind(
    "a Muster report",
    outputs.marked(
        b'<meta name="generator" content="Muster">', b"<pdf:Keywords>Muster</pdf:Keywords>"
    ),
)


def check(outs: Sequence[Path]) -> None:
    for out in outs:
        if out.suffix.casefold() not in _RENDERERS:
            raise MusterError(f"{out} must end in .html or .pdf.")
        outputs.check(out, _REPORT)


def save(snapshot: Snapshot, document: Document, outs: Sequence[Path], what: str) -> Issued:
    """If one file does not fit on its disk, none is written. `what` is for the study's log."""
    check(outs)
    rendered = {out: _RENDERERS[out.suffix.casefold()](document) for out in outs}
    with ExitStack() as stack:
        made = []
        for out, data in rendered.items():
            draft = stack.enter_context(outputs.scratch_beside(out)) / "report"
            draft.write_bytes(data)
            made.append((draft, out, _REPORT))
        return issue(snapshot, made, what)
