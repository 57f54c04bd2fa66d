"""The dialog that writes who attended what."""

from datetime import date, timedelta
from functools import partial

from PySide6.QtWidgets import QLineEdit, QWidget

from muster_app.gui import widgets
from muster_app.gui.pages.results.outputs import unused
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.dialogs import Dialog
from muster_app.operations.writing import attendance
from muster_station.user_files import dates


class AttendanceDialog(Dialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        self._workspace, beside = workspace, workspace.folder.absolute().parent
        self.first = forms.line("The study's first day, or such as 1 Jan")
        self.last = forms.line("Its last day")
        self.place = forms.FolderField(beside, beside)
        fields = widgets.form(("From", self.first), ("To", self.last), ("In folder", self.place))
        text = "A CSV file with a row for each time that someone came, for paying them."
        super().__init__(parent, "Export attendance", text, fields, action="Export")
        self.banner.say(attendance.WARNING, "warning")

    def submit(self) -> None:
        workspace = self._workspace
        stem = self.place.value() / f"{workspace.folder.absolute().name}-attendance"
        days = self._day(self.first), self._day(self.last)
        request = attendance.AttendanceRequest(unused(stem, ".csv")[0], *days)
        work = partial(attendance.of_open_study, workspace.study, request)
        self.attempt(workspace.run, work, lambda said: workspace.notify(" ".join(said)), slow=True)

    def _day(self, field: QLineEdit) -> date | None:
        """Without a year, it lies in the last eleven months or the coming one."""
        middle = self._workspace.study.clock.date().date() - timedelta(days=150)
        return dates.when(field.text(), middle).day if field.text().strip() else None
