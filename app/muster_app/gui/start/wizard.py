"""A new study in a few steps: a template, a name, and each device. Only the last step writes."""

import re
import tomllib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QLineEdit, QStackedWidget, QWidget

from muster_app.gui import widgets
from muster_app.gui.device_picker import devices
from muster_app.gui.device_picker.picker import DevicePicker, summary
from muster_app.gui.pages.model_offer import ModelOffer
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.dialogs import CarefulDialog
from muster_app.gui.widgets.table import TableView
from muster_app.gui.widgets.tasks import Tasks
from muster_station.errors import MusterError
from muster_station.plan import editing, templates
from muster_station.plan.checks.faults import Location
from muster_station.plan.load import parse_plan
from muster_station.plan.model import Plan
from muster_station.store import study

_FIRST = ("fingerprint", "face", "voice", "multimodal")
_ROOM = ("environment", "sensors", "room")
_NEXT = (
    "The study opens next, and asks you to choose its passphrase. Before the first visit, go "
    "through the Plan page: put in your lab's consent text, and check the visits and thresholds."
)


class Wizard(CarefulDialog):
    def __init__(self, parent: QWidget, tasks: Tasks, done: Callable[[Path], object]) -> None:
        self.step, self.steps = widgets.paragraph("", "strong"), QStackedWidget()
        self.steps.setMinimumSize(820, 400)
        super().__init__(parent, "New study", "", self.step, self.steps, action="Next")
        self.back = widgets.button("Back", partial(self._go, -1))
        self.buttons.insertWidget(self.buttons.indexOf(self.action), self.back)
        self._tasks, self._done = tasks, done
        self._template = ""
        self._titles = [
            "What do you want to test?",
            "What is the study called, and where is it kept?",
        ]
        self._found: tuple[list[devices.FoundDevice], str] | None = None
        self.pickers: dict[Location, DevicePicker] = {}
        self.templates = TableView("Template", "What it is for")
        self.title = forms.line("The study's title")
        self.folder = _NewFolder(self.title)
        self.review, self.models = widgets.paragraph(), ModelOffer(tasks)
        self._last = _page(self.review, self.models, widgets.Banner(_NEXT))
        for page in (self.templates, self._naming(), self._last):
            self.steps.addWidget(page)
        self.templates.chosen.connect(lambda: self.submit())
        self._go(0)
        tasks.run(_templates, self._list)
        tasks.run(devices.search, self._show_found, self._not_searched, slow=True)

    def has_input(self) -> bool:
        return self.steps.currentIndex() > 1 or self.title.isModified()

    def _naming(self) -> QWidget:
        about = (
            "The folder holds the whole study: its plan, its results and its encrypted samples. "
            "Keep it on this computer's own disk, not on a network drive or in a synced folder."
        )
        form = widgets.form(("Title", self.title), ("Folder", self.folder))
        return _page(form, widgets.paragraph(about, "muted"))

    def _list(self, summaries: dict[str, str]) -> None:
        rows = [(name.capitalize(), text) for name, text in summaries.items()]
        self.templates.set_rows(rows, list(summaries))
        self.templates.selectRow(0)
        self.templates.setFocus()

    def _not_searched(self, error: MusterError) -> None:
        self._show_found(([], str(error)))

    def _show_found(self, found: tuple[list[devices.FoundDevice], str]) -> None:
        self._found = found
        for location, picker in self.pickers.items():
            picker.show_found(found, adopt=location != _ROOM)

    def submit(self) -> None:
        page = self.steps.currentWidget()
        if page is self.templates:
            if name := self.templates.selected():
                self._tasks.run(partial(_loaded, name), self._take_template)
        elif page is self._last:
            create = partial(_create, self._template, self.folder.value(), self._choices())
            self.attempt(self._tasks.run, create, self._done)
        elif isinstance(page, DevicePicker):
            page.complete_value()  # It raises if a needed setting is empty.
            self._go(1)
        else:
            check = partial(_check_place, self.title.text(), self.folder.value())
            self._tasks.run(check, self._placed, self.banner.show_error)

    def _placed(self, _: None) -> None:
        if self.steps.currentIndex() == 1:
            self._go(1)

    def _take_template(self, loaded: tuple[str, Plan]) -> None:
        text, plan = loaded
        if self.steps.currentWidget() is not self.templates:
            return
        if text != self._template:
            self._template = text
            if not self.title.isModified():
                self.title.setText(plan.title)
            self._make_pickers(plan)
            self.models.look({s.matcher.driver for s in plan.systems.values() if s.matcher})
        self._go(1)

    def _make_pickers(self, plan: Plan) -> None:
        for picker in self.pickers.values():
            self.steps.removeWidget(picker)
            picker.deleteLater()
        self.pickers, self._titles = {}, self._titles[:2]
        table = tomllib.loads(self._template)
        for name, system in plan.systems.items():
            if system.source and not system.source.stands_in:
                location = "systems", name, "source"
                driver = editing.value_at(table, location)
                self.pickers[location] = DevicePicker(
                    self._tasks, "source", driver, system.modality
                )
                self._titles.append(f"Which device captures for “{name}”?")
        if not plan.environment.sensors:
            self.pickers[_ROOM] = DevicePicker(self._tasks, "sensor", None, none="No sensor")
            self._titles.append("Is there a sensor for the room's temperature, light and noise?")
        for picker in self.pickers.values():
            self.steps.insertWidget(self.steps.count() - 1, picker)
            picker.note.say("Searching for devices…")
        if self._found is not None:
            self._show_found(self._found)

    def _go(self, by: int) -> None:
        place = self.steps.currentIndex() + by
        self.steps.setCurrentIndex(place)
        last = self.steps.currentWidget() is self._last
        total = f" of {self.steps.count()}" if place else ""
        self.step.setText(f"Step {place + 1}{total}: {'Ready' if last else self._titles[place]}")
        self.back.setEnabled(place > 0)
        self.action.setText("Create the study" if last else "Next")
        self.banner.clear()
        if last:
            chosen = [
                f"{'Room sensor' if at == _ROOM else f'Device for “{at[1]}”'}: {summary(p.value())}"
                for at, p in self.pickers.items()
            ]
            lines = [self.title.text(), f"in {self.folder.value()}", "", *chosen]
            self.review.setText("\n".join(lines))
        elif place == 1:
            self.title.setFocus()
            self.title.selectAll()

    def _choices(self) -> dict[Location, Any]:
        chosen: dict[Location, Any] = {at: p.value() or None for at, p in self.pickers.items()}
        return {("title",): self.title.text().strip(), **chosen}


class _NewFolder(forms.FolderField):
    """It suggests a folder named after the title, until the user types or chooses one."""

    def __init__(self, title: QLineEdit) -> None:
        super().__init__(Path.home(), hint="A new folder")
        self._title = title
        title.textChanged.connect(self._suggest)

    def take(self, folder: Path) -> None:
        super().take(folder / self._name())
        self.line.setModified(True)

    def _suggest(self) -> None:
        if not self.line.isModified():
            super().take(Path.home() / "Muster" / self._name())

    def _name(self) -> str:
        return "-".join(re.findall(r"\w+", self._title.text().casefold()))[:60] or "study"


def _page(*items: widgets.Item) -> QWidget:
    return widgets.panel(widgets.column(*items, None, spacing=14))


def _templates() -> dict[str, str]:
    names = dict.fromkeys((*_FIRST, *templates.template_names()))
    return {name: templates.template_summary(name) for name in names}


def _loaded(template: str) -> tuple[str, Plan]:
    text = templates.template_text(template)
    return text, parse_plan(text)


def _check_place(title: str, folder: Path) -> None:
    if not title.strip():
        raise MusterError("Give the study a title.")
    study.check_new(folder)


def _create(text: str, folder: Path, choices: dict[Location, Any]) -> Path:
    for location, value in choices.items():
        text = editing.set_value(text, location, value)
    study.create(folder, text)
    return folder
