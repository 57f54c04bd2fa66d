"""Two subjects at two posts in the real windows, while the desk registers a third."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from muster_app.gui.post.window import PostWindow
from tests.support import gui
from tests.support.posts import floor_changes
from tests.support.station import rehearsal_folder
from tests.support.studies import query


def pair(operator, page, name, folder):
    window = PostWindow(operator.workspace.host.address, name, folder)
    window.show()
    window.screens.console.guard.repeat_s = window.screens.console.guard.reading_s = 0
    operator.until(lambda: page.posts.select(name))
    operator.click(page, "Pair…")
    at_host = gui.dialog(operator.qtbot, "Pair post")
    operator.click(window, "Pair with the host…")
    at_post = gui.dialog(operator.qtbot, "Is the code the same?")
    operator.until(lambda: at_host.action.isEnabled())
    assert at_host.code.text() in gui.texts(at_post)
    for dialog in (at_post, at_host):
        operator.click(dialog, "Same code")
    operator.until(window.badge.isEnabled)
    operator.no_dialog()
    window.operator.setText(f"op-{name}")
    return window


def register_a_third(operator):
    operator.station.show_page("Crew")
    operator.click(operator.station.page("Crew"), "Register…")
    dialog = gui.dialog(operator.qtbot, "Register")
    QTest.keyClicks(dialog.name, "Third Person")
    dialog.action.click()
    operator.until(lambda: len(operator.station.page("Crew").table.rows) == 3)


def test_two_posts_run_while_the_desk_registers(operator, tmp_path):
    folder = tmp_path / "study"
    subjects = rehearsal_folder(folder, "posts", floor_changes() | {"crew.fields": {}})
    operator.open(folder)
    station, workspace = operator.station, operator.workspace
    station.show_page("Floor")
    page = station.page("Floor")
    operator.click(page, "Start hosting…")
    operator.dialog("Start hosting").focusWidget().setText("127.0.0.1:0")
    operator.press("Return")
    operator.until(lambda: workspace.host and not workspace.hold)
    posts = {name: pair(operator, page, name, tmp_path) for name in "AB"}
    try:
        station.show_page("Desk")
        at = {}
        for subject in subjects:
            operator.until(lambda: not workspace.hold)
            operator.desk.check_in.offer(subject)
            operator.until(lambda s=subject: f"{s} is checked in" in gui.texts(station.notice))
            at[operator.subject_window.view.heading.removeprefix("Please go to post ")] = subject
        for order, news in (("AB", "Next: post"), ("BA", "is complete")):
            for window, first in zip(posts.values(), order, strict=True):
                QTest.keyClicks(window.badge, at[first])
                QTest.keyClick(window.badge, Qt.Key.Key_Return)
            operator.until(lambda: all(w.screens.console.view.question for w in posts.values()))
            if order == "AB":
                register_a_third(operator)
                assert sorted(workspace.study.running.values()) == ["A", "B"]
                operator.click(page, "Show the board")
                operator.until(lambda: all(s in gui.texts(page.board) for s in subjects))
            for window in posts.values():
                QTest.keyClick(window.screens.console, Qt.Key.Key_Space)
            operator.until(lambda n=news: all(n in gui.texts(w.news) for w in posts.values()))
    finally:
        for window in posts.values():
            window.quit()
        operator.until(lambda: not any(window.isVisible() for window in posts.values()))
        for window in posts.values():
            window.deleteLater()
    sql = "SELECT post, operator, count(*) FROM transactions WHERE accepted GROUP BY 1, 2"
    assert query(folder, sql) == [("A", "op-A", 4), ("B", "op-B", 4)]
    assert len(workspace.study.subjects.all()) == 3


def test_without_posts_the_desk_and_crew_work_during_a_visit(operator, tmp_path):
    door = {"crew.fields": {}}
    first, second = rehearsal_folder(tmp_path / "study", "door", door)
    operator.open(tmp_path / "study").check_in(first)
    asked, desk = operator.question(), operator.desk
    register_a_third(operator)
    operator.station.show_page("Desk")
    operator.until(lambda: desk.table.select(first))
    assert not desk.withdraw.isEnabled()
    assert desk.table.select(second) and desk.withdraw.isEnabled()
    desk.check_in.offer(second)
    operator.until(lambda: f"{second} is checked in" in gui.texts(operator.station.notice))
    assert (operator.console.view.subject, operator.console.view.question) == (first, asked)
    assert query(tmp_path / "study", "SELECT state FROM visits") == [("open",)] * 2


def test_a_study_can_be_opened_as_a_host(operator, tmp_path):
    rehearsal_folder(tmp_path / "study", "posts")
    operator.window.host_on = "127.0.0.1:0"
    operator.open(tmp_path / "study")
    assert operator.workspace.host is not None
    assert [check.name for check in operator.station.equipment.checks][2:] == ["sensor: room"]
    assert query(tmp_path / "study", "SELECT device FROM configurations") == [("sensor: room",)]
