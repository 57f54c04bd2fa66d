"""Builds a report's sections, and notes where each piece of evidence was shown."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from string import ascii_uppercase

from muster_analysis.presentation import cells
from muster_analysis.presentation.model import (
    Cell,
    Figure,
    Table,
    Tone,
    Value,
    cell,
    tabulate,
    traced,
)
from muster_analysis.report import declared
from muster_analysis.report import document as d
from muster_analysis.report.findings import Anchor, Finding, State
from muster_analysis.report.placeholders import is_placeholder
from muster_analysis.suppliers.supplier import Named, Supplier
from muster_station.plan.checks.faults import Location
from muster_station.plan.model import Plan
from muster_station.plan.values import Text

RECORDS, DETAILS = "Records and Recomputation", "Detailed Results"
"""The titles of the annexes that several sections add to."""


class Writer:
    """Evidence is noted under the heading being written, so a row's link cannot point elsewhere.

    Sections may be written in any order. They are sorted by number, with annexes last.
    """

    def __init__(self, plan: Plan, folder: Path, supplier: Supplier | None = None) -> None:
        self.plan = plan
        self.folder = folder
        self.supplier = supplier
        self.evidence: dict[str | Location, list[Finding]] = {}
        self._sections: list[d.ReportSection] = []
        self._place = Anchor("", "")

    @property
    def sections(self) -> list[d.ReportSection]:
        return sorted(self._sections, key=lambda section: section.number)

    def section(self, number: str, title: str) -> None:
        """With a letter for its number, it is an annex."""
        self._place = Anchor(f"section-{number}", number)
        self._sections.append(d.ReportSection(self._place.id, number, title, [], number.isalpha()))

    @contextmanager
    def annex(self, title: str) -> Iterator[str]:
        """Inside, all is added to the annex of this title, whose letter it gives.

        A new one takes the next letter after A, the checklist's, and is dropped if it stays empty.
        """
        section, place = self._sections[-1], self._place
        annexes = {one.number: one for one in self._sections if one.is_annex}
        if known := next((one for one in annexes.values() if one.title == title), None):
            self._resume(known, Anchor(known.id, known.number))
        else:
            self.section(next(a for a in ascii_uppercase[1:] if a not in annexes), title)
        annex = self._sections[-1]
        yield annex.number
        if not annex.blocks:
            self._sections.remove(annex)
        self._resume(section, place)

    def _resume(self, section: d.ReportSection, place: Anchor) -> None:
        self._sections.sort(key=lambda one: one is section)
        self._place = place

    def heading(self, text: str) -> None:
        section = self._sections[-1]
        index = sum(isinstance(block, d.Heading) for block in section.blocks) + 1
        self._place = Anchor(f"{section.id}-{index}", f"{section.number}.{index}")
        self.add(d.Heading(self._place.id, self._place.number, text))

    def add(self, block: d.Block) -> None:
        self._sections[-1].blocks.append(block)

    def say(self, text: str, tone: Tone = "") -> None:
        self.add(d.Paragraph(text, tone))

    def bullets(self, items: Iterable[str]) -> None:
        if listed := list(items):
            self.add(d.Bullets(listed))

    def facts(self, facts: Mapping[str, Value]) -> None:
        """Facts that follow each other make one list."""
        rows = [(label, cell(value)) for label, value in facts.items()]
        blocks = self._sections[-1].blocks
        if blocks and isinstance(blocks[-1], d.Facts):
            blocks[-1].rows.extend(rows)
        elif rows:
            self.add(d.Facts(rows))

    def table(
        self,
        caption: str,
        columns: Sequence[str],
        rows: Iterable[Sequence[Value]],
        layout: str = "l",
        note: str = "",
    ) -> bool:
        """Writes a table that only the report has."""
        return self.show(tabulate(caption, columns, rows, layout, note))

    def show(self, table: Table) -> bool:
        """Returns False, and writes nothing, if it has no rows. Cells lose their records."""
        if rows := [[traced(value, None) for value in row] for row in table.rows]:
            label = self._label("Table", Table, table.caption)
            self.add(Table(label, table.columns, rows, table.layout, table.note))
        return bool(rows)

    def figure(self, caption: str, svg: str) -> None:
        self.add(Figure(self._label("Figure", Figure, caption), svg))

    def figures(self, figures: Iterable[Figure]) -> None:
        for figure in figures:
            self.figure(figure.caption, figure.svg)

    def declared(self, labels: Mapping[str, str], system: str | None = None) -> None:
        """Show the declarations with these keys, each under its label."""
        for key, label in labels.items():
            finding = self.standing(key, system)
            self.note(declared.location(key, system), finding)
            if finding.state == "withheld":
                shown = cells.WITHHELD
            elif finding.state == "met":
                shown = Cell(str(declared.answer(self.plan, key, system)))
            elif finding.state == "open":
                shown = Cell(finding.reason or "Not declared", tone="bad")
            else:
                shown = Cell(f"{finding.state.capitalize()}. {finding.reason}", tone="muted")
            self.facts({label: shown})

    def standing(self, key: str, system: str | None = None) -> Finding:
        """A declaration's state. For a supplier, the lab's text and reasons are withheld."""
        finding = declared.standing(self.plan, self.folder, key, system)
        is_blank = finding in (Finding("open"), declared.PLACEHOLDER)
        if self.supplier is None or system is not None or is_blank:
            return finding
        if finding.state == "met":
            return Finding("withheld")
        if finding.state == "open":
            return Finding("open", f"A file declared under '{key}' is missing.")
        return Finding(finding.state, "The tester's reason is withheld.")

    def name(self, kind: Named, name: str, within: str = "") -> str:
        """Every name that the lab chose must pass through this, since a supplier gets an alias."""
        return self.supplier.neutral(kind, name, within) if self.supplier else name

    def quoted(self, name: str, is_typed: bool = True) -> None:
        """Note evidence as met, or as withheld if the lab typed it and a supplier reads it."""
        self.shown(name, not (self.supplier and is_typed), state="withheld")

    def written(self, name: str, key: str, text: Text) -> None:
        """Note a text of the plan as evidence. It is open if it is a placeholder."""
        unwritten = any(map(is_placeholder, [text] if isinstance(text, str) else text.values()))
        self.shown(name, not unwritten, f"{key} holds a placeholder.")

    def here(self, *names: str) -> None:
        """Note that this heading shows each of these, or the data that a check so named reads."""
        for name in names:
            self.shown(name)

    def shown(self, name: str, met: bool = True, lack: str = "", state: State = "open") -> None:
        """Note evidence under this heading: met, or else in `state` because of `lack`."""
        self.note(name, Finding("met") if met else Finding(state, lack))

    def note(self, name: str | Location, finding: Finding, place: Anchor | None = None) -> None:
        self.evidence.setdefault(name, []).append(replace(finding, place=place or self._place))

    def _label(self, word: str, kind: type, caption: str) -> str:
        section = self._sections[-1]
        index = sum(isinstance(block, kind) for block in section.blocks) + 1
        return f"{word} {section.number}-{index}. {caption}"
