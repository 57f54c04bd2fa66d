"""A form for any part of a plan, built from the plan's model and its docstrings."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Literal, get_args, get_origin

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QBoxLayout, QLabel, QWidget

from muster_app.gui import widgets
from muster_app.gui.pages.plan import editors
from muster_app.gui.pages.plan.draft import Draft
from muster_app.gui.pages.plan.outline import name_of
from muster_app.gui.pages.plan.plan_dialogs import NameDialog
from muster_app.gui.pages.plan.plan_fields import editor_for
from muster_app.gui.visit.room.strip import unit_of
from muster_app.operations import comparison
from muster_station.plan import editing
from muster_station.plan.checks import shapes
from muster_station.plan.checks.faults import Fault, Location
from muster_station.plan.conditions import Condition
from muster_station.plan.crew import DemographicField
from muster_station.plan.modalities import modality_named
from muster_station.plan.model import Plan, VisitPlan
from muster_station.ports import UNITS
from muster_station.protocol.trial_kinds import TRIAL_KINDS

_LABEL_WIDTH, _NARROW = 190, 300
_SLICE_S = 0.012
_NEW: dict[str | int, tuple[str, Any]] = {
    "visits": ("visit", {"genuine": 2, "impostor": 2}),
    "claims": ("claim", {"measure": "far", "below": 0.01}),
    "fields": ("field", {"choices": ["yes", "no"]}),
    "sensors": ("sensor", {"driver": "omron-2jcie"}),
    "species": ("species", {"modality": "face"}),
    "conditions": ("condition", ["yes", "no"]),
    "levels": ("level", {}),
    "combinations": ("combination", {}),
}
_STARTS = {"": "Your own levels"} | {n: f"Ready-made: {n}" for n in comparison.READY_CONDITIONS}
_ONLY_IF = {
    **dict.fromkeys(("least", "most", "bands", "scale"), ("kind", "integer")),
    "choices": ("kind", "choice"),
    **dict.fromkeys(("good", "alpha", "beta"), ("method", "sequential")),
}
_NEED_WORDS = [trial.count_key for trial in TRIAL_KINDS.values() if trial.uses_targets_words]
Steps = Iterator[None]


class PlanForm(QWidget):
    """It is built a few rows at a time, so that a long form does not hold up the window."""

    built = Signal()

    def __init__(self, draft: Draft, locations: Sequence[Location]) -> None:
        super().__init__()
        self._draft = draft
        self.fields: dict[Location, QWidget] = {}
        self.remarks: dict[Location, QLabel] = {}
        self.buttons: dict[Location, QWidget] = {}
        self._said: set[Location] = set()
        self._body = widgets.column(spacing=12)
        self.setLayout(widgets.column(self._body, None, margins=(0, 10, 12, 10)))
        self._steps = self._top(locations)
        self._timer = QTimer(self, interval=0)
        self._timer.timeout.connect(self._build_some)
        self._timer.start()
        draft.reviewed.connect(self._show_review)

    def place_of(self, location: Location) -> Location | None:
        """The nearest key at or above `location` that this form shows."""
        above = (location[:depth] for depth in range(len(location), 0, -1))
        place = next((key for key in above if key in self.remarks), None)
        on_another_tab = place == location[:2] != location and location[0] == "systems"
        return None if on_another_tab else place

    def _build_some(self) -> None:
        until_s = time.perf_counter() + _SLICE_S
        for count, _ in enumerate(self._steps):
            if count > 3 or time.perf_counter() > until_s:
                return
        self._timer.stop()
        self._show_review()
        self.built.emit()

    def _show_review(self) -> None:
        review, said = self._draft.review, {}
        for tone, found in reversed(review.by_tone.items()):
            for fault in found:
                if place := self.place_of(fault.location):
                    said[place] = _worded(fault, tone), tone
        for place in said.keys() | self._said:
            remark, (text, tone) = self.remarks[place], said.get(place, ("", ""))
            remark.setText(text)
            remark.setVisible(bool(text))
            widgets.restyle(remark, tone=tone, role="caption" if tone == "info" else "strong")
        self._said = set(said)

    def _top(self, locations: Sequence[Location]) -> Steps:
        if len(locations[0]) == 3 and len(locations) > 1:  # A system's faults as a whole.
            self._body.addWidget(self._remark(locations[0][:2]))
        for location in locations:
            section = shapes.section_of(shapes.type_at(Plan, location))
            if location[0] == "wording":
                yield from self._wording(self._body, location)
            elif section and len(locations) == 1:
                yield from self._section(self._body, location)
            else:
                yield from self._any(self._body, location, name_of(str(location[-1])))

    def _any(self, into: QBoxLayout, location: Location, name: str) -> Steps:
        annotation = shapes.type_at(Plan, location)
        kind, section = next(shapes.members(annotation)), shapes.section_of(annotation)
        if editor := editor_for(self._draft, location):
            self._row(into, location, name, editor)
        elif section:
            card = widgets.Card(name, *self._about(location))
            into.addWidget(card)
            yield from self._section(card.body, location)
        elif get_origin(kind) in (dict, tuple):
            yield from self._entries(into, location, name, kind)
        yield

    def _section(self, into: QBoxLayout, location: Location) -> Steps:
        section = shapes.section_of(shapes.type_at(Plan, location))
        assert section is not None
        into.addWidget(self._remark(location))
        for key in sorted(
            section.model_fields,
            key=lambda key: (key != "kind", key == "levels" and location[0] == "conditions"),
        ):
            if self._applies(location, key):
                yield from self._any(into, (*location, key), name_of(key))

    def _applies(self, location: Location, key: str) -> bool:
        """A key that does not apply is left out, unless the plan gives it a value."""
        value, field = self._draft.value, shapes.field_at(Plan, (*location, key))
        if field and value((*location, key)) not in (None, [], {}, field.default):
            return True
        if location[0] == "visits" and key in _NEED_WORDS:
            systems = self._draft.names(("systems",))
            modalities = (str(value(("systems", name, "modality"))) for name in systems)
            return any(modality_named(name).has_words for name in modalities)
        if location[0] == "visits" and key in ("systems", "other_instance"):
            systems = self._draft.names(("systems",))
            several = any(value(("systems", name, "instances")) for name in systems)
            return len(systems) > 1 if key == "systems" else several
        if location == ("visits", 0) and key.endswith("_day"):
            return False
        deciding, wanted = _ONLY_IF.get(key, ("", ""))
        return value((*location, deciding)) in (None, wanted)

    def _entries(self, into: QBoxLayout, location: Location, name: str, kind: Any) -> Steps:
        fixed, key = self._fixed_keys(location, kind), location[-1]
        heading = widgets.heading(name) if len(location) < 3 else widgets.label(name, "strong")
        if location in (("visits",), ("conditions",)):  # The part is called that already.
            about = VisitPlan if key == "visits" else Condition
            heading = widgets.paragraph(" ".join((about.__doc__ or "").split()), "muted")
        into.addLayout(widgets.column(heading, *self._about(location), spacing=2))
        into.addWidget(self._remark(location))
        if fixed is not None or key not in _NEW:
            for entry in fixed or self._draft.names(location):
                title = f"{name_of(entry)} ({unit_of(entry)})" if entry in UNITS else str(entry)
                yield from self._any(into, (*location, entry), title)
            return
        noun = _NEW[key][0]
        for entry in self._draft.names(location):
            title = f"{noun.capitalize()} {entry + 1 if isinstance(entry, int) else f'“{entry}”'}"
            yield from self._entry(into, (*location, entry), title)
        add = widgets.button(f"Add a {noun}", partial(self._add, location), icon="add")
        self.buttons[location] = add
        into.addLayout(widgets.row(add, None))

    def _entry(self, into: QBoxLayout, location: Location, title: str) -> Steps:
        remove = widgets.button("Remove", partial(self._draft.reshape, location, None), "quiet")
        self.buttons[location] = remove
        card = widgets.Card("", widgets.row(widgets.heading(title), None, remove))
        into.addWidget(card)
        if editor := editor_for(self._draft, location):
            self._row(card.body, location, "Driver" if "sensors" in location else "Choices", editor)
        elif location[0] == "combinations":
            for name in self._draft.names(("conditions",)):
                yield from self._any(card.body, (*location, name), name)
        else:
            yield from self._section(card.body, location)
        yield

    def _fixed_keys(self, location: Location, kind: Any) -> list[str] | None:
        """The keys of a table that has a row for each possible one."""
        if get_origin(keys := get_args(kind)[0]) is Literal:
            return list(get_args(keys))
        if location[0] == "visits" and location[-1] == "systems":
            return list(
                dict.fromkeys(self._draft.names(("systems",)) + self._draft.names(location))
            )
        if location[-1] != "quotas":
            return None
        table = self._draft.value(location[:-1]) | {"quotas": {}}
        try:
            groups = DemographicField.model_validate(table).groups
        except ValueError:
            groups = ()
        return list(dict.fromkeys((*groups, *self._draft.names(location))))

    def _wording(self, into: QBoxLayout, location: Location) -> Steps:
        about = "The words on the subject's screen. Type over any to use your own."
        into.addWidget(widgets.paragraph(about, "muted"))
        for key, usual in self._draft.stored.words[str(location[1])].items():
            at = (*location, key)
            field = editors.simple(str, self._draft.value(at), partial(self._draft.put, at), usual)
            assert field is not None
            self._row(into, at, key.replace("_", " ").capitalize(), field)
            yield

    def _row(self, into: QBoxLayout, location: Location, name: str, editor: QWidget) -> None:
        self.fields[location] = editor
        editor.setAccessibleName(name)
        if isinstance(editor, editors.Declaration):
            question = widgets.paragraph(_description(location) or name, "strong")
            into.addLayout(widgets.column(question, self._remark(location), editor, spacing=4))
            return
        label, about = widgets.paragraph(name), self._about(location)
        label.setFixedWidth(_LABEL_WIDTH)
        label.setAlignment(Qt.AlignmentFlag.AlignTop)
        label.setContentsMargins(0, 0 if editor.inherits("QCheckBox") else 7, 0, 0)
        if editor.inherits("QCheckBox") or editor.maximumWidth() < _NARROW:
            line = widgets.row(editor, *(about or [widgets.label()]), spacing=12)
            line.setStretch(1, 1)
            line.setAlignment(editor, Qt.AlignmentFlag.AlignTop)
        else:
            line = widgets.column(editor, *about, spacing=3)
        beside = widgets.column(line, self._remark(location), spacing=3)
        into.addLayout(widgets.row(label, beside, spacing=12, grow=[beside]))

    def _about(self, location: Location) -> list[QLabel]:
        text = _description(location)
        return [widgets.paragraph(text, "caption")] if text else []

    def _remark(self, location: Location) -> QLabel:
        remark = self.remarks[location] = widgets.paragraph("", "strong")
        remark.hide()
        return remark

    def _add(self, location: Location) -> None:
        noun, fresh = _NEW[location[-1]]
        if noun == "claim":
            fresh = {"system": next(iter(self._draft.names(("systems",))), ""), **fresh}
        if location == ("conditions",):
            NameDialog(self, self._draft, "Add a condition", _add_condition, _STARTS).open()
        elif noun in ("visit", "claim", "combination"):
            self._draft.reshape((*location, len(self._draft.names(location))), fresh)
        else:
            NameDialog(
                self,
                self._draft,
                f"Add a {noun}",
                lambda text, name, kind: editing.add_entry(text, location, name, fresh),
            ).open()


def _add_condition(text: str, name: str, ready: str) -> str:
    fresh = comparison.ready_condition(ready) if ready else {"levels": {}}
    return editing.add_entry(text, ("conditions",), name or ready, fresh)


def _worded(fault: Fault, tone: str) -> str:
    if tone == "info":
        question = _description(fault.location) or fault.message
        return fault.message.replace(question, "The report still needs this")
    return f"{'Fault' if tone == 'bad' else 'Note'}: {fault.message}"


def _description(location: Location) -> str:
    field = shapes.field_at(Plan, location)
    return " ".join((field.description or "").split()) if field else ""
