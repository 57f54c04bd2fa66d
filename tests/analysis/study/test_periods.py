"""Plan versions and configuration periods: split where it matters, and pooled only on request."""

from random import Random

import pytest

from muster_station.desk import reception
from muster_station.errors import MusterError
from tests.support.scripted import LACKS, Voided, counts, system
from tests.support.studies import query


def by_period(results, key):
    return {label: counts(found.rates[key]) for label, found in results.systems.items()}


def test_a_new_threshold_splits_only_its_own_system(scripted):
    lab = scripted(systems="ab", impostor=0)
    before, after, barred = *lab.enrolled(2), *lab.register(1)
    lab.visit(barred, enrolment=[LACKS])
    lab.visit(before, genuine=[[55]])
    lab.amend({"systems.a.threshold": 60})
    assert list(lab.results().systems) == ["a", "b"], "nothing has been run under it yet"
    assert lab.results().systems["a"].plan.threshold == 50
    lab.visit(after, genuine=[[55]])
    lab.visit(barred)
    results = lab.results()
    assert by_period(results, "gfrr") == {
        "a (period 1)": (0, 1),
        "a (period 2)": (2, 2),
        "b": (1, 3),
    }
    assert set(by_period(results, "fte").values()) == {(1, 3)}, "no threshold bears on enrolment"
    assert results.systems["a (period 2)"].periods[0].changes == ("threshold: 50 → 60",)
    pooled = lab.results(pool=True)
    assert by_period(pooled, "gfrr") == {"a": (2, 3), "b": (1, 3)}
    assert by_period(pooled, "fte")["a"] == (1, 3)
    assert "Pooled on request" in pooled.systems["a"].notes[0]


@pytest.mark.parametrize(
    "change",
    [
        {"title": "Another title", "crew.size": 20, "analysis.confidence": 0.9},
        {"procedure.briefing.fr": "Bonjour"},
        {"guidance.recognition.script": "Please do it the way you did when you enrolled."},
        {"systems.b": system(), "visits.1.genuine": 2},
        {"systems.a.enrolment.transactions": 3},
    ],
)
def test_a_change_that_bears_on_no_result_splits_nothing(scripted, change):
    lab = scripted(impostor=0)
    before, after = lab.enrolled(2)
    lab.visit(before)
    lab.amend(change)
    lab.visit(after)
    assert lab.results().systems["a"].rates["frr"].subjects == 2


def test_a_threshold_set_between_enrolment_and_recognition_splits_nothing(scripted):
    lab = scripted(impostor=0)
    (subject,) = lab.enrolled(1)
    lab.amend({"systems.a.threshold": 60})
    lab.visit(subject)
    (found,) = lab.results().systems.values()
    assert (found.label, found.plan.threshold, found.rates["fte"].trials) == ("a", 60, 1)


def test_a_clock_that_is_set_back_reorders_no_period(scripted):
    lab = scripted(impostor=0)
    lab.visit(*lab.enrolled(1))
    lab.study.clock.skipped_s -= 86_400
    lab.amend({"systems.a.threshold": 60})
    lab.visit(*lab.enrolled(1))
    first, second = lab.results().systems.values()
    assert (first.plan.threshold, second.periods[0].changes) == (50, ("threshold: 50 → 60",))


def test_going_back_to_an_earlier_threshold_rejoins_its_period(scripted):
    lab = scripted(impostor=0)
    for subject, threshold in zip(lab.enrolled(3), (60, 70, 60), strict=True):
        lab.amend({"systems.a.threshold": threshold})
        lab.visit(subject)
    assert list(by_period(lab.results(), "frr").values()) == [(0, 2), (0, 1)]


@pytest.mark.parametrize("part", ["firmware", "serial"])
def test_a_probe_counts_under_the_equipment_that_took_it(scripted, part):
    lab = scripted(impostor=0)
    before, carried, barred = *lab.enrolled(2), *lab.register(1)
    lab.visit(barred, enrolment=[LACKS])
    lab.visit(before)
    setattr(lab, part, "2")
    (fresh,) = lab.enrolled(1)
    for subject in (carried, fresh, barred):
        lab.visit(subject)
    results = lab.results()
    assert list(by_period(results, "fte").values()) == [(1, 3), (0, 1)]
    assert list(by_period(results, "gfrr").values()) == [(0, 1), (1, 3)]
    later = results.systems["a (period 2)"]
    assert "1 transaction against a reference made with earlier equipment." in later.notes
    groups = {group.label: group.subjects for group in later.by("reference").groups}
    assert groups == {"earlier equipment": 2, "same equipment": 1}


def test_two_stations_with_the_same_model_are_one_period(scripted):
    lab = scripted(impostor=0)
    lab.visit(*lab.enrolled(1))
    lab.study.station.remember("station", "station-2")
    lab.serial = "2"
    lab.visit(*lab.enrolled(1))
    assert by_period(lab.results(), "frr") == {"a": (0, 2)}
    lab.firmware = "2"
    lab.enrolled(1)
    assert list(by_period(lab.results(), "fte").values()) == [(0, 2), (0, 1)]


def test_recognition_follows_the_rules_of_its_enrolment(scripted):
    lab = scripted(impostor=0)
    (strict,) = lab.register(1)
    lab.visit(strict, enrolment=[LACKS])
    lab.amend({"systems.a.enrolment.attempts_per_transaction": 5})
    (lenient,) = lab.enrolled(1)
    lab.visit(lenient)
    lab.visit(strict)
    results = lab.results()
    assert list(by_period(results, "fte").values()) == [(1, 1), (0, 1)]
    assert list(by_period(results, "gfrr").values()) == [(1, 1), (0, 1)]


def test_scores_of_opposite_direction_are_not_pooled(scripted):
    lab = scripted(impostor=0)
    before, after = lab.enrolled(2)
    lab.visit(before)
    lab.amend({"systems.a.scores": "distance"})
    lab.visit(after)
    with pytest.raises(MusterError, match="cannot be pooled"):
        _ = lab.results(pool=True).systems


def test_a_withdrawn_system_keeps_its_results(scripted):
    lab = scripted(systems="ab", impostor=0)
    before, after = lab.enrolled(2)
    lab.visit(before)
    lab.amend({"systems": {"a": system()}})
    lab.visit(after)
    results = lab.results()
    assert by_period(results, "frr") == {"a": (0, 2), "b": (0, 1)}
    assert [sums.unexplained for sums in results.reconciliation.values()] == [0, 0]
    assert [c.difference.subjects for c in results.comparisons if c.measure == "frr"] == [1]


@pytest.mark.parametrize("seed", range(5))
def test_whatever_changes_each_recognition_is_in_exactly_one_period(scripted, seed):
    lab, chance = scripted(visits=3), Random(seed)
    lab.enrolled(2)
    crew = lab.register(10)
    for subject in chance.sample(crew * 3, 27):
        change = chance.randrange(12)
        if change == 0:
            lab.firmware = chance.choice("123")
        elif change < 4:
            key = ("threshold", "enrolment.transactions", "recognition.attempts_per_transaction")
            lab.amend({f"systems.a.{key[change - 1]}": chance.randint(1, 3) * 20 ** (change == 1)})
        if change == 11 and lab.study.visits.of(subject):
            reception.miss(lab.study, subject)
            continue
        tries = [[chance.choice([10, 30, 70, "quality"]) for _ in "123"] for _ in "123"]
        enrolment = [[chance.choice(["ok", "quality"])] for _ in "123"]
        genuine = [Voided(tries[0]), tries[1]][chance.randrange(2) :]
        lab.visit(subject, enrolment=enrolment, genuine=genuine, impostor=tries[2:])
    split, pooled = lab.results(), lab.results(pool=True).systems["a"]
    assert len(split.systems) > 1
    for key in ("fta", "fnmr", "fmr", "frr", "far", "gfrr", "gfar"):
        ids = [id for part in split.systems.values() for id in part.rates[key].rows["id"]]
        assert sorted(ids) == sorted(pooled.rates[key].rows["id"])
    sql = """SELECT sum(1 - accepted), count(*) FROM transactions
        WHERE kind = 'genuine' AND disposition IN ('decided', 'undecided', 'barred')"""
    assert query(lab.folder, sql) == [counts(pooled.rates["gfrr"])]
    for part in split.systems.values():
        versions = split.frames.transactions.join(part.rates["frr"].rows, "id")["plan_version"]
        plans = [split.frames.plans[version].systems["a"] for version in versions]
        assert {(p.threshold, p.recognition) for p in plans} <= {
            (part.plan.threshold, part.plan.recognition)
        }
