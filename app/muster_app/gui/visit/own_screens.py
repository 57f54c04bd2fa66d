"""The screens of the station that has the study. They also serve its desk."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.subject import materials
from muster_app.gui.visit.own_attendant import WindowAttendant
from muster_app.gui.visit.screens import Screens
from muster_station.desk.reception import Visit
from muster_station.runner.attending.views import SubjectView


class VisitScreens(Screens):
    visit_ended = Signal(object, str)
    attendant: WindowAttendant

    def __init__(self, workspace: Workspace, host: QWidget) -> None:
        super().__init__(WindowAttendant(workspace), host)
        self._workspace = workspace
        self.window.keypad.pressed.connect(workspace.pin_key)
        workspace.pin_view.connect(self._ask_pin)
        workspace.changed.connect(self._follow_mode)
        self.ended.connect(lambda ending: self.visit_ended.emit(self.attendant.visit, ending))
        self._follow_mode()

    def start(self, visit: Visit) -> None:
        workspace = self._workspace
        self.begin(visit.subject, (visit.number, len(workspace.plan.visits)))
        self.attendant.start(visit)
        workspace.run(
            lambda: workspace.study.vault.person(visit.subject).name, self.console.set_name
        )

    def _follow_mode(self) -> None:
        self.attendant.is_rehearsal = self._workspace.is_rehearsal
        self._mark()

    def _ask_pin(self, view: SubjectView | None) -> None:
        workspace = self._workspace
        if workspace.visit_running:
            return
        if view is None or self.window.view.cue != "pin":
            self.placement.set_in_visit(view is not None)
        if view is None:
            self.rest()
            return
        self._goodbye.stop()
        if view.language != self.window.view.language:
            load = partial(materials.load, workspace.plan, workspace.folder, view.language)
            workspace.run(load, self._use)
        self.window.set_view(replace(view, display=self._display or view.display))
