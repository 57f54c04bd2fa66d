"""Differences between two rates: of systems or levels, on the same people or on two groups."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import scipy

from muster_analysis.stats import inputs
from muster_analysis.stats.inputs import BadInput, Floats
from muster_analysis.stats.intervals.design import Design
from muster_analysis.stats.intervals.evidence import Evidence, student_quantile
from muster_analysis.stats.intervals.methods import DEFAULT
from muster_analysis.stats.rates import Rate, Trials, rate, rate_of


@dataclass(frozen=True)
class Difference:
    """The first rate less the second. If paired, both are over the subjects who are in each."""

    first: Rate
    second: Rate
    subjects: int
    value: float | None = None
    low: float | None = None
    """The interval is two-sided, and leaves out 0 exactly if the difference is `significant`."""
    high: float | None = None
    p_value: float | None = None
    adjusted_p: float | None = None
    """After Holm's correction for all the comparisons made together."""
    interval_confidence: float | None = None
    """The level of `low` and `high`, which that correction raises."""
    standard_error: float | None = None
    degrees_of_freedom: float | None = None

    @property
    def could_miss(self) -> float | None:
        """The largest difference, either way, that the data do not rule out."""
        return None if self.low is None or self.high is None else max(-self.low, self.high)

    @property
    def significant(self) -> bool:
        return self.adjusted_p is not None and self.adjusted_p < 1 - self.first.confidence

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"significant": self.significant, "could_miss": self.could_miss}


def paired_difference(
    first: Trials, second: Trials, confidence: float = 0.95, *, method: str = DEFAULT
) -> Difference:
    """Compares two rates on shared subjects. It is unknown with fewer than two of them.

    `method` is for the intervals of the two rates. That of their difference is Student's.
    """
    return _difference(Trials(*first), Trials(*second), confidence, method, shared_only=True)


def unpaired_difference(
    first: Trials, second: Trials, confidence: float = 0.95, *, method: str = DEFAULT
) -> Difference:
    """Compares the rates of two groups. It is unknown unless each has two subjects or more.

    A label means the same person on both sides, so the groups may overlap.
    """
    return _difference(Trials(*first), Trials(*second), confidence, method, shared_only=False)


def _difference(
    first: Trials, second: Trials, confidence: float, method: str, *, shared_only: bool
) -> Difference:
    design, errors, in_first = _together(first, second, shared_only)
    if in_first.all() or not in_first.any():
        unknown = rate([], [], None, confidence, method=method)
        return Difference(unknown, unknown, 0)
    a, b = sides = [
        Evidence.of(design.take(side), errors[side], np.ones(side.sum()))
        for side in (in_first, ~in_first)
    ]
    rates = [rate_of(side, confidence, 2, method) for side in sides]
    value = a.value - b.value
    found = Difference(rates[0], rates[1], np.unique(design.presenter).size, value)
    if min(np.unique(design.presenter[side]).size for side in (in_first, ~in_first)) < 2:
        return found
    residuals = np.where(
        in_first, (errors - a.value) / a.shape.trials, (b.value - errors) / b.shape.trials
    )
    spread = (design.variance(residuals) + _unseen(a) ** 2 + _unseen(b) ** 2) ** 0.5
    freedom = max(min(side.shape.degrees_of_freedom for side in sides), 1)
    p = 2 * float(scipy.special.stdtr(freedom, -abs(value) / spread))
    tested = replace(found, p_value=p, standard_error=spread, degrees_of_freedom=freedom)
    return corrected([tested])[0]


def compare_systems(
    systems: Mapping[str, Trials], confidence: float = 0.95, *, method: str = DEFAULT
) -> dict[tuple[str, str], Difference]:
    """Every pair of systems, corrected together for multiple tests."""
    pairs = list(combinations(systems, 2))
    found = [paired_difference(systems[a], systems[b], confidence, method=method) for a, b in pairs]
    return dict(zip(pairs, corrected(found), strict=True))


def corrected(differences: Sequence[Difference]) -> list[Difference]:
    """With Holm's p-values, and intervals at the level of the step at which his method stops."""
    adjusted = holm([difference.p_value for difference in differences])
    found = [replace(d, adjusted_p=p) for d, p in zip(differences, adjusted, strict=True)]
    left = sum(d.p_value is not None and not d.significant for d in found)
    return [_with_interval(d, (1 - d.first.confidence) / max(left, 1)) for d in found]


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's adjusted p-values, in the same order. A test that could not be made stays None."""
    made = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    largest = 0.0
    for place, (p, index) in enumerate(made):
        largest = max(largest, min(p * (len(made) - place), 1.0))
        adjusted[index] = largest
    return adjusted


def _with_interval(found: Difference, risk: float) -> Difference:
    if found.value is None or found.standard_error is None or found.degrees_of_freedom is None:
        return found
    reach = student_quantile(found.degrees_of_freedom, risk / 2) * found.standard_error
    low, high = max(found.value - reach, -1), min(found.value + reach, 1)
    return replace(found, low=low, high=high, interval_confidence=1 - risk)


def _unseen(side: Evidence) -> float:
    """One more cluster of errors, as a rate. It keeps few errors from looking certain."""
    shape = side.shape
    return max(shape.assumed_effect, min(side.effect or 1, shape.largest_effect)) / shape.trials


def _together(
    first: Trials, second: Trials, shared_only: bool
) -> tuple[Design, Floats, inputs.Flags]:
    if (first.targets is None) != (second.targets is None):
        raise BadInput("Give targets for both systems or for neither.")
    targets = [side.targets for side in (first, second) if side.targets is not None]
    _, (a, b, *claimed) = inputs.codes(first.subjects, second.subjects, *targets)
    errors = [inputs.outcomes(side.errors)[0] for side in (first, second)]
    inputs.same_length(errors=errors[0], subjects=a, targets=claimed[0] if claimed else None)
    inputs.same_length(errors=errors[1], subjects=b, targets=claimed[1] if claimed else None)
    keep = np.concatenate([np.isin(a, b), np.isin(b, a)]) | (not shared_only)
    target = np.concatenate(claimed)[keep] if claimed else None
    design = Design.of(np.concatenate([a, b])[keep], target)
    return design, np.concatenate(errors)[keep], (np.arange(keep.size) < a.size)[keep]
