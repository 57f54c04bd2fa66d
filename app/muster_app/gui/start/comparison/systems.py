"""The step that lists the systems under test, and the dialog for one of them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from PySide6.QtWidgets import QCheckBox, QTabWidget, QWidget

from muster_app.gui import widgets
from muster_app.gui.device_picker.devices import FoundDevice
from muster_app.gui.device_picker.picker import DevicePicker, summary
from muster_app.gui.pages.plan import editors
from muster_app.gui.start.comparison.step import ListStep, refusal
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.dialogs import Dialog
from muster_app.gui.widgets.tasks import Tasks
from muster_app.operations import comparison
from muster_drivers.catalogue import Role
from muster_station.errors import MusterError
from muster_station.plan.checks.faults import PlanError
from muster_station.plan.modalities import MODALITIES

Found = tuple[list[FoundDevice], str]


@dataclass(frozen=True)
class Kind:
    starts_as: str
    """One of `editing.SYSTEM_KINDS`."""
    roles: tuple[Role, ...]
    has_own_modality: bool = False
    """Otherwise the user says what it senses."""
    values: dict[str, Any] = field(default_factory=dict)
    """What differs from the template. None removes a key."""


_BARE = {"source": None, "matcher": None, "threshold": None, "scores": "similarity"}
_CLOSED = "Closed device, keyed by the operator"
KINDS = {
    _CLOSED: Kind(_CLOSED, ("monitor",)),
    "Phone": Kind("Phone", ("monitor",)),
    "Fingerprint reader": Kind("Fingerprint reader", ("source", "matcher"), True),
    "Camera": Kind("Camera", ("source", "matcher"), True),
    "Microphone": Kind("Microphone", ("source", "matcher"), True),
    "Another capture device, with a matcher": Kind("Camera", ("source", "matcher"), values=_BARE),
    "Plug-in that captures and compares": Kind("Camera", ("system",), values=_BARE),
}
_TABS: dict[Role, str] = {
    "source": "Capture device",
    "matcher": "Matcher",
    "system": "Plug-in",
    "monitor": "Reading its decisions",
}
_SCORES = {"similarity": "Higher is more alike", "distance": "Lower is more alike", "none": "None"}
_PRESENTED = {
    "fingerprint": ["right index finger", "left index finger"],
    "iris": ["right eye", "left eye"],
    "palm": ["right hand", "left hand"],
}


@dataclass(frozen=True)
class System:
    kind: str
    values: dict[str, Any]
    text: str
    """Its tables in the plan."""


class SystemsStep(ListStep[System]):
    title, keys = "Which systems are compared?", ("systems",)

    def __init__(self, tasks: Tasks, found: Callable[[], Found | None]) -> None:
        empty = "Add each product under test: a closed device, a phone, a reader or a plug-in."
        super().__init__("system", ("System", "Senses", "Kind", "Devices"), empty)
        self._tasks, self._found = tasks, found

    def ask(self, name: str) -> None:
        known, done = self.entries.get(name), partial(self.take, name)
        check, found = self.name_check(name), self._found()
        SystemDialog(self.window(), self._tasks, name, known, found, check, done).open()

    def cells(self, entry: System) -> tuple[str, ...]:
        drivers = (summary(entry.values[role]) for role in _TABS if entry.values.get(role))
        handsets = (f"handset {name}" for name in entry.values.get("handsets") or ())
        devices = ", ".join((*handsets, *drivers)) or "no connection"
        return entry.values["modality"], entry.kind, devices

    def check(self) -> None:
        if not self.entries:
            raise MusterError("Add a system first.")

    def part(self) -> comparison.Part:
        return comparison.Part("\n\n".join(system.text.strip() for system in self.entries.values()))


class SystemDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        tasks: Tasks,
        name: str,
        known: System | None,
        found: Found | None,
        check_name: Callable[[str], None],
        done: Callable[[str, System], object],
    ) -> None:
        self.name = forms.line("As the report will call it", name)
        self.kind = forms.Picker({kind: kind for kind in KINDS}, known.kind if known else None)
        self.kind.setMinimumWidth(self.kind.sizeHint().width())
        self.modality = forms.Picker({name: name.capitalize() for name in MODALITIES})
        self._details, self._tabs = widgets.column(), QTabWidget()
        self._tabs.setMinimumSize(800, 330)
        named = widgets.form(("Name", self.name), ("Kind", self.kind), ("Senses", self.modality))
        top = widgets.row(named, self._details, spacing=24, grow=[named, self._details])
        title, action = ("Change a system", "Change") if known else ("Add a system", "Add")
        super().__init__(parent, title, "", top, self._tabs, action=action)
        self._tasks, self._found, self._check_name, self._done = tasks, found, check_name, done
        self.pickers: dict[Role, DevicePicker] = {}
        self.each = QCheckBox("Test each, with its own reference. Otherwise they are fallbacks")
        self.kind.activated.connect(self._take_kind)
        self.modality.activated.connect(self._take_modality)
        self._values = dict(known.values) if known else {}
        self.each.setChecked(bool(self._values.get("instances")))
        if instances := self._values.pop("instances", None):
            self._values["characteristics"] = instances
        if known:
            self._show(adopt=False)
        else:
            self._take_kind()
        self.name.setFocus()

    def submit(self) -> None:
        name, kind = self.name.text().strip(), self.kind.value()
        self._check_name(name)
        values = self._values | {r: p.complete_value() or None for r, p in self.pickers.items()}
        if self.each.isChecked() and not values.get("handsets"):
            values |= {"instances": values["characteristics"], "characteristics": None}
        work = partial(_system, name, kind, values)
        self.attempt(self._tasks.run, work, partial(self._done, name))

    def _take_kind(self) -> None:
        kind = KINDS[self.kind.value()]
        usual = comparison.system_defaults(kind.starts_as) | kind.values
        own = ("modality", "scores", "threshold", "score_range", "handsets", *_TABS)
        self._values = {key: usual.get(key) for key in (*own, "characteristics")}
        self._show(adopt=True)

    def _take_modality(self) -> None:
        modality = self.modality.value()
        self._values |= {role: picker.value() for role, picker in self.pickers.items()}
        self._values |= {"modality": modality, "characteristics": _PRESENTED.get(modality)}
        self._show(adopt=False)

    def _take_matcher(self) -> None:
        """One matcher's threshold means nothing to another."""
        kind = KINDS[self.kind.value()]
        usual = comparison.system_defaults(kind.starts_as)
        is_usual = self.pickers["matcher"].choice.value() == usual["matcher"]["driver"]
        scoring = usual if is_usual else _BARE
        self._values |= {key: scoring.get(key) for key in ("scores", "threshold", "score_range")}
        self._show_details()

    def _show(self, *, adopt: bool) -> None:
        kind, modality = KINDS[self.kind.value()], self._values["modality"]
        self.modality.set_options({name: name.capitalize() for name in MODALITIES}, modality)
        self.modality.setEnabled(not kind.has_own_modality)
        self._show_details()
        for picker in self.pickers.values():
            picker.deleteLater()
        self._tabs.clear()
        self.pickers = {}
        for role in kind.roles:
            none = "None: the operator keys every outcome" if role == "monitor" else ""
            picker = DevicePicker(self._tasks, role, self._values.get(role), modality, none)
            picker.setContentsMargins(0, 10, 0, 0)
            self.pickers[role] = picker
            self._tabs.addTab(picker, _TABS[role])
            if role == "source" and self._found:
                picker.show_found(self._found, adopt=adopt)
            elif role in ("matcher", "system"):
                picker.note.say("Name a plug-in's file by its full path.", "neutral")
            if role == "matcher":
                picker.choice.activated.connect(self._take_matcher)

    def _show_details(self) -> None:
        values, is_phone = self._values, self.kind.value() == "Phone"

        def editor(key: str, annotation: Any, hint: str = "") -> QWidget:
            put = partial(self._put, key)
            made = editors.simple(annotation, values.get(key), put, hint)
            assert made is not None
            return made

        scores = editors.choice(_SCORES, values["scores"], partial(self._put, "scores"))
        hint = "" if "matcher" in KINDS[self.kind.value()].roles else "Its own"
        rows = [("Scores", scores), ("Threshold", editor("threshold", float, hint))]
        if is_phone:
            rows.append(("Handsets", editor("handsets", tuple[str, ...])))
        if values["modality"] in _PRESENTED:
            rows.append(("Presented", editor("characteristics", tuple[str, ...])))
        self.fields = dict(rows)
        self._details.removeWidget(self.each)
        widgets.clear(self._details)
        self._details.addWidget(widgets.panel(widgets.column(widgets.form(*rows))))
        self._details.addWidget(self.each)
        self.each.setVisible("Presented" in self.fields and not is_phone)

    def _put(self, key: str, value: Any) -> None:
        self._values[key] = value


def _system(name: str, kind: str, values: dict[str, Any]) -> System:
    try:
        return System(kind, values, comparison.system_text(name, KINDS[kind].starts_as, values))
    except PlanError as error:
        raise refusal(error.faults) from error
