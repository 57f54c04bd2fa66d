import pytest

from muster_app.gui.pages.results import outputs
from muster_app.gui.shell.workspace import Workspace
from muster_app.operations.writing import report_details
from muster_station.store.study import Study
from tests.support.gui import click, settle
from tests.support.gui import dialog as shown
from tests.support.reports import word_text
from tests.support.studies import query, simulated


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    changes = {"systems.finger-b": None, "systems.voice-d": None, "visits.2": None}
    return simulated(tmp_path_factory.mktemp("outputs") / "study", 2, changes=changes)


@pytest.fixture
def workspace(qtbot, folder):
    opened = Workspace(Study(folder))
    opened.notices = []
    opened.noticed.connect(lambda text, tone: opened.notices.append(text))
    yield opened
    opened.close()


def opened(kind, workspace):
    dialog = kind(None, workspace)
    dialog.open()
    return dialog


def submit(qtbot, workspace, dialog, place):
    dialog.place.line.setText(str(place))
    click(qtbot, dialog, dialog.action.text())
    settle(qtbot, workspace)


def test_a_second_export_gets_a_name_of_its_own(qtbot, workspace, tmp_path):
    for visits in ([True, True], [False, True]):
        dialog = opened(outputs.ExportDialog, workspace)
        for box, chosen in zip(dialog.visits, visits, strict=True):
            box.setChecked(chosen)
        submit(qtbot, workspace, dialog, tmp_path)
    logged = query(workspace.folder, "SELECT detail, value FROM events WHERE kind = 'export'")
    assert logged[-2:] == [
        (str(tmp_path / "study-data.db"), "sqlite export"),
        (str(tmp_path / "study-data-2.db"), "sqlite export of visit 2"),
    ]
    assert "study-data-2.db" in workspace.notices[-1]


def test_names_need_the_vault_and_never_go_to_a_supplier(qtbot, workspace, tmp_path):
    dialog = opened(outputs.ExportDialog, workspace)
    dialog.private["names"].setChecked(True)
    assert "personal data" in dialog.banner.text()
    submit(qtbot, workspace, dialog, tmp_path)
    assert "locked" in dialog.banner.text()
    assert not list(tmp_path.iterdir())
    dialog.reader.setCurrentIndex(1)
    assert not dialog.private["names"].isChecked()
    assert not dialog.private["names"].isEnabled()
    dialog.reject()


def test_tab_reaches_every_field_before_the_buttons(qtbot, workspace):
    dialog, stops = opened(outputs.ReportDialog, workspace), []
    for _ in range(12):
        stops.append(dialog.focusWidget())
        dialog.focusNextChild()
    assert stops[:2] == [dialog.reader, dialog.place.line]
    assert stops[3:7] == [*dialog.formats.values(), dialog.show_it]
    assert stops[-2:] == [dialog.cancel, dialog.action]
    dialog.reject()


def test_the_cover_is_filled_in_and_a_report_issued_while_the_study_is_open(
    qtbot, workspace, tmp_path
):
    dialog = opened(outputs.ReportDialog, workspace)
    click(qtbot, dialog, "Lab details…")
    lab = shown(qtbot, "Lab details")
    lab.fields["name"].setText("Example Lab")
    lab.fields["logo"].setText(str(tmp_path / "gone.png"))
    click(qtbot, lab, "Save")
    settle(qtbot, workspace)
    assert "gone.png" in lab.banner.text()
    lab.fields["logo"].clear()
    click(qtbot, lab, "Save")
    settle(qtbot, workspace)
    click(qtbot, dialog, "Client and conclusions…")
    own = shown(qtbot, "Client and conclusions")
    own.fields["approver"].setText("The manager")
    click(qtbot, own, "Save")
    settle(qtbot, workspace)

    dialog.show_it.setChecked(False)
    dialog.formats[".docx"].setChecked(True)
    dialog.reader.setCurrentIndex(2)
    dialog.place.line.setText(str(tmp_path))
    click(qtbot, dialog, "Issue…")
    issuing = shown(qtbot, "Issue the report")
    issuing.open_items.setText("--The declarations will follow.")
    click(qtbot, issuing, "Issue")
    settle(qtbot, workspace)
    assert (tmp_path / "study-report-face-c.pdf").read_bytes().startswith(b"%PDF")
    assert "finger-a" not in (tmp_path / "study-report-face-c.html").read_text(encoding="utf-8")
    text = word_text((tmp_path / "study-report-face-c.docx").read_bytes())
    assert all(words in text for words in ("Example Lab", "The manager", "--The declarations"))
    (issued,) = report_details.issued(workspace.folder)
    assert f"Issued report {issued}" in workspace.notices[-1]
    assert "draft" in workspace.notices[-1]
