"""The dialogs that split a study into a copy for each station, and merge a copy back in."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QButtonGroup, QRadioButton, QSpinBox, QWidget

from muster_app.gui import widgets
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.dialogs import Dialog
from muster_app.operations.passphrase import WrongPassphrase
from muster_app.operations.upkeep import stations
from muster_app.operations.upkeep.stations import Conflict, Merger, Unsettled
from muster_station.stations import merge

_SETTLE = (
    "Nothing has been merged yet. Choose which record of each visit counts. Do not choose by its "
    "results. The other record is kept without its samples, and is left out of all results."
)
_SPLITTING = (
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
        super().__init__(
            parent, "Split for stations", _SPLITTING, form, self._names, action="Split"
        )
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


class MergeDialog(Dialog):
    def __init__(self, parent: QWidget, workspace: Workspace, folder: Path) -> None:
        self._workspace, self._folder = workspace, folder
        self._options: dict[QRadioButton, tuple[Conflict, Path]] = {}
        self._choices: dict[tuple[str, int], Path] = {}
        """Earlier choices are kept, since settling one conflict may bring out another."""
        self.secret = forms.line("That copy's passphrase", secret=True)
        self._list = widgets.column(spacing=6)
        self._scroll = widgets.scrolling(widgets.panel(self._list))
        self._scroll.setMinimumSize(760, 240)
        text = (
            f"The subjects, visits, amendments and erasures in {folder} are added to this study. "
            "That copy is not changed."
        )
        items = self.secret, self._scroll
        super().__init__(parent, "Merge another copy", text, *items, action="Merge")
        self.secret.hide()
        self._scroll.hide()

    def submit(self) -> None:
        chosen = [option for button, option in self._options.items() if button.isChecked()]
        choices = {(conflict.subject, conflict.visit): folder for conflict, folder in chosen}
        if len(choices) < len({(c.subject, c.visit) for c, _ in self._options.values()}):
            self.say("Choose one record for each visit.", "warning")
            return
        self._choices |= choices
        merger = Merger([self._folder], dict(self._choices), typed=self.secret.text())
        work = partial(merger.merge_into, self._workspace.study)
        self.attempt(self._workspace.change, work, self._merged, slow=True)

    def _failed(self, error: Exception) -> None:
        if isinstance(error, WrongPassphrase):
            self.secret.show()
            self.secret.setFocus()
            error = WrongPassphrase(f"{self._folder} has a different passphrase. Type it here.")
        super()._failed(error)
        if isinstance(error, Unsettled):
            self.banner.clear()
            self._offer(error.conflicts)

    def _offer(self, conflicts: list[Conflict]) -> None:
        widgets.clear(self._list)
        self._options.clear()
        for conflict in conflicts:
            group = QButtonGroup(self)
            self._list.addWidget(
                widgets.label(f"{conflict.subject}, visit {conflict.visit}", "strong")
            )
            for folder, record in conflict.records.items():
                where = "Here" if folder == self._workspace.folder else "The other copy"
                button = QRadioButton(widgets.literal(f"{where}: {record}"))
                group.addButton(button)
                self._list.addWidget(button)
                self._options[button] = conflict, folder
            self._list.addSpacing(8)
        self._list.addStretch()
        self.text.setText(f"These visits were recorded in both copies. {_SETTLE}")
        self._scroll.show()
        self.grow()

    def _merged(self, merged: merge.Merged) -> None:
        now = f"The study now has {merged.subjects:,} subjects and {merged.visits:,} visits."
        news = f"Merged. {now}" if merged.new_rows else "That copy held nothing new."
        self._workspace.notify(news, "good")
        self._workspace.warn(merged.notes)
