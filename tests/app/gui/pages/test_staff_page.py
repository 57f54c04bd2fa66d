"""Staff, appointments and attendance in the real window."""

from PySide6.QtWidgets import QLineEdit

from muster_app.gui.pages.data.repairing import RepairDialog
from muster_app.operations import access, passphrase
from muster_station.crew import staff
from muster_station.store.study import Study
from tests.support import gui
from tests.support.station import rehearsal_folder
from tests.support.studies import PASSPHRASE, protect_for_good, query


def answer(qtbot, title, *typed, who=None):
    dialog = gui.dialog(qtbot, title)
    if who:
        dialog.who.pick(who)
    for field, text in zip(dialog.findChildren(QLineEdit), typed, strict=False):
        field.setText(text)
    dialog.action.click()
    return dialog


def test_a_day_with_an_operator_and_an_experimenter(operator, qtbot, tmp_path):
    folder = tmp_path / "study"
    first, second = rehearsal_folder(folder, changes={"procedure.hide_outcome": True})
    with Study(folder) as study:
        passphrase.unlock_unasked(study)
        protect_for_good(study)
        passphrase.hold_in_memory(folder, study.vault.key)
        staff.add(study, "EX", "experimenter", "1111")
        staff.add(study, "OP", "operator", "2222")
    operator.window.open_study(folder)
    asked = answer(qtbot, "Who is operating?", "1111", who="OP")
    operator.until(lambda: "not the PIN of OP" in gui.texts(asked))
    answer(qtbot, "Who is operating?", "2222")
    station, desk = operator.opened().station, operator.desk
    assert not any(gui.find_button(station.sidebar, p) for p in ("Plan", "Review", "Offline"))

    operator.until(lambda: desk.isVisible() and desk.table.select(first))
    assert not desk.appointments.isVisible()
    gui.click(qtbot, desk, "Book…")
    answer(qtbot, "Book", "today")
    operator.until(lambda: desk.appointments.table.rows)
    assert [str(cell) for cell in desk.appointments.table.rows[0]][:3] == ["Any", first, "Expected"]
    desk.table.select(second)
    gui.click(qtbot, desk, "Withdraw…")
    gui.dialog(qtbot, "Withdraw").on_pick("erase")
    operator.until(lambda: f"{second} asked to be erased" in gui.texts(desk))
    gui.click(qtbot, desk, "Attendance…")
    assert "OP is an operator" in gui.texts(station.notice)
    assert station.sidebar.minimumSizeHint().height() <= operator.window.minimumHeight()

    station.sidebar.operator.click()
    gui.dialog(qtbot, "Hand over").who.pick("EX")
    gui.click(qtbot, gui.dialog(qtbot, "Hand over"), "Forgotten PIN…")
    answer(qtbot, "A new PIN for EX", "not the passphrase", "7777", "7777")
    operator.until(lambda: "not the passphrase of" in gui.texts(gui.open_dialog("A new PIN")))
    answer(qtbot, "A new PIN for EX", PASSPHRASE, "7777", "7777")
    gui.click(qtbot, station.sidebar, "Plan")
    gui.click(qtbot, station.sidebar, "Staff")
    operator.until(lambda: station.current == "Staff" and station.page("Staff").table.rows)
    gui.click(qtbot, station.page("Staff"), "Add…")
    answer(qtbot, "Add to the staff", "O2", "3333", "3333")
    operator.until(lambda: len(station.page("Staff").table.rows) == 3)
    station.sidebar.picked.emit("Results")
    operator.until(lambda: station.current == "Results")
    gui.click(qtbot, station.page("Results"), "Report…")
    report = gui.dialog(qtbot, "Write the report")
    for box in (report.formats[".pdf"], report.show_it):
        box.setChecked(False)
    report.action.click()
    operator.until(lambda: "Wrote" in gui.texts(station.notice))
    assert query(folder, "SELECT operator FROM events WHERE kind = 'export'") == [("EX",)]
    gui.click(qtbot, station.sidebar, "Desk")
    gui.click(qtbot, desk, "Attendance…")
    refused = answer(qtbot, "Export attendance")
    operator.until(lambda: "Nobody has attended" in gui.texts(refused))
    refused.reject()
    gui.click(qtbot, station.sidebar, "Staff")

    station.sidebar.operator.click()
    answer(qtbot, "Hand over", "3333", who="O2")
    operator.until(lambda: station.current == "Desk")
    assert query(folder, "SELECT operator FROM events WHERE kind = 'hand_over'") == [
        ("EX",),
        ("O2",),
    ]
    gui.click(qtbot, station.sidebar, "Results")
    operator.until(lambda: station.current == "Results")
    results = station.page("Results")
    results.tabs.setCurrentIndex(1)
    for button in ("Show outcomes", "Export…", "Report…", "Save interim analysis"):
        gui.click(qtbot, results, button)
    gui.settle(qtbot, operator.workspace)
    assert gui.find_button(results, "Show outcomes") and not gui.open_dialog()
    assert "see results, since the plan hides outcomes" in gui.texts(station.notice)


def test_a_loss_in_a_repair_waits_for_an_experimenter(operator, qtbot, tmp_path):
    rehearsal_folder(folder := tmp_path / "study")
    with Study(folder) as study:
        staff.add(study, "EX", "experimenter", "1111")
    done, window = [], operator.window
    dialog = RepairDialog(window, window.tasks.run, folder, "", done.append)
    dialog.open()
    dialog.accept_loss.setChecked(True)
    dialog.action.click()
    gui.dialog(qtbot, "An experimenter has to agree")
    assert not done
    answer(qtbot, "An experimenter has to agree", "1111")
    operator.until(lambda: done)
    access.sign_out()
