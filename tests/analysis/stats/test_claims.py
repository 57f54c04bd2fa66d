import json

import numpy as np
import pytest
from scipy.stats import binomtest

import muster_analysis as ma
from tests.support.populations import genuine, meetings

LINES = ma.wald(0.01, 0.05, 0.01, 0.01)


def test_wilson_agrees_with_scipy():
    found = ma.wilson_interval(12, 90)
    assert (found.low, found.high) == pytest.approx(
        binomtest(12, 90).proportion_ci(method="wilson")
    )
    assert found.large_enough
    assert ma.cross_pairs(250) == 31_125


@pytest.mark.parametrize(
    ("errors", "people", "verdict", "words"),
    [
        (0, 299, "supported", "FRR is below 1%, at 95% confidence (one-sided)"),
        (0, 298, "undecided", "the limits are 0% and 1.0002%"),
        (9, 300, "rejected", "9 errors in 300 trials from 300 subjects, the lower limit is 1.57%"),
        (0, 0, "undecided", "no trials"),
    ],
)
def test_a_verdict_says_what_was_shown(errors, people, verdict, words):
    found = ma.judge_claim(0.01, np.arange(people) < errors, range(people), sides=1, measure="FRR")
    assert json.loads(json.dumps(found.as_json()))["verdict"] == verdict
    assert words in found.sentence


@pytest.mark.parametrize(("targets", "tolerance"), [(None, 1e-9), (3, 0.05)])
def test_the_best_bound_for_impostors(targets, tolerance):
    presenter, target = meetings(np.random.default_rng(0), 60, targets)
    found = ma.rate(np.zeros(2 * presenter.size), presenter.repeat(2), target.repeat(2))
    assert ma.best_bound(60, 2, targets or 1000) == pytest.approx(found.high, rel=tolerance)
    assert ma.best_bound(1, 2, 3) == ma.best_bound(50, 0) == 1


@pytest.mark.parametrize(("each", "expected"), [(1, 0.005), (6, 0.002), (6, 0.01)])
def test_a_crew_sized_for_errors_has_about_its_power(each, expected):
    rng, people = np.random.default_rng(0), ma.crew_needed(0.02, each, expected=expected)
    studies = (genuine(rng, people, each, expected, 0.3) for _ in range(500))
    highs = [ma.rate(errors, who, trials=trials).high for errors, trials, who, _ in studies]
    assert 0.75 < np.mean(np.array(highs) <= 0.02) < 0.97


def test_a_clean_run_is_accepted_at_subject_112():
    errors, people = np.zeros(150 * 15), np.arange(150).repeat(15)
    found = ma.sequential_test(LINES, errors, people)
    assert (found.decision, found.steps, found.available) == ("accept", 112, 150)
    assert "below 5%, at a risk of 1%. This does not show that it is below 1%" in found.sentence()
    early = ma.sequential_test(LINES, errors, people, order=range(111))
    assert "needs 1 more subject without" in early.sentence()
    assert "assumes independent" in ma.sequential_test_per_trial(LINES, errors).sentence()
    assert ma.sequential_test(LINES, [], []).as_json()["decision"] == "continue"


def test_a_step_adds_the_subjects_error_fraction():
    found = ma.sequential_test(LINES, [1, 0, 1, 1, 1, 0], list("zzbcde"))
    assert (found.path, found.decision) == ((0.5, 1.5, 2.5, 3.5), "reject")


def test_impostor_steps_share_nobody():
    subjects, targets = list("abbcde"), list("bacdaf")
    assert ma.disjoint_pairs(subjects, targets) == [("a", "b"), ("c", "d"), ("e", "f")]
    assert ma.sequential_test(LINES, [1, 0, 1, 0, 1, 0], subjects, targets).path == (0.5, 0.5, 0.5)
    with pytest.raises(ma.BadInput, match="two pairs"):
        ma.sequential_test(LINES, [0] * 6, subjects, targets, order=["ab", "bc"])


@pytest.mark.parametrize(("true", "wrong"), [(0.01, "reject"), (0.05, "accept")])
def test_the_sequential_risks_hold_on_correlated_trials(true, wrong):
    rng, lines, people = np.random.default_rng(0), ma.wald(0.01, 0.05), np.arange(300).repeat(15)
    counts = (genuine(rng, 300, 15, true, 0.3)[0] for _ in range(300))
    studies = [(np.arange(15) < errors[:, None]).ravel() for errors in counts]
    assert np.mean([ma.sequential_test(lines, e, people).decision == wrong for e in studies]) < 0.05
    assert (
        np.mean([ma.sequential_test_per_trial(lines, e).decision == wrong for e in studies]) > 0.05
    )
