"""What the operator is told, and for how long."""

import sys
import threading

import pytest
from PySide6.QtCore import QTimer

from muster_app.gui.shell.launch import show_uncaught
from muster_app.gui.widgets import dialogs
from tests.support import gui
from tests.support.station import rehearsal_folder


def fail():
    raise ZeroDivisionError


@pytest.mark.parametrize(
    "provoke", [lambda: QTimer.singleShot(0, fail), lambda: threading.Thread(target=fail).start()]
)
def test_an_uncaught_error_is_shown_once_even_over_a_dialog(operator, monkeypatch, provoke):
    for module in (sys, threading):
        monkeypatch.setattr(module, "excepthook", module.excepthook)
    show_uncaught(operator.window)
    below = dialogs.confirm(operator.window, "Go on?", "", "Yes", print)
    provoke()
    provoke()
    assert "ZeroDivisionError" in operator.dialog("did not work").banner.text()
    operator.qtbot.wait(50)
    assert len(below.findChildren(dialogs.Dialog)) == 1
    below.reject()


def test_an_error_of_the_runner_ends_the_visit_with_a_message(operator, tmp_path, monkeypatch):
    subject, _ = rehearsal_folder(tmp_path / "s")
    operator.open(tmp_path / "s").check_in(subject)
    monkeypatch.setattr("muster_station.runner.transaction.keyed.KeyedRig.take", lambda *_: fail())
    operator.answer("turn", "Space")
    told = operator.dialog("did not work")
    assert "ZeroDivisionError" in gui.texts(told) and "Check the subject in" in gui.texts(told)
    assert not operator.workspace.visit_running
    told.reject()
    operator.errors.clear()


def test_news_stays_on_its_page_and_a_warning_while_it_holds(operator, tmp_path):
    rehearsal_folder(tmp_path / "s")
    station, workspace = operator.open(tmp_path / "s").station, operator.workspace
    workspace.notify("The disk is filling.", "warning")
    workspace.notify("Saved.", "good")
    assert station.notice.text() == "The disk is filling.\nSaved."
    assert station.notice.property("tone") == "warning"
    station.sidebar.picked.emit("Equipment")
    assert station.notice.text() == "The disk is filling."
    workspace.retracted.emit("The disk is filling.")
    assert station.notice.isHidden()
