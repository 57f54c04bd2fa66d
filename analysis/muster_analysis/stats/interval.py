"""The default interval: Clopper and Pearson's, widened for trials that share a person.

tests/benchmarks/bench_coverage.py measures its coverage. Run it after any change here.
"""

import math
from dataclasses import dataclass

import numpy as np
import scipy

from muster_analysis.stats import inputs
from muster_analysis.stats.design import Design, square_sum
from muster_analysis.stats.inputs import Floats

# Few errors say little about how errors cluster. Those not yet seen are taken to have this
# correlation among the trials of one subject, or of one pair of people.
ASSUMED_CORRELATION = 0.3
# False matches crowd on a few people, and a crew seldom includes the worst of them.
IMPOSTOR_TAIL = 2

IN_WORDS = (
    "It is Clopper and Pearson's, widened because one person's trials resemble each other. With k "
    "errors in N trials, the upper limit is a quantile of Beta((k + w)/s, (N − k)/s), where s = "
    "(dk + w²)/(k + w), d is the design effect over subjects and their targets, and w allows for "
    "one cluster of errors not yet seen. With one trial a subject, d = w = 1. The upper limit is "
    "never below 1 − (1 − confidence)^(1/u), for u subjects or ordered pairs, since a few people "
    "absent from the crew may always fail. So several rates can share one upper limit. A lower "
    "limit is found likewise from the successes."
)
CAVEATS = (
    "Where no error was seen, the upper limit is the result: 0% is not shown to be the true rate. "
    "The intervals hold for people like those tested, under the conditions tested. If rare people "
    "draw most of the false matches, a crew of a few dozen may lack them, and the true rate then "
    "passes the upper limit more often than stated."
)


@dataclass(frozen=True)
class Shape:
    """What the interval needs to know of a design, before any outcome."""

    trials: float
    per_unit: float
    """The trials of the subject, or pair, that an average trial belongs to."""
    neighbours: float
    """The trials that share exactly one of two people with an average trial."""
    units: int
    """Subjects, or ordered pairs of presenter and target."""
    degrees_of_freedom: float

    @classmethod
    def of(cls, design: Design, trials: Floats) -> "Shape":
        total = float(trials.sum())
        within = square_sum(design.by_unit(trials))
        per_unit, neighbours = within / total, design.neighbours(trials, within) / total
        units = int(np.count_nonzero(design.by_ordered_unit(trials)))
        return cls(total, per_unit, neighbours, units, design.degrees_of_freedom(trials))

    @property
    def largest_effect(self) -> float:
        """The design effect if who takes part settled every outcome."""
        return self.per_unit + self.neighbours / 2

    @property
    def assumed_effect(self) -> float:
        return 1 + ASSUMED_CORRELATION * (self.per_unit - 1)


@dataclass(frozen=True)
class Clustering:
    """How unevenly the errors fell among people."""

    effect: float
    """The rate's variance over the binomial one. Assumed where all outcomes are alike."""
    most_errors: float = 0
    """The most by which one person's errors exceed their share."""
    most_successes: float = 0

    @classmethod
    def of(cls, design: Design, shape: Shape, errors: Floats, trials: Floats) -> "Clustering":
        value = float(errors.sum()) / shape.trials
        if value in (0, 1):
            return cls(shape.assumed_effect)
        residuals = errors - value * trials
        effect = design.variance(residuals) / (shape.trials * value * (1 - value))
        excess = design.by_person(residuals)
        bounded = min(max(effect, 1), shape.largest_effect)
        return cls(bounded, float(excess.max()), -float(excess.min()))


def limits(
    errors: float, shape: Shape, seen: Clustering, confidence: float, sides: int
) -> tuple[float, float]:
    """The lower and upper limit. With one side, each is a bound at the full confidence."""
    tail, effect = inputs.tail(confidence, sides), seen.effect
    if shape.degrees_of_freedom < 0.5:
        effect = shape.largest_effect
    elif 0 < errors < shape.trials and tail < 0.5:
        # Korn and Graubard's allowance for a variance that was itself estimated.
        effect *= (
            float(scipy.special.stdtrit(shape.degrees_of_freedom, tail) / scipy.special.ndtri(tail))
            ** 2
        )
    effect = min(effect, shape.largest_effect)
    # No number of repeats rules out that a few people, absent from the crew, always fail.
    unseen = -math.expm1(math.log1p(-confidence) / shape.units)
    high = max(_upper(errors, shape, effect, seen.most_errors, tail), unseen)
    low = 1 - max(_upper(shape.trials - errors, shape, effect, seen.most_successes, tail), unseen)
    value = errors / shape.trials
    return min(low, value), max(high, value)


def _upper(errors: float, shape: Shape, effect: float, excess: float, tail: float) -> float:
    """Clopper and Pearson add one error to those seen; this adds one cluster of errors."""
    if errors >= shape.trials:
        return 1.0
    cluster = max(effect, shape.assumed_effect, excess)
    if shape.neighbours:
        cluster = max(cluster, min(IMPOSTOR_TAIL * excess, shape.largest_effect))
    scale = (effect * errors + cluster * cluster) / (errors + cluster)
    return float(
        scipy.special.betaincinv(
            (errors + cluster) / scale, (shape.trials - errors) / scale, 1 - tail
        )
    )
