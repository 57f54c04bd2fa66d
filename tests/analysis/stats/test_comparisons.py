import json
from itertools import permutations

import numpy as np
import pytest
from scipy import stats

import muster_analysis as ma
from muster_analysis.stats.groups import _each_shuffled
from tests.support.populations import impostor, subject_rates

PEOPLE = np.arange(80).repeat(6)


def draw(rng, rates):
    return rng.random(PEOPLE.size) < rates[PEOPLE]


def test_only_shared_subjects_are_compared():
    found = ma.paired_difference(
        ma.Trials([1, 0, 1], list("abc")), ma.Trials([0, 0, 1], list("abd"))
    )
    assert (found.subjects, found.first.trials, found.value) == (2, 2, 0.5)
    apart = ma.paired_difference(ma.Trials([1], ["a"]), ma.Trials([1], ["b"]))
    assert (apart.value, apart.p_value, apart.significant) == (None, None, False)


def test_a_large_comparison_agrees_with_the_paired_t_test():
    rng, people = np.random.default_rng(0), np.arange(3000).repeat(4)
    rates = subject_rates(rng, 3000, 0.3, 0.3)[people]
    a, b = rng.random(people.size) < rates, rng.random(people.size) < 0.96 * rates
    found = ma.paired_difference(ma.Trials(a, people), ma.Trials(b, people))
    test = stats.ttest_rel(a.reshape(-1, 4).mean(1), b.reshape(-1, 4).mean(1))
    assert (found.low, found.high) == pytest.approx(test.confidence_interval(), abs=2e-5)
    assert found.p_value == pytest.approx(test.pvalue, rel=0.02)


def test_no_errors_leave_the_difference_uncertain():
    clean = ma.Trials(np.zeros(PEOPLE.size), PEOPLE)
    found = ma.paired_difference(clean, clean)
    assert found.low < -0.01 < 0.01 < found.high
    assert found.p_value == 1


def test_systems_are_corrected_together():
    assert ma.holm([0.01, None, 0.04, 0.03]) == pytest.approx([0.03, None, 0.06, 0.06])
    rng = np.random.default_rng(1)
    rates = {"a": 0.05, "b": 0.05, "c": 0.3}
    systems = {name: ma.Trials(draw(rng, np.full(80, p)), PEOPLE) for name, p in rates.items()}
    found = ma.compare_systems(systems)
    assert [pair for pair in found if found[pair].significant] == [("a", "c"), ("b", "c")]
    assert found["a", "c"].adjusted_p >= 2 * found["a", "c"].p_value
    json.dumps(found["a", "c"].as_json())


def test_an_interval_leaves_out_zero_exactly_if_the_difference_is_significant():
    rng, alone_but_not_together = np.random.default_rng(6), 0
    for _ in range(60):
        rates = rng.uniform(0.08, 0.2, 4)
        systems = {p: ma.Trials(draw(rng, np.full(80, p)), PEOPLE) for p in rates}
        for found in ma.compare_systems(systems).values():
            assert found.significant == (found.low > 0 or found.high < 0)
            assert found.could_miss == max(abs(found.low), abs(found.high))
            alone_but_not_together += found.p_value < 0.05 < found.adjusted_p
    assert alone_but_not_together > 10


def test_groups_say_what_difference_they_could_miss():
    """Newcombe's worked example: 56 of 70 against 48 of 80, by Wilson's limits."""
    errors, groups = np.r_[np.arange(70) < 56, np.arange(80) < 48], np.arange(150) < 70
    found = ma.compare_groups(errors, range(150), groups, method="wilson")
    assert found.could_miss == pytest.approx(0.3339, abs=1e-4)


@pytest.mark.parametrize("groups", [PEOPLE % 3, PEOPLE < 8, np.arange(PEOPLE.size) % 6 // 3])
def test_groups_that_do_not_differ_seldom_seem_to(groups):
    rng = np.random.default_rng(2)
    studies = (draw(rng, subject_rates(rng, 80, 0.08, 0.4)) for _ in range(200))
    assert np.mean([ma.compare_groups(e, PEOPLE, groups).p_value < 0.05 for e in studies]) < 0.085


def test_a_small_group_with_many_trials_each_does_not_seem_to_differ():
    rng, people = np.random.default_rng(5), np.arange(100).repeat([20] * 15 + [3] * 85)
    rates = (subject_rates(rng, 100, 0.05, 0.6)[people] for _ in range(300))
    tests = [ma.compare_groups(rng.random(people.size) < p, people, people < 15) for p in rates]
    assert np.mean([test.p_value < 0.05 for test in tests]) < 0.08


def test_shared_targets_do_not_pass_for_a_group_effect():
    rng, small = np.random.default_rng(3), 0
    for _ in range(100):
        errors, _, people, targets = impostor(rng, 40, None, 1, 0.1, (0.15, 0.1))
        own = people % 2 == targets % 2
        found = ma.compare_groups(errors[own], people[own], people[own] % 2, targets[own])
        small += found.p_value < 0.05
    assert small <= 9


def test_groups_that_differ_are_found():
    rng, second = np.random.default_rng(4), np.arange(PEOPLE.size) % 2 == 1
    for groups in (PEOPLE < 40, second):
        errors = rng.random(PEOPLE.size) < np.where(groups, 0.25, 0.05)
        found = ma.compare_groups(errors, PEOPLE, groups)
        assert found.p_value < 0.001
        assert found.rates[True] == ma.rate(errors[groups], PEOPLE[groups])
    assert ma.compare_groups([0, 1], [1, 2], ["x", "x"]).p_value is None
    assert ma.compare_groups([], [], []).as_json() == {
        "rates": {},
        "p_value": None,
        "could_miss": None,
    }


def test_one_trial_each_agrees_with_fishers_test():
    errors = np.r_[np.arange(30) < 10, np.arange(30) < 3]
    found = ma.compare_groups(errors, range(60), np.arange(60) // 30)
    assert found.p_value == pytest.approx(stats.fisher_exact([[10, 20], [3, 27]]).pvalue, rel=0.35)


def test_reweighting():
    errors, groups = np.r_[np.arange(50) < 10, np.arange(100) < 5], ["old"] * 50 + ["young"] * 100
    found = ma.reweight(errors, range(150), groups, {"old": 300, "young": 100})
    assert found.low < found.value == pytest.approx(0.75 * 0.2 + 0.25 * 0.05)
    only, old = (
        ma.reweight(errors, range(150), groups, {"old": 1, "young": 0}),
        ma.rate(errors[:50], range(50)),
    )
    assert (only.low, only.high) == pytest.approx((old.low, old.high))
    unseen = ma.reweight(errors, range(150), groups, {"old": 1, "young": 1, "child": 1})
    assert (unseen.value, unseen.missing) == (None, ("child",))
    with pytest.raises(ma.BadInput, match="young"):
        ma.reweight(errors, range(150), groups, {"old": 1})


def test_summaries():
    times = [1.0, 2.0, 4.0, 9.0]
    found = ma.summarise(times, list("abcd"))
    assert (found.mean, found.median, found.least, found.most) == (4, 3, 1, 9)
    assert found.sd == pytest.approx((38 / 3) ** 0.5)
    expected = stats.ttest_1samp(times, 0).confidence_interval()
    assert (found.mean_low, found.mean_high) == pytest.approx(expected)
    assert ma.summarise(times * 5, list("abcd") * 5).mean_high == pytest.approx(expected.high)
    assert (ma.summarise([]).mean, ma.summarise([2], ["a"]).sd) == (None, None)


def test_every_order_of_a_subjects_labels_is_equally_likely():
    columns = [np.full((60, 100), label) for label in range(3)]
    shuffled = _each_shuffled(columns, np.random.default_rng(0)).reshape(3, -1)
    orders, counts = np.unique(shuffled, axis=1, return_counts=True)
    assert sorted(map(tuple, orders.T)) == list(permutations(range(3)))
    assert counts == pytest.approx(1000, abs=100)
