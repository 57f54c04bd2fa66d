"""Tables of demographic differentials."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from muster_analysis.presentation import cells
from muster_analysis.presentation.model import Cell, Table, Value, tabulate
from muster_analysis.stats.differentials import Estimate, Gap, GroupFigure
from muster_analysis.stats.wording import number, percent, words
from muster_analysis.study import SystemResults
from muster_analysis.study.breakdown import TIMES
from muster_analysis.study.differentials import Differentials

_MOST_COLUMNS = 5
CORRECTED = (
    "The tests are corrected for all the study's systems, fields and measures together. So where "
    "no group truly differs, at most 5% of studies report a differential."
)


@dataclass(frozen=True)
class Named:
    """Differentials under the names that their reader may see."""

    system: SystemResults
    found: Differentials
    title: str
    labels: Mapping[str, str]

    @classmethod
    def of(cls, system: SystemResults, found: Differentials) -> "Named":
        title = cells.listed(words(factor.name) for factor in found.grouping.factors)
        return cls(system, found, title, {label: label for label in found.grouping.labels})

    @property
    def caption(self) -> str:
        return f"{self.system.label} by {self.title}"


def findings(every: Sequence[Named]) -> Table:
    """A line for each system and field that could be tested."""
    rows = []
    for named in every:
        p_values = named.found.breakdown.p_values
        differing = (
            f"{cells.MEASURES[key]} ({cells.p_value(p_values[key])})"
            for key in named.found.differing
        )
        if text := cells.listed(differing):
            rows.append([Cell(named.system.label), Cell(named.title), Cell(text, tone="warning")])
        elif any(p is not None for p in p_values.values()):
            rows.append([Cell(named.system.label), Cell(named.title), Cell("none found")])
    note = f"{CORRECTED}\nFinding none does not show that there is none: read the intervals."
    columns = ["System", "By", "Differential in"]
    return tabulate("Demographic differentials", columns, rows, "llw", note)


def tables(named: Named, keys: Sequence[str] = ()) -> Iterator[Table]:
    """`keys` are the measures to give for each group. By default, all."""
    yield summary(named)
    yield gaps(named, keys or named.found.keys)
    yield from false_matches(named)


def gaps(named: Named, keys: Sequence[str]) -> Table:
    found, analysis = named.found, named.system.selection.analysis
    rows: list[list[Value]] = []
    for key in (key for key in keys if _is_compared(found, key)):
        measure, name = found.measures[key], cells.MEASURES[key]
        rows.append([name, "Everyone", _figure(GroupFigure(measure.whole), key), "", "", "", ""])
        for label in found.subjects:
            lead: list[Value] = [cells.lead(name, 1), named.labels[label]]
            if group := measure.groups.get(label):
                best = _gap(group.against_best, key)
                if label == measure.best:
                    best = [Cell("best", tone="muted"), Cell("")]
                rows.append([*lead, _figure(group, key), *_gap(group.against_whole, key), *best])
    notes = [
        f"Each figure has its own {percent(analysis.confidence, 6)} interval, not corrected for "
        "their number. Differences are in percentage points, or in seconds of the mean time. "
        "Against a group with no errors, a ratio has only a lower bound."
    ]
    if masked := dict.fromkeys(named.labels[g] for key in keys for g in found.masked(key)):
        why = cells.masking_in(found.breakdown, analysis)
        notes.append(f"Masked in some or all measures: {'; '.join(masked)}. {why}")
    columns = [
        "Measure",
        "Group",
        "Value",
        "Minus overall",
        "Ratio to overall",
        "Minus best",
        "Ratio to best",
    ]
    caption = f"{named.caption}: each group against the overall value and the best group"
    return tabulate(caption, columns, rows, "ll", "\n".join(notes))


def summary(named: Named) -> Table:
    found = named.found
    rows: list[list[Value]] = [
        [
            cells.MEASURES[key],
            named.labels[str(measure.worst)] if measure.range else cells.NONE,
            _size(measure.range, key).removeprefix("+"),
            _ratio(measure.max_min),
            _ratio(measure.max_geomean),
            cells.NONE if measure.gini is None else f"{measure.gini:.2f}",
            cells.p_value(found.breakdown.p_values[key]),
        ]
        for key, measure in found.measures.items()
        if measure.range is not None
    ]
    note, equity = (
        "These are over the groups shown, without those who gave no answer.",
        found.equity,
    )
    if equity.fdr is not None:
        both = " and ".join(cells.MEASURES[key] for key in found.errors)
        note += (
            f"\n{both} together, weighted equally: GARBE {number(equity.garbe, 2)} (0 is equal), "
            f"FDR {number(equity.fdr, 4)} (1 is equal), and inequity rate "
            f"{_ratio(equity.inequity_rate).text.replace('–', 'unknown')} (1 is equal)."
        )
    columns = [
        "Measure",
        "Worst group",
        "Range",
        "Max ÷ min",
        "Max ÷ geomean",
        "Gini",
        "Corrected test",
    ]
    return tabulate(f"{named.caption}: summary measures", columns, rows, "ll", note)


def false_matches(named: Named) -> Iterator[Table]:
    """A row for each group of presenters, and a column for each group of targets."""
    found = {group: own for group, own in named.found.false_matches.items() if any(own.values())}
    targets = [label for label in named.labels if any(own.get(label) for own in found.values())]
    caption = f"{named.caption}: FMR by the presenter's and the target's group"
    for first in range(0, len(targets), _MOST_COLUMNS) if len(found) + len(targets) > 2 else ():
        part = targets[first : first + _MOST_COLUMNS]
        rows = (
            [
                Cell(named.labels[presenter]),
                *(cells.short_rate(own[each]) if each in own else cells.NONE for each in part),
            ]
            for presenter, own in found.items()
        )
        yield tabulate(caption, ["Presenter", *(f"Against {named.labels[t]}" for t in part)], rows)


def _is_compared(found: Differentials, key: str) -> bool:
    return any(group.against_whole for group in found.measures[key].groups.values())


def _figure(group: GroupFigure[Any], key: str) -> Cell:
    if key not in TIMES:
        return cells.short_rate(group.figure)
    mean, low, high = group.figure.mean, group.figure.mean_low, group.figure.mean_high
    limits = "" if low is None else f"{number(max(low, 0))} to {number(high)}"
    return Cell(f"{number(mean)} s", limits)


def _gap(gap: Gap | None, key: str) -> list[Cell]:
    if gap is None:
        return [cells.NONE] * 2
    value, low, high = (_size(each, key) for each in vars(gap.difference).values())
    return [Cell(value, f"{low} to {high}" if low else ""), _ratio(gap.ratio)]


def _size(difference: float | None, key: str) -> str:
    if difference is None:
        return ""
    sign = "−" if difference < 0 else "+" if difference else ""
    return sign + number(abs(difference if key in TIMES else 100 * difference), 2)


def _ratio(found: Estimate) -> Cell:
    if found.value is None:
        return (
            Cell(f"at least {number(found.low, 2)}")
            if found.low not in (None, 0, 1)
            else cells.NONE
        )
    if found.low is None:
        return Cell(number(found.value))
    low = "under 0.01" if 0 < found.low < 0.01 else number(found.low)
    limits = f"at least {low}" if found.high is None else f"{low} to {number(found.high)}"
    return Cell(number(found.value), limits)
