"""Each method of finding a rate's interval, against values from elsewhere."""

import csv
import math

import numpy as np
import pytest
from scipy import stats

import muster_analysis as ma
from muster_analysis.stats.intervals.methods import METHODS
from muster_analysis.stats.intervals.recognised import resampled_rates
from muster_analysis.stats.rates import checked
from muster_station.plan.model import Analysis
from muster_station.plan.values import choices
from tests.support.needs import ROOT
from tests.support.populations import genuine, impostor, meetings, some_always_fail

Z = stats.norm.ppf(0.975)


def rate_of(study, **options):
    errors, trials, *who = study
    return ma.rate(errors, *who, trials=trials, **options)


@pytest.mark.parametrize("source", ["survey", "svy"])
def test_korn_graubard_agrees_with_other_programs(source):
    lines = (ROOT / f"tests/fixtures/korn-graubard/{source}.csv").read_text().splitlines()
    assert len(lines) > 4
    for case in csv.DictReader(lines):
        errors, trials = (np.array(case[key].split(), int) for key in ("errors", "trials"))
        study = errors, trials, range(errors.size)
        found = rate_of(study, confidence=float(case["confidence"]), method="korn-graubard")
        assert (found.low, found.high) == pytest.approx((float(case["low"]), float(case["high"])))


def test_the_variance_of_genuine_trials():
    errors, trials, *_ = study = genuine(np.random.default_rng(0), 60, 5, 0.3, 0.3, True)
    p = errors.sum() / trials.sum()
    reach = Z * math.sqrt(60 / 59 * ((errors - p * trials) ** 2).sum()) / trials.sum()
    found = rate_of(study, method="variance")
    assert (found.low, found.high) == pytest.approx((p - reach, p + reach))


def test_the_variance_of_a_cross_comparison_is_bickels():
    n, m = 20, 4
    errors, _, *who = study = impostor(np.random.default_rng(0), n, None, m, 0.2, (0.15, 0.1))
    b = np.zeros((n, n))
    b[*who] = errors
    q = b.sum() / (m * n * (n - 1))
    v = ((b.sum(0) + b.sum(1)) ** 2).sum() - (b * b + b * b.T).sum()
    v = (v / (m * m * n * (n - 1)) - q * q * (4 * n - 6)) / ((n - 2) * (n - 3))
    assert rate_of(study, method="variance").high == pytest.approx(q + Z * math.sqrt(v))


@pytest.mark.parametrize("method", ["variance", "bootstrap"])
def test_the_rule_of_3_counts_subjects_or_pairs(method):
    """FIDO's figures for 25 people."""
    people, targets = meetings(np.random.default_rng(0), 25, None)
    for who, bound in (([people], 0.0644), ([people, targets], 0.0054)):
        found = ma.rate(np.zeros(600), *who, confidence=0.8, sides=1, method=method)
        assert round(found.high, 4) == bound


def test_wilson_is_on_the_effective_trials():
    wrong, people = np.arange(60) < 9, np.arange(60)
    found = ma.rate(wrong.repeat(5), people.repeat(5), method="wilson")
    expected = stats.binomtest(9, 60).proportion_ci(method="wilson")
    assert (found.effective_trials, found.low, found.high) == pytest.approx((60, *expected))


def test_the_bootstrap_draws_as_nested_loops_do():
    rng = np.random.default_rng(0)
    errors, trials, people, targets = impostor(rng, 12, 3, 3, 0.3, (0.2, 0.2), True)
    cells = checked(errors, people, targets, trials)[0].cells(errors, trials)
    own = [np.flatnonzero(cells.presenter == person) for person in np.unique(cells.presenter)]

    def replicate():
        drawn = [own[at] for at in rng.integers(len(own), size=len(own))]
        met = np.concatenate([rng.choice(pairs, pairs.size) for pairs in drawn])
        made = cells.trials[met]
        return rng.binomial(made, cells.errors[met] / made).sum() / made.sum()

    slow = [replicate() for _ in range(1000)]
    assert stats.ks_2samp(resampled_rates(cells), slow).pvalue > 0.05


@pytest.mark.parametrize("errors", [0, 1, 7, 60])
def test_a_reader_can_recompute_the_default_from_its_terms(errors):
    rng = np.random.default_rng(errors)
    r = ma.rate(rng.permutation(200) < errors, rng.integers(0, 40, 200))

    def upper(k, w):
        s = (k * r.trials / r.effective_trials + w * w) / (k + w)
        f = 1 - 0.025 ** (1 / r.units)
        floor = f + (1 - f) * k / r.trials * k / (k + r.trials_per_unit)
        return max(stats.beta.ppf(0.975, (k + w) / s, (r.trials - k) / s), floor)

    assert r.high == pytest.approx(upper(errors, r.added_errors))
    assert r.low == pytest.approx(errors and 1 - upper(200 - errors, r.added_successes))


@pytest.mark.parametrize("people", [6, 12, 24])
def test_each_error_raises_the_default_upper_limit(people):
    subjects = np.arange(48) % people
    highs = [ma.rate(np.arange(48) < errors, subjects).high for errors in range(6)]
    assert highs[0] == pytest.approx(1 - 0.025 ** (1 / people))
    assert np.diff(highs).min() > 0.001


def test_the_default_covers_people_who_always_fail():
    rng = np.random.default_rng(0)
    highs = [rate_of(some_always_fail(rng, 100, 15, 0.04, 0.5)).high for _ in range(400)]
    assert np.mean(np.array(highs) >= 0.04) > 0.95


@pytest.mark.parametrize("method", METHODS)
def test_any_trials_give_an_interval_of_some_width_in_any_order(method):
    rng = np.random.default_rng(2)
    for _ in range(60):
        size, people = rng.integers(1, 40), rng.integers(1, 8)
        wrong = rng.random(size) < rng.choice([0, 0.1, 0.5, 1])
        who = rng.integers(0, people, (rng.integers(1, 3), size))
        found = ma.rate(wrong, *who, method=method)
        assert 0 <= found.low <= found.value <= found.high <= 1
        assert found.low < found.high
        turned = ma.rate(wrong[::-1], *who[:, ::-1], method=method)
        assert turned.as_json() == pytest.approx(found.as_json())


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("sides", [1, 2])
def test_the_crew_needed_is_the_least_that_supports_the_claim(method, sides):
    options = {"sides": sides, "method": method}
    for each, targets in ((1, None), (6, None), (2, 1000)):
        needed = ma.crew_needed(0.02, each, targets, **options)
        for people, verdict in ((needed, "supported"), (needed - 1, "undecided")):
            who = meetings(None, people, None) if targets else [np.arange(people)]
            who = [role.repeat(each) for role in who]
            found = ma.judge_claim(0.02, np.zeros(who[0].size), *who, **options)
            assert found.verdict == verdict
            assert found.rate.high == pytest.approx(ma.best_bound(people, each, targets, **options))


@pytest.mark.parametrize("method", list(METHODS)[1:])
def test_a_crew_sized_for_errors_has_about_its_power(method):
    rng, people = np.random.default_rng(0), ma.crew_needed(0.02, 6, expected=0.01, method=method)
    highs = [rate_of(genuine(rng, people, 6, 0.01, 0.3), method=method).high for _ in range(150)]
    assert 0.72 < np.mean(np.array(highs) <= 0.02) < 0.95


@pytest.mark.parametrize("method", ["variance", "bootstrap", "wilson"])
def test_a_crew_sized_for_rare_errors_also_does_without_any(method):
    rng, people = np.random.default_rng(0), ma.crew_needed(0.2, 5, expected=0.01, method=method)
    assert people >= ma.crew_needed(0.2, 5, method=method)
    highs = [rate_of(genuine(rng, people, 5, 0.01, 0.3), method=method).high for _ in range(40)]
    assert np.mean(np.array(highs) <= 0.2) >= 0.8


def test_the_plan_offers_every_method_and_no_other():
    assert choices(Analysis.model_fields["method"].annotation) == tuple(METHODS)
    assert Analysis.model_validate({"method": "Korn Graubard"}).method == "korn-graubard"
    with pytest.raises(ma.BadInput, match="Choose from: default, korn-graubard"):
        ma.rate([], [], method="exact")
