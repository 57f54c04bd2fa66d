"""The station on a real X server with several monitors and a mirror."""

import os
import subprocess
import sys
import time

import pytest

from tests.support import needs
from tests.support.needs import ROOT
from tests.support.station import rehearsal_folder
from tests.support.studies import PASSPHRASE, query

CONSOLE = ("OP", "1366/360x768/200+0+0", "screen")
MIRROR = ("MIRROR", CONSOLE[1], "none")
SUBJECT = ("SUBJ", "1280/338x768/200+1366+0", "none")
MOVE_ON = """
import sys
from pathlib import Path
from PySide6.QtWidgets import QApplication
from tests.support.station import Bot, at_the_station

app = QApplication([])
with at_the_station(Bot()) as operator:
    operator.open(Path(sys.argv[1]))
    window = operator.subject_window
    for _ in range(3):
        operator.until(lambda: window.geometry() == window.screen().geometry())
        print(window.screen().name(), window.winId())
        operator.click(operator.station.sidebar, "Subject's screen")
"""


def until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


class Display:
    def __init__(self, number):
        self.environment = os.environ | {"DISPLAY": f":{number}", "QT_QPA_PLATFORM": "xcb"}

    def run(self, *command):
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        return done.stdout.strip()

    def window(self, title):
        return self.run("xdotool", "search", "--onlyvisible", "--name", title)

    def place(self, title):
        """Its left edge and width."""
        told = self.run("xdotool", "getwindowgeometry", "--shell", self.window(title))
        fields = dict(line.split("=") for line in told.splitlines())
        return int(fields.get("X", -1)), int(fields.get("WIDTH", 0))


@pytest.fixture
def display():
    for tool in ("xrandr", "xdotool"):
        needs.tool(tool)
    options = ("-displayfd", "1", "-screen", "0", "2646x768x24", "-nolisten", "tcp", "-noreset")
    with subprocess.Popen([needs.tool("Xvfb"), *options], stdout=subprocess.PIPE) as server:
        try:
            yield Display(int(server.stdout.readline()))
        finally:
            server.terminate()


def test_a_visit_survives_the_loss_of_the_subjects_display(display, tmp_path):
    folder, screen = tmp_path / "study", "Subject's screen"
    subject, _ = rehearsal_folder(folder, lasting=True)
    display.environment["MUSTER_PASSPHRASE"] = PASSPHRASE

    def rows(table):
        return query(folder, f"SELECT * FROM {table}")

    def keep_pressing(*keys, until_there_is):
        def pressed():
            display.run("xdotool", "key", "--delay", "40", *keys)
            time.sleep(0.3)
            return rows(until_there_is)

        until(pressed)

    for monitor in (CONSOLE, MIRROR, SUBJECT):
        display.run("xrandr", "--setmonitor", *monitor)
    command = [sys.executable, "-m", "muster_app", "run", folder]
    with subprocess.Popen(command, env=display.environment, stderr=subprocess.PIPE) as station:
        try:
            until(lambda: display.place(screen) == (1366, 1280))
            console = until(lambda: display.window("Door terminal"))
            display.run("xdotool", "windowfocus", "--sync", console)
            keep_pressing("ctrl+a", *subject, "Return", until_there_is="visits")
            keep_pressing("space", until_there_is="transaction_starts")

            display.run("xrandr", "--delmonitor", "SUBJ")
            until(lambda: rows("events WHERE kind = 'pause'"))
            until(lambda: not display.window(screen))  # It is in the console.
            display.run("xrandr", "--setmonitor", *SUBJECT)
            until(lambda: display.place(screen) == (1366, 1280))

            keep_pressing("Escape", "space", "a", until_there_is="visits WHERE state = 'finished'")
        finally:
            station.terminate()
        assert station.wait(60) == 0
        said = station.stderr.read()
        assert b"Traceback" not in said and b"requestActivate" not in said
    assert query(folder, "SELECT outcome FROM presentations") == [("enrolled",)]
    assert rows("transactions WHERE disposition = 'void'") == []


def test_the_subjects_screen_moves_between_the_other_two_of_three_displays(display, tmp_path):
    rehearsal_folder(tmp_path / "study", lasting=True)
    display.environment["MUSTER_PASSPHRASE"] = PASSPHRASE
    others = [(name, f"640/170x768/200+{x}+0", "none") for name, x in (("A", 1366), ("B", 2006))]
    for monitor in (CONSOLE, *others):
        display.run("xrandr", "--setmonitor", *monitor)
    display.environment["PYTHONPATH"] = str(ROOT)
    told = display.run(sys.executable, "-c", MOVE_ON, tmp_path / "study").split()
    assert told[::2] in (["A", "B", "A"], ["B", "A", "B"])
    assert len(set(told[1::2])) == 3  # A window that is mapped again may lose its full screen.
