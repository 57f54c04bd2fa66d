"""One day's appointments, beside the Desk's list, and the dialog that books one."""

from datetime import date, timedelta
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from muster_app.gui import widgets
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.dialogs import Dialog
from muster_app.gui.widgets.table import IconCell, TableView
from muster_station.desk import bookings
from muster_station.desk.reception import Appointment
from muster_station.errors import MusterError
from muster_station.store.study import Study
from muster_station.user_files.dates import When

_STATUS: dict[bookings.Status, IconCell] = {
    "expected": IconCell("Expected", "neutral", "clock"),
    "late": IconCell("Not here yet", "warning"),
    "absent": IconCell("Did not come", "warning"),
    "early": IconCell("Too early", "warning"),
    "here": IconCell("Here", "info", "current"),
    "came": IconCell("Came", "good"),
    "withdrawn": IconCell("Withdrawn", "neutral", "skipped"),
    "complete": IconCell("No visit left", "neutral", "skipped"),
}
_REFRESH_MS = 60_000
_Listed = dict[tuple[str, int], tuple[object, ...]]


class AppointmentsCard(widgets.Card):
    """It shows only in a study that has appointments. A row's key is the subject and the visit."""

    def __init__(self, workspace: Workspace) -> None:
        self.table = TableView("Time", "Subject", "Status", "Name", empty="Nobody is booked.")
        self.table.passes_letters = True
        self.day = widgets.heading("")
        self.back = widgets.button("‹", partial(self._turn, -1))
        self.on = widgets.button("›", partial(self._turn, 1))
        for button, name in ((self.back, "The day before"), (self.on, "The day after")):
            button.setAccessibleName(name)
            button.setToolTip(name)
        self.cancel = widgets.button("Cancel appointment…", self._cancel)
        top = widgets.row(self.day, None, self.back, self.on)
        super().__init__("", top, self.table, widgets.row(self.cancel, None), grow=[self.table])
        self._workspace, self._ahead = workspace, 0
        self.setMinimumWidth(380)
        self.table.selection_changed.connect(self._enable)
        timer = QTimer(self, interval=_REFRESH_MS)
        timer.timeout.connect(lambda: self.reload() if self.isVisible() else None)
        timer.start()
        self.hide()

    def reload(self) -> None:
        load = partial(_load, self._workspace.study, self._ahead)
        self._workspace.run(load, lambda found: self._show(*found))

    def back_to_today(self) -> None:
        self._ahead = 0

    def _turn(self, days: int) -> None:
        self._ahead += days
        self.reload()

    def _show(self, ahead: int, day: date, rows: _Listed | None) -> None:
        name = {-1: "Yesterday", 0: "Today", 1: "Tomorrow"}.get(ahead, f"{day:%A}")
        self.day.setText(f"{name}, {day.day} {day:%b}: {len(rows or ())} booked")
        self.table.set_rows(list((rows or {}).values()), list(rows or ()))
        self.setVisible(rows is not None)

    def _enable(self) -> None:
        self.cancel.setEnabled(self.table.selected() is not None)

    def _cancel(self) -> None:
        workspace, (subject, number) = self._workspace, self.table.selected()
        name, text = f"Cancel the appointment of {subject}?", "They can still check in when due."
        dialog = Dialog(self, name, text, action="Cancel it", cancel="Keep it", cautious=True)
        dialog.ask_to(workspace.change, partial(bookings.cancel, workspace.study, subject, number))


def _load(study: Study, ahead: int) -> tuple[int, date, _Listed | None]:
    day = study.clock.date().date() + timedelta(ahead)
    if not (found := bookings.on(study, day)) and not bookings.everyones(study):
        return ahead, day, None
    rows: _Listed = {}
    for each in found:
        at = "Any" if each.when.time is None else f"{each.when.time:%H:%M}"
        name = study.vault.person(each.subject).name[:40]
        rows[each.subject, each.number] = at, each.subject, _STATUS[each.status], name
    return ahead, day, rows


class BookingDialog(Dialog):
    """It shows how the typed words are understood, before anything is booked."""

    def __init__(
        self, parent: QWidget, workspace: Workspace, due: Appointment, booked: dict[int, When]
    ) -> None:
        self._workspace, self._due, planned = workspace, due, len(workspace.plan.visits)
        first = min((due.visit or planned) + (due.status == "in_progress"), planned)
        names = {
            n: f"Visit {n}, now booked for {_spelled(booked[n])}" if n in booked else f"Visit {n}"
            for n in range(due.visit or planned, planned + 1)
        }
        self.visit = forms.Picker(names, first)
        self.when = forms.line("Such as: tomorrow 2pm, Mon 9:30, or 31 Jan 14:00")
        self.understood = widgets.paragraph(" ", "strong")
        fields = widgets.form(("For", self.visit), ("When", self.when), ("", self.understood))
        super().__init__(parent, f"Book {due.subject}", "", fields, action="Book")
        self.when.textChanged.connect(self._explain)
        self.visit.activated.connect(self._explain)
        self.when.setFocus()

    def _explain(self) -> None:
        self.say("")
        try:
            when = bookings.read(self._workspace.study, self.when.text())
        except MusterError:
            self.understood.setText(" ")
            return
        self.understood.setText(_spelled(when))
        timing = self._due.window.timing(when.day)
        if self.visit.value() == self._due.visit and timing in ("early", "late"):
            self.say(f"By the plan, that day is too {timing} for this visit.", "warning")

    def submit(self) -> None:
        workspace, subject = self._workspace, self._due.subject
        when = bookings.read(workspace.study, self.when.text())
        work = partial(bookings.book, workspace.study, subject, self.visit.value(), when)
        news = f"{subject} is booked for {_spelled(when)}."
        self.attempt(workspace.change, work, lambda _: workspace.notify(news, "good"))


def _spelled(when: When) -> str:
    day = f"{when.day:%A} {when.day.day} {when.day:%B %Y}"
    return day if when.time is None else f"{day}, {when.time:%H:%M}"
