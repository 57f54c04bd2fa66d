"""The DET chart: every curve on one pair of normal-deviate axes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy.special import ndtri

from muster_analysis.presentation.charts import Estimate
from muster_analysis.presentation.drawing import INK, chart, label, legend, panels, series
from muster_analysis.stats.bootstrap import DetBand
from muster_analysis.stats.det import DetCurve
from muster_analysis.stats.inputs import Floats
from muster_analysis.stats.wording import percent

HOW_TO_READ = "Lower left is better. A rate of 0 lies on the axis"
LARGE_IN, SMALL_IN = 3.9, 2.7
_TICKS = (1e-6, 1e-5, 1e-4, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 0.95)
_WIDTH_IN = 5.2
_BAND_FROM = 0.05
"""A band that starts at a higher false match rate rests on too few scores to tell anything."""
_AXES = {
    "FMR": "False match rate (FMR)",
    "FNMR": "False non-match rate (FNMR)",
    "FPIR": "False-positive identification rate (FPIR)",
    "FNIR": "False-negative rate (FNIR)",
}


@dataclass(frozen=True)
class Det:
    curve: DetCurve
    band: DetBand | None = None
    point: tuple[Estimate, Estimate] | None = None
    """The false match and false non-match rates at the threshold that was in use."""
    axes: tuple[str, str] = ("FMR", "FNMR")
    beside: Mapping[str, tuple[Floats, Floats]] = field(default_factory=dict)
    """Further curves by name, each as its rates of false accepts and of false rejects."""


@dataclass(frozen=True)
class _Scale:
    bottom: float
    top: float

    def __call__(self, rates: ArrayLike) -> Floats:
        return np.asarray(ndtri(np.clip(np.asarray(rates, float), self.bottom, self.top)))

    def ticks(self, length_in: float, room_in: float) -> list[float]:
        """Those whose labels do not overlap, chosen from the highest down."""
        inches = length_in / float(np.ptp(self([0, 1])))
        ticks = [self.top]
        for tick in (tick for tick in reversed(_TICKS) if self.bottom < tick < self.top):
            if (ndtri(ticks[-1]) - ndtri(tick)) * inches >= room_in:
                ticks.append(tick)
        return ticks


@chart
def det(curves: Mapping[str, Det], height_in: float = LARGE_IN) -> Figure:
    """The curves must have the same axes."""
    shown = list(curves.values())
    further = [line for one in shown for line in one.beside.items()]
    legend_in = 0.17 * math.ceil((len(shown) + len(further) + 2) / 3)
    figure, (axes,) = panels(1, 1, height_in, left_in=0.9, right_in=0.6, legend_in=legend_in)
    right, top = tops = _tops(shown)
    across = _Scale(_bottom(max(one.curve.non_mated for one in shown)), right)
    up = _Scale(_bottom(max(one.curve.mated for one in shown)), top)
    rates = [(name, (one.curve.fmr, one.curve.fnmr)) for name, one in curves.items()]
    lines = [(name, staircase(x, y, tops)) for name, (x, y) in (*rates, *further)]
    for index, (name, (x, y)) in enumerate(lines):
        look = series(index)
        look.update(marker="", linewidth=1.6, zorder=3)
        axes.plot(across(x), up(y), label=label(name, 30), clip_on=False, **look)
    for index, one in enumerate(shown):
        colour = series(index)["color"]
        if (band := one.band) is not None and band.fmr.min() <= _BAND_FROM:
            limits = across(band.fmr), up(band.low), up(band.high)
            text = f"{percent(band.confidence)} interval at each point"
            axes.fill_between(*limits, color=colour, alpha=0.08, linewidth=0, label=text)
        if one.point and None not in (one.point[0].value, one.point[1].value):
            x, y = (np.array([r.low or 0, r.value or 0, r.high or 0]) for r in one.point)
            cross = across([*x, np.nan, *[x[1]] * 3]), up([*[y[1]] * 3, np.nan, *y])
            axes.plot(*cross, c=colour, lw=0.6, alpha=0.45, zorder=2)
            axes.plot(
                across(x[1]), up(y[1]), "D", c=colour, mfc="white", ms=5, zorder=5, clip_on=False
            )
    if any(one.point for one in shown):
        axes.plot(np.nan, np.nan, "D", c=INK, mfc="white", label="Threshold in use, with intervals")
    for axis, scale, ticks in (
        (axes.xaxis, across, across.ticks(_WIDTH_IN, 0.5)),
        (axes.yaxis, up, up.ticks(height_in, 0.2)),
    ):
        axis.set_ticks(scale(ticks), [percent(tick) for tick in ticks])
    x_name, y_name = (_AXES.get(name, name) for name in shown[0].axes)
    axes.set(xlim=tuple(across([0, 1])), ylim=tuple(up([0, 1])), xlabel=x_name, ylabel=y_name)
    axes.yaxis.set_label_coords(-0.55 / _WIDTH_IN, 0.5)
    legend(figure, 3)
    return figure


def _bottom(scores: int) -> float:
    """Just below the smallest rate that so many scores can give."""
    return min(0.01, max(0.5 / scores, _TICKS[0]))


def _tops(shown: Sequence[Det]) -> tuple[float, float]:
    """Each axis holds every operating point and EER, and every curve's end up to 40%."""

    def top(axis: int) -> float:
        needed = [0.05]
        for one in shown:
            needed += [1.5 * one.curve.eer, (one.point and one.point[axis].high) or 0]
            for rates in ((one.curve.fmr, one.curve.fnmr), *one.beside.values()):
                own, other = rates[axis], rates[1 - axis]
                needed += [min(1.1 * own[other == other.min()].min(), 0.4), 1.2 * own.min()]
        return next((tick for tick in _TICKS if tick >= max(needed)), _TICKS[-1])

    return top(0), top(1)


def staircase(fmr: Floats, fnmr: Floats, tops: tuple[float, float]) -> tuple[Floats, Floats]:
    """The corners of a curve, without the steps that lie wholly beyond the axes' `tops`."""
    fmr, fnmr = np.r_[1, fmr].repeat(2)[:-1], np.r_[0, fnmr].repeat(2)[1:]
    inside = (fmr <= tops[0]) & (fnmr <= tops[1])
    drawn = inside | np.r_[inside[1:], False] | np.r_[False, inside[:-1]]
    return fmr[drawn], fnmr[drawn]
