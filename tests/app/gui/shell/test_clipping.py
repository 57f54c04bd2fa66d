"""Lists and dialogs show all of their contents."""

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from muster_app.gui.shell.questions import ask_approval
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
