"""Tables of results by condition, and of how the levels were balanced."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from muster_analysis.presentation import cells
from muster_analysis.presentation.model import Cell, Table, Value, tabulate
from muster_analysis.presentation.tables import rates
from muster_analysis.presentation.tables.conduct import quantity_name
from muster_analysis.stats.comparisons import Difference
from muster_analysis.stats.wording import number, words
from muster_analysis.study import NAMES, Breakdown, Results, SystemResults
from muster_analysis.study.conditions.balance import LevelOrder
from muster_analysis.study.conditions.differences import Comparison
from muster_analysis.study.factors import Factor
from muster_station.plan.values import Range

_SHOWN = ("fte", "fta", "fnmr", "fnir", "frr", "far")
_MOST_NAMED_COLUMNS = 4
_STAR = (
    "* Significant. Without a *, the study could have missed any difference within the interval."
)


@dataclass(frozen=True)
class Naming:
    """Every name of a condition or level passes through this, since a supplier gets aliases."""

    alias: Callable[[Literal["condition", "level"], str], str] = lambda kind, name: name

    def levels(self, levels: Iterable[tuple[str, str]]) -> str:
        return ", ".join(
            f"{self.alias('condition', name)}: {self.alias('level', level)}"
            for name, level in levels
        )

    def title(self, by: Breakdown) -> str:
        return cells.listed(
            self.alias("condition", one.condition) if one.condition else words(one.name)
            for one in by.grouping.factors
        )

    def groups(self, by: Breakdown) -> dict[str, str]:
        """Fingers and handsets are named by their own system, and so keep their names."""

        def name(factor: Factor, label: str) -> str:
            return self.alias("level", label) if factor.condition else label

        return by.grouping.renamed(name)


PLAIN = Naming()


def by_level(system: SystemResults, factors: Sequence[str], naming: Naming = PLAIN) -> Table:
    found = [system.by(factor) for factor in factors]
    keys = [
        key
        for key in _SHOWN
        if key in system.meaningful
        if any(sum(bool(r.trials) for g in by.groups if (r := g.rates[key])) > 1 for by in found)
    ]
    rows: list[list[Value]] = []
    for by in found:
        names, title = naming.groups(by), naming.title(by)
        for index, group in enumerate(by.groups):
            own, times = [group.rates[key] for key in keys], group.recognition_s
            shown = (cells.NONE if r and not r.trials else cells.short_rate(r) for r in own)
            median = cells.MASKED if times is None else number(times.median)
            if any(rate is None or rate.trials for rate in own):
                time = cells.NONE if times and not times.count else median
                rows.append([cells.lead(title, index), names[group.label], *shown, time])
    masked = any(cells.MASKED in row for row in rows)
    return tabulate(
        f"{system.label} under each level",
        ["Factor", "Level", *(NAMES[key] for key in keys), "Median time (s)"],
        rows,
        "wl",
        cells.masking(system.selection.analysis.smallest_group) if masked else "",
    )


def effects(system: SystemResults, factors: Sequence[str], naming: Naming = PLAIN) -> Table:
    lines: dict[tuple[str, str, str], dict[str, Difference]] = {}
    for by in map(system.by, factors):
        names, title = naming.groups(by), naming.title(by)
        for effect in system.effects_by(by.factor):
            pairing = "paired" if effect.paired else "unpaired"
            line = title, f"{names[effect.level]} minus {names[effect.baseline]}", pairing
            lines.setdefault(line, {})[effect.measure] = effect.difference
    keys = [key for key in _SHOWN if any(key in line for line in lines.values())]
    return tabulate(
        f"{system.label}: each level minus the baseline, in percentage points",
        ["Factor", "Levels", *(NAMES[key] for key in keys)],
        (
            [title, Cell(levels, pairing), *(_shown(found.get(key)) for key in keys)]
            for (title, levels, pairing), found in lines.items()
        ),
        "ll",
        "A paired difference rests on the subjects who met both levels, and an unpaired one on two "
        f"groups. Both sides have the same levels of the other conditions. {_STAR} The p-values "
        "and intervals are corrected: for all of a system's single conditions together, and "
        "otherwise for each factor.",
    )


def between_systems(found: Sequence[Comparison], naming: Naming = PLAIN) -> Table:
    lines: dict[tuple[str, str, str], dict[str, Difference]] = {}
    for one in found:
        line = naming.levels(one.under.items()), one.first, one.second
        lines.setdefault(line, {})[one.measure] = one.difference
    keys = list({one.measure: None for one in found})
    return tabulate(
        "Differences between systems under each level: first minus second, in percentage points",
        ["Under", "First", "Second", *(NAMES[key] for key in keys)],
        ([*line, *(_shown(own.get(key)) for key in keys)] for line, own in lines.items()),
        "lll",
        f"Each rests on the subjects who used both systems under the same levels. {_STAR} The "
        "p-values and intervals are corrected for multiple comparisons.",
    )


def balance(results: Results, naming: Naming = PLAIN) -> Iterator[Table]:
    found = results.level_balance
    rows: list[list[Value]] = [[naming.levels(g.levels), g.subjects] for g in found.groups]
    yield tabulate("Subjects in each group", ["Levels", "Subjects"], rows)
    for order in found.orders:
        yield from _order(order, naming)


def room(results: Results, naming: Naming = PLAIN) -> Table:
    return tabulate(
        "The room under the levels that set limits for it",
        ["Level", "Quantity", "Limits", "Attempts", "Minimum", "Median", "Maximum", "Outside"],
        (
            [
                naming.levels([(one.condition, one.level)]),
                quantity_name(quantity),
                limits(one.limits),
                one.readings.count,
                *map(number, (one.readings.least, one.readings.median, one.readings.most)),
                one.outside_limits,
            ]
            for quantity in results.room
            for one in quantity.by_level
            if one.readings.count
        ),
        "lll",
    )


def limits(allowed: Range) -> str:
    if allowed.least is not None and allowed.most is not None:
        return f"{allowed.least:g} to {allowed.most:g}"
    if allowed.most is not None:
        return f"at most {allowed.most:g}"
    return "any" if allowed.least is None else f"at least {allowed.least:g}"


def _order(order: LevelOrder, naming: Naming) -> Iterator[Table]:
    units = "Visits" if order.change == "slow" else "Turns"
    numbers = [str(n) for n in range(1, len(order.items) + 1)]
    names = [f"{n}. {naming.levels(item)}" for n, item in zip(numbers, order.items, strict=True)]
    is_short = len(names) <= _MOST_NAMED_COLUMNS
    yield tabulate(
        f"{units} by the position of each level",
        ["Level", *(f"Position {n}" if is_short else n for n in numbers)],
        ([name, *counts] for name, counts in zip(names, order.positions, strict=True)),
    )
    if len(names) > 2:  # Of two, the positions tell all.
        yield tabulate(
            f"{units} by the preceding level",
            ["Level", *(f"After {n}" if is_short else n for n in numbers)],
            (
                [names[own], *(cells.NONE if n == own else c for n, c in enumerate(counts))]
                for own, counts in enumerate(order.predecessors)
            ),
        )


def _shown(found: Difference | None) -> Cell:
    if found is None:
        return cells.NONE
    return cells.UNKNOWN if found.p_value is None else rates.difference(found)
