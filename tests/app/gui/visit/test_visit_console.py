"""Visits in the real windows, from the keyboard."""

import contextlib
import time

import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from muster_app.gui.visit.keycaps import KeyButton
from muster_app.gui.visit.press_guard import PressGuard
from muster_app.gui.visit.side_keys import SIDE_KEYS
from tests.support import gui
from tests.support.station import rehearsal_folder, simulated_system
from tests.support.studies import query

ACCEPT = {"keyed_outcome": "A", "consent": "Y"}
TWO_SYSTEMS = {"systems": {name: simulated_system(name) for name in ("a", "b")}}


def events(folder, *kinds):
    found = [kind for (kind,) in query(folder, "SELECT kind FROM events ORDER BY id")]
    return [kind for kind in found if kind in kinds]


def dispositions(folder, subject, visit=1):
    sql = "SELECT disposition FROM transactions WHERE subject = ? AND visit = ? ORDER BY id"
    return [disposition for (disposition,) in query(folder, sql, subject, visit)]


def notes(operator, kind):
    study = operator.workspace.study
    return [study.vault.note(event.id) for event in study.events.of_kind(kind)]


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "study"


@pytest.fixture
def at_the_door(operator, folder):
    """A first visit, waiting for the subject to present at a keyed terminal."""
    subject, _ = rehearsal_folder(folder)
    operator.open(folder).check_in(subject)
    operator.answer("turn", "Space")
    operator.question("keyed_presentation")
    return subject


def test_a_whole_keyed_study_runs_from_the_keyboard(operator, folder):
    changes = {
        "systems.terminal.scores": "similarity",
        "visits.1.genuine": 1,
        "visits.1.impostor": 1,
    }
    first, second = rehearsal_folder(folder, "door", changes, consented=False)
    operator.open(folder)
    for subject in (first, second):
        operator.check_in(subject)
        operator.finish(ACCEPT)
    operator.check_in(first)
    operator.answer("turn", "Space")
    for outcome, score in (("R", "12,5"), ("A", "80")):
        operator.answer("keyed_presentation", "Space")
        operator.answer("keyed_outcome", outcome)
        operator.question("keyed_entry")
        operator.type(score)
        operator.answer("keyed_entry", "Return")
    operator.answer("keyed_presentation", "Space")
    operator.answer("keyed_outcome", "A")
    operator.question("keyed_entry")
    operator.type("nv")  # Keys everywhere else, and only letters here.
    operator.answer("keyed_entry", "Return")
    assert "number" in operator.question("keyed_entry").detail
    operator.type("70")
    operator.answer("keyed_entry", "Return")
    assert operator.question() is None

    assert query(folder, "SELECT outcome, score FROM attempts ORDER BY id") == [
        ("enrolled", None),
        ("enrolled", None),
        ("non_match", 12.5),
        ("match", 80),
        ("match", 70),
    ]
    assert query(folder, "SELECT DISTINCT state FROM visits") == [("finished",)]
    assert operator.station.current == "Desk"
    assert operator.focus() is operator.desk.check_in.badge


def test_a_return_visit_takes_one_key_for_each_system(operator, folder):
    first, second = rehearsal_folder(folder, "simulated", TWO_SYSTEMS)
    operator.open(folder)
    for subject in (first, second, first):
        operator.check_in(subject)
        operator.finish()
    assert operator.keys_pressed == 2
    assert dispositions(folder, first, 2) == ["decided"] * 8


def test_a_prompt_is_painted_before_the_device_is_asked(operator, folder, monkeypatch):
    (subject,) = rehearsal_folder(folder, "simulated", TWO_SYSTEMS, 1)
    operator.open(folder).check_in(subject)
    window, painted, seen = operator.subject_window, [], []
    paint = window.countdown.paintEvent
    monkeypatch.setattr(
        window.countdown, "paintEvent", lambda e: (painted.append(window.view.cue), paint(e))
    )
    rig = type(operator.workspace.equipment.rig("a", operator.workspace.plan.systems["a"]))
    take = rig.take
    monkeypatch.setattr(rig, "take", lambda *given: (seen.append(painted[-1]), take(*given))[1])
    operator.until(lambda: painted and window.window().windowHandle().isExposed())
    operator.finish()
    assert seen == ["present", "present"]


def test_each_side_key_logs_one_event(operator, folder, at_the_door):
    operator.press("G")
    assert "no guidance" in gui.texts(operator.console)
    operator.press("U")
    operator.until(lambda: operator.console.view.step and operator.console.view.step.guidance)
    assert "follow the picture" in gui.texts(operator.console)
    operator.press("G", "G", "B", "B", "W", "O", "C")
    operator.dialog("condition")
    operator.press("2", "Return")
    operator.until(lambda: notes(operator, "condition"))

    kinds = ("guidance", "extra_guidance", "wrong_presentation", "read_aloud", "condition")
    assert events(folder, *kinds) == list(kinds)
    assert "glasses" in notes(operator, "condition")[0]
    assert query(folder, "SELECT outcome FROM presentations") == [("not_detected",)]


def test_no_side_key_is_a_key_of_the_runner():
    assert not set(SIDE_KEYS) & {*"YRSDMTAFHE0123456789", "Space", "Return"}


def test_typing_a_note_fires_no_key_and_escape_keeps_it(operator, folder, at_the_door):
    asked = operator.question()
    operator.press("N")
    operator.dialog("Note")
    operator.type("<b>bump</b> v ")
    operator.press("Esc", "N")
    operator.dialog("Note")
    operator.type("gwpl\n")
    operator.until(lambda: notes(operator, "note"))
    assert notes(operator, "note") == ["<b>bump</b> v gwpl"]
    assert events(folder, "pause", "extra_guidance", "wrong_presentation") == []
    assert operator.question() == asked


def test_a_note_typed_as_the_visit_ends_is_kept(operator, folder):
    slow = {"systems": {"a": simulated_system("a", reaction_s=0.05)}}
    (subject,) = rehearsal_folder(folder, "simulated", slow, 1)
    operator.open(folder).check_in(subject)
    operator.answer("turn", "Space")
    operator.press("N")
    operator.until(lambda: not operator.workspace.visit_running)
    operator.dialog("Note")
    operator.type("late\n")
    operator.until(lambda: notes(operator, "note"))
    assert query(folder, "SELECT subject FROM events WHERE kind = 'note'") == [(subject,)]


def test_a_void_needs_a_listed_reason_and_is_repeated(operator, folder, at_the_door):
    operator.answer("keyed_presentation", "Space")
    operator.question("keyed_outcome")
    operator.press("V")
    dialog = operator.dialog("Void")
    operator.press("Return")
    assert "Choose one" in dialog.banner.text()
    operator.press("6", "Return")
    operator.until(lambda: "void" in operator.console.view.outcome)
    operator.finish(ACCEPT)
    sql = "SELECT disposition, reason FROM transactions WHERE subject = ? AND visit = 1 ORDER BY id"
    assert query(folder, sql, at_the_door) == [("void", "operator_slip"), ("decided", "result")]


def test_a_second_or_held_space_does_not_answer_the_next_question(operator, folder):
    subject, _ = rehearsal_folder(folder)
    operator.open(folder, guarded=True).check_in(subject)
    operator.console.guard.repeat_s = 600  # However slow this computer is, it is a double press.
    operator.answer("turn", "Space")
    asked = operator.question("keyed_presentation")
    operator.press("Space")
    operator.console.guard.forget()
    held = QKeyEvent(QEvent.Type.KeyPress, Qt.Key.Key_Space, Qt.KeyboardModifier(0), " ", True)
    QApplication.sendEvent(operator.focus(), held)
    operator.press("Esc", "Tab", "Return", "B")
    operator.until(lambda: events(folder, "extra_guidance"))
    assert operator.console.view.question == asked
    assert gui.find_button(operator.console, "").isEnabled()


def test_the_guard_admits_a_repeat_only_after_a_moment_and_a_look():
    now = [0.0]
    guard = PressGuard(lambda: now[0])

    def admits(key, at_s):
        now[0] = at_s
        return guard.admits(key)

    assert [admits("Space", 0), admits("Space", 0.3), admits("Space", 0.6)] == [True, False, True]
    assert admits("A", 0.65)
    now[0] = 5.0
    guard.view_changed()
    assert [admits("A", 5.1), admits("A", 5.3)] == [False, True]


def test_a_subjects_double_click_gives_one_consent(operator, folder):
    changes = {"systems": {"a": simulated_system("a")}}
    subject, _ = rehearsal_folder(folder, "simulated", changes, consented=False)
    operator.open(folder, guarded=True).check_in(subject)
    operator.answer("age", "Space")
    operator.console.guard.repeat_s = operator.console.guard.reading_s = 0
    operator.answer("consent_form", "Space")
    operator.console.guard.repeat_s = 600
    first = operator.question("consent")
    operator.click(operator.subject_window, "Yes")
    operator.until(lambda: operator.console.view.question.number != first.number)
    operator.click(operator.subject_window, "Yes")
    operator.answer("consent", "R")
    operator.question("briefing")
    consents = "SELECT about, value FROM facts WHERE topic = 'consent' ORDER BY about"
    assert query(folder, consents) == [("fingerprint", 1), ("keep_samples", 0)]


def test_a_badge_scanned_in_a_visit_skips_nothing_but_s_alone_does(operator, folder):
    subject, _ = rehearsal_folder(folder)
    operator.open(folder).check_in(subject)
    asked = operator.question("turn")
    operator.type("S0001B\n")
    QTest.qWait(350)
    assert operator.console.view.question == asked
    assert events(folder, "extra_guidance") == []
    operator.answer("turn", "S")
    assert operator.question() is None
    assert dispositions(folder, subject) == ["not_run"]


def test_closing_the_windows_loses_nothing(operator, folder, at_the_door):
    assert not operator.subject_window.close()
    operator.window.close()
    operator.dialog("Stop the visit")
    operator.press("Return")  # The safe answer is the default.
    operator.no_dialog()
    assert operator.workspace.visit_running

    operator.window.close()
    operator.click(operator.dialog("Stop the visit"), "Stop and close")
    operator.until(lambda: not operator.window.isVisible())
    assert dispositions(folder, at_the_door) == ["void", "pending"]

    operator.window.show()
    operator.open(folder)
    assert at_the_door in operator.station.notice.text()
    operator.check_in(at_the_door)
    operator.finish(ACCEPT)
    assert dispositions(folder, at_the_door) == ["void", "decided"]


@pytest.mark.parametrize(
    ("key", "state", "withdrawn"), [("1", "open", 0), ("2", "left", 0), ("3", "left", 1)]
)
def test_the_subject_leaves(operator, folder, at_the_door, key, state, withdrawn):
    operator.press("L")
    operator.dialog("leaves")
    operator.press(key, "Return")
    operator.until(lambda: not operator.workspace.visit_running)
    if withdrawn:
        assert "data may be kept" in gui.texts(operator.dialog("Withdraw"))
        operator.press("1", "Return")
        operator.no_dialog()
    assert query(folder, "SELECT state FROM visits WHERE visit = 1") == [(state,)]
    assert query(folder, "SELECT count(*) FROM facts WHERE about = 'withdrawn'") == [(withdrawn,)]


def test_an_answer_given_while_a_faulty_device_is_retried_counts(operator, folder, monkeypatch):
    from muster_drivers.systems.rigs import PairedRig
    from muster_station.errors import EquipmentFault
    from muster_station.runner import device

    (subject,) = rehearsal_folder(folder, "simulated", {"systems": {"a": simulated_system("a")}}, 1)
    operator.open(folder)

    def fail_slowly(rig):
        time.sleep(0.2)
        raise EquipmentFault("The cable is out.")

    monkeypatch.setattr(PairedRig, "open", fail_slowly)
    monkeypatch.setattr(device, "_RETRY_S", 0.001)
    operator.check_in(subject)
    operator.question("fault")
    assert "The cable is out." in gui.texts(operator.console)
    operator.answer("fault", "S")
    assert operator.question() is None
    assert dispositions(folder, subject) == ["not_run"]


def test_the_console_fits_a_small_screen_with_many_long_names(operator, folder):
    door = {"modality": "other", "keyed": True, "scores": "none"}
    systems = {f"terminal number {n} of a rather long name": door for n in range(8)}
    changes = {"systems": systems, "procedure.briefing": "Long. " * 900, "title": "Long " * 60}
    (subject,) = rehearsal_folder(folder, "simulated", changes, 1)
    operator.open(folder).check_in(subject)
    for topic in ("briefing", "turn"):
        operator.question(topic)
        QTest.qWait(20)
        least = operator.window.minimumSizeHint()
        assert (least.width() <= 1366, least.height() <= 700) == (True, True)
        assert operator.subject_window.minimumSizeHint().height() <= 400
        while operator.question().topic == topic == "briefing":  # It has several pages.
            operator.answer(topic, "Space")


@pytest.mark.parametrize("width", [1024, 1366])
def test_no_key_label_is_cut(operator, folder, width):
    subject, _ = rehearsal_folder(folder)
    operator.window.resize(width, 768)
    operator.open(folder).check_in(subject)
    operator.question("turn")
    QTest.qWait(20)
    buttons = [b for b in operator.console.findChildren(KeyButton) if b.isVisible()]
    assert len(buttons) > len(SIDE_KEYS) and operator.window.width() == width
    assert [b.accessibleName() for b in buttons if b.width() < b.sizeHint().width()] == []


def test_the_displays_stay_lit_in_a_visit_but_not_in_its_pauses(operator, folder, monkeypatch):
    lit = []

    @contextlib.contextmanager
    def presenting(on_fail):
        lit.append(True)
        yield
        lit.append(False)

    monkeypatch.setattr("wakepy.keep.presenting", presenting)
    subject, _ = rehearsal_folder(folder)
    operator.open(folder).check_in(subject)
    operator.question("turn")
    operator.press("P")
    operator.until(lambda: lit == [True, False])
    operator.finish(ACCEPT)
    operator.until(lambda: lit == [True, False] * 2)


def test_a_withdrawal_that_is_left_undone_is_recalled(operator, at_the_door):
    operator.press("L")
    operator.dialog("leaves")
    operator.press("3", "Return")
    operator.dialog("Withdraw").reject()
    assert f"{at_the_door} has left, but is not withdrawn" in operator.station.notice.text()


def test_no_earlier_outcome_passes_for_the_one_to_be_keyed(operator, folder):
    door = {"modality": "fingerprint", "keyed": True, "scores": "none"}
    changes = {"systems": {"a": door, "b": door}, "procedure.satisfaction": True}
    subject, _ = rehearsal_folder(folder, changes=changes)
    operator.open(folder).check_in(subject)

    def answer(topic, key):
        operator.question(topic)
        shown = gui.texts(operator.console)
        operator.answer(topic, key)
        return shown

    for _ in "ab":
        answer("turn", "Space")
        assert "Last:" not in answer("keyed_presentation", "Space")
        answer("keyed_outcome", "F")
        assert "Last: No usable sample" in answer("keyed_presentation", "Space")
        assert "Last:" not in answer("keyed_outcome", "A")
        shown = answer("rating", "3")
        assert "Last: Enrolled" in shown and "Now · 1 of 1 done" in shown


def test_a_device_that_is_back_is_not_shown_as_faulty(operator, folder, monkeypatch):
    from muster_drivers.systems.rigs import PairedRig
    from muster_station.errors import EquipmentFault

    def fail(rig):
        raise EquipmentFault("The cable is out.")

    (subject,) = rehearsal_folder(folder, "simulated", {"systems": {"a": simulated_system("a")}}, 1)
    operator.open(folder)
    with monkeypatch.context() as patch:
        patch.setattr(PairedRig, "open", fail)
        operator.check_in(subject)
        operator.question("fault")
    operator.answer("fault", "Space")
    operator.question("turn")
    shown = gui.texts(operator.console)
    assert "working again" in shown and "cable" not in shown


def test_the_key_that_starts_early_skips_no_system_when_it_comes_late(operator, folder):
    subject, _ = rehearsal_folder(folder, changes={"procedure.acclimatization_s": 600})
    operator.open(folder).check_in(subject)
    (early,) = operator.question("acclimatization").choices
    operator.answer("acclimatization", early.key)
    assert early.key not in [choice.key for choice in operator.question("turn").choices]


def test_an_outsiders_first_visit_says_why_it_ends_at_once(operator, folder):
    system = simulated_system("a") | {"mode": "open_set", "identification": {"outsiders": 0.5}}
    subjects = rehearsal_folder(folder, "watchlist", {"systems": {"a": system}})
    operator.open(folder)
    told = {}
    for subject in subjects:
        operator.type(f"{subject}\n")
        operator.until(
            lambda subject=subject: (
                subject in operator.station.notice.text() or operator.console.view.question
            )
        )
        operator.finish()
        told[dispositions(folder, subject)[0]] = operator.station.notice.text()
    assert "nothing run" in told["not_run"] and "nothing run" not in told["decided"]
