import pytest

from muster_app.gui.pages.offline.page import OfflinePage
from muster_app.gui.shell.workspace import Workspace
from muster_station.store.study import Study
from tests.support import gui
from tests.support.offline import expected_scores, matcher, new_study, stored_scores, write_corpus


@pytest.fixture
def page(qtbot, tmp_path):
    workspace = Workspace(Study(new_study(tmp_path / "s", matcher(pause_s=0.02))))
    shown = OfflinePage(workspace)
    qtbot.addWidget(shown)
    shown.show()
    gui.settle(qtbot, workspace)
    yield shown
    workspace.close()


def run_dialog(qtbot, page, corpus):
    gui.click(qtbot, page, "Run…")
    dialog = gui.dialog(qtbot, "Run offline")
    dialog.samples.setCurrentIndex(1)
    dialog.corpus.line.setText(str(corpus))
    return dialog


def test_a_run_can_be_stopped_and_taken_up_again(qtbot, page, tmp_path):
    corpus = write_corpus(tmp_path / "c")
    assert not page.report.isEnabled()
    dialog = run_dialog(qtbot, page, corpus)
    gui.click(qtbot, dialog, "Run")
    qtbot.waitUntil(lambda: "Comparisons of face" in dialog.status.text(), timeout=60_000)
    gui.click(qtbot, dialog, "Stop")
    gui.settle(qtbot, page.workspace)
    assert "was stopped" in dialog.banner.text() and "not finished" in page.banner.text()
    gui.click(qtbot, dialog, "Run")
    gui.settle(qtbot, page.workspace)
    assert gui.open_dialog() is None and page.report.isEnabled() and not page.banner.text()
    assert page.table.rows[0][:2] == ["face", "108"]
    assert dict(page.details.rows)["People"] == "6 enrolled"
    assert stored_scores(page.workspace.folder, corpus) == expected_scores(corpus)


def test_the_dialog_says_what_it_finds_before_a_run(qtbot, page, tmp_path):
    dialog = run_dialog(qtbot, page, write_corpus(tmp_path / "parent" / "c").parent)
    qtbot.waitUntil(lambda: "do not say whose sample" in dialog.found.text())
    dialog.subject_from.setText("c/([^/]+)/")
    qtbot.waitUntil(lambda: "Found 6 people and 24 samples" in dialog.found.text())
    gui.click(qtbot, dialog, "Cancel")


def test_the_dialog_warns_of_a_cluster_and_explains_a_wrong_folder(qtbot, page, tmp_path):
    dialog = run_dialog(qtbot, page, tmp_path / "nowhere")
    dialog.scheduler.setText("tcp://127.0.0.1:1")
    assert "will leave this machine" in dialog.banner.text()
    gui.click(qtbot, dialog, "Run")
    assert "not a tls:// address" in dialog.banner.text()
    dialog.unencrypted.click()
    assert "may travel unencrypted" in dialog.banner.text()
    dialog.scheduler.clear()
    gui.click(qtbot, dialog, "Run")
    gui.settle(qtbot, page.workspace)
    assert "is not a folder" in dialog.banner.text()
    gui.click(qtbot, dialog, "Cancel")
    assert gui.open_dialog() is None
