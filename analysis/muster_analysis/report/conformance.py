"""The checklist as an annex of a report."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from muster_analysis.presentation.model import Cell, Tone
from muster_analysis.report import checklist
from muster_analysis.report.checklist import Requirement, Tested
from muster_analysis.report.findings import Basis, Finding, State
from muster_analysis.report.writer import Writer

_TONES: dict[State, Tone] = {
    "met": "good",
    "not applicable": "muted",
    "withheld": "muted",
    "unknown": "warning",
    "open": "bad",
}
_BASES: dict[Basis | None, tuple[str, str, str]] = {
    "data": ("shown by the data", "tested on the data", ""),
    "lab": ("declared by the lab", "rests on the lab", ""),
    "lab and data": ("declared by the lab", "rests on the lab", "and tested on the data"),
    "muster": ("built into Muster", "built into Muster", ""),
}
"""The words for a row that is met, for any other row, and beneath both."""


@dataclass(frozen=True)
class Conformance:
    rows: list[tuple[Requirement, Finding]]

    @property
    def open(self) -> list[tuple[Requirement, Finding]]:
        return [(row, finding) for row, finding in self.rows if finding.state == "open"]

    @property
    def is_draft(self) -> bool:
        return any(row.level == "shall" for row, _ in self.open)

    @property
    def in_brief(self) -> str:
        met = sum(finding.state == "met" for _, finding in self.rows)
        return f"{met} items met, {self._open_items}"

    @property
    def _open_items(self) -> str:
        required = sum(row.level == "shall" for row, _ in self.open)
        among = f" ({required or 'none'} of them required)" if self.open else ""
        return f"{len(self.open)} open{among}"

    def __str__(self) -> str:
        counts = Counter(finding.state for _, finding in self.rows)
        met = Counter(finding.basis for _, finding in self.rows if finding.state == "met")
        parts = {s: f"{counts[s]} {s}" for s in _TONES if counts[s] or s != "withheld"}
        parts["met"] += (
            f" ({met['data']} by the data, {met['lab'] + met['lab and data']} declared, "
            f"{met['muster']} built in)"
        )
        return ", ".join((parts | {"open": self._open_items}).values())


def write(
    out: Writer, number: str, rows: Sequence[Requirement], tested: Tested, rivals: int = 0
) -> Conformance:
    """Write it after every section that holds evidence."""
    out.section(number, "Conformance Checklist")
    out.shown("checklist")
    assessed = Conformance(checklist.assess_all(rows, out.plan, out.evidence, tested, rivals))
    out.say(
        f"The rows follow ISO/IEC 19795-2:2007, without its amendment, in Muster's own words: "
        f"{assessed}."
    )
    out.facts(
        {
            "Shown by the data": "Muster tested the row on the study's records.",
            "Declared by the lab": "The row rests on the lab's word, in a declaration or in the "
            "plan. The checklist shows that the lab said it, and not that it is right. Where the "
            "records could contradict it, it was tested on them too.",
            "Built into Muster": "The row follows from how Muster records and reports any study.",
        }
    )
    if out.supplier:
        out.say(
            "A row is withheld when its evidence is in the lab's own report, but not in this "
            "version. A row on each system speaks here only of this supplier's systems."
        )
    if assessed.open:
        out.heading("Open items")
        missing: dict[str, list[Requirement]] = {}
        for row, finding in assessed.open:
            for reason in finding.reasons:
                missing.setdefault(reason, []).append(row)
        out.table(
            "Open items. Any that is required keeps the report a draft",
            ["What is missing", "Clauses", "Required"],
            (
                [
                    reason,
                    ", ".join(row.clause for row in asking),
                    "yes" if any(row.level == "shall" for row in asking) else "no",
                ]
                for reason, asking in missing.items()
            ),
            "wwl",
        )
    out.heading("All requirements")
    columns = ["Clause", "Level", "Requirement", "State", "Basis", "See"]
    out.table("The checklist", columns, (_line(*pair) for pair in assessed.rows), "llwlll")
    return assessed


def _line(row: Requirement, finding: Finding) -> list[Cell]:
    place, (met, unmet, detail) = finding.place, _BASES[finding.basis]
    return [
        Cell(row.clause),
        Cell(row.level),
        Cell(row.text, finding.reason),
        Cell(finding.state, tone=_TONES[finding.state]),
        Cell(met, detail) if finding.state == "met" else Cell(unmet, detail, tone="muted"),
        Cell(place.number, link=place.id) if place else Cell(""),
    ]
