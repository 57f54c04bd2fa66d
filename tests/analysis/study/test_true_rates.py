"""A crew whose true rates are known, whose people differ greatly, and of whom half drop out."""

import numpy as np
import pytest

from muster_station.desk import reception
from tests.support.populations import subject_rates
from tests.support.scripted import LACKS, Scripted

FTE, FTA, FNMR, FMR, CORRELATION, ATTEMPTS = 0.15, 0.1, 0.1, 0.1, 0.6, 3


def true_gfrr():
    """From the moments of the beta distribution, which FTA and FNMR share here."""
    a, b = (share * (1 / CORRELATION - 1) for share in (1 - FNMR, FNMR))
    right, both, thrice = np.cumprod([(a + n) / (a + b + n) for n in range(ATTEMPTS)]) ** 2
    return FTE + (1 - FTE) * (1 - 3 * right + 3 * both - thrice)


def play(folder, people, seed, barred):
    rng = np.random.default_rng(seed)
    with Scripted(folder, {"analysis.barred": barred}, genuine=3, impostor=3) as lab:
        crew = lab.register(people)
        for subject in crew:
            lab.visit(subject, enrolment=[LACKS if rng.random() < FTE else ["ok"]])
        own = (subject_rates(rng, people, rate, CORRELATION) for rate in (FTA, FNMR, FMR))
        for subject, fta, fnmr, fmr in zip(crew, *own, strict=True):
            if rng.random() < 0.5:
                reception.withdraw(lab.study, subject)
                continue
            scores = {
                kind: np.where(rng.random((3, ATTEMPTS)) < match, 80, 20).tolist()
                for kind, match in (("genuine", 1 - fnmr), ("impostor", fmr))
            }
            scripts = {
                kind: [["quality" if rng.random() < fta else s for s in row] for row in rows]
                for kind, rows in scores.items()
            }
            lab.visit(subject, **scripts)
        return lab.results().systems["a"]


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    """Its plan bars missed visits too, so that one study gives GFRR under both rules."""
    return play(tmp_path_factory.mktemp("true") / "s", 400, 0, "planned")


def standard_errors(rate, true):
    return (rate.value - true) / (true * (1 - true) * rate.design_effect / rate.trials) ** 0.5


@pytest.mark.parametrize(
    ("key", "true"), [("fta", FTA), ("fnmr", FNMR), ("fmr", FMR), ("gfrr_attended", true_gfrr())]
)
def test_a_rate_is_within_sampling_error_of_the_truth(system, key, true):
    found = system.rates[key]
    assert found.low < true < found.high
    assert abs(standard_errors(found, true)) < 2


def test_counting_retries_or_missed_visits_would_not_be(system):
    assert standard_errors(system.effort[ATTEMPTS]["fnmr"], FNMR) > 2
    assert standard_errors(system.rates["gfrr"], true_gfrr()) > 2
