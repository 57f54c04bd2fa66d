"""The experimenter's page, with its real worker."""

import contextlib
import shutil

import msgspec
import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest

from muster_analysis.study import analyse
from muster_app.gui.pages.results import tracing
from muster_app.gui.pages.results.messages import Part, ResultsRequest, TableText
from muster_app.gui.pages.results.page import TABS, ResultsPage
from muster_app.gui.pages.results.sheet import Chart, ListingTable
from muster_app.gui.pages.results.sheets import Sheets
from muster_app.gui.shell.background import BackgroundUpkeep
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets import theme
from muster_drivers.encoding import encode_audio
from muster_drivers.process.host import Remote
from muster_station.desk import interim
from muster_station.store.study import Study
from tests.support import gui
from tests.support.scripted import Scripted
from tests.support.studies import query, simulated

CLAIM = {"system": "a", "measure": "frr", "below": 0.6, "method": "sequential", "good": 0.1}


@contextlib.contextmanager
def shown(qtbot, study):
    workspace = Workspace(study)
    errors = []
    workspace.failed.connect(errors.append)
    page = ResultsPage(workspace)
    page.resize(1160, 700)
    page.show()
    try:
        yield settled(qtbot, page)
    finally:
        workspace.closing.emit()
        page.close()
        workspace.close()
        qtbot.waitUntil(lambda: not page.findChildren(tracing.Analyst), timeout=60_000)
        page.deleteLater()
    assert not errors


def settled(qtbot, page):
    qtbot.waitUntil(
        lambda: gui.is_idle(page) and not (page.analyst and page.analyst.busy), timeout=60_000
    )
    return page


def tab(qtbot, page, topic):
    page.tabs.setCurrentIndex(list(TABS).index(topic))
    settled(qtbot, page)
    qtbot.waitUntil(lambda: all(t.isVisible() for t in tables(page)))
    return page


def tables(page):
    listed = page.sheet.findChildren(ListingTable)
    return [table for table in listed if any(table.listing is part for part in page.sheet.parts)]


def row(page, label):
    return next(row for table in tables(page) for row in table.rows if row[0] == label)


def click_rate(qtbot, page, label, title=""):
    table = next(table for table in tables(page) if table.listing.title.startswith(title))
    index = table.model().index([row[0] for row in table.rows].index(label), 1)
    QTest.mouseClick(
        table.viewport(), Qt.MouseButton.LeftButton, pos=table.visualRect(index).center()
    )
    settled(qtbot, page)
    return page.trace


def test_it_follows_a_running_study(qtbot, tmp_path):
    changes = {"claims": [CLAIM], "analysis.interim_after": [9]}
    lab = Scripted(tmp_path / "s", changes, systems="ab")
    with shown(qtbot, lab.study) as page:
        for topic in TABS:
            assert tab(qtbot, page, topic).sheet.parts, topic
        assert row(tab(qtbot, page, "rates"), "FRR")[2] == "unknown"

        notices = []
        page.workspace.noticed.connect(lambda text, tone: notices.append(text))
        BackgroundUpkeep(page.workspace, page)
        first, *others = lab.enrolled(8)
        lab.visit(first, genuine=[[20]], on="a")
        page.workspace.end_visit("finished")
        assert row(settled(qtbot, page), "FRR")[2] == "100%"
        assert "Rehearsal" in gui.texts(page)
        assert "interim analysis is due" in notices[0]
        qtbot.waitUntil(
            lambda: tab(qtbot, page, "claims") and "Continue testing." in gui.texts(page)
        )

        for subject in others:
            lab.visit(subject)
        gui.click(qtbot, page, "Save interim analysis")
        qtbot.waitUntil(lambda: len(notices) == 2, timeout=60_000)
        settled(qtbot, page)
        qtbot.waitUntil(lambda: "Stop: this claim is settled" in gui.texts(page))
        assert [kept.finished_visits for kept in interim.saved(lab.study)] == [16]
        assert "is due" not in gui.texts(page)
        chart = page.sheet.findChildren(Chart)[-1]
        assert "a: FRR below 60%" in chart.plot.svg
        assert bytes.fromhex(theme.colours().accent[1:]) in bytes(
            chart.grab().toImage().convertToFormat(QImage.Format.Format_RGB888).constBits()
        )
        for topic in TABS:
            assert not tab(qtbot, page, topic).grab().isNull()
        assert tables(page)[0].listing.title == "Interim analyses"

        trace = click_rate(qtbot, tab(qtbot, page, "times"), "a", "Seconds from the first")
        assert [row[4] for row in trace.trials.rows] == ["enrolled"] * 8
        trace.accept()
        page.sheet.rate_chosen.emit(tab(qtbot, page, "progress").sheet.parts[-1].keys[1][0])
        assert settled(qtbot, page).trace.trials.rows[0][4] == "rejected: attempt limit"
        page.trace.accept()

        effort = tables(tab(qtbot, page, "effort"))[0]
        effort.clicked.emit(effort.model().index(0, effort.listing.columns.index("FAR")))
        assert settled(qtbot, page).trace.trials.listing.title.endswith("a, 1, FAR")
        assert all(row[1] != row[2] for row in page.trace.trials.rows)
        page.trace.accept()

        tab(qtbot, page, "rates")
        QTest.keyClick(page.system, Qt.Key.Key_Down)
        assert row(settled(qtbot, page), "FRR")[2:6:2] == ("0%", "0")
        page.hide()
        assert page.analyst is None


def test_a_blind_study_warns_before_it_shows_outcomes(qtbot, tmp_path):
    lab = Scripted(tmp_path / "s", {"procedure.hide_outcome": True})
    lab.visit(lab.enrolled(2)[0])
    with shown(qtbot, lab.study) as page:
        assert page.sheet.parts
        assert not tab(qtbot, page, "rates").sheet.parts
        assert "hides outcomes" in gui.texts(page)
        gui.click(qtbot, page, "Show outcomes")
        assert row(settled(qtbot, page), "FRR")[2] == "0%"
        assert query(lab.folder, "SELECT operator FROM events WHERE kind = 'outcomes_shown'") == [
            ("AB",)
        ]
        page.workspace.begin_visit()
        assert not settled(qtbot, page).sheet.parts


def test_periods_are_pooled_only_on_request(qtbot, tmp_path):
    lab = Scripted(tmp_path / "s")
    before, after = lab.enrolled(2)
    lab.visit(before)
    lab.amend({"systems.a.threshold": 90})
    lab.visit(after)
    with shown(qtbot, lab.study) as page:
        tab(qtbot, page, "rates")
        assert (page.system.currentText(), row(page, "FRR")[2]) == ("a (period 1)", "0%")
        gui.click(qtbot, page, "Pool the periods")
        assert row(settled(qtbot, page), "FRR")[2] == "50%"


def test_a_worker_that_dies_is_reported_and_can_be_replaced(qtbot, tmp_path):
    with shown(qtbot, Scripted(tmp_path / "s").study) as page:
        page.analyst.process.kill()
        tab(qtbot, page, "rates")
        assert "stopped unexpectedly" in gui.texts(page)
        gui.click(qtbot, page, "Refresh")
        assert row(settled(qtbot, page), "FTE")


@pytest.fixture(scope="module")
def with_images(tmp_path_factory):
    """Made-up images, which the simulated matcher cannot use."""
    from PIL import Image

    base = tmp_path_factory.mktemp("images")
    for n in range(12):
        (base / "corpus" / str(n % 2)).mkdir(parents=True, exist_ok=True)
        Image.new("L", (64, 48), n).save(base / "corpus" / str(n % 2) / f"{n}.png")
    changes = {f"systems.{name}": None for name in ("finger-a", "finger-b", "voice-d")}
    return simulated(base / "s", 2, changes=changes, corpora={"face": base / "corpus"})


@pytest.mark.parametrize("unlocked", [True, False])
def test_a_rate_leads_to_its_samples(qtbot, with_images, tmp_path, unlocked):
    study = Study(shutil.copytree(with_images, tmp_path / "s"))
    if unlocked:
        study.unlock(None)
    with shown(qtbot, study) as page:
        trace = click_rate(qtbot, tab(qtbot, page, "rates"), "FTE")
        assert [row[1] for row in trace.trials.rows] == study.subjects.all()
        trace.trials.select(1)
        settled(qtbot, page)
        sql = """SELECT substr(sample_sha256, 1, 12) FROM presentations p
            JOIN attempts a ON a.id = p.attempt_id WHERE transaction_id = ? ORDER BY p.id"""
        stored = query(study.folder, sql, trace.trials.rows[1][0])
        assert [(row[4],) for row in trace.presentations.rows] == stored != []
        if unlocked:
            assert trace.sample.frame.size().toTuple() == (64, 48)
        else:
            assert trace.sample.frame is None
            assert "vault is locked" in gui.texts(trace)
        gui.click(qtbot, trace, "Close")
        assert page.trace is None


@pytest.mark.parametrize(("button", "title"), [("Report…", "report"), ("Export…", "Export")])
def test_the_report_and_the_export_are_a_click_away(qtbot, tmp_path, button, title):
    with shown(qtbot, Scripted(tmp_path / "s").study) as page:
        gui.click(qtbot, page, button)
        assert gui.dialog(qtbot, title).workspace is page.workspace
        gui.open_dialog(title).reject()


@pytest.mark.parametrize("template", ["watchlist", "voice"])
def test_every_tab_and_every_trace_of_other_kinds_of_study(tmp_path, template):
    sheets = Sheets(analyse(simulated(tmp_path / "s", 5, template=template)))
    parts = [part for topic in TABS for part in sheets.answer(ResultsRequest(topic)).parts]
    assert msgspec.json.decode(msgspec.json.encode(parts), type=list[Part]) == parts
    keys = {key for p in parts if isinstance(p, TableText) for row in p.keys for key in row} - {
        None
    }
    assert len(keys) > 30
    for key in keys:
        (listing,) = sheets.answer(ResultsRequest("trials", key=key)).parts
        assert {len(row) for row in listing.rows} == {len(listing.columns)}
        assert sheets.answer(ResultsRequest("presentations", key=listing.keys[0][0])).parts


def test_a_recording_is_played_only_between_visits(qtbot, with_images, tmp_path, monkeypatch):
    study, heard = Study(shutil.copytree(with_images, tmp_path / "s")), []
    study.unlock(None)
    recording = encode_audio(np.arange(800, dtype=np.int16), 16_000)
    monkeypatch.setattr(type(study.vault.files), "get", lambda *_: recording)
    monkeypatch.setattr(Remote, "play", lambda _, sample: heard.append(sample))
    with shown(qtbot, study) as page:
        trace = click_rate(qtbot, tab(qtbot, page, "rates"), "FTE")
        for running, expected in ((True, []), (False, [recording])):
            page.workspace.visit_running = running
            gui.click(qtbot, trace, "Play")
            settled(qtbot, page)
            assert heard == expected


def test_a_recording_is_drawn(qapp):
    tone = (8000 * np.sin(np.arange(24_000) / 5)).astype(np.int16)
    image, caption = tracing._picture(encode_audio(tone, 16_000), "#000000")
    assert caption == "1.5 s of sound at 16,000 Hz"
    assert image.pixelColor(100, image.height() // 2).alpha() == 255
