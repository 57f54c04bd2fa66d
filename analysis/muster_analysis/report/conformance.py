"""The checklist as an annex of a report."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from muster_analysis.presentation.model import Cell, Tone
from muster_analysis.report import checklist
from muster_analysis.report.checklist import Requirement
from muster_analysis.report.findings import Finding, State
from muster_analysis.report.writer import Writer

_TONES: dict[State, Tone] = {
    "met": "good",
    "not applicable": "muted",
    "withheld": "muted",
    "unknown": "warning",
    "open": "bad",
}


@dataclass(frozen=True)
class Conformance:
    rows: list[tuple[Requirement, Finding]]

    @property
    def open(self) -> list[tuple[Requirement, Finding]]:
        return [(row, finding) for row, finding in self.rows if finding.state == "open"]

    @property
    def is_draft(self) -> bool:
        return any(row.level == "shall" for row, _ in self.open)

    def __str__(self) -> str:
        counts = Counter(finding.state for _, finding in self.rows)
        states = (state for state in _TONES if counts[state] or state != "withheld")
        return ", ".join(f"{counts[state]} {state}" for state in states)


def write(out: Writer, number: str, rows: Sequence[Requirement], rivals: int = 0) -> Conformance:
    """Write it after every section that holds evidence."""
    out.section(number, "Conformance Checklist")
    out.shown("checklist")
    assessed = Conformance(checklist.assess_all(rows, out.plan, out.evidence, rivals))
    out.say(
        f"The rows follow ISO/IEC 19795-2:2007, without its amendment, in Muster's own words: "
        f"{assessed}. A row is met when this report shows the evidence for it. Where the evidence "
        "is a declaration, the checklist shows that the tester made it, and not that it is right."
    )
    if out.supplier:
        out.say(
            "A row is withheld when its evidence is in the lab's own report, but not in this "
            "version. A row on each system speaks here only of this supplier's systems."
        )
    if assessed.open:
        out.heading("What is still open")
        missing: dict[str, list[Requirement]] = {}
        for row, finding in assessed.open:
            for reason in finding.reasons:
                missing.setdefault(reason, []).append(row)
        out.table(
            "What would close each open row. Any that is required keeps the report a draft",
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
    out.heading("Every row")
    columns = ["Clause", "Level", "Requirement", "State", "See"]
    out.table("The checklist", columns, (_line(*pair) for pair in assessed.rows), "llwll")
    return assessed


def _line(row: Requirement, finding: Finding) -> list[Cell]:
    place = finding.place
    return [
        Cell(row.clause),
        Cell(row.level),
        Cell(row.text, finding.reason),
        Cell(finding.state, tone=_TONES[finding.state]),
        Cell(place.number, link=place.id) if place else Cell(""),
    ]
