"""One system's demographic differentials by one field, or by several crossed."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from muster_analysis.stats.differentials import (
    Differential,
    Equity,
    differential,
    equity,
    time_differential,
)
from muster_analysis.study import anonymity
from muster_analysis.study.breakdown import TIMES, Breakdown
from muster_analysis.study.measures.counting import Counted, count
from muster_analysis.study.measures.measures import Measures

# Crossed groups are many and small, so they get the lesser part of the risk of a false finding.
_CROSSED_SHARE = 0.2


def share_of_risk(crossed: int, fields: int) -> float:
    """Of one system's risk, the share of a table by this many of the study's fields."""
    if crossed == 1:
        return (1 - _CROSSED_SHARE if fields > 1 else 1) / fields
    return _CROSSED_SHARE / ((1 << fields) - fields - 1)


class Differentials:
    """Its intervals are two-sided. Only `differing` is corrected for the number of comparisons."""

    def __init__(self, whole: Measures, breakdown: Breakdown, transactions: pl.DataFrame) -> None:
        self.factor, self.grouping, self.breakdown = breakdown.factor, breakdown.grouping, breakdown
        self._whole, self._transactions = whole, transactions
        self.errors = ("fnir", "fpir") if whole.selection.searches else ("fnmr", "fmr")
        """The keys of its false negatives and its false positives."""
        self.keys = ("fte", "fta", *self.errors, *TIMES)
        self.subjects = {self.grouping.labels[n]: size for n, size in breakdown.subjects.items()}

    @property
    def differing(self) -> list[str]:
        """The measures, FRR and FAR among them, with a differential that is beyond chance."""
        return self.breakdown.differing

    @cached_property
    def measures(self) -> dict[str, Differential[Any]]:
        """By `keys`. A group that is masked in a measure, or has no trials, is absent from it."""
        return {key: self._measure(key) for key in self.keys}

    def masked(self, key: str) -> list[str]:
        hidden = self.breakdown.hidden(key)
        return [self.grouping.labels[code] for code in self.breakdown.subjects if code in hidden]

    @property
    def equity(self) -> Equity:
        return equity(self.measures[self.errors[1]], self.measures[self.errors[0]])

    @cached_property
    def false_matches(self) -> dict[str, dict[str, Counted | None]]:
        """FMR by the presenter's group, and then by the target's. None is masked."""
        whole, labels = self._whole.rates["fmr"], self.grouping.labels
        people, hidden = self._transactions["person"].to_numpy(), self.breakdown.hidden("fmr")
        group_of = np.zeros(people.max(initial=0) + 1, np.intp)
        group_of[people] = self.grouping.codes(self._transactions)
        presenters, analysis = self.grouping.codes(whole.rows), self._whole.selection.analysis
        found = {}
        for code in sorted(set(presenters.tolist()) - hidden):
            rows = whole.rows.filter(presenters == code)
            targets = group_of[rows["target"].to_numpy()]
            parts = {n: rows.filter(targets == n) for n in np.unique(targets).tolist()}
            masked = self._too_few(parts, hidden)
            found[labels[code]] = {
                labels[n]: None
                if self.grouping.crossings[n] in masked
                else count(part, pl.col("error"), whole.unit, analysis, paired=True)
                for n, part in parts.items()
            }
        return found

    def _too_few(self, parts: dict[int, pl.DataFrame], hidden: set[int]) -> set[anonymity.Crossing]:
        """A figure needs enough people both as presenters and as targets."""
        named = {self.grouping.crossings[code]: part for code, part in parts.items()}

        def people(some: list[anonymity.Crossing]) -> int:
            rows = pl.concat([named[crossing] for crossing in some])
            return min(rows["person"].n_unique(), rows["target"].n_unique())

        return anonymity.masked(
            {crossing: people([crossing]) for crossing in named},
            self.grouping.smallest,
            people,
            already=[self.grouping.crossings[code] for code in hidden],
            for_no_answer=self._whole.selection.analysis.cover_declined,
        )

    def _measure(self, key: str) -> Differential[Any]:
        rows, analysis = self.breakdown.rows(key), self._whole.selection.analysis
        codes, hidden = self.grouping.codes(rows), self.breakdown.hidden(key)
        people, apart = rows["person"].to_numpy(), hidden | self.grouping.no_answer
        found: Any
        if key in TIMES:
            seconds = rows["duration_s"].to_numpy()
            found = time_differential(seconds, people, codes, analysis.confidence, apart=apart)
        else:
            whole, method = self._whole.rates[key], analysis.method
            errors, _, targets = whole.arrays
            found = differential(
                errors, people, codes, targets, analysis.confidence, method=method, apart=apart
            )
            for code, group in found.groups.items():
                rate = replace(whole, **vars(group.figure), rows=rows.filter(codes == code))
                found.groups[code] = replace(group, figure=rate)
        label: dict[Any, str] = dict(enumerate(self.grouping.labels))
        groups = {label[code]: group for code, group in found.groups.items() if code not in hidden}
        named = {"groups": groups, "best": label.get(found.best), "worst": label.get(found.worst)}
        return Differential(**vars(found) | named)
