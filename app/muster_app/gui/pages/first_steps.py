"""What a study still needs before its first visit, each with the way to its page."""

from functools import partial

from muster_app.gui import widgets
from muster_app.gui.shell.workspace import Workspace

_STEPS = {
    "Plan": "Put in your lab's consent text, check the visits and thresholds, and name a backup "
    "folder. Rehearse lets you try it all.",
    "Crew": "Register the subjects or import a roster, and print their badges.",
    "Desk": "Check in the first subject. That makes the study live, and fixes its plan.",
}


class FirstSteps(widgets.Card):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Before the first visit")
        self._workspace = workspace
        for number, (page, text) in enumerate(_STEPS.items(), 1):
            go = widgets.button(f"{number}. {page}", partial(workspace.page_wanted.emit, page))
            go.setFixedWidth(110)
            self.body.addLayout(widgets.row(go, widgets.paragraph(text), spacing=14))
        workspace.changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        if self._workspace.mode is not None:
            self.hide()
