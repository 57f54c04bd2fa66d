"""The summary's answer, the plan's tables, and the wording that a client reads."""

import re

import pytest

from muster_analysis.presentation import det_chart
from muster_analysis.presentation.tables import overview, scores
from muster_analysis.report.document import Bullets, CodeBlock, Table
from muster_analysis.report.sections import plan
from muster_analysis.report.writer import Writer
from muster_analysis.stats.det import det_curve
from muster_analysis.study import analyse
from muster_analysis.study.anonymity import either
from muster_app.gui.pages.results.messages import Plot, Remark, ResultsRequest, TableText
from muster_app.gui.pages.results.sheets import Sheets
from muster_station.store.snapshot import Snapshot
from muster_station.store.study import create
from tests.support.reports import Report
from tests.support.studies import plan_text, simulated

CHANGES = {
    "visits": [{"genuine": 2, "impostor": 1}],
    "systems.face-c": None,
    "systems.voice-d": None,
    "systems.finger-a.source.settings": {"name": "a"},
    "systems.finger-b.source.settings": {"name": "b"},
    "systems.finger-a.matcher.settings.fnmr": 0.99,
    "systems.finger-b.matcher.settings.fnmr": 0.001,
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return simulated(tmp_path_factory.mktemp("summary") / "study", 10, changes=CHANGES)


@pytest.fixture(scope="module")
def report(study):
    return Report(study)


def test_the_first_finding_names_the_better_system_with_both_rates(report):
    findings = next(b for b in report.document.sections[0].blocks if type(b) is Bullets).items
    worse, better = report.table("lower is better")
    frr = "Right person refused (FRR)"
    assert findings[0].startswith("finger-b did better than finger-a, with 95% confidence.")
    assert f"{frr}: {better[frr]} against {worse[frr]} (lower by" in findings[0]
    assert "FAR" not in findings[0]


def test_the_summary_has_one_chart_with_every_system(report):
    (chart,) = [f for f in report.figures if f.caption.startswith("Figure 1-")]
    assert ">finger-a<" in chart.svg and ">finger-b<" in chart.svg


def test_code_and_digests_stand_only_in_annexes(report):
    body = [b for s in report.document.sections if not s.is_annex for b in s.blocks]
    assert CodeBlock not in map(type, body)
    assert CodeBlock in map(type, report.blocks)
    assert report.results.frames.snapshot.heads_digest not in str(body)


def test_the_results_page_compares_the_systems_side_by_side(study):
    verdict, table, chart, *_ = Sheets(analyse(study)).answer(ResultsRequest("times")).parts
    assert (type(verdict), type(table), type(chart)) == (Remark, TableText, Plot)
    assert verdict.text.startswith("finger-b did better")
    assert [row[0].splitlines()[::2] for row in table.rows] == [
        [name, "threshold 50"] for name in ("finger-a", "finger-b")
    ]


def test_times_taken_by_hand_are_marked_beside_the_others(study):
    systems = list(analyse(study).systems.values())
    systems[1].plan = systems[1].plan.model_copy(update={"keyed": True})
    (summary,) = overview.side_by_side(systems)
    assert [row[-1].detail for row in summary.rows][1:] == ["timed by hand"]
    assert "cannot be compared" in summary.note
    for table in (scores.times(systems), scores.throughput(systems)):
        assert {row[0].text for row in table.rows} == {"finger-a", "finger-b (timed by hand)"}


def test_throughput_allows_for_the_time_between_people(report):
    for row in report.table("at one device"):
        mean_s = float(row["Mean time in use (s)"])
        assert int(row["With 10 s between people"]) == pytest.approx(3600 / (mean_s + 10), abs=1)


def test_the_plan_is_tabulated_without_its_secrets(tmp_path):
    settings = {"url": "rtsp://me:hush@camera/1", "api_key": 'hush "x"\nhush', "gain": 2.5}
    create(tmp_path / "s", plan_text(changes={"systems.finger-a.source.settings": settings}))
    with Snapshot(tmp_path / "s") as snapshot:
        out = Writer(snapshot.plan, snapshot.folder)
        plan.write(out, snapshot)
    tables = [b for b in out.sections[0].blocks if type(b) is Table]
    shown = {row[0].text: row[1].text for row in tables[0].rows}
    assert "hush" not in str(out.sections)
    assert (shown["Source, url"], shown["Source, gain"]) == ("rtsp://***@camera/1", "2.5")
    assert shown["Recognition, attempt (s)"] == "0 to 30"


def test_a_det_chart_spans_only_the_range_that_has_data():
    mated, non_mated = [*range(995, 1995)], [*range(1000)]
    svg = det_chart.det({"a": det_chart.Det(det_curve(mated, non_mated))})
    ticks = [float(tick) for tick in re.findall(r">([\d.]+)%<", svg)]
    assert (min(ticks), max(ticks)) == (0.1, 5)


@pytest.mark.parametrize(
    ("groups", "label"),
    [
        (["under 30", "30-49"], "under 50"),
        (["30-49", "50+"], "30+"),
        (["1-2", "3-4", "7-8"], "1-4 or 7-8"),
        (["under 30", "30-49", "50+"], "all"),
        (["under 30", "50+"], "under 30 or 50+"),
        (["male", "other"], "male or other"),
    ],
)
def test_merged_bands_that_adjoin_read_as_one(groups, label):
    assert either(groups) == label
