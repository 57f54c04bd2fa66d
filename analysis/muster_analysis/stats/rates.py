"""An error rate, with the counts behind it and its interval."""

from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from muster_analysis.stats import inputs, interval
from muster_analysis.stats.design import Design
from muster_analysis.stats.inputs import Floats

EXACT = "Clopper-Pearson"
INDEPENDENT = "Clopper-Pearson, assuming independent trials"
BY_SUBJECT = "Clopper-Pearson adjusted for subjects"
BY_SUBJECT_AND_TARGET = "Clopper-Pearson adjusted for subjects and targets"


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
) -> Rate:
    """Errors over trials, with an interval that holds when one person's trials are correlated.

    Each list has one entry per trial. `subjects` says who presented and, for impostor trials,
    `targets` whose identity was claimed: a label means the same person in both. With `trials`,
    an entry stands for that many trials and `errors` counts the errors among them.
    """
    found = with_both_limits(*checked(errors, subjects, targets, trials), confidence, sides)
    return found.for_sides()


def independent_rate(errors: int, trials: int, confidence: float = 0.95) -> Rate:
    """For trials whose subjects nobody recorded. Each is taken to be another person's."""
    if not trials:
        return rate([], [], None, confidence)
    shape = interval.Shape(trials, 1, 0, trials, trials - 1)
    low, high = interval.limits(errors, shape, interval.Clustering(1), confidence, 2)
    return Rate(
        errors, trials, trials, errors / trials, low, high, INDEPENDENT, confidence, 2, trials
    )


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
    design: Design, errors: Floats, trials: Floats, confidence: float, sides: int
) -> Rate:
    """With one side, each limit is a bound at the full confidence."""
    inputs.tail(confidence, sides)
    if not errors.size:
        return Rate(0, 0, 0, None, None, None, None, confidence, sides)
    wrong = int(errors.sum())
    shape = interval.Shape.of(design, trials)
    seen = interval.Clustering.of(design, shape, errors, trials)
    low, high = interval.limits(wrong, shape, seen, confidence, sides)
    adjusted = BY_SUBJECT if design.target is None else BY_SUBJECT_AND_TARGET
    return Rate(
        errors=wrong,
        trials=int(shape.trials),
        subjects=design.people,
        value=wrong / shape.trials,
        low=low,
        high=high,
        method=EXACT if shape.largest_effect == 1 else adjusted,
        confidence=confidence,
        sides=sides,
        independent_trials=design.independent_trials(),
        design_effect=seen.effect if 0 < wrong < shape.trials else None,
    )
