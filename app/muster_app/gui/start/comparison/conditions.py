"""The step that lists the conditions that are varied on purpose, and the dialog for one."""

import itertools
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from PySide6.QtWidgets import QCheckBox, QGridLayout, QWidget

from muster_app.gui import widgets
from muster_app.gui.pages.plan import editors
from muster_app.gui.pages.plan.outline import name_of
from muster_app.gui.start.comparison.step import ListStep
from muster_app.gui.visit.room.strip import unit_of
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.dialogs import Dialog
from muster_app.operations import comparison
from muster_station.errors import MusterError
from muster_station.plan.conditions import Levels
from muster_station.plan.editing import check_new_name
from muster_station.plan.values import in_language
from muster_station.ports import UNITS

Table = dict[str, Any]
_MOST_TICKS = 16
_CHANGES = {"slow": "Slowly: once for all systems", "quick": "Quickly: at each system"}
_ASSIGNED = {"within": "Each subject meets every level", "between": "Each subject keeps one level"}


class ConditionsStep(ListStep[Table]):
    title, keys = "Which conditions are varied on purpose?", ("conditions", "combinations")

    def __init__(self, modalities: Callable[[], dict[str, str]]) -> None:
        empty = "Add any, such as the lighting or a mask. With none, go on."
        super().__init__("condition", ("Condition", "Levels", "Enrolment", "Systems"), empty)
        self._modalities = modalities
        self.ticks: dict[Levels, QCheckBox] = {}
        self._crossing = widgets.column()
        self.body.addLayout(self._crossing)

    def ask(self, name: str) -> None:
        known, done = self.entries.get(name), partial(self.take, name)
        systems, check = self._modalities(), self.name_check(name)
        ConditionDialog(self.window(), name, known, systems, check, done).open()

    def cells(self, entry: Table) -> tuple[str, ...]:
        level = entry.get("enrolment") or "the subject's own"
        levels = (" or " if entry["assigned"] == "between" else ", ").join(entry["levels"])
        return levels, f"enrol at {level}", ", ".join(entry.get("systems", ["all systems"]))

    def changed(self) -> None:
        super().changed()
        within = {n: c["levels"] for n, c in self.entries.items() if c["assigned"] == "within"}
        pairs = ([(name, level) for level in levels] for name, levels in within.items())
        cells = list(itertools.islice(itertools.product(*pairs), _MOST_TICKS + 1))
        left_out = {cell for cell, tick in self.ticks.items() if not tick.isChecked()}
        widgets.clear(self._crossing)
        self.ticks, grid = {}, QGridLayout()
        if len(within) < 2 or len(cells) > _MOST_TICKS:
            return
        for place, cell in enumerate(cells):
            text = ", ".join(f"{name} {level}" for name, level in cell)
            tick = self.ticks[cell] = QCheckBox(widgets.literal(text))
            tick.setChecked(cell not in left_out)
            grid.addWidget(tick, *divmod(place, 2))
        self._crossing.addWidget(widgets.label("Combinations to run", "strong"))
        self._crossing.addLayout(grid)

    def check(self) -> None:
        if self.ticks and not any(tick.isChecked() for tick in self.ticks.values()):
            raise MusterError("Tick at least one combination.")

    def part(self) -> comparison.Part:
        ticked = [dict(cell) for cell, tick in self.ticks.items() if tick.isChecked()]
        chosen = ticked if len(ticked) < len(self.ticks) else []
        return comparison.Part(comparison.conditions_text(self.entries, chosen))

    @property
    def limited(self) -> list[str]:
        """The quantities of the room that some level waits for."""
        levels = (level for entry in self.entries.values() for level in entry["levels"].values())
        return list({quantity: None for level in levels for quantity in level.get("limits", ())})


class LevelRow:
    """The fields of one level. A text that is not edited keeps its translations."""

    def __init__(self, name: str, level: Mapping[str, Any]) -> None:
        self._said = level.get("subject", "")
        self.name = forms.line("Name", name)
        self.operator = forms.line("What the operator does", level.get("operator", ""))
        self.subject = forms.line("What the subject is asked", in_language(self._said, "en"))
        self._limits = dict(next(iter(level.get("limits", {}).values()), {}))
        self.least, self.most = map(self._limit, ("least", "most"))
        self.name.setFixedWidth(110)
        for field in (self.operator, self.subject):
            field.setCursorPosition(0)

    def value(self, quantity: str) -> Table:
        typed = self.subject.text().strip()
        limits = {key: value for key, value in self._limits.items() if value is not None}
        table = {
            "operator": self.operator.text().strip(),
            "subject": self._said if typed == in_language(self._said, "en") else typed,
            "limits": {quantity: limits} if quantity and limits else None,
        }
        return {key: value for key, value in table.items() if value}

    def _limit(self, key: str) -> QWidget:
        put = partial(self._limits.__setitem__, key)
        field = editors.simple(float, self._limits.get(key), put, name_of(key))
        assert field is not None
        field.setFixedWidth(80)
        return field


class ConditionDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        name: str,
        known: Table | None,
        modalities: Mapping[str, str],
        check_name: Callable[[str], None],
        done: Callable[[str, Table], object],
    ) -> None:
        ready = {name: name.capitalize() for name in comparison.READY_CONDITIONS}
        self.start = forms.Picker({"": "A condition of your own", **ready})
        self.name = forms.line("Such as distance", name)
        self.change, self.assigned = forms.Picker(_CHANGES), forms.Picker(_ASSIGNED)
        self.enrolment, self.quantity = forms.Picker({}), forms.Picker({})
        self.systems = {name: QCheckBox(widgets.literal(name)) for name in modalities}
        self.levels: list[LevelRow] = []
        self._rows, ticks = widgets.column(spacing=6), QGridLayout()
        for place, tick in enumerate(self.systems.values()):
            ticks.addWidget(tick, *divmod(place, 4))
        start = [] if known else [("Start from", self.start)]
        halves = (
            widgets.form(*start, ("Name", self.name), ("Changed", self.change)),
            widgets.form(
                ("Assigned", self.assigned),
                ("Enrol at", self.enrolment),
                ("Wait for", self.quantity),
            ),
        )
        add = widgets.button("Add a level", partial(self._add_level, "", {}), icon="add")
        listed = widgets.panel(widgets.column(self._rows, widgets.row(add, None), None))
        area = widgets.scrolling(listed)
        area.setMinimumSize(860, 200)
        title, action = ("Change a condition", "Change") if known else ("Add a condition", "Add")
        items = (
            widgets.row(*halves, spacing=24, grow=halves),
            widgets.label("Levels", "strong"),
            area,
            widgets.label("It applies to", "strong"),
            ticks,
        )
        super().__init__(parent, title, "", *items, action=action)
        self._modalities, self._check_name, self._done = modalities, check_name, done
        self.start.activated.connect(self._take_start)
        self.assigned.activated.connect(self._take_assignment)
        self.quantity.activated.connect(self._show_limits)
        self._show(known or {})

    def submit(self) -> None:
        name, quantity, levels = self.name.text().strip(), self.quantity.value(), Table()
        self._check_name(name)
        for row in self.levels:
            if (level := row.name.text().strip()) or row.value(quantity):
                check_new_name(level, levels)
                levels[level] = row.value(quantity)
        if not levels:
            raise MusterError("Name its levels, such as near and far.")
        if not (systems := [name for name, tick in self.systems.items() if tick.isChecked()]):
            raise MusterError("Tick the systems that it applies to.")
        enrols = self.enrolment.value()
        table = {
            "change": self.change.value(),
            "assigned": self.assigned.value(),
            "enrolment": enrols and enrols.name.text().strip(),
            "systems": systems if len(systems) < len(self.systems) else None,
            "levels": levels,
        }
        self.accept()
        self._done(name, {key: value for key, value in table.items() if value})

    def _take_start(self) -> None:
        name = self.start.value()
        self.name.setText(name)
        usual = comparison.READY_CONDITIONS.get(name, ())
        systems = [system for system, senses in self._modalities.items() if senses in usual]
        self._show(comparison.ready_condition(name) | {"systems": systems} if name else {})

    def _show(self, table: Table) -> None:
        self.change.set_options(_CHANGES, table.get("change"))
        self.assigned.set_options(_ASSIGNED, table.get("assigned"))
        levels = table.get("levels", {})
        limited = (quantity for level in levels.values() for quantity in level.get("limits", ()))
        readings = {q: f"{name_of(q)} within limits ({unit_of(q)})" for q in UNITS}
        self.quantity.set_options({"": "The operator alone", **readings}, next(limited, ""))
        for name, tick in self.systems.items():
            tick.setChecked(name in (table.get("systems") or self.systems))
        widgets.clear(self._rows)
        self.levels = []
        for name, level in levels.items() or [("", {})] * 2:
            self._add_level(name, level)
        named = {row.name.text(): row for row in self.levels if row.name.text()}
        self._offer_enrolment(named.get(table.get("enrolment", "")))

    def _add_level(self, name: str, level: Table) -> None:
        row = LevelRow(name, level)
        texts = row.operator, row.subject
        line = widgets.panel(widgets.row(row.name, *texts, row.least, row.most, grow=texts))
        remove = widgets.button("Remove", partial(self._remove_level, row, line), "quiet")
        line.layout().addWidget(remove)  # type: ignore[union-attr]
        row.name.textChanged.connect(lambda: self._offer_enrolment(self.enrolment.value()))
        self.levels.append(row)
        self._rows.addWidget(line)
        self._show_limits()

    def _remove_level(self, row: LevelRow, line: QWidget) -> None:
        self.levels.remove(row)
        line.deleteLater()
        self._offer_enrolment(self.enrolment.value())

    def _take_assignment(self) -> None:
        self._offer_enrolment(self.enrolment.value())

    def _offer_enrolment(self, chosen: LevelRow | None) -> None:
        """The options are the rows themselves, so that the choice follows a renamed level."""
        options: dict[LevelRow | None, str] = {}
        if self.assigned.value() == "between":
            options[None] = "The subject's own level"
        options |= {row: row.name.text() for row in self.levels if row.name.text().strip()}
        self.enrolment.set_options(options, chosen if chosen in options else None)

    def _show_limits(self) -> None:
        for row in self.levels:
            for field in (row.least, row.most):
                field.setVisible(bool(self.quantity.value()))
