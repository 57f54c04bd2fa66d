from PySide6.QtCore import Qt

from muster_app.gui.pages.crew.page import CrewPage
from muster_app.gui.shell.workspace import Workspace
from tests.support import gui
from tests.support.studies import PASSPHRASE, open_rehearsal, plan_text


def test_skin_tone_is_registered_by_a_swatch_that_gives_credit(qtbot, tmp_path):
    study = open_rehearsal(tmp_path / "study", plan_text("fido"), passphrase=PASSPHRASE)
    workspace = Workspace(study)
    qtbot.addWidget(page := CrewPage(workspace))
    page.show()
    gui.settle(qtbot, workspace)
    gui.click(qtbot, page, "Register…")
    dialog = gui.dialog(qtbot, "Register a subject")
    swatches = dialog.fields["skin_tone"]
    assert (swatches.value(), "CC BY 4.0" in gui.texts(swatches)) == ("", True)
    qtbot.keyClick(swatches.declined, Qt.Key.Key_Space)
    assert swatches.value() == "declined"
    gui.click(qtbot, swatches, "7")
    dialog.action.click()
    qtbot.waitUntil(lambda: study.subjects.all() != [], timeout=60_000)
    gui.settle(qtbot, workspace)
    assert [row["skin_tone"] for row in study.subjects.demographics()] == [7]
    while left := gui.open_dialog():
        left.accept()
    workspace.close()
