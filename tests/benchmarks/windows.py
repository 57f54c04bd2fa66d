"""What the benchmarks of the windows share: displays to paint on, and a watch on the GUI thread."""

import json
import os
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication

from muster_app.gui.shell import launch
from tests.support.station import Bot

_LONGEST_MS = 1_800_000


@contextmanager
def offscreen():
    """The station's application on two 1920 x 1080 displays. Gives a scratch folder."""
    with tempfile.TemporaryDirectory() as name:
        scratch, size = Path(name), {"y": 0, "width": 1920, "height": 1080}
        screens = [{"name": f"display {n}", "x": 1920 * n} | size for n in range(2)]
        (scratch / "screens.json").write_text(json.dumps({"screens": screens}))
        os.environ["QT_QPA_PLATFORM"] = f"offscreen:configfile={scratch / 'screens.json'}"
        os.environ["QT_LOGGING_RULES"] = "default.warning=false"
        os.environ["MUSTER_CONFIG"] = str(scratch / "settings")
        app = launch.application()
        app.setQuitOnLastWindowClosed(False)
        yield scratch


class Heartbeat:
    """Gaps between the ticks of a 5 ms timer, on the wall and in the GUI thread's CPU time."""

    def __init__(self):
        self._timer = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self.tick)
        self._last, self.longest_s, self.over = None, np.zeros(2), 0
        self._timer.start()

    def tick(self):
        now = np.array([time.perf_counter(), time.thread_time()])
        if self._last is not None:
            self.longest_s = np.maximum(self.longest_s, now - self._last)
            self.over += now[0] - self._last[0] > 0.05
        self._last = now

    def skip(self):
        self._last = None

    def stop(self):
        self.tick()
        self._timer.stop()

    def __str__(self):
        wall_ms, cpu_ms = self.longest_s * 1e3
        return f"{wall_ms:.0f} ms, {cpu_ms:.0f} ms of CPU at most; {self.over} times over 50 ms"


def watch(action, done):
    """Seconds until it is done and painted, and the longest that the window stood still."""
    heartbeat, began_s = Heartbeat(), time.perf_counter()
    heartbeat.tick()
    action()
    QApplication.processEvents()
    Bot().waitUntil(done, _LONGEST_MS)
    QApplication.processEvents()
    heartbeat.stop()
    return time.perf_counter() - began_s, heartbeat.longest_s[0]
