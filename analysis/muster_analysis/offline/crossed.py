"""Rates over a full cross-comparison, from a table of counts in place of a list of trials.

A list would need three labels for each of ten million pairs. The results are those of `rate`.
"""

from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.typing import NDArray

from muster_analysis.stats.inputs import Floats
from muster_analysis.stats.intervals.design import Cells, Design, even_count, square_sum
from muster_analysis.stats.rates import Rate, rate, with_both_limits

Counts = NDArray[np.int32]


def crossed_rate(errors: Counts, trials: Counts, confidence: float, method: str) -> Rate:
    """A row for each presenter and a column for each target.

    Column n and row n are the same person, who has no trials with themselves.
    """
    presents, claimed = np.asarray(trials.any(1)), np.asarray(trials.any(0))
    if not presents.any():
        return rate([], [], None, confidence)
    involved = presents.copy()
    involved[: claimed.size] |= claimed
    roles = np.flatnonzero(presents), np.flatnonzero(claimed)
    design = _Crossed(int(involved.sum()), *roles, None, trials.shape, involved)
    # The counts stay integers, at half the memory. Every total of them below is a float.
    wrong, tried = (cast(Floats, counts.ravel()) for counts in (errors, trials))
    return with_both_limits(design, wrong, tried, confidence, 2, method)


@dataclass(frozen=True)
class _Crossed(Design):
    """`presenter` and `target` list each person once."""

    shape: tuple[int, ...] = ()
    involved: NDArray[np.bool_] | None = None

    def by_person(self, values: Floats) -> Floats:
        table = values.reshape(self.shape)
        total: Floats = table.sum(1, np.float64)
        total[: self.shape[1]] += table.sum(0)
        return total[self.involved]

    def by_unit(self, values: Floats) -> Floats:
        table, targets = values.reshape(self.shape), self.shape[1]
        pairs = (table[row, :row] + table[:row, row] for row in range(targets))
        return np.concatenate([*pairs, table[targets:].ravel()], dtype=np.float64)

    def by_ordered_unit(self, values: Floats) -> Floats:
        return values

    def cells(self, errors: Floats, trials: Floats) -> Cells:
        held = np.flatnonzero(trials)
        return Cells(held // self.shape[1], *(c[held].astype(np.intp) for c in (errors, trials)))

    def neighbours(self, values: Floats, within: float) -> float:
        return max(square_sum(self.by_person(values)) - 2 * within, 0.0)

    def degrees_of_freedom(self, trials: Floats) -> float:
        table = trials.reshape(self.shape)
        return min(even_count(table.sum(axis, np.float64)) for axis in (0, 1)) - 1
