"""An operator at the real windows: opens a study, checks people in, and presses keys."""

import contextlib

from PySide6.QtCore import QDeadlineTimer, QEventLoop, Qt, QTimer
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from muster_app.gui.shell.window import MainWindow
from muster_station.clock import Clock
from muster_station.crew import members
from tests.support import gui
from tests.support.studies import held_key, open_rehearsal, plan_text, protect_for_good

WAIT_MS = 60_000
QUICK = {"procedure.result_s": 0, "crew.pin": False, "visits.1.earliest_day": 0}


def simulated_system(name, modality="fingerprint", **source):
    """A system that triggers itself, is quick, and never errs."""
    settings = {"name": name, "reaction_s": 0.001, "capture_s": 0.001} | source
    rates = {"fnmr": 1e-9, "fmr": 1e-9, "compare_s": 0}
    return {
        "modality": modality,
        "source": {"driver": "simulated", "settings": settings},
        "matcher": {"driver": "simulated", "settings": rates},
        "threshold": 50,
    }


def rehearsal_folder(
    folder, template="door", changes=None, subjects=2, *, consented=True, lasting=False
):
    """A rehearsal with registered subjects, who by default have consented and need no briefing."""
    changes = QUICK | ({"procedure.briefing": ""} if consented else {}) | (changes or {})
    text = plan_text(template, changes)
    with open_rehearsal(folder, text, passphrase=held_key(folder), clock=Clock()) as study:
        if lasting:
            protect_for_good(study)
        registered = members.register(study, [members.Registration()] * subjects)
        for subject in registered if consented else ():
            agreed = dict.fromkeys(members.consent_scopes(study.plan), True)
            members.record_consent(study, subject, study.plan, agreed)
    return registered


class Operator:
    def __init__(self, qtbot):
        self.qtbot = qtbot
        self.window = MainWindow()
        self.window.resize(1366, 768)
        self.window.show()
        self.keys_pressed = 0
        self.errors = []
        self._answered = None

    @property
    def station(self):
        return self.window.station

    @property
    def workspace(self):
        return self.station.workspace

    @property
    def console(self):
        return self.station.screens.console

    @property
    def subject_window(self):
        return self.station.screens.window

    @property
    def desk(self):
        return self.station.page("Desk")

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=WAIT_MS)

    def open(self, folder, *, guarded=False):
        self.window.open_study(folder)
        return self.opened(guarded=guarded)

    def opened(self, *, guarded=False):
        """Wait for the pre-flight check. Unless `guarded`, keys may come as fast as a test's."""
        self.until(lambda: self.station)
        self.workspace.failed.connect(self.errors.append)
        self.until(lambda: self.station.equipment.checks and "checked" not in self.workspace.hold)
        if not guarded:
            self.console.guard.repeat_s = self.console.guard.reading_s = 0
        self.settle()
        if offer := gui.open_dialog("recovery key"):
            offer.reject()
        return self

    def settle(self):
        gui.settle(self.qtbot, self.workspace)

    def focus(self):
        """The widget that a key would reach."""
        top = QApplication.activeModalWidget() or self.window
        return top.focusWidget() or top

    def press(self, *keys):
        for key in keys:
            self.keys_pressed += 1
            QTest.keyClick(self.focus(), Qt.Key(QKeySequence(key)[0].key()))

    def type(self, text):
        """A line end is Enter, as a scanner sends it."""
        keys = {"\n": Qt.Key.Key_Return, "\t": Qt.Key.Key_Tab}
        for character in text:
            QTest.keyClick(self.focus(), keys.get(character, character))

    def check_in(self, subject):
        self.settle()
        self.type(f"{subject}\n")
        self.until(lambda: self.workspace.visit_running)
        self.keys_pressed, self._answered = 0, None

    def question(self, topic=None):
        """The next question that is open, or None once the visit has ended."""

        def asked():
            found = self.console.view.question
            return found and found.number != self._answered and topic in (None, found.topic)

        self.until(lambda: asked() or not self.workspace.visit_running)
        return self.console.view.question

    def answer(self, topic, key):
        self._answered = self.question(topic).number
        self.press(key)

    def finish(self, keys=None):
        """Answer each question with its topic's key, or else Space, until the visit ends."""
        while question := self.question():
            self.answer(question.topic, (keys or {}).get(question.topic, "Space"))
        self.settle()

    def dialog(self, title=""):
        dialog = gui.dialog(self.qtbot, title)
        self.until(dialog.isActiveWindow)
        return dialog

    def click(self, widget, text):
        gui.click(self.qtbot, widget, text)

    def no_dialog(self):
        self.until(lambda: gui.open_dialog() is None)

    def quit(self):
        self.window.quit()
        self.until(lambda: not self.window.isVisible())
        self.window.tasks.close()
        self.window.deleteLater()


@contextlib.contextmanager
def at_the_station(qtbot):
    operator = Operator(qtbot)
    try:
        yield operator
    finally:
        operator.quit()
    assert not operator.errors


class Bot:
    """Waits as pytest-qt's `qtbot` does, for scripts."""

    def waitUntil(self, condition, timeout):

        deadline, loop, timer = QDeadlineTimer(timeout), QEventLoop(), QTimer(interval=5)
        timer.timeout.connect(loop.quit)
        timer.start()
        while not condition():
            if deadline.hasExpired():
                raise TimeoutError
            loop.exec()
