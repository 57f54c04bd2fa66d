import csv

import numpy as np
import pytest

import muster_analysis as ma
from tests.support import needs


def test_the_published_counts_of_bob_pad_are_reproduced():
    with needs.data("scores/bob_pad/per-species.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    scores = np.array([float(row["score"]) for row in rows])
    species = np.array([row["attack_type"] for row in rows])
    attack = species != ""
    bpcer20 = ma.apcer_threshold(0.05, scores[attack], species[attack])
    assert bpcer20 == 6.86079
    for threshold, passed, rejected, worst in (
        (bpcer20, [36, 49, 44, 49, 51], 1908, "x1"),
        (-0.148136, [163, 161, 145, 159, 147], 775, "x0"),
    ):
        point = ma.detector_at(threshold, scores[~attack], scores[attack], species[attack])
        found = [each.rates["apcer"] for each in point.attacks.species.values()]
        assert [rate.errors for rate in found] == passed
        assert [rate.trials for rate in found] == [966, 992, 960, 1034, 1048]
        assert (point.bona_fide["bpcer"].errors, point.attacks.worst) == (rejected, worst)


def test_each_rate_is_counted_with_and_without_non_responses():
    found = ma.attack_rates(
        ["mask"] * 5 + ["print"],
        accepted=[1, 0, 0, 0, 0, 0],
        matched=[1, 1, 0, 0, 0, 0],
        detected=[0, 1, 1, 0, 0, 0],
        responded=[1, 1, 1, 1, 0, 0],
        sources=list("aabbba"),
        artefacts=[1, 1, 2, 3, 3, 4],
    )
    mask = found.species["mask"]
    assert {name: (rate.errors, rate.trials) for name, rate in mask.rates.items()} == {
        "iapar": (1, 5),
        "iapar_responded": (1, 4),
        "iapmr": (2, 4),
        "iapmr_all": (2, 5),
        "apcer": (2, 4),
        "apcer_all": (2, 5),
        "apnrr": (1, 5),
    }
    assert (mask.sources, mask.artefacts, found.pooled.attacks) == (2, 3, 6)
    assert (found.worst, found.worst_by("apnrr")) == ("mask", "print")
    assert found.as_json()["species"]["print"]["apcer"]["value"] is None


def test_intervals_cover_the_true_rate_when_artefacts_differ():
    rng, sources, covered = np.random.default_rng(1), np.repeat(np.arange(15), 10), 0
    for _ in range(200):
        accepted = rng.random(150) < rng.beta(0.2, 1.8, 15)[sources]
        found = ma.attack_rates(np.zeros(150), accepted=accepted, sources=sources).pooled
        covered += found.rates["iapar"].low <= 0.1 <= found.rates["iapar"].high
    assert covered >= 190


@pytest.mark.parametrize("sign", [1, -1])
def test_a_threshold_never_lets_more_attacks_pass_than_asked(sign):
    rng = np.random.default_rng(2)
    for target in (0, 0.05, 0.3, 1):
        scores = np.append(rng.integers(0, 6, 39), np.nan) * sign
        species = np.arange(40) % 3
        threshold = ma.apcer_threshold(target, scores, species, distance=sign < 0)
        point = ma.detector_at(threshold, [9 * sign, np.nan], scores, species, distance=sign < 0)
        assert all(one.rates["apcer"].value <= target for one in point.attacks.species.values())
        assert [rate.value for rate in point.bona_fide.values()] == [0, 0, 0.5]


@pytest.mark.parametrize(
    "outcomes",
    [{}, {"accepted": [1]}, {"accepted": [2, 0]}, {"accepted": [1, 0], "responded": [0, 1]}],
)
def test_outcomes_that_make_no_sense_are_refused(outcomes):
    with pytest.raises(ma.BadInput):
        ma.attack_rates(["a", "a"], **outcomes)
