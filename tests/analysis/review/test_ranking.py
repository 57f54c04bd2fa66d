"""The ranking, on made-up scores with known errors."""

from itertools import product

import numpy as np
import polars as pl
import pytest

from muster_analysis.review import visits
from muster_analysis.review.comparisons import Comparisons

SYSTEMS = {"finger": "fingerprint", "face": "face", "voice": "voice"}
GAP = 5.0


def crew(seed, level=lambda row: None, *, systems=SYSTEMS, conditions=("",), fingers=("",)):
    """Thirty people at two later visits. `level` may give a comparison another mean."""
    chance, rows = np.random.default_rng(seed), []
    for person, visit, system, condition, finger in product(
        range(30), (2, 3), systems, conditions, fingers
    ):
        others = [(person + step) % 30 for step in (visit - 1, 1 - visit)]
        claims = [(person, finger)] * 2 + [(other, finger) for other in others]
        claims += [(person, other) for other in fingers if other != finger]
        for number, (target, of) in enumerate(claims):
            row = {
                "source": "live",
                "system": system,
                "modality": systems[system],
                "subject": f"S{person}",
                "visit": visit,
                "trial": f"{person}/{visit}/{system}/{condition}/{finger}/{number}",
                "condition": condition,
                "characteristic": finger,
                "target": f"S{target}",
                "target_characteristic": of,
            }
            usual = GAP * ((target, of) == (person, finger))
            mean = usual if (given := level(row)) is None else given
            for _ in range(3):
                score = mean + chance.normal()
                rows.append(row | {"score": score, "matched": score > GAP / 2})
                if score > GAP / 2:
                    break
    return pl.DataFrame(rows)


def where(mean, **wanted):
    return lambda row: mean if wanted.items() <= row.items() else None


def found(rows):
    return [(s.kind, set(s.subjects), s.visit) for s in visits.suspects(Comparisons([rows]))]


OWN = {"subject": "S4", "target": "S4"}


@pytest.mark.parametrize("seed", range(3))
def test_a_clean_crew_has_no_suspect(seed):
    assert found(crew(seed)) == []


@pytest.mark.parametrize(
    ("planted", "expected"),
    [
        ({"visit": 3}, ("wrong_person", {"S4"}, 3)),
        ({}, ("wrong_person", {"S4"}, 1)),
        ({"system": "face"}, ("bad_enrolment", {"S4"}, None)),
        ({"system": "finger", "visit": 2}, ("wrong_characteristic", {"S4"}, 2)),
    ],
)
def test_each_error_is_one_suspect_of_its_kind(planted, expected):
    assert found(crew(7, where(0, **OWN, **planted))) == [expected]


def test_one_person_under_two_ids():
    rows = crew(7, lambda row: GAP if {row["subject"], row["target"]} == {"S4", "S5"} else None)
    assert found(rows) == [("same_person", {"S4", "S5"}, None)]


def test_whoever_came_instead_is_named_and_is_not_taken_for_a_double():
    def level(row):
        if (row["subject"], row["visit"]) == ("S4", 2):
            return GAP * (row["target"] == "S5")
        return None

    assert found(crew(7, level)) == [("wrong_person", {"S4", "S5"}, 2)]


def test_swapped_fingers_are_not_a_wrong_person_even_with_no_other_system():
    def level(row):
        if (row["subject"], row["target"], row["visit"]) == ("S4", "S4", 2):
            return GAP * (row["characteristic"] != row["target_characteristic"])
        return None

    rows = crew(7, level, systems={"finger": "fingerprint"}, fingers=("left", "right"))
    assert found(rows) == [("wrong_characteristic", {"S4"}, 2)]


def test_a_hard_subject_and_one_failing_face_are_not_errors():
    assert found(crew(7, where(0.45 * GAP, **OWN))) == []
    assert found(crew(7, where(0, **OWN, system="face", visit=2))) == []


def test_a_mask_is_not_a_wrong_person_and_hides_none():
    def level(row):
        is_own = row["subject"] == row["target"]
        is_stranger = (row["subject"], row["visit"]) == ("S4", 3)
        return 0 if is_own and is_stranger else 1 if is_own and row["condition"] else None

    rows = crew(7, level, systems={"face": "face"}, conditions=("", "mask=on"))
    assert found(rows) == [("wrong_person", {"S4"}, 3)]


def test_a_condition_that_one_person_had_excuses_their_scores():
    rows = crew(7, where(0, **OWN, visit=3), systems={"face": "face"})
    dark = pl.when((pl.col("subject") == "S4") & (pl.col("visit") == 3)).then(pl.lit("dark"))
    assert found(rows) == [("wrong_person", {"S4"}, 3)]
    assert found(rows.with_columns(condition=dark)) == []


def test_decisions_alone_are_evidence():
    rows = crew(7, where(0, **OWN, visit=3)).with_columns(score=None)
    assert found(rows) == [("wrong_person", {"S4"}, 3)]


def test_the_scale_of_a_matcher_changes_nothing():
    rows = crew(7, where(0, **OWN, visit=3))
    (plain,), (scaled,) = (
        visits.suspects(Comparisons([each]))
        for each in (rows, rows.with_columns(pl.col("score") * 1e6 - 40))
    )
    assert scaled.strength == pytest.approx(plain.strength)
