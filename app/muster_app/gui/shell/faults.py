"""Shows the operator any error that nothing caught, in a slot or on any thread."""

import sys
import threading
from functools import partial

import shiboken6
from PySide6.QtWidgets import QApplication, QWidget

from muster_app.gui.widgets import dialogs
from muster_app.gui.widgets.tasks import Tasks, explain
from muster_station.errors import MusterError


def show_uncaught(window: QWidget, tasks: Tasks) -> None:
    shown: dialogs.Dialog | None = None

    def show(error: MusterError) -> None:
        nonlocal shown
        # One at a time, since a fault in painting would else open hundreds.
        if shown is None or not (shiboken6.isValid(shown) and shown.isVisible()):
            shown = dialogs.show_error(QApplication.activeModalWidget() or window, error)

    def report(error: BaseException | None) -> None:
        if error is not None:
            tasks.post(partial(show, explain(error)))

    sys.excepthook = lambda kind, error, trace: report(error)
    threading.excepthook = lambda raised: report(raised.exc_value)
