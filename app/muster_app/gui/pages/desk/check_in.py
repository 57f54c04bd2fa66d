"""Checking a subject in by badge and PIN. A scanner types the badge, and Enter after it."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent

from muster_app.gui import widgets
from muster_app.gui.shell.questions import ask_about_edit
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets import dialogs, forms
from muster_station.desk import reception
from muster_station.desk.reception import Visit
from muster_station.errors import MusterError
from muster_station.plan.templates import has_own_consent

_RUNNING = "A visit is running. The next subject can be registered and checked in when it ends."


class CheckIn(widgets.Card):
    def __init__(self, workspace: Workspace) -> None:
        self.badge = forms.CodeLine("Scan or type the badge")
        self.pin = forms.CodeLine("PIN", secret=True)
        self.button = widgets.primary_button("Check in", self.submit)
        self.banner = widgets.Banner()
        name = widgets.heading("Check-in")
        fields = widgets.row(name, self.badge, self.pin, self.button, spacing=12)
        super().__init__("", fields, self.banner)
        self._workspace = workspace
        self._working = False
        self.pin.setMaximumWidth(160)
        for field in (self.badge, self.pin):
            field.setProperty("role", "large")
        for signal in (
            workspace.plan_changed,
            workspace.hold_changed,
            workspace.visit_began,
            workspace.visit_ended,
        ):
            signal.connect(self._follow)
        self._follow()

    def offer(self, subject: str) -> None:
        """Go on as if this subject's badge had been scanned."""
        self.badge.setText(subject)
        self.pin.clear()
        self._after_badge()

    def submit(self) -> None:
        if self._working or self._obstacle():
            return
        self.banner.clear()
        if not self.badge.text().strip():
            self.banner.say("Scan or type a badge, or pick a subject from the list.")
            self.badge.setFocus()
        elif self._workspace.plan.crew.pin and not self.pin.text().strip():
            self.pin.setFocus()
        elif self._workspace.mode is None and not self._workspace.plan.stand_ins:
            text = (
                "The first visit makes this study live and fixes its plan. "
                "From then on a change to the plan is an amendment, with an author and a reason."
            )
            if not has_own_consent(self._workspace.plan):
                text += (
                    "\n\nThe consent text is not yet your lab's own. Change it in the plan first."
                )
            dialogs.confirm(self, "Begin the study?", text, "Begin", self._check_in, cautious=True)
        else:
            self._check_in()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter) or event.isAutoRepeat():
            super().keyPressEvent(event)
        elif self.focusWidget() is self.badge:
            self._after_badge()
        else:
            self.submit()

    def _obstacle(self) -> str:
        return _RUNNING if self._workspace.visit_running else self._workspace.hold

    def _follow(self) -> None:
        self.pin.setVisible(self._workspace.plan.crew.pin)
        self.button.setEnabled(not self._obstacle())
        self.banner.say(self._obstacle())

    def _after_badge(self) -> None:
        """The badge is looked up at once, so that nobody types a PIN for a mistyped one."""
        workspace, badge = self._workspace, self.badge.text()
        if not (workspace.plan.crew.pin and badge.strip()):
            self.submit()
            return
        self.pin.setFocus()
        self.banner.say(self._obstacle())
        workspace.run(partial(reception.identify, workspace.study, badge), None, self._refuse_badge)

    def _check_in(self, *, anyway: bool = False) -> None:
        study, badge, pin = self._workspace.study, self.badge.text(), self.pin.text()
        check_in = partial(reception.check_in, study, badge, pin, anyway=anyway)
        self._working = True
        self._workspace.change(check_in, self._checked_in, self._refuse)

    def _checked_in(self, visit: Visit) -> None:
        self._working = False
        self.badge.clear()
        self.pin.clear()
        self._workspace.visit_wanted.emit(visit)

    def _refuse(self, error: MusterError) -> None:
        self._working = False
        if isinstance(error, reception.NeedsConfirmation):
            go_on = partial(self._check_in, anyway=True)
            text = f"{error} Going on is logged."
            dialogs.confirm(self, "Check in anyway?", text, "Check in anyway", go_on, cautious=True)
        elif isinstance(error, reception.PlanEdited):
            ask_about_edit(self, self._workspace.change, self._workspace.study, self._check_in)
        elif isinstance(error, reception.WrongPin):
            self.banner.show_error(error)
            self.pin.clear()
            self.pin.setFocus()
        else:
            self._refuse_badge(error)

    def _refuse_badge(self, error: MusterError) -> None:
        self.banner.show_error(error)
        self.pin.clear()
        self.badge.setFocus()
        self.badge.selectAll()
