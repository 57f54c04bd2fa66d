"""Five of the six methods in Tacke and Wolf's paper; `sequential` has Wald's.

All of them assume independent trials, which repeated trials of one person are not.
"""

import math
from dataclasses import dataclass
from enum import StrEnum
from statistics import NormalDist

import scipy

from muster_analysis.stats.inputs import BadInput, probability, tail

ASSUMES_INDEPENDENCE = (
    "This assumes independent trials: n people give n genuine trials, or n/2 impostor trials."
)


class Verdict(StrEnum):
    SUPPORTED = "supported"
    REJECTED = "rejected"
    UNDECIDED = "undecided"

    @classmethod
    def of(cls, low: float, high: float, limit: float) -> "Verdict":
        """On the claim that a rate, known to lie from `low` to `high`, is below `limit`."""
        if high <= limit:
            return cls.SUPPORTED
        return cls.REJECTED if low > limit else cls.UNDECIDED


@dataclass(frozen=True)
class RuleOf3:
    bound: float
    """-ln(1 - confidence), to two decimals, over the trials: 3 / trials at 95%."""
    exact_bound: float


@dataclass(frozen=True)
class RuleOf30:
    errors: float
    """By the normal approximation: 30.06 for 30% at 90% confidence."""
    trials: int | None
    """Trials in which that many errors, to the nearest whole one, are expected."""


@dataclass(frozen=True)
class WilsonInterval:
    value: float
    low: float
    high: float
    large_enough: bool
    """The paper's condition for using it: n p (1 - p) is at least 9."""


@dataclass(frozen=True)
class ZTest:
    z: float
    p_value: float
    rejected: bool
    """The rate is shown to exceed p0. Not rejecting does not show that it is below."""


@dataclass(frozen=True)
class BemVerdict:
    verdict: Verdict
    low: float
    high: float
    min_trials: int
    """Trials without an error that support the claim."""


def rule_of_3(trials: int, confidence: float = 0.95) -> RuleOf3:
    """The upper bound on a rate after `trials` without an error."""
    _check_counts(0, trials)
    errors = -math.log(tail(confidence, 1))
    return RuleOf3(min(round(errors, 2) / trials, 1.0), -math.expm1(-errors / trials))


def clean_trials_needed(limit: float, confidence: float = 0.95) -> int:
    """The trials without an error that bound a rate by `limit`: the exact rule of 3, inverted."""
    return math.ceil(math.log(tail(confidence, 1)) / math.log1p(-probability("The rate", limit)))


def rule_of_30(
    rate: float | None = None, precision: float = 0.3, confidence: float = 0.9
) -> RuleOf30:
    """The errors needed to know a rate to within `precision` of itself."""
    errors = (_z(tail(confidence, 2)) / probability("precision", precision)) ** 2
    if rate is None:
        return RuleOf30(errors, None)
    trials = max(round(errors), 1) / probability("The rate", rate)
    return RuleOf30(errors, math.ceil(round(trials, 6)))


def wilson_interval(
    errors: int, trials: int, confidence: float = 0.95, *, sides: int = 2
) -> WilsonInterval:
    _check_counts(errors, trials)
    z, value = _z(tail(confidence, sides)), errors / trials
    reach = z * math.sqrt(z * z + 4 * errors * (1 - value))
    low, high = ((2 * errors + z * z + side) / (2 * (trials + z * z)) for side in (-reach, reach))
    return WilsonInterval(
        value,
        low if errors and sides == 2 else 0.0,
        high if errors < trials else 1.0,
        errors * (trials - errors) >= 9 * trials,
    )


def z_test(errors: int, trials: int, p0: float, alpha: float = 0.05) -> ZTest:
    """Tests that the rate is at most `p0`, against its being higher."""
    _check_counts(errors, trials)
    z = (errors - trials * probability("p0", p0)) / math.sqrt(trials * p0 * (1 - p0))
    p_value = math.erfc(z / math.sqrt(2)) / 2
    return ZTest(z, p_value, p_value < probability("alpha", alpha))


def z_test_trials(p0: float, p1: float, alpha: float = 0.05, beta: float = 0.05) -> int:
    """The trials with which `z_test` tells `p0` from `p1`."""
    check_hypotheses({"p0": p0, "p1": p1}, alpha, beta)
    spread = math.sqrt(p0 * (1 - p0)) * _z(alpha) + math.sqrt(p1 * (1 - p1)) * _z(beta)
    return math.ceil((spread / (p1 - p0)) ** 2)


def bem_verdict(errors: int, trials: int, limit: float, confidence: float = 0.95) -> BemVerdict:
    """Judges the claim that a rate is below `limit`, by exact one-sided binomial bounds."""
    _check_counts(errors, trials)
    needed, right = clean_trials_needed(limit, confidence), trials - errors
    low = float(scipy.special.betaincinv(errors, right + 1, 1 - confidence)) if errors else 0.0
    high = float(scipy.special.betaincinv(errors + 1, right, confidence)) if right else 1.0
    return BemVerdict(Verdict.of(low, high, limit), low, high, needed)


def cross_pairs(people: int) -> int:
    """The pairs in a full cross-comparison. They share people, so they are not independent."""
    return people * (people - 1) // 2


def people_for_pairs(pairs: int) -> int:
    """The fewest people whose cross-comparison has this many pairs."""
    people = math.isqrt(2 * pairs)
    while cross_pairs(people) < pairs:
        people += 1
    return people


def check_hypotheses(rates: dict[str, float], alpha: float, beta: float) -> None:
    (good, low), (bad, high) = rates.items()
    if probability(good, low) >= probability(bad, high):
        raise BadInput(f"{good}, the acceptable rate, must be below {bad}, the unacceptable one.")
    if max(probability("alpha", alpha), probability("beta", beta)) >= 0.5:
        raise BadInput("alpha and beta are the risks of a wrong verdict: keep each below 0.5.")


def _z(beyond: float) -> float:
    return -NormalDist().inv_cdf(beyond)


def _check_counts(errors: int, trials: int) -> None:
    if trials < 1 or not 0 <= errors <= trials:
        raise BadInput(
            f"There must be at least one trial, and from 0 to that many errors, "
            f"not {errors} errors in {trials} trials."
        )
