import numpy as np
import pytest
from fairlearn.metrics import MetricFrame, false_negative_rate

import muster_analysis as ma
from tests.support import populations


def of_counts(*errors, trials=100, **options):
    wrong = np.concatenate([np.arange(trials) < count for count in errors])
    groups = np.repeat(list("abcd")[: len(errors)], trials)
    return ma.differential(wrong, np.arange(wrong.size), groups, **options)


def test_group_rates_agree_with_fairlearn():
    rng = np.random.default_rng(1)
    subjects = rng.integers(90, size=900)
    groups, errors = subjects % 3, rng.random(900) < 0.05 * (1 + subjects % 3)
    found = ma.differential(errors, subjects, groups)
    theirs = MetricFrame(
        metrics=false_negative_rate,
        y_true=np.ones(900, int),
        y_pred=(~errors).astype(int),
        sensitive_features=groups,
    )
    assert [g.figure.value for g in found.groups.values()] == pytest.approx(list(theirs.by_group))
    assert found.range == pytest.approx(theirs.difference())
    assert found.max_min.value == pytest.approx(1 / theirs.ratio())
    farthest = max(abs(g.against_whole.difference.value) for g in found.groups.values())
    assert farthest == pytest.approx(theirs.difference(method="to_overall"))


def test_the_summary_measures_of_a_worked_example():
    found, even = of_counts(1, 2, 4), of_counts(2, 2, 2)
    assert (found.best, found.worst) == ("a", "c")
    measures = (found.max_min.value, found.max_geomean.value, found.gini)
    assert measures == pytest.approx((4, 2, 3 / 7))
    assert found.groups["c"].against_whole.ratio.value == pytest.approx(4 / (7 / 3))
    both = ma.equity(found, even)
    assert (both.garbe, both.fdr, both.inequity_rate.value) == pytest.approx((3 / 14, 0.985, 2))


def test_the_limits_are_newcombes():
    """His example of 56 in 70 against 48 in 80, with Wilson's intervals: 0.0524 to 0.3339."""
    errors = np.r_[np.arange(70) < 56, np.arange(80) < 48]
    found = ma.differential(errors, np.arange(150), np.arange(150) < 70, method="wilson")
    gap = found.groups[True].against_best.difference
    assert (gap.low, gap.high) == pytest.approx((0.0524, 0.3339), abs=0.003)


def test_a_group_with_no_errors_gives_a_bound():
    found = of_counts(0, 30)
    ratio = found.groups["b"].against_best.ratio
    assert (ratio.value, ratio.high) == (None, None)
    assert 5 < ratio.low == found.max_min.low < 0.3 / found.groups["a"].figure.high
    assert found.max_geomean.low == pytest.approx(ratio.low**0.5)
    assert 0 < found.groups["a"].against_whole.ratio.high < 1
    faultless = of_counts(0, 0)
    assert (faultless.range, faultless.gini, faultless.max_min.low) == (0, None, 1)


def test_a_group_set_apart_counts_only_in_the_whole():
    found = of_counts(0, 10, 20, apart=["a"])
    assert (found.best, found.max_min.value, found.whole.value) == ("b", 2, 0.1)
    assert found.groups["a"].against_whole is None


def test_the_intervals_cover_a_twofold_differential():
    rng, covered, ratios = np.random.default_rng(2), np.zeros(3), []
    subjects = np.repeat(np.arange(200), 10)
    for _ in range(200):
        chance = np.r_[*(populations.subject_rates(rng, 100, p, 0.1) for p in (0.05, 0.1))]
        found = ma.differential(rng.random(2000) < chance[subjects], subjects, subjects >= 100)
        worse = found.groups[True]
        ratios.append(worse.figure.value / found.groups[False].figure.value)
        if worse.against_best:
            gaps = (worse.against_best.ratio, worse.against_best.difference)
            truths = zip((*gaps, worse.against_whole.ratio), (2, 0.05, 4 / 3), strict=True)
            covered += [gap.low <= true <= gap.high for gap, true in truths]
    assert covered.min() >= 190
    assert np.median(ratios) == pytest.approx(2, rel=0.07)


def test_times_are_compared_by_their_means():
    found = ma.time_differential([1, 2, 3, 3, 4, 5], range(6), list("aaabbb"))
    gap = found.groups["b"].against_best
    assert (gap.difference.value, gap.ratio.value, found.whole.mean) == (2, 2, 3)
    assert gap.difference.low < 0 < 2 < gap.difference.high
