"""What makes a report the lab's own: its cover, and its conclusions and statements.

A supplier's version shows the lab's standing details and who signed. What was typed about this
study is withheld, since it may concern other suppliers.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from muster_analysis.presentation import cells
from muster_analysis.presentation.model import Cell
from muster_analysis.report import declared
from muster_analysis.report import document as d
from muster_analysis.report.details import Lab, Particulars
from muster_analysis.report.sections.source import ReportSource

NOT_ISSUED = "Not issued"
_NOT_STATED = Cell("Not stated", tone="muted")
_MOST_ITEMS_ON_COVER = 6
_LONGEST_SUPPLIER = 50


@dataclass(frozen=True)
class Front:
    """By default, that of a lab which has said nothing of itself."""

    lab: Lab = field(default_factory=Lab)
    particulars: Particulars = field(default_factory=Particulars)
    logo: str = ""

    def cover(self, source: ReportSource, method: str, is_for_supplier: bool) -> d.Cover:
        lab, own = self.lab, self.particulars
        facts = {"Report number": Cell(NOT_ISSUED, tone="muted")}
        facts["Client"] = Cell(own.client) if own.client else _NOT_STATED
        if is_for_supplier:
            facts["Client"] = cells.WITHHELD
        elif own.client_reference:
            facts["Client's reference"] = Cell(own.client_reference)
        # A made-up test is no accredited work.
        accreditation = "" if source.is_rehearsal else lab.accreditation
        items = list(_items(source))
        if len(items) > _MOST_ITEMS_ON_COVER:
            items = [cells.listed(source.plan.systems)]
        days = sorted(source.days)
        facts |= {
            "Items tested": Cell("\n".join(items)),
            "Dates of the test": Cell(" to ".join(dict.fromkeys(days[:1] + days[-1:])) or "None"),
            "Method": Cell(method),
        }
        return d.Cover(
            lab.name,
            "\n".join(filter(None, (lab.address, accreditation))),
            self.logo,
            d.Facts(list(facts.items())),
            [("Written by", own.author), ("Approved by", own.approver)],
        )

    def statements(self, is_for_supplier: bool) -> d.ReportSection:
        own = Particulars() if is_for_supplier else self.particulars
        parts = {
            "The lab's conclusions": own.conclusions,
            "The items tested": own.items,
            "Statements": f"{own.statements}\n\n{self.lab.statements}",
        }
        blocks = [block for title, text in parts.items() for block in headed(title, text)]
        title = "Conclusions and Statements" if own.conclusions else "About This Report"
        return d.ReportSection("statements", "", title, blocks)


def headed(title: str, text: str, *more: d.Block) -> list[d.Block]:
    """A heading over the text's paragraphs and further blocks. Nothing if there are none."""
    blocks = [*(d.Paragraph(p.strip()) for p in re.split(r"\n\s*\n", text) if p.strip()), *more]
    id = "statements-" + re.sub(r"\W+", "-", title.casefold())
    return [d.Heading(id, "", title), *blocks] if blocks else []


def _items(source: ReportSource) -> Iterator[str]:
    for name, system in source.plan.systems.items():
        about = [] if system.modality == name else [system.modality]
        supplier = str(declared.answer(source.plan, "supplier", name)).rstrip(".")
        stands = declared.standing(source.plan, source.snapshot.folder, "supplier", name)
        if stands.state == "met" and len(supplier) <= _LONGEST_SUPPLIER and "\n" not in supplier:
            about.append(f"supplier: {supplier}")
        yield f"{name} ({'; '.join(about)})" if about else name
