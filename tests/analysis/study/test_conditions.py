"""Results by planned condition."""

import json
import re
from collections import Counter

import numpy as np
import pytest
import scipy

from muster_analysis.presentation.tables import asked
from muster_analysis.stats.comparisons import unpaired_difference
from muster_analysis.study import analyse
from muster_app.gui.pages.results.messages import Plot, ResultsRequest, TableText
from muster_app.gui.pages.results.sheets import Sheets
from muster_station.plan import difference
from tests.support.reports import Report
from tests.support.scripted import Scripted, counts, system
from tests.support.studies import muster, query, simulated

MASK = {"levels": ["off", "on"], "change": "quick"}
LIGHT = {"levels": ["office", "dark"]}


class Lab(Scripted):
    """`fails(subject, system, levels)` says which genuine transactions are rejected."""

    fails = skips = staticmethod(lambda subject, system, levels: False)

    def _run(self, transaction, script, target):
        case = transaction.subject, transaction.system, dict(transaction.block.levels)
        if transaction.kind == "genuine" and self.skips(*case):
            return self.study.transactions.end(transaction.id, "not_run", "skipped")
        failed = transaction.kind == "genuine" and self.fails(*case)
        return super()._run(transaction, [10] if failed else script, target)

    def run(self, crew):
        subjects = self.enrolled(crew)
        for subject in subjects:
            self.visit(subject)
        return subjects


@pytest.fixture(scope="module")
def rehearsed(tmp_path_factory):
    """The mask raises face-a's FNMR from 3% to 45%. Nothing else has any effect."""
    finger = system(instances=["left thumb", "right thumb"])
    changes = {
        "visits.1.systems.finger": {"genuine": 1},
        "systems.finger": finger,
        "systems.face-a.matcher.settings.fnmr_under": {"mask": {"on": 0.45}},
        "systems.face-a.recognition.attempts_per_transaction": 1,
        "systems.face-b.matcher.settings.fnmr_under": None,
        "conditions.lighting.systems": ["face-a", "face-b"],
        "conditions.mask.systems": ["face-a", "face-b"],
        "environment.limits.illuminance": {"least": 300, "most": 800},
    }
    folder = tmp_path_factory.mktemp("conditions") / "study"
    return simulated(folder, 12, template="conditions", changes=changes)


def test_a_simulated_mask_is_recovered_and_nothing_else_is_found(rehearsed):
    results = analyse(rehearsed)
    found = {
        (name, effect.level, effect.measure): effect
        for name, own in results.systems.items()
        for effect in own.effects
        if effect.difference.significant
    }
    assert set(found) == {("face-a", "on", "fnmr"), ("face-a", "on", "frr")}
    mask = found["face-a", "on", "fnmr"]
    assert (mask.baseline, mask.paired) == ("off", True)
    assert mask.difference.low < 0.45 - 0.03 < mask.difference.high
    differing = [c for c in results.comparisons_by("mask") if c.difference.significant]
    assert [(c.measure, c.under) for c in differing] == [("frr", {"mask": "on"})]


def test_crossed_counts_are_those_of_plain_sql(rehearsed):
    done = muster("results", rehearsed, "--by", "Lighting,mask", "--json")
    printed = json.loads(done.stdout)
    by = printed["systems"]["face-a"]["by"]["lighting,mask"]
    sql = """SELECT l.level || ' × ' || m.level, sum(NOT accepted), count(*) FROM transactions
        JOIN transaction_conditions l ON l.transaction_id = id AND l.condition = 'lighting'
        JOIN transaction_conditions m ON m.transaction_id = id AND m.condition = 'mask'
        WHERE system = 'face-a' AND kind = 'genuine' GROUP BY 1"""
    shown = [(name, g["frr"]["errors"], g["frr"]["trials"]) for name, g in by["groups"].items()]
    assert sorted(shown) == query(rehearsed, sql)
    assert next(iter(by["groups"])) == "office × off"
    assert {effect["baseline"] for effect in by["effects"]} == {"office × off"}
    assert len({str(one["under"]) for one in printed["comparisons_by"]}) == 6
    assert list(printed["systems"]["finger"]["conditions"]) == ["characteristic"]


def test_what_is_varied_on_purpose_raises_no_warning(rehearsed):
    results = analyse(rehearsed)
    assert [flag for flag in results.flags if flag.kind in ("drift", "imbalance")] == []
    light = next(quantity for quantity in results.room if quantity.quantity == "illuminance")
    assert light.outside_limits == 0
    assert [one.readings.most <= one.limits.most for one in light.by_level] == [True] * 3
    slow, quick = results.level_balance.orders
    assert slow.positions == ((4, 4, 4),) * 3
    assert slow.predecessors == ((0, 4, 4), (4, 0, 4), (4, 4, 0))
    assert quick.positions == ((36, 36),) * 2


def test_fingers_are_paired_and_a_system_without_the_condition_says_so(rehearsed):
    finger = analyse(rehearsed).systems["finger"]
    found = {(e.level, e.baseline, e.paired) for e in finger.effects_by("characteristic")}
    assert found == {("right thumb", "left thumb", True)}
    (table,) = asked.breakdown(finger, "mask")
    assert table.rows[0][0].text == "It has not run under any level."


def test_handsets_are_compared_unpaired_and_never_for_a_few_people(tmp_path):
    changes = {"systems.phone.handsets": ["A", "B"], "visits": [{"genuine": 1}]}
    changes |= {"analysis.smallest_group": 3}
    folder = simulated(tmp_path / "study", 6, template="phone", changes=changes)
    phone = analyse(folder).systems["phone"]
    assert [(group.label, group.subjects) for group in phone.by("handset").groups] == [
        ("A", 3),
        ("B", 3),
    ]
    assert {(e.level, e.paired) for e in phone.effects_by("handset")} == {("B", False)}
    folder = simulated(tmp_path / "fewer", 5, template="phone", changes=changes)
    assert analyse(folder).systems["phone"].effects_by("handset") == ()


def test_the_report_gives_the_design_its_balance_and_the_effect(rehearsed):
    report = Report(rehearsed)
    assert report.table("The conditions")[1]["Systems"] == "face-a and face-b"
    assert (
        report.table("Levels of the conditions")[2]["Required in the room"]
        == "illuminance at most 10 lx"
    )
    assert report.table("on each system")[2]["Visit"] == "2, on finger"
    assert report.table("Visits by the position of each level")[0]["Position 3"] == "4"
    first, second = report.table("(FRR) under each level")
    assert [level for level, text in first.items() if "*" in text] == ["mask: on"]
    assert "*" not in str(second)
    summary = str(report.document.sections[0].blocks)
    assert re.search(
        r"mask “on” in place of “off”, the FRR of face-a rose from [\d.]+% to", summary
    )
    assert re.search(r"face-b had a lower FRR than face-a with [^.]*mask “on”", summary)
    assert "different conditions cannot be compared" in summary
    theirs = str(Report(rehearsed, "face-a").document)
    assert "condition 2: level 5" in theirs
    assert not [word for word in ("lighting:", "mask:", "dark", "face-b", "lamp") if word in theirs]


def test_the_results_page_has_a_tab_for_conditions(rehearsed):
    sheets = Sheets(analyse(rehearsed))
    reply = sheets.answer(ResultsRequest("conditions"))
    assert reply.outline.varies
    assert "lighting,mask" in reply.outline.factors
    assert Counter(map(type, reply.parts)) == {Plot: 2, TableText: 7}
    key = reply.parts[2].keys[0][3]
    assert sheets.answer(ResultsRequest("trials", key=key)).parts[0].rows


def test_systems_are_compared_only_under_what_both_met(tmp_path):
    """Both fail in the dark. b missed that level, and c has no such condition."""
    changes = {"conditions": {"light": LIGHT | {"systems": ["a", "b"]}}}
    with Lab(tmp_path / "study", changes, systems="abc", impostor=0) as lab:
        lab.fails = lambda subject, system, levels: levels.get("light") == "dark"
        lab.skips = lambda subject, system, levels: system == "b" and levels["light"] == "dark"
        lab.run(4)
        results = lab.results()
    assert [counts(own.rates["frr"]) for own in results.systems.values()] == [
        (4, 8),
        (0, 4),
        (0, 4),
    ]
    compared = [c for c in results.comparisons if c.measure == "frr"]
    assert [(counts(c.difference.first), c.difference.value) for c in compared] == [((0, 4), 0)] * 3
    assert [c.under for c in compared] == [{}, {"light": "office"}, {"light": "office"}]


def test_a_level_is_not_blamed_for_the_condition_that_came_with_it(tmp_path):
    chosen = [{"light": "office", "mask": "off"}, {"light": "dark"}]
    changes = {"conditions": {"light": LIGHT, "mask": MASK}, "combinations": chosen}
    with Lab(tmp_path / "study", changes, impostor=0) as lab:
        lab.fails = lambda subject, system, levels: levels["light"] == "dark"
        lab.run(3)
        effects = lab.results().systems["a"].effects
    sizes = {e.factor: e.difference.value for e in effects if e.measure == "frr"}
    assert sizes == {"light": 1, "mask": 0}


def test_a_condition_between_subjects_is_unpaired(tmp_path):
    changes = {"conditions": {"light": LIGHT | {"assigned": "between"}, "mask": MASK}}
    with Lab(tmp_path / "study", changes, impostor=0) as lab:
        lab.fails = lambda subject, system, levels: levels == {"light": "dark", "mask": "on"}
        lab.run(6)
        results = lab.results()
    found = {e.factor: e for e in results.systems["a"].effects if e.measure == "frr"}
    assert [(e.paired, e.difference.value) for e in found.values()] == [(False, 0.5), (True, 0.5)]
    assert [group.subjects for group in results.level_balance.groups] == [3, 3]


def test_another_mix_of_levels_is_no_drift_and_an_amended_level_splits(tmp_path):
    with Lab(tmp_path / "study", {"conditions": {"light": LIGHT}}, impostor=0, visits=3) as lab:
        lab.fails = lambda subject, system, levels: levels["light"] == "dark"
        subjects = lab.run(16)
        lab.amend(
            {
                "conditions": {
                    "light": {
                        "levels": {"dark": {"operator": "Off"}, "office": {}},
                        "enrolment": "office",
                    }
                }
            }
        )
        lab.skips = lambda subject, system, levels: levels["light"] == "office"
        for subject in subjects[1:]:
            lab.visit(subject)
        results = lab.results()
        assert list(results.systems) == ["a"]
        assert "drift" not in [flag.kind for flag in results.flags]
        lab.amend({"conditions": {"light": {"levels": ["office", "dim", "dark"]}}})
        lab.visit(subjects[0])
        assert list(lab.results().systems) == ["a (period 1)", "a (period 2)"]


def test_each_period_keeps_the_baseline_that_it_ran_under(tmp_path):
    light = {"systems": ["a"], **LIGHT}
    with Lab(tmp_path / "study", {"conditions": {"light": light}}, systems="ab", impostor=0) as lab:
        lab.fails = lambda subject, system, levels: levels.get("light") == "dark"
        lab.run(5)
        lab.amend({"conditions": {"light": light | {"levels": ["dark", "office"]}}})
        (line,) = difference.changes(*(version.plan for version in lab.study.plans.all()))
        assert line.endswith("office, dark → dark, office")
        lab.run(5)
        results = lab.results()
        for period, baseline, change in ((1, "office", 1), (2, "dark", -1)):
            label = f"a (period {period})"
            (effect,) = (e for e in results.systems[label].effects if e.measure == "frr")
            assert (effect.baseline, effect.difference.value) == (baseline, change)
            held = {c.under["light"] for c in results.comparisons if c.first == label}
            assert held == {baseline}


def test_an_unpaired_difference_is_welchs_with_one_more_error():
    chance = np.random.default_rng(3)
    a, b = chance.random(400) < 0.3, chance.random(600) < 0.2
    found = unpaired_difference((a, range(400)), (b, range(400, 1000)))
    welch = scipy.stats.ttest_ind(a.astype(float), b.astype(float), equal_var=False)
    assert found.value == pytest.approx(a.mean() - b.mean())
    assert found.value / found.standard_error == pytest.approx(welch.statistic, rel=0.01)
    assert unpaired_difference(([1], [1]), ([0, 0], [2, 3])).p_value is None
