"""Starts the windows."""

import gc
import signal
import sys
import threading
from functools import partial
from pathlib import Path

import shiboken6
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from muster_app.gui.shell.pages import load
from muster_app.gui.shell.window import MainWindow
from muster_app.gui.widgets import dialogs
from muster_app.gui.widgets.tasks import explain
from muster_station import children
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


def launch_post(address: object, name: str, folder: Path) -> None:
    app = application()
    children.forbid_core_files()
    window = load("gui.post.window:PostWindow")(address, name, folder)
    _look_after(window)
    window.show()
    gc.freeze()
    app.exec()


def _look_after(window: MainWindow) -> None:
    show_uncaught(window)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: QTimer.singleShot(0, window.quit))
    pulse = QTimer(window, interval=500)  # Python handles a signal only while it runs.
    pulse.timeout.connect(lambda: None)
    pulse.start()


def launch(folder: Path | None, host_on: str | None = None) -> None:
    """Show the study, or else the start screen, until the window is closed."""
    app = application()
    window = MainWindow()
    window.host_on = host_on
    _look_after(window)
    if folder is None:
        window.show_start()
    else:
        window.open_or_quit(folder)
    window.show_to_fit()
    gc.freeze()  # Qt's many wrappers would make every later collection a visible pause.
    app.exec()
    if window.refusal:
        raise MusterError(window.refusal)


def show_uncaught(window: MainWindow) -> None:
    """Show the operator any error that nothing caught, in a slot or on any thread."""
    shown: dialogs.Dialog | None = None

    def show(error: MusterError) -> None:
        nonlocal shown
        # One at a time, since a fault in painting would otherwise open hundreds.
        if shown is None or not (shiboken6.isValid(shown) and shown.isVisible()):
            shown = dialogs.show_error(QApplication.activeModalWidget() or window, error)

    def report(error: BaseException | None) -> None:
        if error is not None:
            window.tasks.post(partial(show, explain(error)))

    sys.excepthook = lambda kind, error, trace: report(error)
    threading.excepthook = lambda raised: report(raised.exc_value)
