"""DET curves of resampled crews. A crew is a weight per person, so no score is ever copied."""

from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

from muster_analysis.stats import inputs
from muster_analysis.stats.det import det_curve, similarities
from muster_analysis.stats.inputs import Floats, Ints

Weights = NDArray[np.float32]
"""A row per person and a column per resampled crew: how often the person was drawn."""

_CACHED_VALUES = 2**19


class Resampler:
    """A mated score counts w[subject] times, and a non-mated one w[subject] * w[target] times."""

    def __init__(
        self,
        mated: ArrayLike,
        non_mated: ArrayLike,
        mated_subjects: ArrayLike,
        subjects: ArrayLike,
        targets: ArrayLike | None,
        distance: bool,
    ) -> None:
        self.mated = similarities("mated", mated, distance)
        self.non_mated = similarities("non_mated", non_mated, distance)
        roles = [mated_subjects, subjects] + ([] if targets is None else [targets])
        self.people, (self.owner, self.presenter, *claimed) = inputs.codes(*roles)
        self.target = claimed[0] if claimed else None
        inputs.same_length(mated=self.mated, mated_subjects=self.owner)
        inputs.same_length(non_mated=self.non_mated, subjects=self.presenter, targets=self.target)
        self.curve = det_curve(self.mated, self.non_mated)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Weights, Floats]:
        """Crews that have both kinds of score, and the number of non-mated scores in each."""
        drawn = rng.integers(0, self.people, (self.people, count))
        cells = np.bincount((drawn * count + np.arange(count)).ravel(), minlength=drawn.size)
        weights = cells.reshape(drawn.shape).astype(np.float32)
        totals = self._non_mated_totals(weights)
        usable = (totals > 0) & weights[np.unique(self.owner)].any(0)
        return weights[:, usable], totals[usable]

    def fnmr(self, levels: Floats, weights: Weights) -> Floats:
        """A row per crew and a column per threshold."""
        passed = np.searchsorted(levels, self.mated, "right")
        counts = _counts(passed, self.owner, (levels.size + 1, self.people)) @ weights
        below = np.cumsum(counts.T, 1, dtype=np.float64)
        return below[:, :-1] / below[:, -1:]

    def false_matches(self, levels: Floats, weights: Weights) -> Floats:
        """A row per crew and a column per threshold. Only scores that reach one cost time."""
        use = np.flatnonzero(self.non_mated >= levels[0])
        step = np.searchsorted(levels, self.non_mated[use], "right") - 1
        if self.target is None:
            counts = _counts(step, self.presenter[use], (levels.size, self.people)) @ weights
        else:
            counts = self._by_step(
                step, levels.size, self.presenter[use], self.target[use], weights
            )
        return np.cumsum(counts[::-1].T, 1, dtype=np.float64)[:, ::-1]

    def _by_step(
        self, step: Ints, steps: int, presenter: Ints, target: Ints, weights: Weights
    ) -> Weights:
        """w'Bw for the matrix B of each step, keeping only the rows of B that hold a score."""
        keys, row = np.unique(step * self.people + presenter, return_inverse=True)
        row_step, row_presenter = np.divmod(keys, self.people)
        met = _counts(row, target, (keys.size, self.people))
        counts = np.zeros((steps, weights.shape[1]), np.float32)
        rows_at_once = max(_CACHED_VALUES // weights.shape[1], 1)
        for start in range(0, keys.size, rows_at_once):
            part = slice(start, start + rows_at_once)
            sums, own = met[part] @ weights, weights[row_presenter[part]]
            found, firsts = np.unique(row_step[part], return_index=True)
            for at, first, stop in zip(found, firsts, [*firsts[1:], None], strict=True):
                counts[at] += np.einsum("ij,ij->j", sums[first:stop], own[first:stop])
        return counts

    def _non_mated_totals(self, weights: Weights) -> Floats:
        if self.target is None:
            return np.asarray(np.bincount(self.presenter, minlength=self.people) @ weights, float)
        if self.people**2 <= 16 * self.target.size:
            cells = np.bincount(self.presenter * self.people + self.target, None, self.people**2)
            met = cells.reshape(self.people, -1).astype(np.float32)
        else:
            met = _counts(self.presenter, self.target, (self.people, self.people))
        return np.asarray((weights * (met @ weights)).sum(0, dtype=np.float64))


def _counts(rows: Ints, columns: Ints, shape: tuple[int, int]) -> Any:
    return scipy.sparse.csr_array((np.ones(rows.size, np.float32), (rows, columns)), shape=shape)
