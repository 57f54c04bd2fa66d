"""Chooses the driver for one place in a plan, with its settings, and lets the user try it."""

import shlex
from collections.abc import Sequence
from functools import partial
from inspect import Parameter
from typing import Any

import tomlkit
from PySide6.QtWidgets import QWidget

from muster_app.gui import widgets
from muster_app.gui.device_picker import devices
from muster_app.gui.device_picker.devices import FoundDevice
from muster_app.gui.device_picker.tester import DeviceTester
from muster_app.gui.pages.plan import editors
from muster_app.gui.pages.plan.outline import name_of
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.tasks import Tasks
from muster_drivers import catalogue
from muster_drivers.monitors.settings import handset_settings
from muster_station.errors import MusterError
from muster_station.plan import toml_text

_PLUG_INS = {"python": "A plug-in: Python class", "command": "A plug-in: program"}
_HINTS = {"python": "file.py:Class", "command": "The program and its arguments"}
_SELECTING = ("device", "serial", "port")
_NEEDED = {"libfprint": "dpi", "corpus": "folder", "modbus": "preset"}
_NOT_TRIED = ("", "corpus", "synthetic", *_PLUG_INS)


def as_table(driver: Any) -> dict[str, Any]:
    if isinstance(driver, dict):
        return {key.casefold(): value for key, value in driver.items()}
    return {"driver": str(driver)} if driver else {}


def summary(driver: Any) -> str:
    table = as_table(driver)
    name = devices.LABELS.get(str(table.get("driver"))) or _runs(table) or table.get("driver")
    return " · ".join(filter(None, (str(name or "None"), _settings_text(table.get("settings")))))


class DevicePicker(QWidget):
    """If `none` is given, it is the label of a further choice: no driver at all."""

    def __init__(
        self, tasks: Tasks, role: catalogue.Role, driver: Any, modality: str = "", none: str = ""
    ) -> None:
        super().__init__()
        self._tasks, self._role, self._modality, self._none = tasks, role, modality, none
        table = as_table(driver)
        self._kind = next(
            (k for k in _PLUG_INS if k in table), str(table.get("driver", "")).lower()
        )
        self._settings = dict(table["settings"]) if isinstance(table.get("settings"), dict) else {}
        self._files = {"files": table["files"]} if "files" in table else {}
        self._found: list[FoundDevice] = []
        self.choice, self.note = forms.Picker({}), widgets.Banner()
        self.runs = forms.line("", _runs(table))
        own = _settings_text(self._settings) if self._kind in _PLUG_INS else ""
        self.own_settings = forms.line('rate = 2, port = "COM3"', own)
        self._form = widgets.column()
        self._plug_in = widgets.panel(
            widgets.form(("Runs", self.runs), ("Settings", self.own_settings))
        )
        self.trial = DeviceTester(tasks, role, self._to_try)
        self.again = widgets.button("Search again", self.search)
        self._hint = widgets.paragraph("Its settings. Most can stay as they are.", "caption")
        settings = widgets.panel(widgets.column(self._hint, self._form, self._plug_in, None))
        both = widgets.scrolling(settings), self.trial
        halves = widgets.row(*both, spacing=18, grow=both)
        top = widgets.row(self.choice, self.again, grow=[self.choice])
        self.setLayout(widgets.column(top, self.note, halves, spacing=10))
        self.again.setVisible(role not in ("matcher", "system"))
        self.choice.activated.connect(self._chosen)
        self._offer()
        self._kind = self._kind or self.choice.value()
        self._show_settings()

    def value(self) -> dict[str, Any]:
        """The driver as the plan has it. Empty for none."""
        if self._kind not in _PLUG_INS:
            named = {"driver": self._kind} if self._kind else {}
            return named | ({"settings": dict(self._settings)} if named and self._settings else {})
        try:
            settings = toml_text.parse(f"all = {{{self.own_settings.text()}}}")["all"]
            text = self.runs.text().strip()
            runs = text if self._kind == "python" else _arguments(text)
        except (toml_text.BadToml, ValueError) as error:
            raise MusterError(
                'Write the settings as name = 2, other = "text", and close every quote.'
            ) from error
        return {self._kind: runs} | ({"settings": settings} if settings else {}) | self._files

    def _to_try(self) -> dict[str, Any]:
        """Of several handsets, the first is tried."""
        driver = self.value()
        if self._role == "monitor":
            driver["settings"] = handset_settings(self._kind, self._settings, self._modality, 0)
        return driver

    def complete_value(self) -> dict[str, Any]:
        """Like `value`, but refused while a setting that the device needs is empty."""
        if self._kind in _PLUG_INS and not self.runs.text().strip():
            raise MusterError(f"Under Runs, name the plug-in: {_HINTS[self._kind]}.")
        needed = "" if "registers" in self._settings else _NEEDED.get(self._kind, "")
        if needed and not self._settings.get(needed):
            raise MusterError(f"This device needs the setting {name_of(needed)}.")
        return self.value()

    def search(self) -> None:
        self.again.setEnabled(False)
        self.note.say("Searching for devices…")
        self._tasks.run(devices.search, self.show_found, self._not_searched, slow=True)

    def show_found(self, result: tuple[Sequence[FoundDevice], str], *, adopt: bool = False) -> None:
        """With `adopt`, the one device that fits is chosen."""
        found, trouble = result
        self._found = [d for d in found if d.role == self._role and self._fits(d.driver)]
        self.again.setEnabled(True)
        self._offer()
        if not self._found:
            text = "None was found. Plug it in and search again, or choose it now for later."
            self.note.say(f"{text}\n{trouble[:300]}".strip(), "neutral")
        else:
            self.note.say(f"Found {len(self._found)}. Choose from the list, and try it.", "info")
        if adopt and len(self._found) == 1:
            self.choice.pick(0)
            self.note.say("This one was found. Try it.", "good")

    def _not_searched(self, error: MusterError) -> None:
        self.again.setEnabled(True)
        self.note.show_error(error)

    def _fits(self, driver: str) -> bool:
        return devices.fits(driver, self._modality)

    def _offer(self) -> None:
        options: dict[int | str, str] = {
            place: f"Found: {device.label} ({device.driver})"
            for place, device in enumerate(self._found)
        }
        options |= {"": self._none} if self._none else {}
        names = filter(self._fits, catalogue.names(self._role))
        options |= {name: devices.LABELS.get(name, name) for name in names}
        options |= _PLUG_INS.items()
        self.choice.set_options(options, self._kind if self._kind or self._none else None)

    def _chosen(self) -> None:
        picked = self.choice.value()
        device = self._found[picked] if isinstance(picked, int) else FoundDevice("", picked, "")
        if device.driver != self._kind:
            self._kind, self._settings = device.driver, {}
        if isinstance(picked, int):
            kept = {name: v for name, v in self._settings.items() if name not in _SELECTING}
            self._settings = kept | device.settings
            # A serial number would tie the plan to one station, so only a need for it puts it in.
            alike = sum(other.driver == device.driver for other in self._found)
            if self._role == "source" and alike == 1:
                self._settings.pop("serial", None)
        self._show_settings()

    def _show_settings(self) -> None:
        kind = self._kind
        self.trial.reset()
        tried = kind not in _NOT_TRIED and (self._role, kind) != ("source", "simulated")
        self.trial.setVisible(tried and self._role in ("source", "sensor", "monitor"))
        self._plug_in.setVisible(kind in _PLUG_INS)
        self.runs.setPlaceholderText(_HINTS.get(kind, ""))
        widgets.clear(self._form)
        role = self._role
        self._tasks.run(lambda: (kind, devices.settings_of(role, kind)), self._list, slow=True)

    def _list(self, result: tuple[str, list[Parameter]]) -> None:
        kind, settings = result
        if kind != self._kind:
            return
        self.fields = {}
        for setting in settings:
            value, put = self._settings.get(setting.name), partial(self._set, setting.name)
            if setting.annotation not in (str, int, float) and value is None:
                value = setting.default
            if field := editors.simple(setting.annotation, value, put, setting.default or None):
                self.fields[setting.name] = field
        widgets.clear(self._form)
        self._hint.setVisible(bool(self.fields))
        form = widgets.form(*((name_of(n), f) for n, f in self.fields.items()))
        form.setContentsMargins(0, 0, 6, 0)
        self._form.addWidget(widgets.panel(form))

    def _set(self, name: str, value: Any) -> None:
        self._settings[name] = value
        if value in (None, ""):
            del self._settings[name]


def _arguments(text: str) -> list[str]:
    words = shlex.shlex(text, posix=True)
    words.whitespace_split, words.escape, words.commenters = True, "", ""  # Keeps C:\paths whole.
    return list(words)


def _runs(table: dict[str, Any]) -> str:
    command = table.get("command")
    return shlex.join(map(str, command)) if isinstance(command, list) else table.get("python", "")


def _settings_text(settings: Any) -> str:
    table = tomlkit.inline_table()
    table.update(settings if isinstance(settings, dict) else {})
    return table.as_string()[1:-1].strip()
