"""Printable badges and PIN slips, and the log of their issue, loss and reissue (7.2.4)."""

import json
import mmap
import os
import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Final, Literal

import segno
import typst

from muster_station.crew import members
from muster_station.errors import MusterError
from muster_station.store.folder import outputs
from muster_station.store.records.records import Records
from muster_station.store.study import Study

ISSUED: Final = "badge_issued"
REISSUED: Final = "badge_reissued"
LOST: Final = "badge_lost"
State = Literal["issued", "lost"]
Sheet = Literal["badges", "PIN slips"]
Card = dict[str, str]
_CUTTING_LINE = b" 53.85827 785.34686 cm/c0 CS 0.6666667 SCN 0.3 w 4 M[3 3]0 d "


def states(study: Records) -> dict[str, State]:
    """By subject, for those who have ever had a badge."""
    events = [event for kind in (ISSUED, REISSUED, LOST) for event in study.events.of_kind(kind)]
    return {
        event.subject: "lost" if event.kind == LOST else "issued"
        for event in sorted(events, key=lambda event: event.id)
        if event.subject
    }


def without_badge(study: Records) -> list[str]:
    held = states(study)
    return [subject for subject in study.subjects.all() if held.get(subject) != "issued"]


def check(out: Path, pins: Path | None, *, names: bool) -> None:
    """Refuse either file before a PIN changes or the other file is written."""
    if pins and os.path.realpath(pins).casefold() == os.path.realpath(out).casefold():
        raise MusterError("The PIN slips need a file of their own. Choose another name.")
    for file, kind in ((out, _kind("badges", names)), (pins, _kind("PIN slips"))):
        if file is not None:
            if file.suffix.lower() != ".pdf":
                raise MusterError(f"{file} does not end in .pdf. Choose another name.")
            outputs.check(file, kind)


def issue(
    study: Study,
    subjects: Sequence[str],
    out: Path,
    pins: Path | None = None,
    *,
    names: bool = False,
) -> None:
    """Write their badges to a PDF, and log that. The code holds the pseudonym and nothing else.

    PIN slips go to a file of their own, so that a badge and its PIN are not lost together.
    """
    check(out, pins, names=names)
    people = study.vault.people() if names or pins else {}
    if pins:
        slips = [{"subject": subject, "pin": people[subject].pin} for subject in subjects]
        _write(study, slips, pins, _kind("PIN slips"))
    cards = [badge(subject, people[subject].name if names else "") for subject in subjects]
    _write(study, cards, out, _kind("badges", names))
    held = states(study)
    with study.atomic():
        for subject in subjects:
            study.events.add(REISSUED if subject in held else ISSUED, subject=subject)


def report_lost(study: Study, subject: str) -> str:
    """Log the loss, and give the subject's new PIN: its slip may have been with the badge."""
    with study.atomic():
        study.events.add(LOST, subject=subject)
        return members.reset_pin(study, subject)


def badge(subject: str, name: str = "") -> Card:
    # Scanners seldom read the micro codes that segno would choose for so short a text.
    code = segno.make_qr(subject, error="h")
    return {"subject": subject, "name": name, "code": code.svg_inline(border=4, light="white")}


def render(study: Records, cards: Sequence[Card], format: Literal["pdf", "png"] = "pdf") -> bytes:
    """As PNG, only the first page."""
    rehearsal = study.mode == "rehearsal" or bool(study.plan.stand_ins)
    data = {"title": study.plan.title, "rehearsal": rehearsal, "cards": list(cards)}
    template = (files("muster_resources") / "badges" / "badges.typ").read_bytes()
    pages = typst.compile(template, format=format, sys_inputs={"data": json.dumps(data)})
    return pages[0] if isinstance(pages, list) else pages


def _write(study: Records, cards: Sequence[Card], out: Path, kind: outputs.Kind) -> None:
    if not cards:
        raise MusterError("There is nobody to print for. Register or import subjects first.")
    outputs.write(out, kind, render(study, cards))


def _is_sheet_of(cards: Sheet, pdf: mmap.mmap) -> bool:
    """A sheet from the first release has no keyword, and is known by its first cutting line."""
    if pdf.find(b"<pdf:Keywords>") >= 0:
        return pdf.find(f"<pdf:Keywords>Muster {cards}<".encode()) >= 0
    has_codes = pdf.find(b"/S/Figure") >= 0
    if has_codes == (cards == "badges"):
        for start in [stream.end() for stream in re.finditer(rb"stream\n", pdf)]:
            with suppress(zlib.error):
                if _CUTTING_LINE in zlib.decompressobj().decompress(pdf[start : start + 4096], 200):
                    return True
    return False


def _kind(cards: Sheet, names: bool = False) -> outputs.Kind:
    private = "PINs" if cards == "PIN slips" else "names" if names else ""
    name = f"a sheet of Muster's {cards}"
    return outputs.Kind(name, partial(_is_sheet_of, cards), private, makes_parents=False)
