"""The three shapes of table that results come in: rates, summaries and counts."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import polars as pl

from muster_analysis.stats.summaries import Summary
from muster_analysis.stats.wording import number as number
from muster_analysis.stats.wording import percent
from muster_analysis.stats.wording import words as words
from muster_analysis.study import Counted
from muster_app.tabulation.table import Row, Table
from muster_station.plan.model import Analysis

MASKED = "masked"

Labelled = tuple[*tuple[str, ...], Counted | None]
"""A row's labels, then its rate. None is masked."""


def rates(
    title: str,
    labels: Sequence[str],
    rows: Iterable[Labelled],
    analysis: Analysis,
    notes: Iterable[str] = (),
    *,
    events: str = "Errors",
) -> Table:
    columns = (*labels, "Rate", limits_heading(analysis), events, "Trials", "Subjects")
    found = tuple(Row((*row[:-1], *_rate(row[-1])), row[-1]) for row in rows)
    return Table(title, columns, found, len(labels), tuple(notes))


def summaries(
    title: str,
    labels: Sequence[str],
    rows: Iterable[tuple[Sequence[str], Summary | None]],
    notes: Iterable[str] = (),
) -> Table:
    """A summary of nothing gets no row."""
    columns = (*labels, "Count", "Mean", "Median", "Least", "Most", "SD")
    found = tuple(Row((*names, *_summary(s))) for names, s in rows if s is None or s.count)
    return Table(title, columns, found, len(labels), tuple(notes))


def counts(
    title: str,
    columns: Sequence[str],
    rows: Iterable[Sequence[object]],
    labels: int = 1,
    notes: Iterable[str] = (),
) -> Table:
    found = tuple(Row(tuple(map(_cell, row))) for row in rows)
    return Table(title, tuple(columns), found, labels, tuple(notes))


def leading_to(table: Table, behind: Iterable[pl.DataFrame]) -> Table:
    """With the transactions behind each of its rows."""
    rows = (replace(row, behind=found) for row, found in zip(table.rows, behind, strict=True))
    return replace(table, rows=tuple(rows))


def limits_heading(analysis: Analysis) -> str:
    return f"{percent(analysis.confidence, 6)} {('upper bound', 'interval')[analysis.sides - 1]}"


def limits(low: float | None, high: float | None, sides: int = 2) -> str:
    if high is None:
        return ""
    return percent(high) if sides == 1 else f"{percent(low)} to {percent(high)}"


def p_value(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else number(p, 2)


def _cell(value: object) -> str:
    return f"{value:,}" if isinstance(value, int) else "" if value is None else str(value)


def _rate(rate: Counted | None) -> tuple[str, ...]:
    if rate is None:
        return MASKED, "", "", "", ""
    amounts = map(_cell, (rate.errors, rate.trials, rate.subjects))
    return percent(rate.value), limits(rate.low, rate.high, rate.sides), *amounts


def _summary(found: Summary | None) -> tuple[str, ...]:
    if found is None:
        return MASKED, "", "", "", "", ""
    amounts = (found.mean, found.median, found.least, found.most, found.sd)
    return _cell(found.count), *map(number, amounts)
