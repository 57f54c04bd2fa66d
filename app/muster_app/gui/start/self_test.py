"""The self-test of the devices that are plugged in, for a lab that uses no terminal."""

import threading
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QWidget

from muster_app.gui import widgets
from muster_app.gui.widgets.dialogs import Dialog
from muster_app.gui.widgets.forms import ask_path
from muster_app.gui.widgets.tasks import Tasks
from muster_app.operations.checks.self_test import SelfTest, testable
from muster_drivers.hardware.discovery import Found, find_devices
from muster_station.errors import MusterError

_ABOUT = (
    "Each device is used ten times, then unplugged and plugged in again. The findings go into a "
    "short file for a bug report. It holds no samples, and no names of people."
)


class SelfTestDialog(Dialog):
    def __init__(self, parent: QWidget, tasks: Tasks) -> None:
        self._list = widgets.column()
        super().__init__(
            parent, "Test the devices", _ABOUT, self._list, action="Start…", cancel="Close"
        )
        self._tasks, self._stop = tasks, threading.Event()
        self.boxes: list[tuple[QCheckBox, Found]] = []
        self.finished.connect(self._stop.set)
        self.action.setEnabled(False)
        self.say("Looking for devices…")
        tasks.run(lambda: testable(find_devices()), self.offer, self._ended_badly, slow=True)

    def offer(self, devices: list[Found]) -> None:
        for device in devices:
            box = QCheckBox(device.label.replace("&", "&&"))
            box.setChecked(True)
            self._list.addWidget(box)
            box.show()  # Now, so that the dialog grows for it.
            self.boxes.append((box, device))
        self.action.setEnabled(bool(devices))
        self.say("" if devices else "No device was found. Check the cables.", "warning")

    def submit(self) -> None:
        if not any(box.isChecked() for box, _ in self.boxes):
            raise MusterError("Tick at least one device.")
        start = Path.home() / "muster-self-test.txt"
        ask_path(self, "Save the findings as", "save", self.start, start=start)

    def start(self, out: Path) -> None:
        self.action.setEnabled(False)
        chosen = [device for box, device in self.boxes if box.isChecked()]
        test = SelfTest(tell=self._tell, stop=self._stop)
        ended = partial(self._ended, out)
        self._tasks.run(partial(test.run, chosen, out), ended, self._ended_badly, slow=True)

    def _tell(self, instruction: str) -> None:
        self._tasks.post(partial(self.say, instruction))

    def _ended(self, out: Path, faults: list[str]) -> None:
        self.action.setEnabled(True)
        found = "\n".join(faults[:5]) or "No fault was found."
        self.say(f"{found}\nThe findings are in {out}.", "bad" if faults else "good")

    def _ended_badly(self, error: MusterError) -> None:
        self.action.setEnabled(bool(self.boxes))
        self.say(str(error), "bad")
