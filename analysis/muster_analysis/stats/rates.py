"""An error rate, with the counts behind it and its interval."""

from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from muster_analysis.stats import inputs
from muster_analysis.stats.inputs import Floats
from muster_analysis.stats.intervals import methods
from muster_analysis.stats.intervals.design import Design
from muster_analysis.stats.intervals.evidence import Evidence, Shape
from muster_analysis.stats.intervals.methods import DEFAULT

EXACT = "Clopper-Pearson"
INDEPENDENT = "Clopper-Pearson, assuming independent trials"


class Trials(NamedTuple):
    """The first three arguments of `rate`, as one value."""

    errors: ArrayLike
    subjects: ArrayLike
    targets: ArrayLike | None = None


@dataclass(frozen=True)
class Rate:
    """With no trials, `value`, `low`, `high` and `method` are None: unknown, not 0."""

    errors: int
    trials: int
    subjects: int
    """The people behind the trials, as presenters or as targets."""
    value: float | None
    low: float | None
    high: float | None
    method: str | None
    confidence: float = 0.95
    sides: int = 2
    """With one side, `high` is an upper bound and `low` is 0."""
    independent_trials: int = 0
    """At most this many of the trials have no person in common."""
    design_effect: float | None = None
    """The variance over the binomial one; None where no outcome differs from another."""
    degrees_of_freedom: float | None = None
    """This and the rest are terms of the method's formula. Those that it lacks are None."""
    effective_trials: float | None = None
    """The independent trials that would be as precise."""
    units: int | None = None
    """Subjects, or pairs of people."""
    trials_per_unit: float | None = None
    added_errors: float | None = None
    """The cluster not yet seen, for the upper limit. `added_successes` is for the lower one."""
    added_successes: float | None = None

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def for_sides(self) -> "Rate":
        """Drops the lower limit where only an upper bound was asked for."""
        return replace(self, low=0.0) if self.sides == 1 and self.trials else self


def rate(
    errors: ArrayLike,
    subjects: ArrayLike,
    targets: ArrayLike | None = None,
    confidence: float = 0.95,
    *,
    sides: int = 2,
    trials: ArrayLike | None = None,
    method: str = DEFAULT,
) -> Rate:
    """Errors over trials, with an interval that holds when one person's trials are correlated.

    Each list has one entry per trial. `subjects` says who presented and, for impostor trials,
    `targets` whose identity was claimed: a label means the same person in both. With `trials`,
    an entry stands for that many trials and `errors` counts the errors among them.

    `method` is "default", "korn-graubard", "variance", "bootstrap" or "wilson".
    """
    data = checked(errors, subjects, targets, trials)
    return with_both_limits(*data, confidence, sides, method).for_sides()


def independent_rate(errors: int, trials: int, confidence: float = 0.95, sides: int = 2) -> Rate:
    """For trials whose subjects nobody recorded. Each is taken to be another person's."""
    if not trials:
        return rate([], [], None, confidence, sides=sides)
    seen = Evidence(errors, Shape.even(trials), 1.0 if 0 < errors < trials else None)
    return replace(rate_of(seen, confidence, sides, DEFAULT), method=INDEPENDENT).for_sides()


def checked(
    errors: ArrayLike,
    subjects: ArrayLike,
    targets: ArrayLike | None = None,
    trials: ArrayLike | None = None,
) -> tuple[Design, Floats, Floats]:
    """The design, errors and trials of the entries that have any trials."""
    wrong, tried = inputs.outcomes(errors, trials)
    design = Design.of(subjects, targets)
    inputs.same_length(errors=wrong, subjects=design.presenter)
    if trials is None or tried.all():
        return design, wrong, tried
    keep = np.flatnonzero(tried)
    return design.take(keep), wrong[keep], tried[keep]


def with_both_limits(
    design: Design, errors: Floats, trials: Floats, confidence: float, sides: int, method: str
) -> Rate:
    """With one side, each limit is a bound at the full confidence."""
    inputs.tail(confidence, sides)
    methods.named(method)
    if not errors.size:
        return Rate(0, 0, 0, None, None, None, None, confidence, sides)
    return rate_of(Evidence.of(design, errors, trials), confidence, sides, method)


def rate_of(seen: Evidence, confidence: float, sides: int, method: str) -> Rate:
    name = methods.named(method).name
    if method == DEFAULT and seen.shape.largest_effect == 1:
        name = EXACT
    elif method == DEFAULT and seen.shape.has_targets:
        name += " and targets"
    return Rate(
        errors=int(seen.errors),
        trials=int(seen.shape.trials),
        subjects=seen.shape.people,
        value=seen.value,
        method=name,
        confidence=confidence,
        sides=sides,
        independent_trials=seen.shape.independent_trials,
        **vars(methods.limits(seen, confidence, sides, method)),
    )
