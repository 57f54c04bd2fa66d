import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest

import muster_analysis as ma
from muster_analysis.stats.intervals.design import Design
from muster_analysis.stats.intervals.evidence import Shape
from muster_analysis.stats.wording import span
from tests.support.populations import genuine, impostor


@pytest.mark.parametrize(
    ("errors", "trials"), [(0, 1), (1, 1), (0, 85), (3, 150), (9, 20), (40, 40)]
)
@pytest.mark.parametrize("confidence", [0.8, 0.95, 0.995])
def test_independent_trials_give_the_exact_binomial_interval(errors, trials, confidence):
    wrong, people = np.arange(trials) < errors, np.arange(trials)
    exact = binomtest(errors, trials).proportion_ci(confidence)
    for targets in (None, people + trials):
        found = ma.rate(wrong, people, targets, confidence)
        assert (found.low, found.high) == pytest.approx(tuple(exact))
        assert (found.method, found.independent_trials) == ("Clopper-Pearson", trials)
    bound = ma.rate(wrong, people, None, confidence, sides=1)
    one_sided = binomtest(errors, trials, alternative="less").proportion_ci(confidence)
    assert (bound.low, bound.high) == pytest.approx(tuple(one_sided))


def test_no_trials_is_unknown():
    found = json.loads(json.dumps(ma.rate([], [], []).as_json()))
    assert [found[key] for key in ("errors", "trials", "subjects")] == [0, 0, 0]
    assert [found[key] for key in ("value", "low", "high", "method")] == [None] * 4


def test_repeats_never_beat_the_rule_of_3_on_people():
    found = ma.rate(np.zeros(50_000), np.arange(50_000) % 50)
    assert found.low == 0
    assert found.high == pytest.approx(1 - 0.025 ** (1 / 50))
    assert ma.crew_needed(0.01, 6) == 368 and ma.crew_needed(0.01, 6, sides=1) == 299


def test_copies_of_a_trial_add_nothing():
    wrong, people = np.arange(60) < 6, np.arange(60)
    once, copied = ma.rate(wrong, people), ma.rate(wrong.repeat(10), people.repeat(10))
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high))


def test_one_subject_counts_as_one_trial():
    assert ma.rate([0] * 100, ["a"] * 100).high == pytest.approx(0.975)


def test_labels_and_order_do_not_matter():
    errors, trials, people, targets = impostor(np.random.default_rng(1), 20, 3, 1, 0.2, (0.1, 0.1))
    expected = ma.rate(errors, people, targets).as_json()
    for spell in (
        lambda ids: [f"S{number}" for number in ids],
        lambda ids: pl.Series(ids).cast(pl.String),
        lambda ids: ids * 10**12 - 5,
        lambda ids: (ids * 6).astype(np.uint8),
    ):
        found = ma.rate(errors[::-1], spell(people[::-1]), spell(targets[::-1]))
        assert found.as_json() == pytest.approx(expected)
    assert (expected["trials"], expected["independent_trials"]) == (trials.sum(), 10)


def test_counts_stand_for_their_trials():
    found = ma.rate([1, 0, 0, 2], list("abcd"), trials=[2, 3, 0, 2])
    assert found == ma.rate([1, 0, 0, 0, 0, 1, 1], list("aabbbdd"))


@pytest.mark.parametrize("seed", range(5))
def test_the_variance_sums_over_trials_that_share_a_person(seed):
    rng = np.random.default_rng(seed)
    a = rng.integers(0, 30, 400)
    b = (a + rng.integers(1, 30, 400)) % 30
    wrong = rng.random(400) < np.where((a < 4) | (b < 4), 0.7, 0.05)
    share = (a[:, None] == a) | (a[:, None] == b) | (b[:, None] == a) | (b[:, None] == b)
    residuals = wrong - wrong.mean()
    effect = residuals @ share @ residuals * 30 / 29 / (400 * wrong.var())
    assert ma.rate(wrong, a, b).design_effect == pytest.approx(effect)


def test_trials_without_a_target_hide_no_neighbours():
    # A barred impostor stands as their own target, and shares nobody with the ring of four.
    subjects, targets = [0, 1, 2, 3, *[4] * 6], [1, 2, 3, 0, *[4] * 6]
    shape = Shape.of(Design.of(subjects, targets), np.ones(10))
    assert (shape.per_unit, shape.neighbours) == (pytest.approx(4.0), pytest.approx(0.8))


def test_limits_are_ordered_nested_and_symmetric():
    rng = np.random.default_rng(2)
    for _ in range(300):
        size, people = rng.integers(1, 80), rng.integers(1, 15)
        wrong = rng.random(size) < rng.choice([0, 0.05, 0.5, 0.95, 1])
        who = rng.integers(0, people, size), rng.integers(0, people, size)
        who = who[: rng.integers(1, 3)]
        found, wide = ma.rate(wrong, *who), ma.rate(wrong, *who, confidence=0.99)
        assert 0 <= wide.low <= found.low <= found.value <= found.high <= wide.high <= 1
        assert found.low < found.high
        assert ma.rate(~wrong, *who).high == pytest.approx(1 - found.low)


@pytest.mark.parametrize(
    ("draw", "setting", "true"),
    [
        (genuine, (100, 15, 0.01, 0.3), 0.01),
        (genuine, (100, 5, 0.05, 0.3, True), 0.05),
        (genuine, (10, 15, 0.95, 0.3), 0.95),
        (impostor, (30, None, 5, 0.01, (0.15, 0.2)), 0.01),
        (impostor, (150, 2, 3, 0.01, (0.15, 0.2), True), 0.01),
    ],
)
def test_coverage(draw, setting, true):
    rng = np.random.default_rng(3)
    studies = (draw(rng, *setting) for _ in range(600))
    found = [ma.rate(errors, *who, trials=trials) for errors, trials, *who in studies]
    assert np.mean([rate.low <= true <= rate.high for rate in found]) >= 0.93
    assert np.median([rate.high for rate in found]) < 5 * true


@pytest.mark.parametrize(
    "arguments",
    [
        ([2], [1]),
        ([0.5], [1]),
        ([None], [1]),
        ([0, 1], [1]),
        ([0], [1], [1, 2]),
        ([0, 1], ["a", None]),
        ([0, 1], [1.0, np.nan]),
        ([0], [1], ["1"]),
        ([0], [1], None, 95),
        (np.ma.array([1, 0], mask=[1, 0]), [1, 2]),
    ],
)
def test_bad_input_is_refused(arguments):
    with pytest.raises(ma.BadInput):
        ma.rate(*arguments)


def test_importing_loads_nothing_heavy():
    heavy = {"scipy.special", "scipy.sparse", "polars", "PySide6"}
    code = f"import sys, muster_analysis; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_wording():
    values = (None, 0, 1, 0.99996, 1.234e-7, 0.1)
    assert " ".join(map(ma.percent, values)) == "unknown 0% 100% 99.996% 0.0000123% 10%"
    found = ma.rate(np.arange(150) < 3, range(150))
    assert ma.describe(found) == "2% (3 of 150; 95% interval 0.41% to 5.7%)"


@pytest.mark.parametrize(
    ("low", "high", "text"),
    [
        (5.38e-12, 0.821, "under 0.01% to 82%"),
        (0.179, 1 - 5.38e-12, "18% to over 99.99%"),
        (0, 0.2646, "0% to 26.5%"),
        (4.31e-6, 2.874e-5, "0.00043% to 0.00287%"),
        (0.48211, 0.48934, "48.21% to 48.93%"),
        (0.025, 1, "2.5% to 100%"),
    ],
)
def test_limits_have_the_digits_that_mean_something(low, high, text):
    assert " to ".join(span(low, high)) == text
