"""Check-in, appointments and corrections at the desk."""

import pytest

from muster_station.crew import members
from muster_station.protocol.person import Person
from tests.support import gui
from tests.support.station import rehearsal_folder
from tests.support.studies import query

ACCEPT = {"keyed_outcome": "A"}
ONE_EACH = {"visits.1.genuine": 1, "visits.1.impostor": 1}


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "study"


def visit(operator, *subjects):
    for subject in subjects:
        operator.check_in(subject)
        operator.finish(ACCEPT)


def act(operator, subject, text):
    operator.settle()
    operator.desk.table.select(subject)
    operator.click(operator.desk, text)
    dialog = operator.dialog()
    operator.settle()
    return dialog


def cells(table):
    return [[str(cell) for cell in row] for row in table.rows]


def finish_dialog(operator, dialog, action):
    title = dialog.windowTitle()
    operator.click(dialog, action)
    operator.until(lambda: gui.open_dialog(title) is None)
    operator.settle()


@pytest.mark.parametrize(
    ("badge", "cause"),
    [
        ("S0002B", "mistyped"),
        ("S0010B", "mistyped"),
        ("0001", "not a badge"),
        ("S0003D", "not reg"),
    ],
)
def test_a_mistyped_badge_is_refused(operator, folder, badge, cause):
    rehearsal_folder(folder, changes={"crew.pin": True})
    check_in = operator.open(folder).desk.check_in
    operator.type(f"{badge}\n")
    operator.settle()
    assert cause in check_in.banner.text()
    assert operator.focus() is check_in.badge
    assert query(folder, "SELECT * FROM visits") == []


def test_a_scan_is_taken_wherever_the_focus_is_and_needs_the_pin(operator, folder):
    subject, _ = rehearsal_folder(folder, changes={"crew.pin": True})
    desk = operator.open(folder).desk
    named = members.Registration(Person("<i>Name</i>", pin="0042"))
    members.update(operator.workspace.study, subject, named)
    desk.table.setFocus()
    operator.type(f"{subject.lower()}\n9999\n")
    operator.settle()
    assert "not the PIN" in desk.check_in.banner.text()
    operator.type("0042\n\n")
    operator.until(lambda: "<i>Name</i>" in gui.texts(operator.console))
    assert query(folder, "SELECT subject FROM visits") == [(subject,)]


def test_an_early_visit_needs_a_word_and_is_logged(operator, folder):
    subject, _ = rehearsal_folder(folder, changes={"visits.1.earliest_day": 7})
    visit(operator.open(folder), subject)
    assert [row[2] for row in cells(operator.desk.table)] == ["Due", "Not yet due"]
    operator.type(f"{subject}\n")
    operator.dialog("anyway")
    operator.type(f"{subject}\n")  # Scanned twice.
    operator.no_dialog()
    assert not operator.workspace.visit_running
    operator.press("Return")
    operator.dialog("anyway")
    operator.press("Tab", "Return")
    operator.until(lambda: operator.workspace.visit_running)
    assert query(folder, "SELECT detail FROM events WHERE kind LIKE '%anyway'") == [("early",)]


def test_a_missed_visit_is_listed_and_can_be_reopened(operator, folder):
    subject, _ = rehearsal_folder(folder)
    desk = operator.open(folder).desk
    act(operator, subject, "Mark missed…")
    operator.press("Return")
    operator.no_dialog()
    operator.settle()
    assert query(folder, "SELECT state FROM visits") == [("missed",)]
    desk.filters.setCurrentIndex(5)
    assert desk.filters.tabText(5) == "Missed a visit (1)"
    assert [row[0] for row in desk.table.rows] == [subject]
    finish_dialog(operator, act(operator, subject, "Reopen last visit…"), "Reopen")
    assert query(folder, "SELECT state FROM visits") == [("open",)]


def test_a_subject_withdraws_and_is_erased(operator, folder):
    subject, other = rehearsal_folder(folder)
    visit(operator.open(folder), subject)
    act(operator, subject, "Withdraw…")
    operator.press("2", "Return")
    dialog = operator.dialog("Erase")
    operator.type(subject)
    finish_dialog(operator, dialog, "Erase permanently")
    assert query(folder, "SELECT subject FROM subjects") == [(other,)]
    assert [row[0] for row in operator.desk.table.rows] == [other]


def test_a_hand_over_and_an_intervention_are_recorded(operator, folder):
    rehearsal_folder(folder)
    operator.open(folder).station.sidebar.operator.click()
    operator.dialog("Hand over")
    operator.type("C&D\n")
    operator.no_dialog()
    assert "C&&D" in operator.station.sidebar.operator.text()
    operator.click(operator.desk, "Log an intervention…")
    dialog = operator.dialog()
    operator.press("1", "Return")
    operator.until(lambda: "what was done" in dialog.banner.text())
    dialog.setFocus()
    operator.press("1", "Tab", "Down", "Tab")
    operator.type("New firmware\n")
    operator.no_dialog()
    assert query(folder, "SELECT kind, system, detail, operator FROM events ORDER BY id") == [
        ("hand_over", None, None, "C&D"),
        ("intervention", "terminal", "The supplier delivered or installed something", "C&D"),
    ]


def test_history_keeps_the_plans_blinding(operator, folder):
    first, second = rehearsal_folder(folder, changes=ONE_EACH | {"procedure.hide_outcome": True})
    visit(operator.open(folder), first, second, first)
    dialog = act(operator, first, "History and corrections…")
    shown = []
    for row in (1, 2):
        dialog.transactions.selectRow(row)
        shown.append((cells(dialog.transactions)[row], [line[2] for line in dialog.lines.rows]))
    assert shown[0] == shown[1]
    assert shown[0][0] == ["terminal", "Verification", "Complete"]
    assert not any(word in str(shown).lower() for word in ("match", "accept", second.lower()))
    dialog.reject()


def test_corrections_are_new_rows_and_show_in_the_history(operator, folder):
    changes = ONE_EACH | {"procedure.hide_trial_type": False}
    first, second = rehearsal_folder(folder, changes=changes)
    visit(operator.open(folder), first, second, first)
    history = act(operator, first, "History and corrections…")

    def pick(trial):
        trials = [row[1] for row in history.transactions.rows]
        history.transactions.selectRow(next(n for n, t in enumerate(trials) if trial in t))

    def result(kind):
        sql = "SELECT disposition, accepted FROM transactions WHERE kind = ? AND started_at NOTNULL"
        return query(folder, sql, kind)

    pick(f"as {second}")
    operator.click(history, "Correct an attempt…")
    dialog = operator.dialog("Correct")
    operator.type("2Wrong key, not 1")  # The reason follows the pick, and its digit picks nothing.
    finish_dialog(operator, dialog, "Save the correction")
    assert "saved" in history.banner.text()
    assert result("impostor") == [("decided", 0)]
    told = str(cells(history.lines))
    assert all(text in told for text in ("Accepted", "Rejected, corrected", "Wrong key, not 1"))

    operator.click(history, "Void…")
    dialog = operator.dialog("Void")
    operator.press("1")
    finish_dialog(operator, dialog, "Void")
    assert result("impostor") == [("void", None)] and "Reopen" in history.banner.text()

    pick("Genuine")
    operator.click(history, "Re-enrol…")
    dialog = operator.dialog("Re-enrol")
    operator.type("Left finger")
    finish_dialog(operator, dialog, "Void the reference")
    assert result("genuine") == [("void", None)]
    assert query(folder, "SELECT subject FROM valid_references") == [(second,)]

    operator.click(history, "Reassign the visit…")
    dialog = operator.dialog("Reassign")
    operator.type(f"{second}\nThe door log")
    finish_dialog(operator, dialog, "Reassign")
    assert query(folder, "SELECT subject FROM visits WHERE visit = 2") == [(second,)]
    assert history.visits.count() == 1 and f"history of {second}" in history.banner.text()
    history.reject()


def test_the_desk_and_the_history_fit_a_narrow_window(operator, folder):
    subject, _ = rehearsal_folder(folder)
    operator.window.resize(1024, 700)
    visit(operator.open(folder), subject)
    assert operator.desk.table.horizontalScrollBar().maximum() == 0
    history = act(operator, subject, "History and corrections…")
    assert history.width() < 1024
    history.accept()
