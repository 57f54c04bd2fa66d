"""Tries one device: a live picture, a sound level or a reading. Nothing of it is stored."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtGui import QHideEvent, QImage
from PySide6.QtWidgets import QWidget

from muster_app.gui import widgets
from muster_app.gui.widgets.preview import Preview
from muster_app.gui.widgets.tasks import Tasks
from muster_drivers.catalogue import Role
from muster_drivers.hardware.selection import describe
from muster_drivers.process import host
from muster_station.errors import MusterError
from muster_station.ports import UNITS, CaptureRequest, Feedback, with_signs

_TIMEOUT_S, _READING_S, _LISTENING_S = 60, 1.0, 0.1
_ASKS = {"camera": "Aim it, then press Capture.", "microphone": "Say a sentence."}


class _DeviceUse:
    """One use of a device. `stop` and `trigger` may come from any thread, at any time."""

    def __init__(self, role: Role, driver: dict[str, Any], post: Callable[[object], None]) -> None:
        self._role, self._name, self._post = role, driver["driver"], post
        self._settings = dict(driver.get("settings", {}))
        if self._name == "camera":  # So that there is time to aim it.
            self._settings["trigger"] = "key"
        self._stopped = threading.Event()
        self._remote: host.Remote | None = None

    def stop(self) -> None:
        self._stopped.set()
        if self._remote is not None:
            self._remote.supervisor.signal("cancel")

    def trigger(self) -> None:
        if self._remote is not None:
            self._remote.supervisor.signal("trigger")

    def __call__(self) -> tuple[str, str]:
        """How it went, and in which tone to say so."""
        with host.start(self._role, self._name, self._settings, emit=self._relay) as remote:
            name = describe(remote.open())
            if self._role == "sensor":
                return self._read(remote, name)
            if self._role == "monitor":
                return self._listen(remote, name)
            return self._capture(remote, name)

    def _listen(self, remote: host.Remote, name: str) -> tuple[str, str]:
        self._post(f"{name} is ready. Let it accept or reject someone.")
        verdict = f"{name} opened, but reported no decision.", "warning"
        while not self._stopped.wait(_LISTENING_S):
            for decision in remote.decisions():
                verdict = f"{name} reports: {decision}.", "good"
                self._post(verdict[0])
        return verdict

    def _read(self, remote: host.Remote, name: str) -> tuple[str, str]:
        while True:
            values = (f"{r.value:g} {with_signs(UNITS[r.quantity])}" for r in remote.read())
            text = f"{name} reads {', '.join(values)}."
            self._post(text)
            if self._stopped.wait(_READING_S):
                return text, "good"

    def _capture(self, remote: host.Remote, name: str) -> tuple[str, str]:
        remote.supervisor.arm()
        self._remote = remote
        if self._stopped.is_set():
            return "", "info"
        self._post(f"{name} is ready. {_ASKS.get(self._name, 'Put a finger on it.')}")
        taken = remote.capture(CaptureRequest(_TIMEOUT_S))
        flags = f" It was flagged as {', '.join(taken.flags)}." if taken.flags else ""
        if taken.sample is None:
            return f"{name} opened, but took no sample.{flags}", "warning"
        if taken.sample.media_type.startswith("image/"):
            self._post(QImage.fromData(taken.sample.data))
        return f"{name} works.{flags}", "warning" if flags else "good"

    def _relay(self, feedback: Feedback) -> None:
        self._post(QImage.fromData(feedback.image) if feedback.image else feedback)


class DeviceTester(QWidget):
    def __init__(self, tasks: Tasks, role: Role, driver: Callable[[], dict[str, Any]]) -> None:
        super().__init__()
        self._tasks, self._role, self._driver = tasks, role, driver
        self._run: _DeviceUse | None = None
        self.preview, self.verdict = Preview(), widgets.Banner()
        self.preview.setMinimumSize(280, 170)
        self.start = widgets.button("Try it", self._start_or_stop)
        self.capture = widgets.button("Capture", self._trigger)
        self.capture.hide()
        buttons = widgets.row(self.start, self.capture, None)
        self.setLayout(widgets.column(buttons, self.verdict, self.preview))

    def reset(self) -> None:
        if self._run is not None:
            self._run.stop()
        self.preview.wipe()
        self.verdict.clear()

    def hideEvent(self, event: QHideEvent) -> None:
        self.reset()
        super().hideEvent(event)

    def _start_or_stop(self) -> None:
        if self._run is not None:
            self._run.stop()
            return
        self.reset()
        driver, post = self._driver(), self._tasks.post
        self._run = _DeviceUse(
            self._role, driver, lambda news: post(partial(self._show_news, news))
        )
        self.verdict.say("Opening it…")
        self.start.setText("Stop")
        self.capture.setVisible(driver["driver"] == "camera")
        self._tasks.run(self._run, self._ended, self._failed, slow=True)

    def _trigger(self) -> None:
        if self._run is not None:
            self._run.trigger()

    def _show_news(self, news: object) -> None:
        if not self.isVisible():
            return
        if isinstance(news, QImage):
            self.preview.set_frame(news, face_guide=False)
        elif isinstance(news, str):
            self.verdict.say(news)
        elif isinstance(news, Feedback) and news.kind == "level":
            self.preview.set_level(news.value)

    def _failed(self, error: MusterError) -> None:
        self._ended((str(error), "bad"))

    def _ended(self, verdict: tuple[str, str]) -> None:
        self._run = None
        self.start.setText("Try it again")
        self.capture.hide()
        self.verdict.say(*verdict)
