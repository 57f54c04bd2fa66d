"""The desk: check-in, and where each subject stands."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QKeyEvent
from PySide6.QtWidgets import QPushButton, QStackedWidget, QTabBar

from muster_app.gui import widgets
from muster_app.gui.pages.desk import actions
from muster_app.gui.pages.desk.appointments import AppointmentsCard, BookingDialog
from muster_app.gui.pages.desk.check_in import CheckIn
from muster_app.gui.pages.desk.history import HistoryDialog
from muster_app.gui.shell.page import Page
from muster_app.gui.shell.pages import load
from muster_app.gui.shell.questions import offer_rehearsal
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets.keys import latin_stand_in
from muster_app.gui.widgets.table import IconCell, TableView
from muster_station.desk import bookings, reception
from muster_station.desk.reception import Appointment
from muster_station.store.study import Study

_STATUS = {
    "in_progress": IconCell("In progress", "info", "current"),
    "late": IconCell("Late", "warning"),
    "due": IconCell("Due", "info", "clock"),
    "early": IconCell("Not yet due", "neutral", "waiting"),
    "complete": IconCell("Complete", "good"),
    "withdrawn": IconCell("Withdrawn", "neutral", "skipped"),
}
"""In the order in which the list shows them."""
_FILTERS: dict[str, Callable[[Appointment], bool]] = {
    "All": lambda due: True,
    "In progress": lambda due: due.status == "in_progress",
    "Late": lambda due: due.status == "late",
    "Due": lambda due: due.status == "due",
    "Not yet due": lambda due: due.status == "early",
    "Missed a visit": lambda due: due.missed > 0,
    "No visit left": lambda due: due.visit is None,
}
_PIN = (
    "The subject types the PIN on their own screen, or on the keyboard. "
    "The list of names is hidden until then. Esc cancels."
)
_REFRESH_MS = 300_000  # Who is due changes at midnight.


class _Row(NamedTuple):
    due: Appointment
    cells: tuple[object, ...]


class DeskPage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Desk", "Scan a badge, or pick a subject and press Enter")
        self.check_in = CheckIn(workspace)
        self.filters = QTabBar(expanding=False)
        self.table = TableView("Subject", "Name", "Status", "Next visit", "When", "Missed")
        self.table.passes_letters = self.table.spreads = True
        self._rows: dict[str, _Row] = {}
        self.appointments = AppointmentsCard(workspace)
        self.book = self._action("Book…", self._book)
        self.attendance = widgets.button("Attendance…", self._export_attendance)
        self._to_erase = widgets.Banner()
        self.admit = self._action("Check in", self.check_in.offer)
        self.history = self._action("History and corrections…", self._show_history)
        self.miss = self._action("Mark missed…", self._miss)
        self.reopen = self._action("Reopen last visit…", partial(actions.reopen, self, workspace))
        self.withdraw = self._action("Withdraw…", partial(actions.withdraw, self, workspace))
        self._rehearse = widgets.Banner(
            "", "warning", widgets.button("Begin as a rehearsal…", self._begin_rehearsal)
        )
        for name in _FILTERS:
            self.filters.addTab(name)
        intervene = partial(actions.log_intervention, self, workspace)
        log = widgets.button("Log an intervention…", intervene, icon="note")
        self.add_buttons(self.book, self.attendance, log)
        self.body.addWidget(self._to_erase)
        self.body.addWidget(self._rehearse)
        self.body.addWidget(self.check_in)
        self._listed = QStackedWidget()
        crew = widgets.column(self.filters, self.table, spacing=6)
        both = widgets.row(crew, self.appointments, spacing=14)
        both.setStretch(0, 3)
        both.setStretch(1, 2)
        self._listed.addWidget(widgets.panel(both))
        self._listed.addWidget(
            widgets.panel(widgets.column(widgets.paragraph(_PIN, "large"), None))
        )
        self.body.addWidget(self._listed, 1)
        buttons = self.admit, self.history, self.miss, self.reopen, self.withdraw
        self.body.addLayout(widgets.row(*buttons, None))
        self.setFocusProxy(self.check_in.badge)
        self._connect()

    def reload(self) -> None:
        simulated = self.workspace.mode is None and self.workspace.plan.stand_ins
        text = "The plan has simulated drivers, so it can only be run as a rehearsal."
        self._rehearse.say(text if simulated else "", "warning")
        self._enable()
        self.workspace.run(partial(_rows, self.workspace.study), self._loaded)
        self.workspace.run(partial(reception.awaiting_erasure, self.workspace.study), self._remind)
        self.appointments.reload()

    def hideEvent(self, event: QHideEvent) -> None:
        self.appointments.back_to_today()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """A scan goes to the badge field, wherever the focus is."""
        if event.text().isalnum():
            self.check_in.badge.setFocus()
            self.check_in.badge.setText(latin_stand_in(event) or event.text())
        else:
            super().keyPressEvent(event)

    def _connect(self) -> None:
        self.filters.currentChanged.connect(self._fill)
        self.check_in.awaiting_pin.connect(lambda on: self._listed.setCurrentIndex(int(on)))
        self.table.selection_changed.connect(self._enable)
        self.table.chosen.connect(self.check_in.offer)
        self.appointments.table.selection_changed.connect(self._follow_appointment)
        self.appointments.table.chosen.connect(lambda key: self.check_in.offer(key[0]))
        self.workspace.hold_changed.connect(self._enable)
        self.workspace.floor_changed.connect(self._enable)
        timer = QTimer(self, interval=_REFRESH_MS)
        timer.timeout.connect(self._reload_if_visible)
        timer.start()

    def _action(self, text: str, act: Callable[[str], object]) -> QPushButton:
        return widgets.button(text, lambda: act(self.table.selected()))

    def _loaded(self, rows: dict[str, _Row]) -> None:
        self._rows = rows
        for index, (name, wanted) in enumerate(_FILTERS.items()):
            count = sum(wanted(row.due) for row in rows.values())
            self.filters.setTabText(index, f"{name} ({count})")
        self.table.empty = "Nobody." if rows else "Nobody is registered yet. Add people under Crew."
        self._fill()

    def _fill(self) -> None:
        wanted = list(_FILTERS.values())[self.filters.currentIndex()]
        shown = {subject: row.cells for subject, row in self._rows.items() if wanted(row.due)}
        self.table.set_rows(list(shown.values()), list(shown))

    def _enable(self) -> None:
        row = self._rows.get(self.table.selected())
        if row and (key := self.appointments.table.selected()) and key[0] != row.due.subject:
            self.appointments.table.clearSelection()
        idle = row is not None and row.due.subject not in self.workspace.study.running
        has_visit = idle and row is not None and row.due.visit is not None
        active = idle and row is not None and row.due.status != "withdrawn"
        self.admit.setEnabled(has_visit and not self.workspace.hold)
        self.history.setEnabled(row is not None)
        self.book.setEnabled(row is not None and row.due.visit is not None)
        self.miss.setEnabled(has_visit)
        self.reopen.setEnabled(active)
        self.withdraw.setEnabled(active)

    def _follow_appointment(self) -> None:
        """The buttons act on one subject, so the two lists never have different ones picked."""
        if (key := self.appointments.table.selected()) and not self.table.select(key[0]):
            self.filters.setCurrentIndex(0)
            self.table.select(key[0])

    def _remind(self, subjects: list[str]) -> None:
        text = f"{', '.join(subjects)} asked to be erased. An experimenter does that under Data."
        self._to_erase.say(text if subjects else "", "warning")

    def _book(self, subject: str) -> None:
        workspace, due = self.workspace, self._rows[subject].due
        workspace.run(
            lambda: bookings.everyones(workspace.study).get(subject, {}),
            lambda booked: BookingDialog(self, workspace, due, booked).open(),
        )

    def _export_attendance(self) -> None:
        if self.workspace.allows("export"):
            find = partial(load, "gui.pages.desk.attendance:AttendanceDialog")
            self.workspace.run(find, lambda ask: ask(self, self.workspace).open(), slow=True)

    def _miss(self, subject: str) -> None:
        actions.miss(self, self.workspace, self._rows[subject].due)

    def _show_history(self, subject: str) -> None:
        HistoryDialog(self, self.workspace, subject).open()

    def _begin_rehearsal(self) -> None:
        offer_rehearsal(self, self.workspace.change, self.workspace.study, self.reload)


def _rows(study: Study) -> dict[str, _Row]:
    people, visits, order = study.vault.people(), len(study.plan.visits), list(_STATUS)
    found = sorted(reception.appointments(study), key=lambda due: order.index(due.status))
    rows = {}
    for due in found:
        name = people[due.subject].name[:40] if due.subject in people else ""
        visit = due.visit and f"{due.visit} of {visits}"
        cells = due.subject, name, _STATUS[due.status], visit, _days(due), due.missed or None
        rows[due.subject] = _Row(due, cells)
    return rows


def _days(due: Appointment) -> str:
    opens, closes = due.window.opens, due.window.closes
    if due.visit is None or due.status == "in_progress":
        return ""
    if opens is None:
        return "Any day"
    return f"{opens} to {closes}" if closes else f"From {opens}"
