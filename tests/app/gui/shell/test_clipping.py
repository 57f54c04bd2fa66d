"""Lists and dialogs show all of their contents."""

from PySide6.QtWidgets import QPlainTextEdit, QPushButton, QWidget

from muster_app.gui.shell.questions import ask_approval
from muster_app.gui.shell.sidebar import Sidebar
from muster_app.gui.widgets import theme
from muster_app.gui.widgets.forms import Picker
from muster_drivers.process.trust import PlugIn


def test_a_narrow_boxs_list_is_as_wide_as_its_longest_entry(qtbot):
    longest = "Found: a reader with a long name, on the second port of the hub (libfprint)"
    box = Picker({0: "None", 1: longest})
    qtbot.addWidget(box)
    box.setFixedWidth(140)
    box.show()
    box.showPopup()
    view = box.view()
    assert view.viewport().width() >= view.sizeHintForColumn(0) > 140
    assert view.viewport().height() >= 2 * view.sizeHintForRow(0)
    box.hidePopup()


def test_every_plug_in_can_be_read_before_it_is_approved(qtbot):
    window = QWidget()
    qtbot.addWidget(window)
    window.resize(1366, 768)
    files = (("adapter.py", "ab" * 32), ("model.onnx", "cd" * 32))
    plug_ins = [PlugIn("/a/long/path" * 14, "{}", "/studies/gates", files)] * 3
    dialog = ask_approval(window, None, plug_ins, None)
    qtbot.waitExposed(dialog)
    assert dialog.findChild(QPlainTextEdit).verticalScrollBar().maximum() == 0
    dialog.reject()


def test_the_sidebar_shows_every_page_in_a_low_window(qtbot, qapp):
    theme.apply(qapp)
    sidebar = Sidebar()
    qtbot.addWidget(sidebar)
    sidebar.set_study("A study with a title that takes several lines", "live", "AB")
    sidebar.set_visit_running(True)
    sidebar.setFixedHeight(600)
    sidebar.show()
    for button in sidebar.findChildren(QPushButton):
        assert button.height() >= button.sizeHint().height(), button.text()
