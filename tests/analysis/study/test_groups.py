"""Breakdowns, reweighting and comparisons."""

import json
import random
from collections import Counter

import pytest

from muster_analysis.study import analyse, plain
from muster_analysis.study.anonymity import masked, merged, too_few
from muster_station.errors import MusterError
from tests.support.scripted import LACKS, Scripted, counts


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """On a, 15 of 20 men fail and no woman does. On b nobody fails. Three others cannot enrol."""
    with Scripted(tmp_path_factory.mktemp("groups") / "s", systems="ab") as lab:
        women = lab.enrolled(20, demographics={"gender": "female", "age": 29})
        men = lab.enrolled(20, demographics={"gender": "male", "age": 30})
        others = lab.register(3, demographics={"gender": "other", "age": "declined"})
        for subject in others:
            lab.visit(subject, enrolment=[LACKS], on="a")
        for subject in (*women, *men, *others):
            lab.visit(subject, genuine=[[20 if subject in men[:15] else 80]], on="a")
    return analyse(lab.folder)


def test_a_group_of_three_is_merged_so_that_no_subtraction_gives_it(results):
    by = results.systems["a"].by("Gender")
    assert {g.label: (counts(g.rates["fte"]), counts(g.rates["frr"])) for g in by.groups} == {
        "female or other": ((3, 23), (0, 20)),
        "male": ((0, 20), (15, 20)),
    }
    assert plain(by)["merged"] == ["female", "other"]


def test_what_too_few_have_done_yet_is_masked_with_the_next_smallest(scripted):
    lab = scripted()
    for gender, back in (("female", 7), ("male", 5), ("other", 2)):
        for subject in lab.enrolled(7, demographics={"gender": gender, "age": 40})[:back]:
            lab.visit(subject)
    by = lab.results().systems["a"].by("gender")
    assert [[key for key, rate in g.rates.items() if rate] for g in by.groups[1:]] == [["fte"]] * 2
    assert [g.recognition_s and g.recognition_s.count for g in by.groups] == [7, None, None]
    assert by.reweighted({"female": 1, "male": 1})["gfrr"].missing == ("male",)


def test_the_time_of_the_few_who_were_accepted_is_masked(scripted):
    lab = scripted(impostor=0)
    for gender, accepted in (("female", 7), ("male", 6), ("other", 1)):
        for n, subject in enumerate(lab.enrolled(7, demographics={"gender": gender, "age": 40})):
            lab.visit(subject, **({} if n < accepted else {"genuine": [[20]]}))
    groups = lab.results().systems["a"].by("gender").groups
    assert [g.rates["frr"].errors for g in groups] == [0, 1, 6]
    assert [g.recognition_s and g.recognition_s.count for g in groups] == [7, None, None]


def test_groups_that_say_nothing_of_a_person_are_shown_however_small(scripted):
    lab = scripted(impostor=0)
    lab.visit(*lab.enrolled(1), genuine=[[20]])
    assert [g.rates["frr"].errors for g in lab.results().systems["a"].by("visit").groups] == [0, 1]


def test_no_hidden_remainder_is_small():
    rng = random.Random(1)
    for _ in range(500):
        sizes = {name: rng.choice((0, 1, 2, 4, 5, 9, 40)) for name in "abcde"}
        shown = Counter()
        for name, label in merged(sizes, 5).items():
            shown[label] += sizes[name]
        assert all(size >= min(5, shown.total()) for size in shown.values() if size)
        assert sum(sizes[name] >= 5 for name in too_few(sizes, 5)) <= 1
    assert len(masked({("a",): 3, ("b",): 3, ("c",): 9}, 5, lambda some: 3 * len(some) - 2)) == 3


def test_numbers_are_grouped_by_the_plans_bands(results):
    groups = results.systems["a"].by("age").groups
    assert [(g.label, g.subjects) for g in groups] == [
        ("under 30", 20),
        ("30-49", 20),
        ("declined", None),
    ]
    assert results.frames.subjects["age"].to_list() == [29] * 20 + [30] * 20 + [None] * 3


def test_only_a_real_difference_is_called_one(results):
    assert results.systems["a"].by("gender").differing == ["fnmr", "frr"]
    assert results.systems["b"].by("gender").differing == []
    assert [effect.differing for effect in results.systems["a"].order_effects] == [[], []]


def test_groups_add_up_to_the_whole_for_every_factor(results):
    system = results.systems["b"]
    for factor in set(results.factors) - {"age"}:  # Three declined, so it has masked groups.
        groups = system.by(factor).groups
        for key, whole in system.rates.items():
            assert sum(g.rates[key].trials for g in groups) == whole.trials, factor
    assert {"gender", "position"} <= set(results.varying_factors)
    assert "operator" not in results.varying_factors


def test_a_barred_system_keeps_its_position(results):
    assert {name: sum(n) for name, n in results.balance.positions.items()} == {"a": 86, "b": 86}
    assert sum(g.rates["gfrr"].errors for g in results.systems["a"].by("position").groups) == 18


def test_reweighting_is_a_weighted_mean_and_is_called_a_model(results):
    by = results.systems["a"].by("gender")
    model = by.reweighted({"Female": 80, "male": 20})["frr"]
    assert model.value == pytest.approx(0.2 * 0.75)
    assert "model" in json.dumps(plain(model))
    alone = by.reweighted({"other": 1})["fte"]
    assert (alone.value, alone.shares["female or other"]) == (pytest.approx(3 / 23), 1)
    with pytest.raises(MusterError, match="female"):
        by.reweighted({"femal": 1})


def test_systems_are_compared_on_shared_subjects_with_a_correction(results):
    found = {comparison.measure: comparison.difference for comparison in results.comparisons}
    assert (found["frr"].subjects, found["frr"].value) == (40, 15 / 40)
    assert (found["gfrr"].subjects, found["gfrr"].value) == (43, 18 / 43)
    assert found["gfrr"].adjusted_p == pytest.approx(6 * found["gfrr"].p_value)
    assert [key for key, gap in found.items() if gap.significant] == ["frr", "gfrr"]


def test_a_misspelt_factor_is_named(results):
    with pytest.raises(MusterError, match="gender"):
        results.systems["a"].by("gendre")


def test_a_field_may_share_a_name_with_a_recorded_factor(scripted):
    lab = scripted({"crew.fields.position": {"choices": ["clerk", "chief"]}})
    lab.enrolled(1, demographics={"position": "chief"})
    system = lab.results().systems["a"]
    assert [system.by(n).groups[0].label for n in ("position", "subject_position")] == [
        "1",
        "chief",
    ]
