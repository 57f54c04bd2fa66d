"""Each warning is raised by its own fault, and by no other."""

from random import Random

import pytest

from muster_station.desk import reception
from tests.support.scripted import Voided


def play(lab, genuine=lambda n: 80, impostor=lambda n: 20, subjects=24):
    chance = Random(1)
    for number, subject in enumerate(lab.enrolled(subjects)):
        scores = (score(number) + chance.gauss(0, 4) for score in (genuine, impostor))
        lab.visit(subject, genuine=[[next(scores)]], impostor=[[next(scores)]])
    return lab.results().flags


def kinds(flags):
    return [flag.kind for flag in flags]


def test_a_sound_study_raises_nothing(scripted):
    assert not play(scripted(systems="ab"))


@pytest.mark.parametrize(
    ("declared", "other"), [("similarity", "distance"), ("distance", "similarity")]
)
def test_reversed_scores(scripted, declared, other):
    scores = (lambda n: 20, lambda n: 80)[:: 1 if declared == "similarity" else -1]
    (flag,) = play(scripted({"systems.a.scores": declared}), *scores, subjects=5)
    assert (flag.kind, flag.system) == ("reversed_scores", "a")
    assert f'scores = "{other}"' in flag.message


def test_constant_scores(scripted):
    lab = scripted()
    for subject in lab.enrolled(5):
        lab.visit(subject, genuine=[[0]], impostor=[[0]])
    assert kinds(lab.results().flags) == ["constant_scores"]


def test_drift(scripted):
    (flag,) = play(scripted(), lambda n: 120 - 2 * n)
    assert (flag.kind, flag.message) == ("drift", "Genuine scores fell over the course of visit 2.")


def test_a_step_between_visits(scripted):
    lab, chance = scripted(impostor=0, visits=3), Random(1)
    crew = lab.enrolled(24)
    for mean in (90, 70):
        for subject in crew:
            lab.visit(subject, genuine=[[chance.gauss(mean, 3)]])
    (flag,) = lab.results().flags
    assert flag.message.startswith("Genuine scores fell from visit 2 to visit 3")


def test_one_operator_who_voids_rejections(scripted):
    lab = scripted(genuine=2, impostor=0)
    crew = lab.enrolled(24)
    for number, subject in enumerate(crew[:18]):
        lab.visit(subject, genuine=[[70 + number * 7 % 18]] * 2)
    reception.hand_over(lab.study, "CD")
    for subject in crew[18:]:
        lab.visit(subject, genuine=[Voided([20])])
    flags = lab.results().flags
    assert [(flag.kind, flag.operator) for flag in flags] == [("voids", None)] * 2 + [
        ("voids", "CD")
    ]
    assert "CD" in str(flags[2]) and "CD" not in flags[2].message


def test_a_system_that_is_often_skipped(scripted):
    lab = scripted(systems="ab", impostor=0)
    for subject in lab.register(24):
        visit = reception.check_in(lab.study, subject)
        for made in lab.study.transactions.in_visit(visit.id):
            if made.system == "b":
                lab.study.transactions.end(made.id, "not_run", "system_down")
        lab.visit(subject)
    flags = lab.results().flags
    assert [(flag.kind, flag.system) for flag in flags] == [
        ("missing_data", "b"),
        ("imbalance", "a"),
    ]
    assert "24 of 24 transactions were not run (system down)" in flags[0].message


def test_unequal_habituation_and_a_silent_room(scripted):
    lab = scripted({"environment": {"by_hand": ["humidity"]}}, systems="ab")
    lab.enrolled(20, demographics={}, habituation={"a": "daily", "b": "never"})
    assert [str(flag) for flag in lab.results().flags] == [
        "b: The crew is less used to it than to a.",
        "The room's humidity is unknown for 40 of 40 attempts.",
        "No age is recorded for 20 subjects.",
        "No gender is recorded for 20 subjects.",
    ]
