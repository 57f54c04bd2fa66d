import itertools
import json
import random

import numpy as np
import pytest

from muster_analysis.presentation.tables import asked
from muster_analysis.study import analyse, as_json
from muster_analysis.study.anonymity import masked, merged, uncounted
from muster_station.errors import MusterError
from muster_station.plan.load import parse_plan
from tests.support.scripted import Scripted, counts
from tests.support.studies import plan_text


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Old men always fail, and match each other. Two young women declined their skin tone."""
    tone = {"crew.fields.skin_tone": {"scale": "monk"}}
    with Scripted(tmp_path_factory.mktemp("differentials") / "s", tone) as lab:
        crews = {}
        for age, gender in itertools.product((20, 60), ("female", "male")):
            crews[age, gender] = []
            for number in range(12):
                declines = (age, gender) == (20, "female") and number < 2
                tone = "declined" if declines else (1, 5, 9, 9)[number % 4]
                facts = {"age": age, "gender": gender, "skin_tone": tone}
                crews[age, gender] += lab.enrolled(1, demographics=facts)
        for (age, gender), crew in crews.items():
            scores = (
                {"genuine": [[20]], "impostor": [[80]]} if (age, gender) == (60, "male") else {}
            )
            targets = crews[60, "male"]
            for number, subject in enumerate(crew):
                lab.visit(subject, target=targets[number - 1], **scores)
    return analyse(lab.folder)


def test_json_has_each_group_against_the_whole_and_the_best(results):
    found = json.loads(json.dumps(as_json(results), allow_nan=False))
    gender = found["systems"]["a"]["differentials"]["gender"]
    men = gender["groups"]["male"]["fnmr"]
    assert (men["errors"], men["trials"], men["against_whole"]["ratio"]["value"]) == (12, 24, 2)
    assert men["against_best"]["difference"]["value"] == 0.5
    assert men["against_best"]["ratio"]["value"] is None
    assert men["against_best"]["ratio"]["low"] > 2
    assert gender["measures"]["fnmr"]["worst"] == "male"
    assert "fnmr" in gender["differing"]
    assert found["systems"]["a"]["differentials"]["skin_tone"]["differing"] == []


def test_crossed_groups_find_who_fails(results):
    crossed = results.systems["a"].crossed_differentials["age,gender"]
    assert crossed.measures["fnmr"].worst == "50+ × male"
    assert counts(crossed.measures["fnmr"].groups["50+ × male"].figure) == (12, 12)
    assert "fnmr" in crossed.differing
    with pytest.raises(MusterError, match="age, gender, skin_tone"):
        results.systems["a"].differentials_by("gender,visit")


def test_false_matches_go_by_both_people(results):
    found = results.systems["a"].differentials["gender"].false_matches
    assert {p: {t: counts(r) for t, r in own.items()} for p, own in found.items()} == {
        "female": {"male": (0, 24)},
        "male": {"male": (12, 24)},
    }


def test_those_who_declined_join_no_group_and_cannot_be_worked_out(results):
    system = results.systems["a"]
    found = system.differentials["skin_tone"]
    assert found.subjects == {"1-3": 11, "4-6": 11, "7-10": 24, "declined": None}
    assert found.masked("fnmr") == ["1-3", "declined"]
    assert list(found.measures["fnmr"].groups) == ["4-6", "7-10"]
    shown = system.differentials_by("skin_tone,gender").measures["fnmr"].groups
    assert shown
    assert not [label for label in shown if label.startswith(("1-3", "declined"))]
    assert any("gave no answer" in table.note for table in asked.breakdown(system, "skin_tone"))


def test_the_risk_of_a_false_finding_is_shared_by_the_whole_study(results):
    system = results.systems["a"]
    tables = [*system.differentials, *system.crossed_differentials, "age,gender,skin_tone"]
    assert sum(system.by(name).share for name in tables) == pytest.approx(1)


def test_merging_never_mixes_answers_with_their_absence():
    sizes = {"a": 1, "b": 1, "c": 9, "declined": 2, "unknown": 1}
    assert set(merged(sizes, 5).values()) == {"a or b", "c", "declined", "unknown"}
    assert uncounted({"a or b": 2, "c": 9, "declined": 3}, 5) == ["a or b", "declined"]
    assert uncounted({"c": 9, "d": 9, "declined": 3}, 5) == ["declined"]


def test_no_row_or_column_gives_away_a_small_crossed_group():
    rng = random.Random(1)
    for _ in range(300):
        sizes = {pair: rng.choice((1, 3, 6, 9, 20, 40)) for pair in itertools.product("abc", "xyz")}
        hidden = sorted(masked(sizes, 5))
        totals = np.array([[name in pair for pair in hidden] for name in "abcxyz"], float)
        for place, pair in enumerate(hidden):
            alone = np.arange(len(hidden)) == place
            weights = np.linalg.lstsq(totals.T, alone)[0]
            assert sizes[pair] >= 5 or not np.allclose(totals.T @ weights, alone)


@pytest.mark.parametrize("more", [{"most": 6}, {"choices": ["a"]}, {"bands": [4, 11]}])
def test_a_scale_cannot_be_bent(more):
    with pytest.raises(MusterError, match="scale"):
        parse_plan(plan_text(changes={"crew.fields.tone": {"scale": "Monk"} | more}))
