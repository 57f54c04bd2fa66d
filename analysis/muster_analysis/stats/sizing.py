"""How many people a claim needs, worked out with the interval that will later judge it."""

import math
from bisect import bisect_left
from dataclasses import asdict, dataclass
from typing import Any

import scipy

from muster_analysis.stats import interval
from muster_analysis.stats.binomial import z_test_trials
from muster_analysis.stats.inputs import BadInput, probability
from muster_analysis.stats.sequential import Wald

MAX_CREW = 10**9


@dataclass(frozen=True)
class SequentialSaving:
    """Steps, by Wald's approximation. A step is a subject, or for FAR a pair of people."""

    fixed: int
    """A test of fixed size with the same risks."""
    at_p1: float
    at_p2: float
    at_worst: float
    """At the rate c, between p1 and p2, where the test is slowest."""
    saving_at_p1: float
    """As a fraction of `fixed`."""
    saving_at_p2: float

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def best_bound(
    people: int,
    trials_each: int = 1,
    targets_each: int | None = None,
    confidence: float = 0.95,
    *,
    sides: int = 2,
) -> float:
    """The upper limit that `rate` gives if this crew makes no error: no lower claim can hold.

    For impostor trials, each person claims `targets_each` others drawn at random, or everyone
    else in a smaller crew, and `trials_each` counts the trials against one target.
    """
    return _planned_bound(people, trials_each, targets_each, confidence, sides, 0, 0.5)


def crew_needed(
    limit: float,
    trials_each: int = 1,
    targets_each: int | None = None,
    confidence: float = 0.95,
    *,
    sides: int = 2,
    expected: float = 0.0,
    power: float = 0.8,
) -> int:
    """The fewest people with whom `judge_claim` can support a rate below `limit`.

    By default that takes a study without any error. Given the `expected` true rate, the crew
    supports the claim with a chance of about `power`, at the interval's assumed correlation.
    """
    probability("power", power)
    if not 0 <= expected < probability("The claimed limit", limit):
        raise BadInput("The expected rate must be from 0 to below the claimed limit.")

    def enough(people: int) -> bool:
        design = people, trials_each, targets_each
        return _planned_bound(*design, confidence, sides, expected, power) <= limit

    if not enough(MAX_CREW):
        raise BadInput(f"Not even {MAX_CREW:,} people could support this claim. Raise its limit.")
    return bisect_left(range(MAX_CREW), True, key=enough)


def sequential_saving(lines: Wald) -> SequentialSaving:
    """The expected length of the sequential test, beside a test of fixed size."""
    fixed = z_test_trials(lines.p1, lines.p2, lines.alpha, lines.beta)
    good = ((1 - lines.alpha) * lines.a - lines.alpha * lines.b) / (lines.c - lines.p1)
    bad = ((1 - lines.beta) * lines.b - lines.beta * lines.a) / (lines.p2 - lines.c)
    worst = lines.a * lines.b / (lines.c * (1 - lines.c))
    return SequentialSaving(fixed, good, bad, worst, 1 - good / fixed, 1 - bad / fixed)


def _planned_bound(
    people: int,
    trials_each: int,
    targets_each: int | None,
    confidence: float,
    sides: int,
    expected: float,
    power: float,
) -> float:
    if people < 0 or trials_each < 0 or (targets_each or 0) < 0:
        raise BadInput("The numbers of people, trials and targets cannot be negative.")
    shape = _planned_shape(people, trials_each, targets_each)
    if shape.trials <= 0:
        return 1.0
    effect, errors = shape.assumed_effect, 0.0
    if expected:
        size = shape.trials / effect
        # The rate that a study stays under with this chance, and half a cluster for discreteness.
        unlucky = float(
            scipy.special.betaincinv(expected * size + 0.5, (1 - expected) * size + 0.5, power)
        )
        errors = unlucky * shape.trials
    roles = 1 if targets_each is None else 2
    # About the largest of the people's error counts: one cluster, and a normal sample's maximum.
    worst = effect + math.sqrt(2 * math.log(people) * effect * roles * errors / people)
    seen = interval.Clustering(effect, min(worst, errors, roles * shape.trials / people))
    return interval.limits(errors, shape, seen, confidence, sides)[1]


def _planned_shape(people: int, trials_each: int, targets_each: int | None) -> interval.Shape:
    if targets_each is None:
        return interval.Shape(people * trials_each, trials_each, 0, people, people - 1)
    others = max(people - 1, 0)
    targets = min(targets_each, others)
    per_pair = trials_each * (1 + targets / max(others, 1))  # A target may claim the presenter too.
    neighbours = max(4 * targets * trials_each - 2 * per_pair, 0)
    pairs = people * targets
    return interval.Shape(pairs * trials_each, per_pair, neighbours, pairs, others)
