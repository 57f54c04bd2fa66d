"""The groups of one factor, or of several crossed, and which of them may be shown."""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
import polars as pl

from muster_analysis.stats.inputs import Ints
from muster_analysis.study import anonymity
from muster_analysis.study.anonymity import Crossing
from muster_analysis.study.factors import Factor
from muster_station.plan.model import Analysis

CROSSED = " × "


class Grouping:
    """Groups are numbered in their natural order. Small groups of the crew are merged."""

    def __init__(
        self, factors: tuple[Factor, ...], transactions: pl.DataFrame, analysis: Analysis
    ) -> None:
        self.factors, self._transactions, self._analysis = factors, transactions, analysis
        self.name = ",".join(factor.name for factor in factors)
        is_personal = any(factor.describes != "test" for factor in factors)
        self.smallest = analysis.smallest_group if is_personal else 1
        self.shown_as = [self._merged(factor) for factor in factors]
        """For each factor, the label that each of its groups is shown under."""
        levels = [list(dict.fromkeys(shown.values())) for shown in self.shown_as]
        joint = np.zeros(len(factors[0].codes), np.intp)
        self.crossings: list[Crossing] = [()]
        for factor, shown, own in zip(factors, self.shown_as, levels, strict=True):
            level = np.array([own.index(label) for label in shown.values()], np.intp)
            present, joint = np.unique(joint * len(own) + level[factor.codes], return_inverse=True)
            self.crossings = [(*self.crossings[n // len(own)], own[n % len(own)]) for n in present]
        self._codes: Ints = joint
        self.labels = [CROSSED.join(crossing) for crossing in self.crossings]
        self.no_answer = {n for n, c in enumerate(self.crossings) if not anonymity.is_answer(c)}

    def codes(self, rows: pl.DataFrame) -> Ints:
        return self._codes.take(rows["row"].to_numpy())

    def sizes(self, rows: pl.DataFrame) -> Ints:
        """How many people of each group are behind these rows."""
        return _people(self.codes(rows), rows, len(self.labels))

    def hidden(self, rows: pl.DataFrame, *, counts: bool = False) -> set[int]:
        """The groups whose figure over these rows, or else whose count of people, is masked."""
        sizes = dict(zip(self.crossings, self.sizes(rows).tolist(), strict=True))
        if not any(0 < size < self.smallest for size in sizes.values()):
            return set()
        if counts and len(self.factors) == 1:
            named = anonymity.uncounted({c[0]: size for c, size in sizes.items()}, self.smallest)
            return {self.labels.index(label) for label in named}
        codes, people = self.codes(rows), rows["person"].to_numpy()
        numbers = {crossing: number for number, crossing in enumerate(self.crossings)}

        def together(some: Iterable[Crossing]) -> int:
            return np.unique(people[np.isin(codes, [numbers[c] for c in some])]).size

        found = anonymity.masked(
            sizes,
            self.smallest,
            together,
            already=[] if counts else self._within_hidden(rows),
            for_no_answer=self._analysis.cover_declined and not counts,
        )
        return {numbers[crossing] for crossing in found}

    def renamed(self, name: Callable[[Factor, str], str]) -> dict[str, str]:
        """Each label, with the factors' own groups under other names."""

        def part(factor: Factor, shown: dict[str, str], label: str) -> str:
            return anonymity.either([name(factor, g) for g in shown if shown[g] == label])

        return {
            label: CROSSED.join(map(part, self.factors, self.shown_as, crossing))
            for label, crossing in zip(self.labels, self.crossings, strict=True)
        }

    @cached_property
    def _margins(self) -> "list[Grouping]":
        alone = self.factors if len(self.factors) > 1 else ()
        return [Grouping((factor,), self._transactions, self._analysis) for factor in alone]

    def _within_hidden(self, rows: pl.DataFrame) -> list[Crossing]:
        """Shown, these would add up to a group that one factor's own table hides."""
        return [
            crossing
            for place, margin in enumerate(self._margins)
            for code in margin.hidden(rows)
            for crossing in self.crossings
            if crossing[place] == margin.labels[code]
        ]

    def _merged(self, factor: Factor) -> dict[str, str]:
        if factor.describes != "subject":
            return {group: group for group in factor.groups}
        # Those still to come count, so that the groups are those of the report's crew tables.
        rows = self._transactions
        sizes = _people(factor.codes[rows["row"].to_numpy()], rows, len(factor.groups)).tolist()
        return anonymity.merged(dict(zip(factor.groups, sizes, strict=True)), self.smallest)


def _people(codes: Ints, rows: pl.DataFrame, groups: int) -> Ints:
    pairs = np.unique(rows["person"].to_numpy().astype(np.intp) * groups + codes)
    return np.bincount(pairs % max(groups, 1), minlength=groups)
