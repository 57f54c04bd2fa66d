"""Says when an interim analysis is due, whichever page is open."""

from PySide6.QtCore import QObject

from muster_app.gui.shell.workspace import Workspace
from muster_station.desk import interim


class Reminder(QObject):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        workspace.visit_ended.connect(self._check)
        self._check()

    def _check(self) -> None:
        if self._workspace.plan.analysis.interim_after:
            self._workspace.run(lambda: interim.due(self._workspace.study), self._remind)

    def _remind(self, checkpoint: int | None) -> None:
        if checkpoint:
            self._workspace.notify(f"{interim.reminder(checkpoint)} Save one under Results.")
