"""Starts the windows."""

import gc
import signal
import sys
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from muster_app.gui.shell import faults
from muster_app.gui.shell.window import MainWindow
from muster_station.errors import MusterError

_SWITCH_S = 0.0002
"""Each call from Qt into Python waits this long for a busy thread. The default is 5 ms."""
_COLLECT_AFTER = 50_000
"""New objects. At the default of 700, listing a large crew sets off full collections."""


def application() -> QApplication:
    app = QApplication(sys.argv[:1])
    app.setApplicationName("Muster")
    app.setDesktopFileName("muster")
    sys.setswitchinterval(_SWITCH_S)
    gc.set_threshold(_COLLECT_AFTER)
    return app


def launch(folder: Path | None) -> None:
    """Show the study, or else the start screen, until the window is closed."""
    app = application()
    window = MainWindow()
    faults.show_uncaught(window, window.tasks)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: QTimer.singleShot(0, window.quit))
    pulse = QTimer(window, interval=500)  # Python handles a signal only while it runs.
    pulse.timeout.connect(lambda: None)
    pulse.start()
    if folder is None:
        window.show_start()
    else:
        window.open_or_quit(folder)
    window.show_to_fit()
    gc.freeze()  # Qt's many wrappers would make every later collection a visible pause.
    app.exec()
    if window.refusal:
        raise MusterError(window.refusal)
