"""How each kind of chart is drawn. Each takes finished numbers, and gives SVG."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike

from muster_analysis.presentation.drawing import (
    BLUE,
    INK,
    MUTED,
    ORANGE,
    axis_unit,
    chart,
    label,
    legend,
    panels,
    series,
)
from muster_analysis.stats.inputs import Floats
from muster_analysis.stats.rates import Rate
from muster_analysis.stats.sequential import SequentialResult
from muster_analysis.stats.wording import percent

_FILLS: tuple[dict[str, Any], ...] = (
    {"facecolor": BLUE, "alpha": 0.55},
    {"hatch": "//////", "edgecolor": ORANGE, "facecolor": "none", "linewidth": 0.7},
    {"edgecolor": INK, "facecolor": "none", "linewidth": 1.0},
)


@dataclass(frozen=True)
class Spread:
    value: float | None
    low: float | None
    high: float | None


Estimate = Rate | Spread


@dataclass(frozen=True)
class Histogram:
    edges: Sequence[float]
    counts: Mapping[str, Sequence[int]]
    axis: str
    threshold: float | None = None


@dataclass(frozen=True)
class Trace:
    """One quantity over time, as the minimum, mean and maximum of each period."""

    times: Sequence[datetime]
    least: ArrayLike
    mean: ArrayLike
    most: ArrayLike
    limits: Sequence[float] = ()


@chart
def histograms(shown: Mapping[str, Histogram]) -> Figure:
    figure, drawn = panels(len(shown), _across(len(shown)), 1.35, legend_in=0.22)
    for axes, (name, histogram) in zip(drawn, shown.items(), strict=True):
        unit = axis_unit([*histogram.edges, histogram.threshold or 0])
        edges = np.divide(histogram.edges, unit)
        for index, (kind, counts) in enumerate(histogram.counts.items()):
            if total := sum(counts):
                shares = np.asarray(counts) / total
                axes.stairs(shares, edges, fill=True, label=kind, **_FILLS[index])
        if histogram.threshold is not None:
            axes.axvline(histogram.threshold / unit, color=INK, ls="--", lw=0.9, label="Threshold")
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axis = histogram.axis if unit == 1 else f"{histogram.axis}, in units of {unit:g}"
        axes.set(title=label(name, 26), xlabel=axis, ylabel="Share")
    legend(figure)
    return figure


@chart
def steps(shown: Mapping[str, Mapping[str, Mapping[int, Estimate]]], axis: str) -> Figure:
    """For each measure a panel, in which each system's rate follows a count, such as a rank."""
    names = list(dict.fromkeys(name for lines in shown.values() for name in lines))
    legend_in = 0.18 * math.ceil(len(names) / 3) + 0.04
    figure, drawn = panels(len(shown), 3, 1.6, between_in=0.6, legend_in=legend_in)
    for axes, (measure, lines) in zip(drawn, shown.items(), strict=True):
        for name, rates in (line for line in lines.items() if line[1]):
            index = names.index(name)
            x = np.array(list(rates)) + (index - (len(names) - 1) / 2) * 0.25 / len(names)
            low, value, high = _columns(list(rates.values()))
            look = series(index)
            axes.plot(x, value, label=label(name), markevery=max(len(x) // 20, 1), **look)
            axes.vlines(x, low, high, color=look["color"], linewidth=0.6)
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
        axes.yaxis.set_major_formatter(lambda share, _: percent(share))
        axes.set(title=measure, xlabel=axis)
    legend(figure, 4 if max(map(len, names)) < 20 else 3)
    return figure


@chart
def intervals(
    names: Sequence[str],
    shown: Mapping[str, Sequence[Estimate | None]],
    unit: str = "",
    *,
    alike: bool = False,
) -> Figure:
    """A line for each name, in up to four panels. A name that ends in ":" is a heading.

    Panels that are `alike` share a scale, which the few widest intervals may overrun.
    """
    texts = [label(name.removesuffix(":"), 36) for name in names]
    left_in = 0.3 + 0.068 * max(map(len, texts))
    height_in = 0.17 * len(names) + 0.06
    figure, drawn = panels(
        len(shown), 4, height_in, left_in=left_in, between_in=0.35, below_in=0.42 if unit else 0.2
    )
    _, values, highs = np.nan_to_num(_columns([e for each in shown.values() for e in each if e]))
    shared = min(highs.max(), max(2.5 * np.median(highs), 1.2 * values.max())) if alike else 0
    for axes, (measure, estimates) in zip(drawn, shown.items(), strict=True):
        low, value, high = _columns(estimates)
        lines = np.arange(len(names))
        edge = 1.04 * (shared or np.nan_to_num(high).max()) or 1
        # The window's SVG renderer does not clip, and complains of an empty line.
        known, end = ~np.isnan(high), np.minimum(high, edge)
        axes.hlines(lines[known], low[known], end[known], color=BLUE, linewidth=1.2)
        axes.plot(value, lines, "o", color=BLUE, clip_on=False)
        axes.plot(np.where(high > edge, edge, np.nan), lines, ">", color=BLUE, clip_on=False)
        axes.set(yticks=[], ylim=(len(names) - 0.4, -0.6), xlim=(0, edge), xlabel=unit)
        axes.set_title(label(measure, 68 // len(shown)))
        axes.locator_params(nbins=4 if len(shown) < 4 else 3)
        if not unit:
            axes.xaxis.set_major_formatter(lambda share, _: percent(share))
    _name_lines(drawn[0], names, texts)
    return figure


def _name_lines(axes: Axes, names: Sequence[str], texts: Sequence[str]) -> None:
    indent_in = 0.1 if any(name.endswith(":") for name in names) else 0
    for line, (name, text) in enumerate(zip(names, texts, strict=True)):
        is_heading = name.endswith(":")
        y_in = axes.transData.transform((0, line))[1] / 72
        weight = "bold" if is_heading else "normal"
        x_in = 0.02 if is_heading else 0.02 + indent_in
        axes.figure.text(
            x_in, y_in, text, va="center_baseline", weight=weight,
            transform=axes.figure.dpi_scale_trans,
        )  # fmt: skip


@chart
def over_time(shown: Mapping[str, Trace]) -> Figure:
    figure, drawn = panels(len(shown), 2, 1.15, below_in=0.25, legend_in=0.22)
    for axes, (name, trace) in zip(drawn, shown.items(), strict=True):
        days = dates.date2num(trace.times)  # type: ignore[no-untyped-call]
        axes.vlines(
            days, trace.least, trace.most, color=BLUE, alpha=0.4, label="Minimum to maximum"
        )
        axes.plot(days, trace.mean, "o", color=BLUE, markersize=2, label="Mean")
        for limit in trace.limits:
            axes.axhline(limit, color=ORANGE, ls="--", lw=0.9, label="The plan's limit")
        if np.ptp(days) < 0.01:
            axes.set_xlim(days[0] - 0.02, days[0] + 0.02)
        span_days = np.ptp(axes.get_xlim())
        ticks = dates.AutoDateLocator(minticks=2, maxticks=5, interval_multiples=span_days < 4)  # type: ignore[no-untyped-call]
        form = "%b %Y" if span_days > 300 else "%d %b" if span_days > 4 else "%d %b %H:%M"
        axes.xaxis.set_major_locator(ticks)
        axes.xaxis.set_major_formatter(dates.DateFormatter(form))  # type: ignore[no-untyped-call]
        axes.set_title(label(name, 44))
    legend(figure)
    return figure


@chart
def wald(tests: Mapping[str, SequentialResult]) -> Figure:
    figure, drawn = panels(len(tests), 2, 1.8, legend_in=0.22)
    for axes, (name, test) in zip(drawn, tests.items(), strict=True):
        ends = np.array([0, 1.1 * max(test.steps, test.wald.min_trials)])
        axes.plot(ends, test.wald.reject_line(ends), c=ORANGE, ls="--", label="Reject on or above")
        # The window's SVG renderer does not clip, so this line starts where it rises above 0.
        opens = np.array([min(test.wald.a / test.wald.c, ends[1]), ends[1]])
        axes.plot(opens, test.wald.accept_line(opens), c=MUTED, ls="-.", label="Accept on or below")
        path = (0, *test.path)
        axes.plot(path, color=BLUE, drawstyle="steps-post", label="Errors so far", clip_on=False)
        axes.plot(test.steps, path[-1], "o", color=BLUE, clip_on=False)
        axes.set(title=label(name, 44), xlabel=f"{test.unit.capitalize()}s", xlim=ends)
        axes.set(ylabel="Summed error shares", ylim=(-0.04 * axes.get_ylim()[1], None))
    legend(figure)
    return figure


def _across(panels: int) -> int:
    return 2 if panels in (2, 4) else 3


def _columns(estimates: Sequence[Estimate | None]) -> Floats:
    """Low, value and high, with NaN for what is unknown."""
    known = [(e.low, e.value, e.high) if e else (None,) * 3 for e in estimates]
    return np.array(known, float).reshape(-1, 3).T
