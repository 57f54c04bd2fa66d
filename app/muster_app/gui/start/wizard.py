"""A new study in a few steps, from a template or the user's own systems. Only the last writes."""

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
from muster_app.gui.pages.plan.outline import name_of
from muster_app.gui.start.comparison import builder
from muster_app.gui.start.comparison.step import Step
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.dialogs import CarefulDialog
from muster_app.gui.widgets.table import TableView
from muster_app.gui.widgets.tasks import Tasks
from muster_app.operations import comparison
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
        """Its text, or the name of the comparison."""
        self._titles: dict[QWidget | None, str] = {}
        self._found: tuple[list[devices.FoundDevice], str] | None = None
        self.pickers: dict[Location, DevicePicker] = {}
        self.templates = TableView("Template", "What it is for")
        self.title = forms.line("The study's title")
        self.folder = _NewFolder(self.title)
        self.review, self.models = widgets.paragraph(), ModelOffer(tasks)
        self.length, self.doubts = widgets.Banner(), widgets.Banner()
        said = self.review, self.length, self.doubts, self.models, widgets.Banner(_NEXT)
        self._last = widgets.scrolling(_page(*said))
        self.comparison = builder.Builder(tasks, lambda: self._found)
        for step in self.comparison.steps:
            step.setParent(self.steps)
            step.hide()
        self._add(self.templates, "What do you want to test?")
        self._add(self._naming(), "What is the study called, and where is it kept?")
        self._add(self._last, "Ready")
        self.templates.chosen.connect(lambda: self.submit())
        self._go(0)
        tasks.run(_templates, self._list)
        tasks.run(devices.search, self._show_found, self._not_searched, slow=True)

    def has_input(self) -> bool:
        has_systems = bool(self.comparison.systems.entries)
        return self.steps.currentIndex() > 1 or self.title.isModified() or has_systems

    def _add(self, page: QWidget, title: str) -> None:
        """The last page stays last."""
        self._titles[page] = title
        self.steps.insertWidget(self.steps.indexOf(self._last), page)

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
            if (name := self.templates.selected()) == builder.NAME:
                self._take(builder.NAME, None)
            elif name:
                self._tasks.run(partial(_loaded, name), self._take_template)
        elif page is self._last:
            folder = self.folder.value()
            if self._compares:
                create = partial(_create_comparison, self._parts(), folder)
            else:
                create = partial(_create, self._template, folder, self._choices())
            self.attempt(self._tasks.run, create, self._done)
        elif isinstance(page, Step):
            page.check()
            made = partial(builder.check, self._parts(), self.folder.value(), page.keys)
            self._tasks.run(made, partial(self._passed, page), self.banner.show_error)
        elif isinstance(page, DevicePicker):
            page.complete_value()  # It raises if a needed setting is empty.
            self._go(1)
        else:
            check = partial(_check_place, self.title.text(), self.folder.value())
            self._tasks.run(check, partial(self._passed, page), self.banner.show_error)

    @property
    def _compares(self) -> bool:
        return self._template == builder.NAME

    def _passed(self, page: QWidget | None, _: object) -> None:
        if self.steps.currentWidget() is page:
            self._go(1)

    def _take_template(self, loaded: tuple[str, Plan]) -> None:
        if self.steps.currentWidget() is self.templates:
            self._take(*loaded)

    def _take(self, template: str, plan: Plan | None) -> None:
        """A comparison has no plan yet. It keeps what was entered while a template is looked at."""
        if template != self._template:
            self._template = template
            if not self.title.isModified():
                self.title.setText(plan.title if plan else comparison.TITLE)
            self._make_steps(plan)
        self._go(1)

    def _make_steps(self, plan: Plan | None) -> None:
        for page in (*self.comparison.steps, *self.pickers.values()):
            self.steps.removeWidget(page)
        for picker in self.pickers.values():
            picker.deleteLater()
        self.pickers = {}
        if plan is None:
            for step in self.comparison.steps:
                self._add(step, step.title)
        else:
            self._add_sources(plan)
            self.models.look({s.matcher.driver for s in plan.systems.values() if s.matcher})
        if plan is None or not plan.environment.sensors:
            room = DevicePicker(self._tasks, "sensor", None, none="No sensor")
            self.pickers[_ROOM] = room
            self._add(room, "Is there a sensor for the room's temperature, light and noise?")
        for picker in self.pickers.values():
            picker.note.say("Searching for devices…")
        if self._found is not None:
            self._show_found(self._found)

    def _add_sources(self, plan: Plan) -> None:
        table = tomllib.loads(self._template)
        for name, system in plan.systems.items():
            if system.source and not system.source.stands_in:
                location = "systems", name, "source"
                driver = editing.value_at(table, location)
                picker = DevicePicker(self._tasks, "source", driver, system.modality)
                self.pickers[location] = picker
                self._add(picker, f"Which device captures for “{name}”?")

    def _go(self, by: int) -> None:
        place = self.steps.currentIndex() + by
        self.steps.setCurrentIndex(place)
        page = self.steps.currentWidget()
        last = page is self._last
        total = f" of {self.steps.count()}" if place else ""
        self.step.setText(f"Step {place + 1}{total}: {self._titles[page]}")
        self.back.setEnabled(place > 0)
        self.action.setText("Create the study" if last else "Next")
        self.banner.clear()
        if last:
            self._show_review()
        elif isinstance(page, Step):
            page.enter()
        elif place == 1:
            self.title.setFocus()
            self.title.selectAll()

    def _show_review(self) -> None:
        lines = [self.title.text(), f"in {self.folder.value()}", ""]
        self.length.clear()
        self.doubts.clear()
        if self._compares:
            lines += [line for step in self.comparison.steps for line in step.review()]
            self.models.look(self.comparison.matchers)
            outlook = partial(builder.outlook, self._parts(), self.folder.value())
            self._tasks.run(outlook, self._show_outlook, self.banner.show_error)
        lines += [
            f"{'Room sensor' if at == _ROOM else f'Device for “{at[1]}”'}: {summary(p.value())}"
            for at, p in self.pickers.items()
        ]
        lines += [
            f"The operator keys in the room's {name_of(q).lower()}." for q in self._read_by_hand()
        ]
        self.review.setText("\n".join(lines))

    def _show_outlook(self, outlook: tuple[str, list[str]]) -> None:
        self.length.say(outlook[0])
        self.doubts.say("\n".join(outlook[1]), "warning")

    def _read_by_hand(self) -> list[str]:
        """What a level waits for, if no sensor reads the room."""
        needs = self._compares and not self.pickers[_ROOM].value()
        return self.comparison.conditions.limited if needs else []

    def _parts(self) -> list[comparison.Part]:
        by_hand = {("environment", "by_hand"): self._read_by_hand() or None}
        return [*self.comparison.parts(), comparison.Part(values=self._choices() | by_hand)]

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
    return {builder.NAME: builder.ABOUT} | {n: templates.template_summary(n) for n in names}


def _loaded(template: str) -> tuple[str, Plan]:
    text = templates.template_text(template)
    return text, parse_plan(text)


def _check_place(title: str, folder: Path) -> None:
    if not title.strip():
        raise MusterError("Give the study a title.")
    study.check_new(folder)


def _create(text: str, folder: Path, choices: dict[Location, Any]) -> Path:
    study.create(folder, comparison.with_values(text, choices))
    return folder


def _create_comparison(parts: list[comparison.Part], folder: Path) -> Path:
    study.create(folder, builder.check(parts, folder))
    return folder
