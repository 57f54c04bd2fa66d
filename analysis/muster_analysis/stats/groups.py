"""A rate by group, position or any other factor, and a test of whether the groups differ."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from muster_analysis.stats import inputs
from muster_analysis.stats.inputs import Floats, Ints, Label
from muster_analysis.stats.intervals.design import Design, square_sum
from muster_analysis.stats.intervals.methods import DEFAULT
from muster_analysis.stats.rates import Rate, checked, with_both_limits

SHUFFLES = 10_000
# Besag and Clifford's rule: a p-value that is plainly large needs few shuffles.
ENOUGH_EXTREMES = 50
# One of many tests needs a finer p-value if it is small, and a rough one will do if it is not.
_MOST_SHUFFLES, _ENOUGH_IN_A_FAMILY = 100_000, 20
HIGH_CORRELATION = 0.5
_CELLS_AT_ONCE = 2**16  # So that the work stays in the processor's cache.


@dataclass(frozen=True)
class GroupTest:
    rates: dict[Label, Rate]
    p_value: float | None
    """For the hypothesis of one rate in all groups. None with one group or one subject."""

    @property
    def could_miss(self) -> float | None:
        """The largest difference between two groups that the data do not rule out."""
        return could_miss(self.rates.values())

    def as_json(self) -> dict[str, Any]:
        rates = {str(name): rate.as_json() for name, rate in self.rates.items()}
        return {"rates": rates, "p_value": self.p_value, "could_miss": self.could_miss}


@dataclass(frozen=True)
class Grouped:
    design: Design
    errors: Floats
    names: list[Label]
    group: Ints

    @classmethod
    def of(
        cls, errors: ArrayLike, subjects: ArrayLike, groups: ArrayLike, targets: ArrayLike | None
    ) -> "Grouped":
        design, wrong, _ = checked(errors, subjects, targets)
        names, group = inputs.levels(groups)
        inputs.same_length(errors=wrong, groups=group)
        return cls(design, wrong, names, group)

    def rates(self, confidence: float, sides: int, method: str) -> dict[Label, Rate]:
        """Each with both limits."""
        found = {}
        for code, name in enumerate(self.names):
            use = np.flatnonzero(self.group == code)
            part = self.design.take(use), self.errors[use], np.ones(use.size)
            found[name] = with_both_limits(*part, confidence, sides, method)
        return found

    def residuals(self) -> Floats:
        """Each outcome less the rate of its own group."""
        means = np.bincount(self.group, self.errors) / np.bincount(self.group)
        return self.errors - means[self.group]


def compare_groups(
    errors: ArrayLike,
    subjects: ArrayLike,
    groups: ArrayLike,
    targets: ArrayLike | None = None,
    confidence: float = 0.95,
    *,
    sides: int = 2,
    seed: int = 0,
    method: str = DEFAULT,
) -> GroupTest:
    """A permutation test in which one subject's trials in one group always move together.

    `groups` has one entry per trial. It may be fixed for a subject, as gender is, or vary, as
    position does.
    """
    data = Grouped.of(errors, subjects, groups, targets)
    found = data.rates(confidence, sides, method)
    return GroupTest({name: rate.for_sides() for name, rate in found.items()}, p_value(data, seed))


def could_miss(rates: Iterable[Rate]) -> float | None:
    """The largest difference between two of these rates that their intervals leave open.

    Newcombe's way: the distances to the two limits add in squares. None without two known rates.
    """
    known = [
        (rate.low, rate.value, rate.high)
        for rate in rates
        if rate.low is not None and rate.value is not None and rate.high is not None
    ]
    gaps = (
        worse - better + math.hypot(high - worse, better - low)
        for (_, worse, high), (low, better, _) in permutations(known, 2)
    )
    return max(gaps, default=None)


def p_value(data: Grouped, seed: int = 0, *, family: float = 1) -> float | None:
    """`family` is the most that a correction for many tests will multiply it by."""
    if len(data.names) < 2 or np.ptp(data.design.presenter) == 0:
        return None
    return _permuted(data, np.random.default_rng(seed), family) if np.ptp(data.errors) else 1.0


class _Cells:
    """The trials of one subject in one group, in order of subject."""

    def __init__(self, data: Grouped) -> None:
        self.groups = len(data.names)
        keys, cell = np.unique(
            data.design.presenter * self.groups + data.group, return_inverse=True
        )
        subject, self.label = np.divmod(keys, self.groups)
        self.size = np.bincount(cell)
        self.residual = np.bincount(cell, data.errors - data.errors.mean()).astype(np.float64)
        extra = square_sum(self.residual) / float(data.errors.var()) - data.errors.size
        self.correlation = min(max(extra / max((self.size * (self.size - 1)).sum(), 1), 0), 1)
        cells_of_subject = np.bincount(subject)[subject]
        self.blocks = [
            np.flatnonzero(cells_of_subject == count).reshape(-1, count)
            for count in np.unique(cells_of_subject)
        ]

    def shuffled(self, rng: np.random.Generator) -> Ints:
        """Subjects with equally many cells swap labels, and each shuffles the labels it got."""
        batch = min(_CELLS_AT_ONCE // self.label.size + 1, 200)
        labels = np.empty((batch, self.label.size), np.intp)
        for block in self.blocks:
            donors = rng.permuted(np.tile(np.arange(len(block)), (batch, 1)), axis=1)
            got = _each_shuffled([column[donors] for column in self.label[block].T], rng)
            for cells, column in zip(block.T, got, strict=True):
                labels[:, cells] = column
        return labels

    def statistic(self, labels: Ints, correlation: float) -> Floats:
        """Per row of labels: how far the groups' mean cells lie apart, weighted by precision."""
        index = (labels + self.groups * np.arange(len(labels))[:, None]).ravel()
        precision = self.size / (1 + (self.size - 1) * correlation)
        excess = self.residual / self.size
        excess -= np.average(excess, weights=precision)
        total, weight = (
            np.bincount(index, np.tile(values, len(labels))).reshape(-1, self.groups)
            for values in (precision * excess, precision)
        )
        return np.asarray((total**2 / weight).sum(1), np.float64)


def _each_shuffled(columns: list[Ints], rng: np.random.Generator) -> Ints:
    """Fisher and Yates's shuffle across the columns. NumPy's is slow on many short rows."""
    table = np.stack(columns)
    flat, size = table.reshape(-1), table[0].size
    for last in range(len(columns) - 1, 0, -1):
        picked = rng.integers(last + 1, size=size) * size + np.arange(size)
        own = slice(last * size, (last + 1) * size)
        flat[picked], flat[own] = flat[own].copy(), flat[picked]
    return table


def _permuted(data: Grouped, rng: np.random.Generator, family: float) -> float:
    cells, most = _Cells(data), min(max(SHUFFLES, 50 * family), _MOST_SHUFFLES)
    enough = ENOUGH_EXTREMES if family == 1 else _ENOUGH_IN_A_FAMILY
    # Where cells differ in size the result depends on the correlation, which few errors leave
    # uncertain. Of the estimate and a high value, the one with the larger p-value counts.
    correlations = [cells.correlation]
    if np.ptp(cells.size) and cells.correlation < HIGH_CORRELATION:
        correlations.append(HIGH_CORRELATION)
    scale = _target_effect(data)
    observed = np.array([cells.statistic(cells.label[None], c) / scale for c in correlations])
    extremes, shuffles = np.zeros(len(correlations), np.intp), 0
    while extremes.max() < enough and shuffles < most:
        labels = cells.shuffled(rng)
        found = np.array([cells.statistic(labels, c) for c in correlations])
        extremes += (found >= observed - 1e-9).sum(1)
        shuffles += len(labels)
    return (int(extremes.max()) + 1) / (shuffles + 1)


def _target_effect(data: Grouped) -> float:
    """Shuffling presenters ignores shared targets: the factor by which those add variance."""
    if data.design.target is None:
        return 1.0
    presenters, residuals = Design.of(data.design.presenter), data.residuals()
    both = one = 0.0
    for code, size in enumerate(np.bincount(data.group)):
        contrast = residuals * ((data.group == code) - size / data.group.size) / size**0.5
        both += data.design.variance(contrast)
        one += presenters.variance(contrast)
    return max(both / one, 1.0) if one else 1.0
