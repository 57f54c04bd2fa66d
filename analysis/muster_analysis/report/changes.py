"""What has changed in a report since an earlier revision."""

import hashlib
from collections.abc import Iterator

import msgspec

from muster_analysis.presentation import cells
from muster_analysis.presentation.model import Table
from muster_analysis.report import document as d
from muster_station.store.records.reports import IssuedReport

_MOST_FIGURES = 12
_ABSENT = "not given"


def parts(document: d.Document) -> dict[str, str]:
    """A digest of each part, by words that name it and hold nothing that the lab typed."""
    cover = document.cover
    found: dict[str, object] = {
        "the title": document.title,
        "the lab's details": (cover.lab, cover.letterhead, cover.logo),
        "the signatories": cover.signatories,
        **{f"the cover ({label.lower()})": value for label, value in cover.facts.rows},
        "the lab's conclusions or statements": document.statements,
        "the plan's file": document.attachments,
    }
    for section in document.sections:
        word = "annex" if section.is_annex else "section"
        found[f"{word} {section.number} ({section.title})"] = section.blocks
    return {
        name: hashlib.sha256(msgspec.json.encode(v)).hexdigest()[:16] for name, v in found.items()
    }


def figures(document: d.Document) -> dict[str, str]:
    """The numbers in the summary's tables, with their limits and counts, by row and column."""
    found: dict[str, list[str]] = {}
    for table in (block for block in document.sections[0].blocks if isinstance(block, Table)):
        for row in table.rows:
            label = ", ".join(cell.text for cell in row[: table.labels or 1] if cell.text)
            for column, cell, kind in zip(table.columns, row, table.layout, strict=True):
                if kind == "r":
                    beneath = f" ({'; '.join(cell.detail.splitlines())})" if cell.detail else ""
                    found.setdefault(f"{label}, {column}", []).append(cell.text + beneath)
    return {name: " / ".join(values) for name, values in found.items()}


def since(earlier: IssuedReport, now: IssuedReport) -> Iterator[str]:
    if earlier.audit_digest and earlier.audit_digest != now.audit_digest:
        was = earlier.audit_digest[:16]
        yield f"The study's records have changed. Their audit digest was {was}."
    old, new = earlier.figures, now.figures
    names = [name for name in new | old if old.get(name) != new.get(name)]
    # The list is cut short, so a rate that has moved comes before one whose count alone has.
    names.sort(
        key=lambda name: old.get(name, "").split(" (")[0] == new.get(name, "").split(" (")[0]
    )
    moved = [
        f"{name}: was {old.get(name, _ABSENT)}, is now {new.get(name, _ABSENT)}." for name in names
    ]
    yield from moved[:_MOST_FIGURES]
    if more := moved[_MOST_FIGURES:]:
        yield f"{len(more)} more of the summary's figures have changed."
    if not moved:
        yield "The figures in the summary's tables are the same."
    before, after = earlier.parts, now.parts
    kinds = {
        "Changed": [name for name in after if before.get(name, after[name]) != after[name]],
        "Added": [name for name in after if name not in before],
        "Removed": [name for name in before if name not in after],
    }
    yield from (f"{kind}: {cells.listed(names)}." for kind, names in kinds.items() if names)
    if before == after:
        yield "No other part of the report has changed."
