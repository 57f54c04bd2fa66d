import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

import muster_analysis as ma
from muster_analysis.stats import bootstrap
from muster_analysis.stats.resampling import Resampler
from tests.support.populations import crossed_scores, usual_eer

tied = st.lists(st.integers(-4, 4) | st.floats(-4, 4, width=16), min_size=1, max_size=25)
seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)


def labelled(mated, non_mated):
    return [1] * len(mated) + [0] * len(non_mated), np.array([*mated, *non_mated], float)


@pytest.mark.parametrize(
    ("mated", "non_mated", "eer"),
    [
        ([0, 2], [1], 1 / 3),
        ([0], [1], 1 / 2),
        ([0, 1, 2], [1], 2 / 5),
        ([0, 1, 2], [0.5], 1 / 4),
        ([0, 1, 2], [1.5], 2 / 5),
        ([3, 3], [3, 3, 3], 1 / 2),
        ([2, 3], [-np.inf, 1], 0),
    ],
)
def test_known_eers_on_the_hull(mated, non_mated, eer):
    assert ma.det_curve(mated, non_mated).eer_hull == pytest.approx(eer)


@seeded
@given(tied, tied, st.floats(0, 1))
def test_agrees_with_scikit_learn(mated, non_mated, target):
    curve, data = ma.det_curve(mated, non_mated), labelled(mated, non_mated)
    for fmr, fnmr, threshold in zip(*metrics.det_curve(*data), strict=True):
        point = curve.at_threshold(threshold)
        assert (point.fmr, point.fnmr) == pytest.approx((fmr, fnmr))
        assert ((curve.fmr <= fmr + 1e-12) & (curve.fnmr <= fnmr + 1e-12)).any()
    fmr, hits, thresholds = metrics.roc_curve(*data, drop_intermediate=False)
    ours = np.isin(thresholds, curve.thresholds)
    assert curve.fmr[::-1] == pytest.approx(fmr[ours])
    assert curve.fnmr[::-1] == pytest.approx(1 - hits[ours])
    assert curve.at_fmr(target).fmr <= target
    assert curve.at_fmr(target).fnmr == pytest.approx(1 - hits[fmr <= target].max())
    assert curve.at_fnmr(target).fmr == curve.fmr[curve.fnmr <= target].min()
    assert curve.auc == pytest.approx(metrics.roc_auc_score(*data))


@seeded
@given(tied, tied)
def test_the_hulls_eer_is_the_best_mix_of_two_thresholds(mated, non_mated):
    fmr, hits, _ = metrics.roc_curve(*labelled(mated, non_mated), drop_intermediate=False)
    points = list(zip(fmr, 1 - hits, strict=True))
    best = min(
        (x0 * y1 - x1 * y0) / (x0 - y0 + y1 - x1)
        for x0, y0 in points
        for x1, y1 in points
        if x0 >= y0 and x1 < y1
    )
    assert ma.det_curve(mated, non_mated).eer_hull == pytest.approx(best, abs=1e-12)


@seeded
@given(tied, tied)
def test_the_eer_is_where_scikit_learns_curve_crosses(mated, non_mated):
    curve = ma.det_curve(mated, non_mated)
    assert curve.eer == pytest.approx(usual_eer(mated, non_mated), abs=1e-12)
    assert curve.eer_hull <= curve.eer + 1e-12


@seeded
@given(tied, tied)
def test_distances_mirror_similarities(mated, non_mated):
    curve = ma.det_curve(mated, non_mated)
    mirror = ma.det_curve(-np.array(mated), -np.array(non_mated), distance=True)
    assert mirror.eer == curve.eer
    assert mirror.at_fmr(0.2).threshold == -curve.at_fmr(0.2).threshold
    assert mirror.at_threshold(1).false_matches == sum(-score <= 1 for score in non_mated)


@pytest.mark.parametrize("mated", [[], [1, np.nan], [np.inf], [[1, 2]], ["high"]])
def test_bad_scores_are_refused(mated):
    with pytest.raises(ma.BadInput):
        ma.det_curve(mated, [0])


@pytest.mark.parametrize("separation", [0, 2, 4, 9])
@pytest.mark.parametrize("design", ["crossed", "sparse", "no targets", "tied"])
def test_a_replicate_equals_the_curve_of_its_copied_scores(separation, design):
    (mated, others, owners, subjects, targets), _ = crossed_scores(
        np.random.default_rng(separation), 40, 3, separation
    )
    if design == "sparse":
        others, subjects, targets = others[::59], subjects[::59], targets[::59]
    if design == "tied":
        mated, others = mated.round(), others.round()
    targets = None if design == "no targets" else targets
    data, goals = Resampler(mated, others, owners, subjects, targets, False), np.array([0.01, 0.2])
    crews = data.draw(40, np.random.default_rng(1))
    eers, fnmrs = (
        bootstrap.resampled_eers(data, *crews),
        bootstrap.resampled_fnmrs(data, goals, *crews),
    )
    for drawn, eer, fnmr in zip(crews[0].T.astype(int), eers, fnmrs, strict=True):
        copies = drawn[subjects] * (1 if targets is None else drawn[targets])
        curve = ma.det_curve(mated.repeat(drawn[owners]), others.repeat(copies))
        assert eer == pytest.approx(curve.eer)
        assert fnmr == pytest.approx([curve.at_fmr(goal).fnmr for goal in goals])


def test_bootstrap_intervals_hold_the_truth_and_repeat():
    data, true = crossed_scores(np.random.default_rng(0), 150, 3, 2.5)
    found = ma.eer_interval(*data)
    assert true / 2 < found.low < true < found.high < 2 * true
    assert found == ma.eer_interval(-data[0], -data[1], *data[2:], distance=True)
    band = ma.det_band(*data, replicates=200)
    assert ((band.low < band.fnmr) & (band.fnmr < band.high)).all()


def test_separated_scores_give_no_interval_of_zero_width():
    data, _ = crossed_scores(np.random.default_rng(0), 50, 2, 20)
    found = ma.eer_interval(*data)
    assert (found.value, found.low) == (0, 0)
    assert found.high > 0.05
    assert ma.det_band(*data).high.min() > 0.05


@pytest.mark.parametrize("distance", [False, True])
def test_a_rounded_threshold_decides_every_score_alike(distance):
    mated, non_mated = np.random.default_rng(0).normal(0.5, 0.01, (2, 300))
    curve = ma.det_curve(mated, non_mated, distance=distance)
    for threshold in curve.thresholds:
        short = curve.rounded(threshold)
        exact, near = curve.at_threshold(threshold), curve.at_threshold(short)
        assert (near.fmr, near.fnmr) == (exact.fmr, exact.fnmr)
        assert len(repr(short)) <= 11
