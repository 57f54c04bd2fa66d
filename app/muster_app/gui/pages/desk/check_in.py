"""Checking a subject in by badge and PIN. A scanner types the badge, and Enter after it."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QHideEvent, QImage, QKeyEvent
from PySide6.QtWidgets import QApplication

from muster_app.gui import widgets
from muster_app.gui.shell.questions import ask_about_edit
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.subject.parts import DELETE, ENTER
from muster_app.gui.widgets import dialogs, forms
from muster_app.gui.widgets.preview import Preview
from muster_app.operations import visits
from muster_station.crew import photographs
from muster_station.desk import reception
from muster_station.desk.reception import Visit
from muster_station.errors import MusterError
from muster_station.plan.templates import consent_fault
from muster_station.ports import Sample
from muster_station.runner.attending.views import SubjectView


class CheckIn(widgets.Card):
    awaiting_pin = Signal(bool)
    """The subject may look at this display meanwhile, so nobody's name may be on it."""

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
        self._pin_view: SubjectView | None = None
        self.badge.textChanged.connect(self._end_pin)
        self.pin.textChanged.connect(self._show_pin)
        workspace.pin_key.connect(self._press)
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
            if unfinished := consent_fault(self._workspace.plan):
                text += f"\n\n{unfinished} Change it in the plan first."
            dialogs.confirm(self, "Begin the study?", text, "Begin", self._admit, cautious=True)
        else:
            self._admit()

    def hideEvent(self, event: QHideEvent) -> None:
        self._end_pin()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._start_over()
        elif event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter) or event.isAutoRepeat():
            super().keyPressEvent(event)
        elif self.focusWidget() is self.badge:
            self._after_badge()
        else:
            self.submit()

    def _obstacle(self) -> str:
        return self._workspace.hold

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
        look_up = partial(visits.pin_view, workspace.study, badge)
        workspace.run(look_up, partial(self._ask_pin, badge), self._refuse_badge)

    def _ask_pin(self, badge: str, view: SubjectView) -> None:
        # A quick hand has typed the PIN by now, and a question about the check-in may be open.
        is_late = badge != self.badge.text() or QApplication.activeModalWidget() is not None
        if self.isVisible() and not (is_late or self._obstacle()):
            self._pin_view = view
            self.awaiting_pin.emit(True)
            self._show_pin()

    def _show_pin(self) -> None:
        if self._pin_view is not None:
            dots = "\N{BLACK CIRCLE}" * min(len(self.pin.text()), 12)
            self._workspace.pin_view.emit(replace(self._pin_view, words=dots))

    def _end_pin(self) -> None:
        if self._pin_view is not None:
            self._pin_view = None
            self.awaiting_pin.emit(False)
            self._workspace.pin_view.emit(None)

    def _press(self, key: str) -> None:
        if self._pin_view is None or self._working:
            return
        if key == ENTER:
            self.submit()
        else:
            self.pin.setText(self.pin.text()[:-1] if key == DELETE else self.pin.text() + key)

    def _start_over(self) -> None:
        self.badge.clear()
        self.pin.clear()
        self.badge.setFocus()

    def _admit(self) -> None:
        workspace = self._workspace
        if not workspace.plan.crew.photograph:
            self._check_in()
            return
        self._working = True
        look_up = partial(visits.photograph, workspace.study, self.badge.text(), self.pin.text())
        workspace.run(look_up, lambda found: self._compare(*found), self._refuse)

    def _compare(self, subject: str, photo: Sample | None) -> None:
        """Enter does not confirm: a scanner's second Enter would pass anyone."""
        if photo is None:
            self._check_in()
            return
        picture, workspace = Preview(), self._workspace
        picture.setMinimumHeight(320)
        picture.set_drawing("pictures/face", picture=QImage.fromData(photo.data))
        text = "Compare the photograph with the person at the desk. Your answer is logged."
        name, action = f"Is this {subject}?", "Same person"
        dialog = dialogs.Dialog(self, name, text, picture, action=action, cautious=True)

        def answer(*, is_same: bool) -> None:
            log = partial(photographs.log_check, workspace.study, subject, is_same=is_same)
            done = self._check_in if is_same else partial(self._turn_away, subject)
            dialog.attempt(workspace.change, log, lambda _: done())

        dialog.add_buttons(widgets.button("Someone else", partial(answer, is_same=False), "danger"))
        dialog.rejected.connect(lambda: setattr(self, "_working", False))
        dialog.ask(partial(answer, is_same=True))

    def _turn_away(self, subject: str) -> None:
        self._working = False
        self._start_over()
        self.banner.say(
            f"Nobody is checked in. Find out who has the badge of {subject}.", "warning"
        )

    def _check_in(self, *, anyway: bool = False) -> None:
        study, badge, pin = self._workspace.study, self.badge.text(), self.pin.text()
        check_in = partial(reception.check_in, study, badge, pin, anyway=anyway)
        self._working = True
        self._workspace.change(check_in, self._checked_in, self._refuse)

    def _checked_in(self, visit: Visit) -> None:
        workspace, self._working = self._workspace, False
        self._pin_view = None  # The visit takes the screen over, with any large type.
        self.awaiting_pin.emit(False)
        workspace.visit_wanted.emit(visit)
        workspace.pin_view.emit(None)
        self.badge.clear()
        self.pin.clear()
        if workspace.plan.crew.photograph:
            advice = f"{visit.subject} has agreed to a photograph, and has none. Add it under Crew."
            look = partial(photographs.is_wanted, workspace.study, visit.subject)
            workspace.run(look, lambda is_wanted: workspace.warn([advice] if is_wanted else []))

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
            self._show_wrong_pin()
        else:
            self._refuse_badge(error)

    def _show_wrong_pin(self) -> None:
        workspace = self._workspace
        if self._pin_view is not None:
            look_up = partial(visits.pin_view, workspace.study, self.badge.text(), again=True)
            workspace.run(look_up, partial(self._ask_pin, self.badge.text()))

    def _refuse_badge(self, error: MusterError) -> None:
        self._end_pin()
        self.banner.show_error(error)
        self.pin.clear()
        self.badge.setFocus()
        self.badge.selectAll()
