"""The rate that another mix of groups would have. A model, not a measurement."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from muster_analysis.stats.groups import Grouped
from muster_analysis.stats.inputs import BadInput, Floats, Label
from muster_analysis.stats.intervals.methods import DEFAULT

MODEL = "A model: it assumes that each group errs in that population as it did in this crew."


@dataclass(frozen=True)
class Reweighted:
    value: float | None
    low: float | None
    high: float | None
    shares: dict[Label, float]
    missing: tuple[Label, ...] = ()
    """Groups of the population that have no trials. With any, the rate is unknown."""
    method: str = MODEL

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def reweight(
    errors: ArrayLike,
    subjects: ArrayLike,
    groups: ArrayLike,
    population: Mapping[Any, float],
    targets: ArrayLike | None = None,
    confidence: float = 0.95,
    *,
    sides: int = 2,
    method: str = DEFAULT,
) -> Reweighted:
    """The groups' rates, averaged with the `population`'s shares or head counts as weights."""
    data = Grouped.of(errors, subjects, groups, targets)
    shares = _shares(population, data.names)
    if missing := tuple(name for name, share in shares.items() if share and name not in data.names):
        return Reweighted(None, None, None, shares, missing)
    weights = np.array([shares[name] for name in data.names])
    rates = data.rates(confidence, sides, method).values()
    low, value, high = (
        weights * [getattr(r, key) for r in rates] for key in ("low", "value", "high")
    )
    total, stretch = float(value.sum()), _stretch(data, weights)
    # Zou and Donner's way to combine intervals: the distances to the limits add in squares.
    down, up = (stretch * math.hypot(*(limit - value)) for limit in (low, high))
    return Reweighted(
        total, max(total - down, 0) if sides == 2 else 0.0, min(total + up, 1), shares
    )


def _shares(population: Mapping[Any, float], names: list[Label]) -> dict[Label, float]:
    if unlisted := [name for name in names if name not in population]:
        raise BadInput(
            f"The population gives no share for {', '.join(map(repr, unlisted))}. "
            "Add each, with 0 to leave it out."
        )
    total = sum(population.values())
    if not 0 < total < math.inf or min(population.values()) < 0:
        raise BadInput("The population's shares must be 0 or more, and at least one above 0.")
    return {name: share / total for name, share in population.items()}


def _stretch(data: Grouped, weights: Floats) -> float:
    """Groups that share people vary together, which widens the interval of their sum."""
    residuals = data.residuals() * (weights / np.bincount(data.group))[data.group]
    apart = sum(
        data.design.variance(residuals * (data.group == code)) for code in range(weights.size)
    )
    return math.sqrt(max(data.design.variance(residuals) / apart, 1)) if apart else 1.0
