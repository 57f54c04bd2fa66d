"""Keys, clicks and typed numbers, as other keyboards and desktops deliver them."""

import sys
from functools import partial

import pytest
import shiboken6
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QProxyStyle, QStyle, QWidget

from muster_app.gui.widgets import dialogs, forms
from muster_app.gui.widgets.keys import key_name
from muster_app.gui.widgets.table import TableView
from muster_app.gui.widgets.tasks import Tasks
from muster_station.errors import MusterError
from muster_station.typed import typed_number


def press(text, scan_code, virtual_key=0):
    key, plain = ord(text.upper()), Qt.KeyboardModifier.NoModifier
    return QKeyEvent(QEvent.Type.KeyPress, key, plain, scan_code, virtual_key, 0, text)


@pytest.mark.parametrize(
    ("platform", "text", "codes", "name"),
    [
        ("linux", "ф", (38,), "A"),
        ("linux", "λ", (46,), "L"),
        ("win32", "к", (0x13,), "R"),
        ("darwin", "т", (1, 0x2D), "N"),
        ("darwin", "д", (1, 0x25), "L"),
        ("darwin", "(", (1, 0x17), "5"),
        ("linux", "é", (11,), "2"),
        ("linux", "a", (24,), "A"),  # A French A, in the place of Q.
        ("linux", "y", (52,), "Y"),  # A German Y, in the place of Z.
        ("linux", ",", (58,), ","),  # A French comma, in the place of M.
    ],
)
def test_a_key_has_its_latin_name_in_any_layout(monkeypatch, platform, text, codes, name):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        assert key_name(press(text, *codes)) == name


@pytest.mark.parametrize("scanned", ["ы0042ц", "sàà'éw"])
def test_a_badge_scans_under_a_russian_or_french_layout(qtbot, monkeypatch, scanned):
    field = forms.CodeLine("Badge")
    qtbot.addWidget(field)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "linux")
        for text, code in zip(scanned, (39, 19, 19, 13, 11, 25), strict=True):
            QApplication.sendEvent(field, press(text, code))
    assert field.text().upper() == "S0042W"


class SingleClick(QProxyStyle):
    def styleHint(self, hint, *rest):
        single = hint == QStyle.StyleHint.SH_ItemView_ActivateItemOnSingleClick
        return 1 if single else super().styleHint(hint, *rest)


def test_one_click_only_selects_a_row_even_where_the_desktop_opens_with_it(qtbot):
    table, style, chosen, activated = TableView("Subject"), SingleClick(), [], []
    qtbot.addWidget(table)
    table.setStyle(style)
    table.set_rows([("first",)], ["S0001B"])
    table.chosen.connect(chosen.append)
    table.activated.connect(activated.append)
    table.show()
    row = table.visualRect(table.model().index(0, 0)).center()
    QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=row)
    assert activated and not chosen
    QTest.keyClick(table, Qt.Key.Key_Return)
    QTest.mouseDClick(table.viewport(), Qt.MouseButton.LeftButton, pos=row)
    assert chosen == ["S0001B"] * 2
    table.setStyle(None)


def test_enter_after_typing_neither_cancels_nor_does_a_dangerous_deed(qtbot):
    first, second = forms.line(), forms.line()
    dialog = dialogs.Dialog(None, "Erase?", "", first, second, action="Erase", danger=True)
    dialog.open()
    for field in (first, second, second):
        assert dialog.focusWidget() is field
        QTest.keyClick(field, Qt.Key.Key_Return)
    assert dialog.isVisible() and "“Erase”" in dialog.banner.text()
    dialog.reject()


def test_a_chosen_path_comes_once_and_after_its_dialog_has_closed(qtbot, tmp_path):
    parent, got = QWidget(), []
    qtbot.addWidget(parent)
    dialog = forms.ask_path(
        parent, "Where", "folder", lambda p: got.append((p, dialog.isVisible())), start=tmp_path
    )
    dialog.accept()
    assert got == [(tmp_path, False)]


@pytest.mark.parametrize(("typed", "value"), [("21,5", 21.5), ("0,125", 0.125), ("1.000", 1)])
def test_a_number_may_have_a_decimal_comma(typed, value):
    assert typed_number(typed) == value


def test_a_comma_that_could_set_off_thousands_is_refused():
    with pytest.raises(MusterError, match=r"Type 1200 or 1\.200"):
        typed_number("1,200")


def test_nothing_is_delivered_to_a_deleted_widget(qtbot):
    class Listener(QLabel):
        def hear(self, *news):
            heard.append(news)

    tasks, gone, alive, heard = Tasks(), Listener(), Listener(), []
    for listener, name in ((gone, "gone"), (alive, "alive")):
        tasks.post(partial(listener.hear, name))
    shiboken6.delete(gone)
    qtbot.waitUntil(lambda: bool(heard))
    assert heard == [("alive",)]
    tasks.close()


def test_a_second_press_does_not_repeat_a_dialogs_work(qtbot):
    dialog, tasks, done = dialogs.Dialog(None, "Undo?"), Tasks(), []
    for _ in range(2):
        dialog.attempt(tasks.run, partial(done.append, "undone"))
    qtbot.waitUntil(lambda: not tasks.busy)
    assert done == ["undone"]
    tasks.close()
