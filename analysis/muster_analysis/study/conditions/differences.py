"""Differences between levels on one system, and between systems under the same levels.

Both sides of a difference are first cut down to what they have in common, so that neither is
helped by an easier mix of the other conditions.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import polars as pl

from muster_analysis.stats.comparisons import (
    Difference,
    corrected,
    paired_difference,
    unpaired_difference,
)
from muster_analysis.study.breakdown import TESTED, Breakdown
from muster_analysis.study.conditions.levels import PlannedLevels
from muster_analysis.study.measures.counting import Counted
from muster_station.plan.conditions import Levels
from muster_station.plan.model import Analysis

if TYPE_CHECKING:
    from muster_analysis.study.system import SystemResults

_MOSTLY = 0.75


@dataclass(frozen=True)
class Effect:
    """A rate under one level, less the same rate under the baseline."""

    measure: str
    factor: str
    level: str
    baseline: str
    paired: bool
    """Whether it rests on the same subjects on both sides."""
    difference: Difference


@dataclass(frozen=True)
class Comparison:
    measure: str
    first: str
    second: str
    difference: Difference
    """Its `adjusted_p` and its interval are corrected for all the comparisons made with it."""
    under: dict[str, str] = field(default_factory=dict)
    """The levels that it is confined to, on the systems that their conditions apply to."""


_Tested = TypeVar("_Tested", Effect, Comparison)


def corrected_together(tests: Iterable[_Tested]) -> tuple[_Tested, ...]:
    listed = list(tests)
    found = corrected([test.difference for test in listed])
    return tuple(replace(test, difference=one) for test, one in zip(listed, found, strict=True))


def effects(system: "SystemResults", by: Breakdown, planned: PlannedLevels) -> Iterator[Effect]:
    """Of each group against the baseline. They are not yet corrected for multiple tests."""
    grouping, analysis = by.grouping, system.selection.analysis
    own = [factor.condition for factor in grouping.factors]
    others = [name for name in planned.conditions if name not in own]
    codes = [code for code in by.subjects if code not in grouping.no_answer]
    usual = tuple(system.baselines.get(name, "") for name in own)
    for key in (key for key in TESTED if key in system.meaningful):
        rate = system.rates[key]
        groups = grouping.codes(rate.rows)
        parts = {code: rate.rows.filter(groups == code) for code in codes}
        parts = {code: rows for code, rows in parts.items() if rows.height}
        base = next((c for c in codes if grouping.crossings[c] == usual), next(iter(codes), -1))
        if base not in parts or base in by.hidden(key):
            continue
        for code in (code for code in parts if code != base and code not in by.hidden(key)):
            paired = _share_subjects(parts[code], parts[base])
            sides = _alike(parts[code], parts[base], planned, others, paired=paired)
            if min(side["person"].n_unique() for side in sides) >= grouping.smallest:
                labels = grouping.labels[code], grouping.labels[base]
                found = _difference(sides, rate, analysis, paired=paired)
                yield Effect(key, by.factor, *labels, paired, found)


def comparisons(
    systems: Iterable["SystemResults"],
    keys: Sequence[str],
    planned: PlannedLevels,
    levels: Levels = (),
) -> Iterator[Comparison]:
    """Of each two systems that do the same job and ran under these levels. Not yet corrected.

    A condition that only one of the two has is held at its baseline.
    """
    having = [system for system in systems if dict(levels).keys() <= set(system.conditions)]
    pairs = [(a, b) for a, b in combinations(having, 2) if a.name != b.name]
    for key in keys:
        for a, b in (pair for pair in pairs if pair[0].plan.mode == pair[1].plan.mode):
            if not (a.rates[key].trials and b.rates[key].trials):
                continue
            shared = [name for name in a.conditions if name in b.conditions]
            usual = (a.baselines | b.baselines).items()
            held = dict(levels) | {name: level for name, level in usual if name not in shared}
            first, second = (_under(system, key, held, planned) for system in (a, b))
            sides = _alike(first, second, planned, shared, paired=True)
            found = _difference(sides, a.rates[key], a.selection.analysis, paired=True)
            yield Comparison(key, a.label, b.label, found, held)


def _under(
    system: "SystemResults", key: str, held: dict[str, str], planned: PlannedLevels
) -> pl.DataFrame:
    rows, own = system.rates[key].rows, tuple(p for p in held.items() if p[0] in system.conditions)
    return rows.filter(planned.under(rows, own)) if own else rows


def _share_subjects(first: pl.DataFrame, second: pl.DataFrame) -> bool:
    """So it is within subjects, even with drop-outs. A corrected level does not make it so."""
    a, b = (set(rows["person"].unique()) for rows in (first, second))
    return len(a & b) >= _MOSTLY * min(len(a), len(b))


def _alike(
    first: pl.DataFrame,
    second: pl.DataFrame,
    planned: PlannedLevels,
    conditions: Sequence[str],
    *,
    paired: bool,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows whose levels of these conditions occur on both sides: if paired, per subject."""
    if not conditions:
        return first, second
    both = pl.concat([first.select("row", "person"), second.select("row", "person")])
    keys = np.unique(planned.cells(both, conditions), return_inverse=True)[1]
    if paired:
        keys = keys + both["person"].to_numpy().astype(np.intp) * both.height
    a, b = keys[: first.height], keys[first.height :]
    return first.filter(np.isin(a, b)), second.filter(np.isin(b, a))


def _difference(
    sides: tuple[pl.DataFrame, pl.DataFrame], rate: Counted, analysis: Analysis, *, paired: bool
) -> Difference:
    first, second = (replace(rate, rows=rows).arrays for rows in sides)
    test = paired_difference if paired else unpaired_difference
    return test(first, second, analysis.confidence, method=analysis.method)
