"""The step that lists the species of artefact for presentation attacks, and the dialog for one."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import get_args

import tomlkit
from PySide6.QtWidgets import QSpinBox, QWidget

from muster_app.gui import widgets
from muster_app.gui.start.comparison.step import ListStep
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.dialogs import Dialog
from muster_app.operations.comparison import Part
from muster_station.plan.attacks import AttackLevel, Attacks

Species = dict[str, str]
_COUNTS = {
    "sources": ("Sources", 1, 99_999),
    "transactions": ("Attacks with each artefact", 1, 200),
    "bona_fide": ("Bona fide among them", 0, 200),
}


class AttacksStep(ListStep[Species]):
    title, keys = "Are the systems to be attacked with artefacts?", ("attacks",)

    def __init__(self, modalities: Callable[[], dict[str, str]]) -> None:
        empty = "Add each species, such as a printed photo or a cast finger. With none, go on."
        super().__init__("species", ("Species", "Modality", "Level"), empty)
        self._modalities, usual = modalities, Attacks()
        self.counts: dict[str, QSpinBox] = {}
        for key, (name, least, most) in _COUNTS.items():
            self.counts[key] = QSpinBox(minimum=least, maximum=most)
            self.counts[key].setAccessibleName(name)
            self.counts[key].setValue(getattr(usual, key))
        labelled = (widgets.form((_COUNTS[key][0], field)) for key, field in self.counts.items())
        self._counts = widgets.panel(widgets.row(*labelled, None, spacing=24))
        self._counts.hide()
        self.body.addWidget(self._counts)

    def ask(self, name: str) -> None:
        known, done = self.entries.get(name, {}), partial(self.take, name)
        modalities = self._modalities().values()
        SpeciesDialog(self.window(), name, known, modalities, self.name_check(name), done).open()

    def cells(self, entry: Species) -> tuple[str, ...]:
        return entry["modality"], f"level {entry['level']}"

    def changed(self) -> None:
        super().changed()
        self._counts.setVisible(bool(self.entries))

    def part(self) -> Part:
        counts = {key: field.value() for key, field in self.counts.items()}
        table = {"attacks": {**counts, "species": self.entries}}
        return Part(tomlkit.dumps(table) if self.entries else "")


class SpeciesDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        name: str,
        known: Species,
        modalities: Iterable[str],
        check_name: Callable[[str], None],
        done: Callable[[str, Species], object],
    ) -> None:
        self._check_name, self._done = check_name, done
        self.name = forms.line("Such as printed photo", name)
        self.modality = forms.Picker({m: m.capitalize() for m in modalities}, known.get("modality"))
        self.level = forms.Picker({n: n for n in get_args(AttackLevel)}, known.get("level"))
        self.made = forms.line("For the report", known.get("made", ""))
        self.presented = forms.line("The console shows this", known.get("presented", ""))
        fields = widgets.form(
            *(("Name", self.name), ("Modality", self.modality), ("Level", self.level)),
            *(("How it is made", self.made), ("How it is presented", self.presented)),
        )
        title, action = ("Change a species", "Change") if known else ("Add a species", "Add")
        text = "Level A takes little time, skill or equipment, and level C takes most."
        super().__init__(parent, title, text, fields, action=action)

    def submit(self) -> None:
        self._check_name(name := self.name.text().strip())
        species = {
            "modality": self.modality.value(),
            "level": self.level.value(),
            "made": self.made.text().strip(),
            "presented": self.presented.text().strip(),
        }
        self.accept()
        self._done(name, {key: value for key, value in species.items() if value})
