"""The Data page's list of handsets, where a wipe outside a visit is confirmed."""

from functools import partial

from muster_app.gui import widgets
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets.table import TableView
from muster_app.operations.upkeep import handsets
from muster_app.operations.upkeep.handsets import Handset


class HandsetsCard(widgets.Card):
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.table = TableView("Whom each holds")
        self.table.setMinimumHeight(150)
        self.wiped = widgets.button("I have wiped it", self._confirm)
        about = widgets.paragraph("Wipe every handset before it leaves the lab.", "muted")
        super().__init__("Handsets", self.table, widgets.row(about, self.wiped, grow=[about]))
        self.table.selection_changed.connect(self._follow)
        self.hide()

    def show_handsets(self, listed: list[Handset]) -> None:
        self.table.set_rows([(str(handset),) for handset in listed], listed)
        self.setVisible(bool(listed))
        self._follow()

    def _follow(self) -> None:
        chosen = self.table.selected()
        self.wiped.setEnabled(bool(chosen and chosen.handles))

    def _confirm(self) -> None:
        chosen, workspace = self.table.selected(), self._workspace
        self.table.clearSelection()
        names = [f"{chosen.system}/{chosen.name}"]
        workspace.change(partial(handsets.confirm_wiped, workspace.study, names))
