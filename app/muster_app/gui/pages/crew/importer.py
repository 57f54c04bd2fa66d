"""Shows what a roster would add or change, before anything is imported."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QWidget

from muster_app.gui import widgets
from muster_app.gui.pages.crew.listing import spelled_out
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets.dialogs import Dialog
from muster_app.gui.widgets.table import IconCell, TableView
from muster_station.crew import roster
from muster_station.crew.roster.matching import RosterEntry
from muster_station.errors import MusterError

_OUTCOMES = {
    "new": IconCell("New", "good", "add"),
    "known": IconCell("Registered", icon="good"),
    "completed": IconCell("Fills in blanks", "info"),
    "changed": IconCell("Differs", "warning"),
    "repeated": IconCell("Repeated", icon="skipped"),
    "gone": IconCell("Not added again", icon="skipped"),
}
_LEFT_OUT = IconCell("Left out", icon="skipped")


class ImportDialog(Dialog):
    def __init__(self, parent: QWidget, workspace: Workspace, path: Path) -> None:
        self.table = TableView(empty="Reading…")
        self.table.setMinimumSize(900, 240)
        self.notes, self.remark = widgets.Banner(), widgets.paragraph()
        self.corrects = QCheckBox("The roster is right: correct the registrations that differ")
        items = self.notes, self.table, self.remark, self.corrects
        super().__init__(parent, f"Import {path.name}", " ", *items, action="Import")
        self.again = widgets.button("Read the file again", self.read)
        self.skip = widgets.button("Leave this row out", self._toggle)
        self.add_buttons(self.again, self.skip)
        self._workspace, self._path = workspace, path
        self._shown: roster.RosterPreview | None = None
        self._left_out: set[int] = set()
        self._remarks: dict[int, str] = {}
        self.table.selection_changed.connect(self._enable)
        self.corrects.toggled.connect(self._enable)
        self.read()

    def read(self) -> None:
        self._shown, self._left_out = None, set()
        self.banner.clear()
        self.corrects.hide()
        self.table.set_rows([])
        reading = partial(roster.preview, self._workspace.study, self._path)
        self._workspace.run(reading, self._show, self._unreadable, slow=True)

    def _unreadable(self, error: MusterError) -> None:
        self.table.empty = "Nothing could be read."
        self.table.viewport().update()
        self.banner.show_error(error)

    def _show(self, shown: roster.RosterPreview) -> None:
        self._shown = shown
        self.notes.say("\n".join(shown.notes))
        if shown.errors:
            self.text.setText("Nothing can be imported until these are mended in the file.")
            rows = [(IconCell(str(e.row), "bad"), e.column, e.message) for e in shown.errors]
            self._remarks = {index: error.message for index, error in enumerate(shown.errors)}
            self.table.set_rows(rows, headers=("Row", "Column", "What is wrong"))
            return
        self._remarks = {entry.row: entry.note for entry in shown.entries if entry.note}
        self._remarks |= shown.duplicates
        for row, column, message in shown.changes:
            self._remarks[row] = f"{self._remarks.get(row, '')} {column}: {message}".strip()
        doubts = f" Possible duplicates: {len(shown.duplicates)}. Leave them out, or decide later."
        self.text.setText(f"{shown.summary}.{doubts if shown.duplicates else ''}")
        self.corrects.setVisible(bool(shown.changes))
        self._list(shown)

    def _list(self, shown: roster.RosterPreview) -> None:
        fields = list(self._workspace.plan.crew.fields)
        # Rows that need a look come first.
        entries = sorted(shown.entries, key=lambda entry: entry.row not in self._remarks)
        rows = [
            (
                entry.row,
                self._outcome(shown, entry),
                entry.registration.person.roster_id,
                entry.registration.person.name,
                *map(entry.registration.demographics.get, fields),
                entry.registration.language,
                self._remarks.get(entry.row),
            )
            for entry in entries
        ]
        headers = ("Row", "Outcome", "Lab's id", "Name", *map(spelled_out, fields), "Language")
        self.table.set_rows(rows, [entry.row for entry in entries], (*headers, "Remark"))

    def _outcome(self, shown: roster.RosterPreview, entry: RosterEntry) -> IconCell:
        if entry.row in self._left_out:
            return _LEFT_OUT
        if entry.row in shown.duplicates:
            return IconCell("New: a duplicate?", "warning")
        return _OUTCOMES[entry.status]

    def _toggle(self) -> None:
        if self._shown is not None:
            self._left_out ^= {self.table.selected()}
            self._list(self._shown)

    def _enable(self) -> None:
        shown, row = self._shown, self.table.selected()
        entries = shown.entries if shown and not shown.errors else []
        acting = {e.row: e.status for e in entries if e.status in ("new", "completed", "changed")}
        kept = {status for number, status in acting.items() if number not in self._left_out}
        self.action.setEnabled(bool(kept) and ("changed" not in kept or self.corrects.isChecked()))
        self.skip.setEnabled(row in acting)
        self.skip.setText("Take this row in" if row in self._left_out else "Leave this row out")
        self.remark.setText(self._remarks.get(row, ""))
        self.remark.setVisible(row in self._remarks)

    def submit(self) -> None:
        workspace = self._workspace
        assert self._shown is not None
        work = partial(
            roster.apply,
            workspace.study,
            self._shown,
            update=self.corrects.isChecked(),
            leave_out=self._left_out,
        )
        self.attempt(
            workspace.change,
            work,
            lambda added: workspace.notify(f"The roster is imported: {len(added):,} new.", "good"),
            slow=True,
        )
