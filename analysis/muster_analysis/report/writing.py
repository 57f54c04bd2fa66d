"""Writes a report to files, and logs them in the study."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from muster_analysis.export.issuing import Issued, issue
from muster_analysis.report import lab_files
from muster_analysis.report.details import Lab
from muster_analysis.report.document import Document
from muster_analysis.report.renderers.html import to_html
from muster_analysis.report.renderers.pdf import to_pdf
from muster_analysis.report.renderers.word.file import UNEDITED, to_word
from muster_station.errors import MusterError
from muster_station.store.folder import outputs
from muster_station.store.snapshot import Snapshot

_RENDERERS: dict[str, Callable[[Document, Lab], bytes]] = {
    ".html": lambda document, _: to_html(document),
    ".pdf": lambda document, _: to_pdf(document),
    ".docx": lambda document, lab: to_word(document, lab_files.word_template(lab)),
}
FORMATS = tuple(_RENDERERS)
_REPORT = outputs.Kind(
    "a Muster report as it was written",
    outputs.marked(
        b'<meta name="generator" content="Muster">',
        b"<pdf:Keywords>Muster</pdf:Keywords>",
        UNEDITED,
    ),
)


def format_of(out: Path) -> str:
    ending = out.suffix.casefold()
    return ".html" if ending == ".htm" else ending


def check(outs: Sequence[Path]) -> None:
    for out in outs:
        if format_of(out) not in FORMATS:
            raise MusterError(f"{out} must end in .html, .pdf or .docx.")
        outputs.check(out, _REPORT)


def render(document: Document, formats: Iterable[str], lab: Lab) -> dict[str, bytes]:
    return {ending: _RENDERERS[ending](document, lab) for ending in dict.fromkeys(formats)}


def save(
    snapshot: Snapshot,
    rendered: Mapping[str, bytes],
    outs: Sequence[Path],
    what: str,
    operator: str | None = None,
) -> Issued:
    """If one file does not fit on its disk, none is written. `what` is for the study's log."""
    with ExitStack() as stack:
        made = []
        for out in dict.fromkeys(outs):
            draft = stack.enter_context(outputs.scratch_beside(out)) / "report"
            draft.write_bytes(rendered[format_of(out)])
            made.append((draft, out, _REPORT))
        return issue(snapshot, made, what, operator)
