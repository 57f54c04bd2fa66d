"""The dialog that makes one copy of the study for each station."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QSpinBox, QWidget

from muster_app.gui import widgets
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.dialogs import Dialog
from muster_app.operations.upkeep import stations

_ABOUT = (
    "Each station gets a copy, with this study's passphrase and its own share of the pseudonyms "
    "and device orders. Stations need no network. Merge the copies as often as you like."
)


class SplitDialog(Dialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        self._workspace, self._study = workspace, workspace.folder.absolute()
        self.stations = QSpinBox(minimum=2, maximum=stations.MOST_STATIONS)
        self.place = forms.FolderField(self._study.parent, self._study.parent)
        self._names = widgets.paragraph("", "muted")
        form = widgets.form(("Stations", self.stations), ("In folder", self.place))
        super().__init__(parent, "Split for stations", _ABOUT, form, self._names, action="Split")
        self.stations.valueChanged.connect(self._show_names)
        self._show_names()

    def _outs(self) -> list[Path]:
        numbers = range(1, self.stations.value() + 1)
        return [self.place.value() / f"{self._study.name}-station-{n}" for n in numbers]

    def _show_names(self) -> None:
        first, *_, last = self._outs()
        self._names.setText(f"The new folders are {first.name} to {last.name}.")

    def submit(self) -> None:
        outs = self._outs()
        work = partial(stations.split_study, self._workspace.study, outs)
        self.attempt(self._workspace.change, work, lambda _: self._tell(outs), slow=True)

    def _tell(self, outs: list[Path]) -> None:
        self._workspace.notify(
            f"The {len(outs)} copies are in {outs[0].parent}. Carry each to its computer. To hold "
            f"visits on this one, close the study and open {outs[0].name}.",
            "good",
        )
