"""Shows what a roster would add or change, before anything is imported."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QTabWidget, QWidget

from muster_app.gui import widgets
from muster_app.gui.pages.crew.import_columns import ColumnsPanel
from muster_app.gui.pages.crew.listing import spelled_out
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.dialogs import Dialog
from muster_app.gui.widgets.table import IconCell, TableView
from muster_station.crew import roster
from muster_station.crew.roster.matching import RosterEntry
from muster_station.crew.roster.reading import NoPeople
from muster_station.crew.roster.sheet import Sheet
from muster_station.errors import MusterError
from muster_station.user_files.text import CODE_PAGES, USUAL_CODE_PAGE, NotText

_OUTCOMES = {
    "new": IconCell("New", "good", "add"),
    "known": IconCell("Registered", icon="good"),
    "completed": IconCell("Fills in blanks", "info"),
    "changed": IconCell("Differs", "warning"),
    "repeated": IconCell("Repeated", icon="skipped"),
    "gone": IconCell("Not added again", icon="skipped"),
}
_NOTES_PX = 124
"""Longer notes scroll, since a survey may have hundreds of columns."""
_LEFT_OUT = IconCell("Left out", icon="skipped")


class ImportDialog(Dialog):
    def __init__(self, parent: QWidget, workspace: Workspace, path: Path) -> None:
        self.table = TableView(empty="Reading…")
        self.table.setMinimumSize(900, 240)
        self.notes, self.remark = widgets.Banner(), widgets.paragraph()
        self.corrects = QCheckBox("The roster is right: correct the registrations that differ")
        self.columns, self.tabs = ColumnsPanel(workspace), QTabWidget()
        self.tabs.addTab(self.table, "People")
        self.tabs.addTab(self.columns, "Columns and codes")
        self.encoding = forms.Picker(CODE_PAGES)
        self._encoding_row = widgets.panel(widgets.form(("Code page", self.encoding)))
        notes = self._notes_area = widgets.scrolling(self.notes)
        notes.hide()
        items = notes, self._encoding_row, self.tabs, self.remark, self.corrects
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
        self._given: roster.RosterMapping | None = None
        self._reads = 0
        self._encoding_row.hide()
        self.columns.changed.connect(self._read_with)
        self.encoding.activated.connect(self._recode)
        self.read()

    def read(self) -> None:
        self._shown, self._left_out = None, set()
        self.banner.clear()
        self.corrects.hide()
        self.table.set_rows([])
        self.columns.setEnabled(False)
        self._reads += 1
        # Once the user has chosen, the choices hold all that was remembered and is still wanted.
        study, given = self._workspace.study, self._given
        recall = given is None or not self.columns.is_edited
        reading = partial(roster.preview, study, self._path, given, recall=recall)
        done, failed = partial(self._show, self._reads), partial(self._unreadable, self._reads)
        self._workspace.run(reading, done, failed, slow=True)

    def _read_with(self, given: roster.RosterMapping) -> None:
        self._given = given
        self.read()

    def _recode(self) -> None:
        """Headings may read otherwise now, so columns that were chosen by them are let go."""
        given = self._given or roster.RosterMapping()
        columns = {title: to for title, to in given.columns.items() if title.isascii()}
        self._read_with(replace(given, columns=columns, encoding=self.encoding.value()))

    def _show_sheet(self, sheet: Sheet) -> None:
        self.columns.show_sheet(sheet)
        self.encoding.set_options(CODE_PAGES, sheet.code_page or USUAL_CODE_PAGE)
        self._encoding_row.setVisible(bool(sheet.code_page))

    def _unreadable(self, read: int, error: MusterError) -> None:
        if read != self._reads:  # Slow tasks may finish out of order.
            return
        self._notes_area.hide()
        self.text.setText(" ")
        if isinstance(error, NoPeople):
            self._show_sheet(error.sheet)
            self.tabs.setCurrentWidget(self.columns)
            self.say("Choose the column that holds each person's id, name or contact.", "warning")
            return
        if isinstance(error, NotText):
            self._encoding_row.show()
        else:  # A chosen column may have left the file.
            self._given = None
        self.table.empty = "Nothing could be read."
        self.table.viewport().update()
        self.banner.show_error(error)

    def _show(self, read: int, shown: roster.RosterPreview) -> None:
        if read != self._reads:
            return
        self._shown = shown
        self._show_sheet(shown.sheet)
        self.notes.say("\n".join(shown.notes))
        needed_px = self.notes.heightForWidth(self.table.minimumWidth())
        self._notes_area.setFixedHeight(max(0, min(needed_px, _NOTES_PX)))
        self._notes_area.setVisible(bool(shown.notes))
        self.grow()
        if shown.errors:
            where = "in the file or under “Columns and codes”"
            self.text.setText(f"Nothing can be imported until these errors are corrected {where}.")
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
        booked = sorted({visit for entry in entries for visit in entry.registration.bookings})
        rows = [
            (
                entry.row,
                self._outcome(shown, entry),
                entry.registration.person.roster_id,
                entry.registration.person.name,
                *map(entry.registration.demographics.get, fields),
                entry.registration.language,
                *map(entry.registration.bookings.get, booked),
                self._remarks.get(entry.row),
            )
            for entry in entries
        ]
        headers = ("Row", "Outcome", "Lab's id", "Name", *map(spelled_out, fields), "Language")
        visits = (f"Visit {visit}" for visit in booked)
        self.table.set_rows(rows, [entry.row for entry in entries], (*headers, *visits, "Remark"))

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
