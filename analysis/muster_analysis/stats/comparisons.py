"""Differences between systems that were tested on the same people."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import scipy

from muster_analysis.stats import inputs
from muster_analysis.stats.design import Design
from muster_analysis.stats.inputs import BadInput, Floats
from muster_analysis.stats.interval import Shape
from muster_analysis.stats.rates import Rate, Trials, with_both_limits


@dataclass(frozen=True)
class Difference:
    """The first rate less the second, both over the subjects who have trials in each."""

    first: Rate
    second: Rate
    subjects: int
    value: float | None = None
    low: float | None = None
    """The interval is two-sided, and is not corrected for multiple tests."""
    high: float | None = None
    p_value: float | None = None
    adjusted_p: float | None = None
    """After Holm's correction for all the comparisons made together."""

    @property
    def significant(self) -> bool:
        return self.adjusted_p is not None and self.adjusted_p < 1 - self.first.confidence

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"significant": self.significant}


def paired_difference(first: Trials, second: Trials, confidence: float = 0.95) -> Difference:
    """Compares two rates on shared subjects. It is unknown with fewer than two of them."""
    tail = inputs.tail(confidence, 2)
    design, errors, in_first = _on_shared_subjects(Trials(*first), Trials(*second))
    parts = [
        (design.take(side), errors[side], np.ones(side.sum())) for side in (in_first, ~in_first)
    ]
    a, b = (with_both_limits(*part, confidence, 2) for part in parts)
    shared = np.unique(design.presenter).size
    if a.value is None or b.value is None:
        return Difference(a, b, 0)
    value = a.value - b.value
    if shared < 2:
        return Difference(a, b, shared, value)
    shapes = [Shape.of(part, trials) for part, _, trials in parts]
    residuals = np.where(in_first, (errors - a.value) / a.trials, (b.value - errors) / b.trials)
    # One unseen cluster of errors on each system keeps few errors from looking certain.
    unseen = sum(
        (max(shape.assumed_effect, side.design_effect or 1) / shape.trials) ** 2
        for shape, side in zip(shapes, (a, b), strict=True)
    )
    spread = (design.variance(residuals) + unseen) ** 0.5
    freedom = max(min(shape.degrees_of_freedom for shape in shapes), 1)
    reach = -float(scipy.special.stdtrit(freedom, tail)) * spread
    p = 2 * float(scipy.special.stdtr(freedom, -abs(value) / spread))
    return Difference(a, b, shared, value, max(value - reach, -1), min(value + reach, 1), p, p)


def compare_systems(
    systems: Mapping[str, Trials], confidence: float = 0.95
) -> dict[tuple[str, str], Difference]:
    """Every pair of systems, corrected together for multiple tests."""
    found = {
        (a, b): paired_difference(systems[a], systems[b], confidence)
        for a, b in combinations(systems, 2)
    }
    adjusted = holm([difference.p_value for difference in found.values()])
    return {
        pair: replace(found[pair], adjusted_p=p) for pair, p in zip(found, adjusted, strict=True)
    }


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's adjusted p-values, in the same order. A test that could not be made stays None."""
    made = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    largest = 0.0
    for place, (p, index) in enumerate(made):
        largest = max(largest, min(p * (len(made) - place), 1.0))
        adjusted[index] = largest
    return adjusted


def _on_shared_subjects(first: Trials, second: Trials) -> tuple[Design, Floats, inputs.Flags]:
    if (first.targets is None) != (second.targets is None):
        raise BadInput("Give targets for both systems or for neither.")
    targets = [side.targets for side in (first, second) if side.targets is not None]
    _, (a, b, *claimed) = inputs.codes(first.subjects, second.subjects, *targets)
    errors = [inputs.outcomes(side.errors)[0] for side in (first, second)]
    inputs.same_length(errors=errors[0], subjects=a, targets=claimed[0] if claimed else None)
    inputs.same_length(errors=errors[1], subjects=b, targets=claimed[1] if claimed else None)
    keep = np.concatenate([np.isin(a, b), np.isin(b, a)])
    target = np.concatenate(claimed)[keep] if claimed else None
    design = Design.of(np.concatenate([a, b])[keep], target)
    return design, np.concatenate(errors)[keep], (np.arange(keep.size) < a.size)[keep]
