"""Asks how to rehearse a plan, and gets its scratch study ready."""

import threading
from functools import partial

from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QProgressBar, QWidget

from muster_app.gui.pages.plan import scratch_window
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets.forms import PickDialog
from muster_app.operations.rehearsing import scratch
from muster_station.errors import MusterError

_CREW = 12
_WAYS = {
    "attended": "I will hold visits myself, with the plan's devices",
    "unattended": f"Play {_CREW} simulated subjects through it, for a look at the results",
}
_ABOUT = (
    "The plan, with your unsaved changes, is tried in a scratch study that opens in a window of "
    "its own. That study is deleted when you close it. This one is not touched."
)


class RehearseDialog(PickDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, text: str) -> None:
        self.bar = QProgressBar(maximum=0)
        super().__init__(parent, "Rehearse the plan", _ABOUT, _WAYS, self.bar, action="Rehearse")
        self.bar.hide()
        self._workspace, self._text = workspace, text
        self._given_up = threading.Event()
        self.on_pick = self._begin

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self._given_up.set()
        super().hideEvent(event)

    def _begin(self, way: str) -> None:
        workspace, text, given_up = self._workspace, self._text, self._given_up

        def on_visit(done: int, total: int) -> None:
            if given_up.is_set():
                raise MusterError("The rehearsal was cancelled.")
            workspace.tasks.post(partial(self._report, done, total))

        def rehearse() -> None:
            subjects = _CREW if way == "unattended" else 0
            scratch_window.show(*scratch.make(workspace.folder, text, subjects, on_visit))

        self.action.setEnabled(False)
        self.banner.clear()
        self.bar.show()
        workspace.run(rehearse, self._opened, self._stopped, slow=True)

    def _report(self, done: int, total: int) -> None:
        self.bar.setMaximum(total)
        self.bar.setValue(done)

    def _opened(self, _: None) -> None:
        self._workspace.notify("The rehearsal is opening in a window of its own.")
        self.accept()

    def _stopped(self, error: MusterError) -> None:
        self.bar.hide()
        self._failed(error)
