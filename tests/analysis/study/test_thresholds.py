"""Rates at another threshold."""

from random import Random

import pytest

from muster_station.errors import MusterError
from tests.support.scripted import Scripted, counts, keyed, system

KEYS = ("frr", "far", "gfrr", "gfar", "fnmr", "fmr", "fnmr_first", "fmr_first")


def test_a_stricter_threshold_is_bounded_and_a_looser_one_exact(scripted):
    lab = scripted(genuine=4)
    subject, _ = lab.enrolled(2)
    lab.visit(subject, genuine=[[80], [55], [20, 20, 55], [45]], impostor=[[55]])
    found = lab.results().systems["a"]
    strict, loose = found.at_threshold(60).rates, found.at_threshold(45).rates
    assert (counts(strict["frr"].least), counts(strict["frr"].most)) == ((2, 4), (3, 4))
    assert (strict["far"].least.errors, strict["far"].most.errors) == (0, 1)
    assert (counts(strict["fnmr_first"].most), strict["fnmr_first"].censored) == ((3, 4), 0)
    assert (counts(loose["frr"].most), loose["frr"].censored) == ((0, 4), 0)


def played(folder, threshold, direction, *, blind):
    """The same people, who would present the same samples, under another live threshold."""
    plan = system(threshold=threshold, scores=direction)
    with Scripted(folder, {"systems.a": plan, "procedure.hide_outcome": blind}, genuine=3) as lab:
        chance = Random(3)
        for subject in lab.enrolled(12):
            scripts = [
                [chance.choice([*range(30, 71, 5), "quality"]) for _ in "123"] for _ in "1234"
            ]
            lab.visit(subject, genuine=scripts[:3], impostor=scripts[3:])
        return lab.results().systems["a"]


@pytest.mark.parametrize(("direction", "strict"), [("similarity", 60), ("distance", 40)])
def test_the_bounds_hold_what_a_study_at_that_threshold_gives(tmp_path, direction, strict):
    usual, stricter, blind = (
        played(tmp_path / name, threshold, direction, blind=name == "blind")
        for name, threshold in (("usual", 50), ("stricter", strict), ("blind", 50))
    )
    bounded = usual.at_threshold(strict).rates
    assert bounded["frr"].censored and bounded["far"].censored
    for key in KEYS:
        assert bounded[key].least.errors <= stricter.rates[key].errors <= bounded[key].most.errors
        for source, truth in ((blind, stricter), (stricter, usual), (usual, usual)):
            exact = source.at_threshold(truth.plan.threshold).rates[key]
            assert counts(exact.least) == counts(exact.most) == counts(truth.rates[key])


def test_a_majority_of_levels_can_settle_a_censored_transaction(scripted):
    voice = {"levels": ["id", "name", "phrase"], "combine": "majority"}
    lab = scripted(
        {"systems.a": system(modality="voice", voice=voice, enrolment={})}, genuine=3, impostor=0
    )
    lab.visit(*lab.enrolled(1), genuine=[[80, 80, 55], [80, 55, 55], [55, 20]])
    frr = lab.results().systems["a"].at_threshold(60).rates["frr"]
    assert (frr.least.errors, frr.most.errors) == (1, 2)


def test_decisions_without_scores_are_refused(scripted):
    lab = scripted({"systems.a": keyed()}, impostor=0)
    lab.visit(*lab.enrolled(1), genuine=[["+"]])
    with pytest.raises(MusterError, match="without scores"):
        lab.results().systems["a"].at_threshold(60)
