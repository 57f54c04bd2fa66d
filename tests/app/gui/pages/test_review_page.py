"""A swapped visit is found and mended in the real windows. Other verdicts are given in Python."""

import shutil
from types import SimpleNamespace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from muster_analysis.offline.results import offline_results
from muster_analysis.study import analyse
from muster_app.gui.pages.offline.page import OfflinePage
from muster_app.gui.pages.results.messages import ResultsRequest
from muster_app.gui.pages.results.sheet import Chart
from muster_app.gui.pages.results.sheets import Sheets
from muster_app.gui.pages.results.tracing import TraceDialog
from muster_app.gui.shell.workspace import Workspace
from muster_app.operations import offline
from muster_app.operations.rehearsing import rehearsal
from muster_app.operations.review import cases
from muster_app.operations.review.finding import Findings, errors_of
from muster_station.desk import verdicts
from muster_station.desk.verdicts import Ruling
from muster_station.errors import MusterError
from muster_station.runner.attending.unattended import recruit
from muster_station.store.study import Study
from tests.support import gui
from tests.support.offline import invoke
from tests.support.reports import Report
from tests.support.station import simulated_system
from tests.support.studies import open_rehearsal, plan_text

PLAN = {
    "systems": {"alpha": simulated_system("alpha"), "beta": simulated_system("beta", "face")},
    "visits": [{}, {"genuine": 2, "impostor": 2}],
    "environment": None,
}
HEADLINE = ("fte", "fnmr", "fmr", "frr", "far")


def rehearse(folder, *, swapped):
    with open_rehearsal(folder, plan_text("simulated", PLAN)) as study:
        pair = recruit(study, 6)[:2]
        for subject, comer in (pair, pair[::-1]) if swapped else ():
            rehearsal.plant_wrong_person(study, subject, 2, comer)
        rehearsal.simulate(study, 6, {})
    return pair


def headline(folder):
    systems = analyse(folder).systems
    return {(name, key): systems[name].rates[key].value for name in systems for key in HEADLINE}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("swapped") / "s"
    pair = rehearse(folder, swapped=True)
    with Study(folder) as study:
        study.unlock(None)
        request = offline.OfflineRequest(systems=["alpha"], workers=1)
        offline.run(study, offline.jobs(study, request, print), request)
    return folder, pair


@pytest.fixture
def swapped(original, tmp_path):
    return shutil.copytree(original[0], tmp_path / "s"), original[1]


@pytest.fixture
def study(swapped):
    with Study(swapped[0]) as opened:
        opened.unlock(None)
        yield opened


def test_a_swapped_visit_is_found_and_mended(operator, swapped, tmp_path):
    folder, pair = swapped
    rehearse(tmp_path / "clean", swapped=False)
    clean, spoilt = headline(tmp_path / "clean"), headline(folder)
    assert spoilt["alpha", "frr"] == pytest.approx(1 / 3)
    operator.open(folder).station.sidebar.picked.emit("Review")
    operator.until(lambda: operator.station.current == "Review")
    page = operator.station.page("Review")
    operator.click(page, "Open the queue")
    viewer = operator.dialog("Review")
    assert len(viewer.queue) == 7

    def give(key, *keys):
        operator.press(key)
        asked = operator.dialog("Reassign" if key == "R" else "Sound")
        operator.press(*keys, "Return")
        operator.until(lambda: gui.open_dialog("Reassign" if key == "R" else "Sound") is not asked)

    def is_alike():
        operator.settle()
        return viewer.probe.picture.image == viewer.reference.picture.image

    while page.viewer is not None:  # As a person would, it goes by the pictures alone.
        alike, shown = is_alike(), gui.texts(viewer)
        assert not any(word in shown.lower() for word in ("alpha", "beta", "wrong", "random"))
        if "both are" in shown and not alike:
            operator.press("C")
            assert is_alike() and viewer.whose.value() in pair
            give("R", "1", "0")
        else:
            give("S", "1")
        operator.settle()
    assert headline(folder) == clean
    assert "No case is waiting" in gui.texts(page)
    assert offline_results(operator.workspace.study).outdated == ["alpha"]

    operator.click(page, "Show suspects and scores…")
    operator.click(operator.dialog("Show suspects"), "Show")
    operator.until(lambda: page.findChildren(Chart))
    assert "Nothing looks wrong." in gui.texts(page)

    report = Report(folder)
    rates = report.table("Headline rates before and after the review")
    (frr,) = (row for row in rates if (row["System"], row["Rate"]) == ("alpha", "FRR"))
    assert (frr["Before review"], frr["After review"]) == ("33.3%", "0%")
    counts = [list(row.values())[:6] for row in report.table("Verdicts")]
    assert counts[0] == ["Suspect: wrong person", "1", "1", "0", "0", "1"]
    assert counts[1][0] == "Drawn at random" and int(counts[1][1]) >= 5


def test_a_void_visit_leaves_the_rates_and_the_next_offline_run(study):
    spoilt = headline(study.folder)
    (before,) = offline_results(study).runs.values()
    missed = errors_of(study, before.run.id, "fnmr")
    assert len(missed) == before.rates["fnmr"].errors > 0
    for suspect in Findings(study.folder).suspects:
        verdicts.give(study, suspect.trials[0], Ruling("void", "wrong_subject", whole=True))
    assert not Findings(study.folder).suspects
    assert not any(headline(study.folder).values()) and any(spoilt.values())
    request = offline.OfflineRequest(systems=["alpha"], workers=1)
    offline.run(study, offline.jobs(study, request, print), request)
    report = Report(study.folder, "alpha")
    assert {row["System"] for row in report.table("before and after the review")} == {"alpha"}
    assert any("Only 0 of the 2 verdicts" in getattr(b, "text", "") for b in report.blocks)
    offline_rates = report.table("Offline rates before and after the review")
    assert [row["Before review"] != row["After review"] for row in offline_rates[2:]] == [True] * 2


@pytest.mark.parametrize(
    ("verdict", "reason", "is_outdated"),
    [("sound", "cannot_tell", False), ("link", "same", True), ("re_enrol", "wrong_subject", True)],
)
def test_other_verdicts_settle_a_suspect_and_the_study_stays_whole(
    study, swapped, verdict, reason, is_outdated
):
    found, (first, second) = Findings(study.folder), swapped[1]
    (case,) = (found.case(s) for s in found.suspects if s.subjects[0] == second)
    other = first if verdict == "link" else second
    ruling = Ruling(verdict, reason, "Seen by two", whole=True, other=other)
    cases.rule(study, case, cases.exhibits(study, case)[0], ruling)
    left = Findings(study.folder).suspects
    assert ("wrong_person", second) not in [(s.kind, s.subjects[0]) for s in left]
    assert bool(offline_results(study).outdated) == is_outdated
    assert b"Seen by two" not in (study.folder / "study.db").read_bytes()
    study.close()
    assert invoke("crew", "erase", study.folder, first, "--yes").exit_code == 0
    assert invoke("verify", study.folder).exit_code == 0
    Findings(study.folder).queue()


@pytest.mark.parametrize(
    ("verdict", "reason"), [("reassign", "samples"), ("re_enrol", "empty_sample")]
)
def test_a_verdict_on_two_subjects_outlasts_the_erasure_of_one(study, swapped, verdict, reason):
    trial = Findings(study.folder).suspects[0].trials[0]
    booked = study.transactions.get(trial).subject
    (other,) = set(swapped[1]) - {booked}
    verdicts.give(study, trial, Ruling(verdict, reason, whole=True, other=other))
    assert len(Findings(study.folder).given) == 1
    came = study.transactions.get(trial).subject
    study.close()
    assert invoke("crew", "erase", study.folder, came, "--yes").exit_code == 0
    assert invoke("verify", study.folder).exit_code == 0
    found = Findings(study.folder)
    found.queue()
    assert [review.verdict for review in found.given] == [verdict]
    assert Report(study.folder).table("Headline rates before and after the review")


def test_a_refused_verdict_leaves_nothing(study, swapped):
    trial = Findings(study.folder).suspects[0].trials[0]
    other = next(s for s in study.subjects.all() if s not in swapped[1])
    for ruling in (Ruling("void", "low_score"), Ruling("reassign", "samples", other=other)):
        with pytest.raises(MusterError, match=r"listed reasons|has had visit 2"):
            verdicts.give(study, trial, ruling)
    assert not Findings(study.folder).given


def test_error_counts_open_in_the_viewer(qtbot, study):
    workspace = Workspace(study)
    page = OfflinePage(workspace)
    qtbot.addWidget(page)
    page.show()
    gui.settle(qtbot, workspace)
    page.details.select([row[0] for row in page.details.rows].index("FMR"))
    gui.click(qtbot, page, "View the errors")
    viewer = gui.dialog(qtbot, "Review")
    gui.settle(qtbot, workspace)
    assert len(viewer.queue) == offline_results(study).runs["alpha"].rates["fmr"].errors
    assert "are two people" in gui.texts(viewer)
    assert viewer.probe.picture.image == viewer.reference.picture.image
    QTest.keyClick(viewer, Qt.Key.Key_Plus)
    assert viewer.probe.zoom == viewer.reference.zoom > 1
    viewer.accept()

    sheets = Sheets(analyse(study.folder))
    rates = sheets.answer(ResultsRequest("rates", "beta")).parts[0]
    key = rates.keys[[row[0] for row in rates.rows].index("FRR")][0]
    analyst = SimpleNamespace(ask=lambda request, done: done(sheets.answer(request)))
    trace = TraceDialog(page, workspace, analyst, key)
    trace.open()
    gui.click(qtbot, trace, "Open in the viewer")
    viewer = gui.dialog(qtbot, "Review")
    gui.settle(qtbot, workspace)
    assert len(viewer.queue) == 4
    assert viewer.probe.picture.image != viewer.reference.picture.image
    viewer.accept()
    trace.accept()
    workspace.close()
