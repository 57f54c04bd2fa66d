"""Who took part in which trials, and the variance that follows from it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from muster_analysis.stats.inputs import Flags, Floats, Ints, codes, same_length


class Cells(NamedTuple):
    """An entry for each subject, or for each presenter and target, that has trials."""

    presenter: Ints
    errors: Ints
    trials: Ints


@dataclass(frozen=True)
class Design:
    """Trials are independent unless they share a person, as presenter or as target."""

    people: int
    presenter: Ints
    target: Ints | None = None
    pair: Ints | None = None
    """Each entry's pair of people, whichever of the two presented."""

    @classmethod
    def of(cls, subjects: ArrayLike, targets: ArrayLike | None = None) -> "Design":
        if targets is None:
            people, (presenter,) = codes(subjects)
            return cls(people, presenter)
        people, (presenter, target) = codes(subjects, targets)
        same_length(subjects=presenter, targets=target)
        pair = np.minimum(presenter, target) * people + np.maximum(presenter, target)
        if people * people > 8 * pair.size:
            pair = np.unique(pair, return_inverse=True)[1]
        return cls(people, presenter, target, pair)

    def take(self, entries: Ints | Flags) -> "Design":
        target = None if self.target is None else self.target[entries]
        return Design.of(self.presenter[entries], target)

    def by_person(self, values: Floats) -> Floats:
        """Each person's total, over the entries in which they have either role."""
        total = _sums(self.presenter, values, self.people)
        if self.target is None:
            return total
        return total + _sums(self.target, values * (self.target != self.presenter), self.people)

    def by_unit(self, values: Floats) -> Floats:
        """Totals by subject, or by pair of people where there are targets."""
        return self.by_person(values) if self.pair is None else _sums(self.pair, values)

    def by_ordered_unit(self, values: Floats) -> Floats:
        """As `by_unit`, but A against B is kept apart from B against A."""
        if self.pair is None or self.target is None:
            return self.by_person(values)
        return _sums(2 * self.pair + (self.presenter < self.target), values)

    def cells(self, errors: Floats, trials: Floats) -> Cells:
        keys = self.presenter * self.people + (0 if self.target is None else self.target)
        keys, cell = np.unique(keys, return_inverse=True)
        counts = (_sums(cell, values).astype(np.intp) for values in (errors, trials))
        return Cells(keys // self.people, *counts)

    def variance(self, residuals: Floats) -> float:
        """The variance of the residuals' sum: their products, over entries that share a person."""
        within = square_sum(self.by_unit(residuals))
        total = within + self.neighbours(residuals, within)
        return total * self.people / max(self.people - 1, 1)

    def neighbours(self, values: Floats, within: float) -> float:
        """The products of values whose units differ but share a person, and at least 0.

        `within` is the sum of those within units.
        """
        if self.target is None:
            return 0.0
        # A pair is counted under each of its people, and a presenter without a target once.
        within += square_sum(self.by_unit(values * (self.target != self.presenter)))
        return max(square_sum(self.by_person(values)) - within, 0.0)

    def degrees_of_freedom(self, trials: Floats) -> float:
        """One less than the people in the scarcer role, counting uneven shares as fewer people."""
        roles = [self.presenter] if self.target is None else [self.presenter, self.target]
        return min(even_count(_sums(role, trials)) for role in roles) - 1

    def independent_trials(self) -> int:
        """n people give at most n genuine trials, or n/2 impostor trials, that share nobody."""
        if self.target is None:
            return self.people
        presenters, targets = (
            int(np.count_nonzero(np.bincount(role))) for role in (self.presenter, self.target)
        )
        return min(max(self.people // 2, 1), presenters, targets)


def square_sum(values: Floats) -> float:
    return float(np.einsum("i,i", values, values))  # np.dot would wake BLAS's threads.


def even_count(sizes: Floats) -> float:
    """Kish's count: how many equal clusters carry as much information as these."""
    return float(sizes.sum()) ** 2 / square_sum(sizes)


def _sums(index: Ints, values: Floats, length: int = 0) -> Floats:
    return np.bincount(index, values, length).astype(np.float64, copy=False)
