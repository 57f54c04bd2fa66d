"""What a method needs to know of a rate's trials, and what it gives back."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from muster_analysis.stats.inputs import Floats
from muster_analysis.stats.intervals.design import Cells, Design, square_sum

# Few errors say little about how errors cluster. Those not yet seen are taken to have this
# correlation among the trials of one subject, or of one pair of people.
ASSUMED_CORRELATION = 0.3


@dataclass(frozen=True)
class Shape:
    """What is known of a design before any outcome."""

    trials: float
    people: int
    per_unit: float
    """The trials of the subject, or pair, that an average trial belongs to."""
    neighbours: float
    """The trials that share exactly one of two people with an average trial."""
    units: int
    """Subjects, or pairs of people."""
    ordered_units: int
    """As `units`, but A against B is counted apart from B against A."""
    independent_trials: int
    degrees_of_freedom: float
    has_targets: bool = False

    @classmethod
    def of(cls, design: Design, trials: Floats) -> "Shape":
        total, sizes = float(trials.sum()), design.by_unit(trials)
        within = square_sum(sizes)
        return cls(
            total,
            design.people,
            within / total,
            design.neighbours(trials, within) / total,
            int(np.count_nonzero(sizes)),
            int(np.count_nonzero(design.by_ordered_unit(trials))),
            design.independent_trials(),
            design.degrees_of_freedom(trials),
            design.target is not None,
        )

    @classmethod
    def even(cls, people: int, trials_each: int = 1) -> "Shape":
        """Of genuine trials, when everybody has equally many."""
        return cls(people * trials_each, people, trials_each, 0, people, people, people, people - 1)

    @property
    def largest_effect(self) -> float:
        """The design effect if who takes part settled every outcome."""
        return self.per_unit + self.neighbours / 2

    @property
    def assumed_effect(self) -> float:
        return 1 + ASSUMED_CORRELATION * (self.per_unit - 1)


@dataclass(frozen=True)
class Evidence:
    """The errors, and how unevenly they fell among people."""

    errors: float
    shape: Shape
    effect: float | None = None
    """The rate's variance over the binomial one. None where all outcomes are alike."""
    most_errors: float = 0
    """The most by which one person's errors exceed their share."""
    most_successes: float = 0
    cells: Callable[[], Cells] | None = None
    """The counts to resample. A study that is only planned has none."""

    @classmethod
    def of(cls, design: Design, errors: Floats, trials: Floats) -> "Evidence":
        shape, wrong = Shape.of(design, trials), float(errors.sum())
        value = wrong / shape.trials
        if value in (0, 1):
            return cls(wrong, shape)
        residuals = errors - value * trials
        effect = design.variance(residuals) / (shape.trials * value * (1 - value))
        excess = design.by_person(residuals)
        most, least = float(excess.max()), float(excess.min())
        return cls(wrong, shape, effect, most, -least, lambda: design.cells(errors, trials))

    @property
    def value(self) -> float:
        return self.errors / self.shape.trials


@dataclass(frozen=True)
class Limits:
    """With the terms that the method used, which `Rate` explains."""

    low: float
    high: float
    design_effect: float | None = None
    degrees_of_freedom: float | None = None
    effective_trials: float | None = None
    units: int | None = None
    trials_per_unit: float | None = None
    added_errors: float | None = None
    added_successes: float | None = None


def beta_quantile(a: float, b: float, share: float) -> float:
    return float(scipy.special.betaincinv(a, b, share))


def student_quantile(degrees_of_freedom: float, tail: float) -> float:
    """The value that Student's t exceeds with the chance `tail`."""
    return -float(scipy.special.stdtrit(degrees_of_freedom, tail))


def normal_quantile(tail: float) -> float:
    return -float(scipy.special.ndtri(tail))


def unseen_share(units: int, tail: float) -> float:
    """The largest share of a population that this many draws could all have missed."""
    return -math.expm1(math.log(tail) / units)
