"""The dialog that makes badges and PIN slips as PDFs."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QCheckBox, QWidget

from muster_app.gui import widgets
from muster_app.gui.pages.crew.listing import VIEWS, CrewListing
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets.dialogs import Dialog
from muster_app.gui.widgets.forms import Picker, ask_path
from muster_app.operations.writing import badges


class BadgeDialog(Dialog):
    def __init__(
        self, parent: QWidget, workspace: Workspace, listing: CrewListing, selected: str | None
    ) -> None:
        standing = {s: line for s, line in listing.lines.items() if line.member.appointment}
        without = [subject for subject, line in standing.items() if VIEWS["No badge"](line)]
        self._groups = {
            f"Those who have no badge ({len(without):,})": without,
            f"Only {selected}": [selected] if selected in standing else [],
            f"Everyone ({len(standing):,})": list(standing),
        }
        self.who = Picker({name: name for name, group in self._groups.items() if group})
        self.names = QCheckBox("Print names on the badges")
        self.pins = QCheckBox("Also make PIN slips, in a second file")
        self.pins.setChecked(workspace.plan.crew.pin)
        text = "Eight to a page, the size of a bank card. Each badge's issue is logged."
        form = widgets.form(("For", self.who))
        super().__init__(
            parent, "Print badges", text, form, self.names, self.pins, action="Save as PDF…"
        )
        self._workspace = workspace

    def save(self, out: Path) -> None:
        workspace, subjects = self._workspace, self._groups.get(self.who.value(), [])
        names = self.names.isChecked()
        pins = out.with_name(f"{out.stem}-pins.pdf") if self.pins.isChecked() else None
        write = partial(badges.issue, workspace.study, subjects, out, pins, names=names)
        self.attempt(workspace.change, write, lambda _: _show(workspace, out, pins), slow=True)

    def submit(self) -> None:
        start = Path.home() / "badges.pdf"
        ask_path(self, "Save the badges", "save", self.save, start=start, pattern="PDF (*.pdf)")


def _show(workspace: Workspace, out: Path, pins: Path | None) -> None:
    slips = f" The PIN slips are in {pins.name}: delete it once printed." if pins else ""
    workspace.notify(f"The badges are in {out}.{slips}", "good")
    for file in filter(None, (pins, out)):
        QDesktopServices.openUrl(QUrl.fromLocalFile(file))
