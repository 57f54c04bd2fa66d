"""The matrix's shortcuts against plain counting, and against the statistics on lists."""

import json

import numpy as np
import pytest

import muster_analysis as ma
from muster_analysis.offline import matrix, paired
from muster_analysis.offline.crossed import crossed_rate
from muster_analysis.offline.measures import measure
from muster_analysis.scores import evaluate
from muster_analysis.scores.evaluation import Comparisons
from muster_analysis.stats.intervals.methods import METHODS
from muster_station.plan.model import Analysis
from muster_station.ports import Identity
from muster_station.store.offline.records import (
    OfflineRun,
    Origin,
    RunLayout,
    SampleRecord,
    Setup,
    SubjectRecord,
)


def made_up(seed=0, *, enrolled=12, failed=2, outside=2, apart=2.5, distance=False, version="1"):
    chance = np.random.default_rng(seed)
    standings = ["enrolled"] * enrolled + ["failed"] * failed + ["outsider"] * outside
    people = [
        SubjectRecord(
            f"s{n}", standing, 0.1, {"hand": "left" if n < 2 else "right" if n % 2 else "both"}
        )
        for n, standing in enumerate(standings)
    ]
    owners = chance.permutation(np.repeat(np.arange(len(people)), 5))
    lost = chance.random(owners.size) < 0.1
    scores = chance.normal(size=(owners.size, enrolled)).round(1)
    scores += apart * (owners[:, None] == np.arange(enrolled))
    scores[lost[:, None] | (chance.random(scores.shape) < 0.02)] = np.nan
    entries = [
        SampleRecord(f"s{owner}", str(n), "probe", "detection" * bool(lost[n]), None, 0.1)
        for n, owner in enumerate(owners)
    ]
    entries += [
        SampleRecord(p.subject, "e", "enrolment", "quality") for p in people[enrolled:][:failed]
    ]
    sign, origin = -1 if distance else 1, Origin("c", "folder", "c", "c")
    setup = Setup(
        "m", "face", "verification", distance, sign * 1.2, 1, "m", Identity(firmware=version),
        version, False, 1, 3, None, 0, origin, False, "{}",
    )  # fmt: skip
    packed = bytearray((sign * scores).tobytes())
    return (
        OfflineRun(version, RunLayout(setup, people, entries), packed, [], [], ""),
        scores,
        owners,
    )


def counts(rate):
    return rate.errors, rate.trials


@pytest.mark.parametrize("seed", range(25))
def test_a_rate_from_a_table_equals_the_rate_from_a_list(seed):
    chance = np.random.default_rng(seed)
    targets = chance.integers(1, 9)
    shape = targets + chance.integers(1, 5), targets
    trials = chance.integers(0, 5, shape, np.int32) * (chance.random((shape[0], 1)) < 0.8)
    np.fill_diagonal(trials, 0)
    errors = chance.binomial(trials, chance.choice([0, 0.05, 0.5, 1])).astype(np.int32)
    presenters, claimed = np.indices(shape).reshape(2, -1)
    for method in METHODS:
        listed = ma.rate(errors.ravel(), presenters, claimed, trials=trials.ravel(), method=method)
        crossed = crossed_rate(errors, trials, 0.95, method)
        assert crossed.as_json() == pytest.approx(listed.as_json())


@pytest.mark.parametrize("distance", [False, True])
def test_the_json_is_that_of_muster_scores(distance, monkeypatch):
    monkeypatch.setattr(matrix, "_SCORES_AT_ONCE", 100)
    run, scores, owners = made_up(distance=distance)
    probes, references = np.indices(scores.shape).reshape(2, -1)
    sign, mated = -1 if distance else 1, owners[probes] == references
    listed = Comparisons(sign * scores.ravel(), mated, owners[probes], references, probes, distance)
    expected = evaluate(listed, sign * 1.2).as_json()
    found = json.loads(json.dumps(measure(run, Analysis()).as_json(), allow_nan=False))
    for name, rate in expected.pop("at_threshold").items():
        assert found["at_threshold"][name] == pytest.approx(rate), name
    del expected["eer_interval"]
    assert {key: found[key] for key in expected} == expected


def test_generalised_rates_count_failures_to_enrol_and_to_acquire():
    run, scores, owners = made_up(3)
    rates = measure(run, Analysis()).rates
    mates = [row[owner] for row, owner in zip(scores, owners, strict=True) if owner < 12]
    rejected = sum(not score >= 1.2 for score in mates)
    accepted = int((scores >= 1.2).sum()) - (60 - rejected)
    assert counts(rates["fte"]) == (2, 14)
    assert counts(rates["fta"]) == (np.isnan(scores).all(1).sum(), 80)
    assert counts(rates["frr"]) == (rejected, 60)
    assert counts(rates["gfrr"]) == (rejected + 10, 70)
    assert counts(rates["far"]) == (accepted, 80 * 12 - 60)
    assert counts(rates["gfar"]) == (accepted, 80 * 14 - 70)


def test_the_open_set_points_meet_their_targets():
    run, scores, owners = made_up(1, enrolled=30)
    points = measure(run, Analysis()).open_set
    others = np.where(owners[:, None] == np.arange(30), np.nan, scores)
    assert [point.target for point in points] == [0.1, 0.01]
    for point in points:
        assert point.fpir.errors == (others >= point.threshold).any(1).sum()
        assert point.fpir.value <= point.target


def test_groups_add_up_and_a_small_one_cannot_be_worked_out():
    run, _, _ = made_up()
    found = measure(run, Analysis(smallest_group=1))
    for key in ("fte", "fta", "fnmr", "fmr", "fnir"):
        parts = [counts(segment.rates[key]) for segment in found.segments]
        assert tuple(np.sum(parts, 0)) == counts(found.rates[key])
    shown = {s.group: s.subjects for s in measure(run, Analysis()).segments}
    assert min(shown.values()) >= 5 > min(s.subjects for s in found.segments)
    assert sum(shown.values()) == sum(s.subjects for s in found.segments)
    assert "right" in shown


def test_a_rate_of_too_few_people_is_masked_with_the_next_smallest():
    run, _, _ = made_up(enrolled=16, failed=5, outside=0)
    for n, person in enumerate(run.layout.people):  # Of six left-handers, one has enrolled.
        person.groups["hand"] = "left" if n > 14 else "both" if n < 6 else "right"
    found = measure(run, Analysis())
    for key in ("fnmr", "rank_miss", "fnir", "fnir_rank_1", "fnir_at_rank"):
        assert [s.group for s in found.segments if s.rates[key]] == ["right"], key
    assert all(s.rates["fte"] and s.rates["fmr"] for s in found.segments)
    assert found.as_json()["segments"][1]["rates"]["fnmr"] is None


@pytest.mark.parametrize(("enrolled", "others"), [(0, 3), (1, 0), (0, 0)])
def test_too_little_for_a_curve_is_unknown_and_not_zero(enrolled, others):
    found = measure(made_up(enrolled=enrolled, failed=others, outside=0)[0], Analysis()).as_json()
    assert (found["eer"], found["non_mated"], found["fmr"]["value"]) == (None, 0, None)


def test_two_versions_get_a_paired_comparison():
    def compared(apart):
        runs = [made_up(enrolled=40)[0], made_up(enrolled=40, apart=apart, version="2")[0]]
        named = paired.named([measure(run, Analysis()) for run in runs])
        return named, {pair.measure: pair.difference for pair in paired.compare(named, Analysis())}

    named, worse = compared(1.0)
    assert list(named) == ["m (1)", "m (2)"]
    first, second = (found.rates["frr"].value for found in named.values())
    assert worse["frr"].value == pytest.approx(first - second)
    assert [key for key, found in worse.items() if not found.significant] == ["far"]
    assert {found.value for found in compared(2.5)[1].values()} == {0}
