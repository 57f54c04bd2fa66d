"""How many people a claim needs, worked out with the interval that will later judge it."""

import math
from bisect import bisect_left
from dataclasses import asdict, dataclass
from typing import Any

from muster_analysis.stats.binomial import z_test_trials
from muster_analysis.stats.inputs import BadInput, probability
from muster_analysis.stats.intervals import methods
from muster_analysis.stats.intervals.evidence import Evidence, Shape, beta_quantile
from muster_analysis.stats.intervals.methods import DEFAULT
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
    method: str = DEFAULT,
) -> float:
    """The upper limit that `rate` gives if this crew makes no error: no lower claim can hold.

    For impostor trials, each person claims `targets_each` others drawn at random, or everyone
    else in a smaller crew, and `trials_each` counts the trials against one target.
    """
    return _bound(_planned_shape(people, trials_each, targets_each), confidence, sides, method)


def crew_needed(
    limit: float,
    trials_each: int = 1,
    targets_each: int | None = None,
    confidence: float = 0.95,
    *,
    sides: int = 2,
    expected: float = 0.0,
    power: float = 0.8,
    method: str = DEFAULT,
) -> int:
    """The fewest people with whom `judge_claim` can support a rate below `limit`.

    By default that takes a study without any error. Given the `expected` true rate, the crew
    supports the claim with a chance of about `power` or more, at the assumed correlation.
    """
    probability("power", power)
    if not 0 <= expected < probability("The claimed limit", limit):
        raise BadInput("The expected rate must be from 0 to below the claimed limit.")

    def enough(people: int) -> bool:
        shape = _planned_shape(people, trials_each, targets_each)
        # By the published methods, a study without errors has a higher limit than one with a few.
        bounds = (_bound(shape, confidence, sides, method, rate, power) for rate in {0.0, expected})
        return max(bounds) <= limit

    if not enough(MAX_CREW):
        raise BadInput(f"Not even {MAX_CREW:,} people could support this claim. Raise its limit.")
    return bisect_left(range(MAX_CREW), True, key=enough)


def chance_of_support(
    limit: float,
    people: int,
    trials_each: int = 1,
    targets_each: int | None = None,
    confidence: float = 0.95,
    *,
    sides: int = 2,
    expected: float = 0.0,
    method: str = DEFAULT,
) -> float:
    """About how often this crew supports a rate below `limit`. It is `crew_needed` in reverse."""
    shape, steps = _planned_shape(people, trials_each, targets_each), 200
    if _bound(shape, confidence, sides, method) > limit:
        return 0.0

    def fails(step: int) -> bool:
        return _bound(shape, confidence, sides, method, expected, (step + 0.5) / steps) > limit

    return bisect_left(range(steps), True, key=fails) / steps


def sequential_saving(lines: Wald) -> SequentialSaving:
    """The expected length of the sequential test, beside a test of fixed size."""
    fixed = z_test_trials(lines.p1, lines.p2, lines.alpha, lines.beta)
    good = ((1 - lines.alpha) * lines.a - lines.alpha * lines.b) / (lines.c - lines.p1)
    bad = ((1 - lines.beta) * lines.b - lines.beta * lines.a) / (lines.p2 - lines.c)
    worst = lines.a * lines.b / (lines.c * (1 - lines.c))
    return SequentialSaving(fixed, good, bad, worst, 1 - good / fixed, 1 - bad / fixed)


def _bound(
    shape: Shape,
    confidence: float,
    sides: int,
    method: str,
    expected: float = 0.0,
    power: float = 0.5,
) -> float:
    if shape.trials <= 0:
        return 1.0
    seen = _unlucky(shape, expected, power) if expected else Evidence(0, shape)
    return methods.limits(seen, confidence, sides, method).high


def _unlucky(shape: Shape, expected: float, power: float) -> Evidence:
    """The errors that a study stays under with the chance `power`."""
    effect, people = shape.assumed_effect, shape.people
    size = shape.trials / effect
    # Half a cluster is added, since errors come in whole numbers.
    errors = shape.trials * beta_quantile(expected * size + 0.5, (1 - expected) * size + 0.5, power)
    roles = 2 if shape.has_targets else 1
    # About the largest of the people's error counts: one cluster, and a normal sample's maximum.
    worst = effect + math.sqrt(2 * math.log(people) * effect * roles * errors / people)
    return Evidence(errors, shape, effect, min(worst, errors, roles * shape.trials / people))


def _planned_shape(people: int, trials_each: int, targets_each: int | None) -> Shape:
    if people < 0 or trials_each < 0 or (targets_each or 0) < 0:
        raise BadInput("The numbers of people, trials and targets cannot be negative.")
    if targets_each is None:
        return Shape.even(people, trials_each)
    others = max(people - 1, 0)
    targets = min(targets_each, others)
    mutual = targets / max(others, 1)  # The chance that a target claims the presenter too.
    per_pair, claims = trials_each * (1 + mutual), people * targets
    return Shape(
        trials=claims * trials_each,
        people=people,
        per_unit=per_pair,
        neighbours=max(4 * targets * trials_each - 2 * per_pair, 0),
        units=round(claims * (1 - mutual / 2)),
        ordered_units=claims,
        independent_trials=people // 2,
        degrees_of_freedom=others,
        has_targets=True,
    )
