"""The step for the crew and its visits, with an estimate of how long each takes."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtWidgets import QGridLayout, QSpinBox

from muster_app.gui import widgets
from muster_app.gui.start.comparison.step import Step
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.tasks import Tasks
from muster_app.operations import comparison
from muster_station.errors import MusterError
from muster_station.plan.load import parse_plan
from muster_station.plan.profiles import profile_names
from muster_station.protocol import visit_length

_HEADINGS = {
    "earliest_day": "From day",
    "latest_day": "To day",
    "genuine": "Genuine",
    "impostor": "Impostor",
}
_MOST_VISITS, _DAYS_APART = 12, 21
_ABOUT = (
    "The first visit enrols, and days are counted from it. Counts are transactions on each system, "
    "under each combination of its conditions."
)


class VisitsStep(Step):
    title, keys = "How many people come, and how often?", ("visits", "crew", "profile")

    def __init__(self, tasks: Tasks, parts: Callable[[], list[comparison.Part]]) -> None:
        super().__init__()
        self._tasks, self._parts = tasks, parts
        self._estimating = self._stale = False
        self.crew = self._number("People", 60, 1, 99_999)
        self.count = self._number("Visits", 2, 1, _MOST_VISITS)
        self.profile = forms.Picker({"": "None"} | {name: name for name in profile_names()})
        self.visits: list[dict[str, QSpinBox]] = []
        self.estimate = widgets.Banner()
        self._grid = QGridLayout()
        for place, heading in enumerate(_HEADINGS.values(), 1):
            self._grid.addWidget(widgets.label(heading, "caption"), 0, place)
        self._grid.setColumnStretch(len(_HEADINGS) + 1, 1)
        self._names = [widgets.label(f"Visit {n}") for n in range(1, _MOST_VISITS + 1)]
        for index in range(_MOST_VISITS):
            self._add_visit(index)
        top = widgets.row(
            widgets.form(("People", self.crew)),
            widgets.form(("Visits", self.count)),
            widgets.form(("Judge by a scheme's profile", self.profile)),
            spacing=24,
        )
        area = widgets.scrolling(widgets.panel(widgets.column(self._grid, None)))
        about = widgets.paragraph(_ABOUT, "muted")
        self.setLayout(widgets.column(top, about, area, self.estimate, spacing=12, grow=[area]))

    def enter(self) -> None:
        for index, fields in enumerate(self.visits):
            for widget in (self._names[index], *fields.values()):
                widget.setVisible(index < self.count.value())
        self._stale = True
        self._estimate()

    def part(self) -> comparison.Part:
        visits = [
            {key: field.value() for key, field in fields.items()}
            for fields in self.visits[: self.count.value()]
        ]
        values: dict[Any, Any] = {("crew", "size"): self.crew.value()}
        values |= {("profile", "name"): name} if (name := self.profile.value()) else {}
        return comparison.Part(comparison.visits_text(visits), values)

    def review(self) -> list[str]:
        return [f"Profile: {name}"] if (name := self.profile.value()) else []

    def _add_visit(self, index: int) -> None:
        day = 7 + _DAYS_APART * (index - 1)
        usual = {"earliest_day": day, "latest_day": day + 7, "genuine": 2, "impostor": 1}
        fields = {}
        self._grid.addWidget(self._names[index], index + 1, 0)
        for place, (key, heading) in enumerate(_HEADINGS.items(), 1):
            if index or not key.endswith("_day"):
                most, value = 3650 if key.endswith("_day") else 200, usual[key] if index else 0
                fields[key] = self._number(f"Visit {index + 1}: {heading}", value, 0, most)
                self._grid.addWidget(fields[key], index + 1, place)
        self.visits.append(fields)

    def _number(self, name: str, value: int, least: int, most: int) -> QSpinBox:
        field = QSpinBox(minimum=least, maximum=most, value=value)
        field.setAccessibleName(name)
        field.setFixedWidth(110)
        field.valueChanged.connect(lambda: self.enter())
        return field

    def _estimate(self) -> None:
        """Changes that come while one is worked out share the next."""
        if self._stale and not self._estimating:
            self._stale, self._estimating = False, True
            self._tasks.run(partial(_length, self._parts()), self._show, self._unknown)

    def _show(self, said: tuple[str, str]) -> None:
        self._estimating = False
        self.estimate.say(*said)
        self._estimate()

    def _unknown(self, _: MusterError) -> None:
        self._show(("", "info"))


def _length(parts: list[comparison.Part]) -> tuple[str, str]:
    plan = parse_plan(comparison.plan_text(parts))
    too_long = [fault.message for fault in visit_length.warnings(plan)][:1]
    return " ".join((visit_length.in_words(plan), *too_long)), "warning" if too_long else "info"
