"""The page's charts, as points and axes. This runs in the worker."""

import math
from collections.abc import Iterator
from datetime import timedelta

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from muster_analysis.stats.sequential import SequentialResult
from muster_analysis.stats.wording import percent
from muster_analysis.study import RoomQuantity, SystemResults
from muster_app.gui.pages.results.messages import Axis, Plot, Points, Series
from muster_app.tabulation.cells import words
from muster_station.ports import with_signs

_MOST_POINTS = 300
_HOURS = timedelta(hours=1), "Hours"
_DET_RANGE = (0.0005, 0.6)
_DET_TICKS = (0.001, 0.01, 0.05, 0.2, 0.5)


def wald(title: str, test: SequentialResult) -> Plot:
    lines, total = test.wald, test.path[-1] if test.path else 0.0
    # While undecided, the chart reaches the step at which a clean run would be accepted.
    last = 1.1 * max(test.steps, min((total + lines.a) / lines.c, 10 * max(test.steps, 100)))
    ends, opens = np.array([0, last]), np.array([min(lines.a / lines.c, last), last])
    path = _points(np.arange(test.steps + 1), [0, *test.path])
    return Plot(
        title,
        _axis(f"Steps: one for each {test.unit}", 0, last),
        _axis("Summed error fractions", 0, 1.1 * max(total, float(lines.reject_line(last)))),
        [
            Series("Reject above", "dashed", "bad", _points(ends, lines.reject_line(ends))),
            Series("Accept below", "dotted", "good", _points(opens, lines.accept_line(opens))),
            Series("So far", "line", "info", path),
        ],
    )


def room(found: RoomQuantity) -> Plot:
    """One stroke for each stretch of time that has readings, so that a gap stays a gap."""
    first, last = found.readings["time"][0], found.readings["time"][-1]
    unit, name = (timedelta(days=1), "Days") if (last - first).days > 1 else _HOURS
    span = max((last - first) / unit, 0.1)
    slot = ((pl.col("time") - first) / unit / span * _MOST_POINTS).round() * span / _MOST_POINTS
    slots = found.readings.group_by(at=slot).agg(low=pl.min("value"), high=pl.max("value"))
    strokes = [(at, end) for at, *ends in slots.sort("at").rows() for end in ends]
    limits = found.limits_to_draw
    values = [*limits, *(value for _, value in strokes)]
    margin = 0.1 * (max(values) - min(values)) or 1.0
    return Plot(
        words(found.quantity).capitalize(),
        _axis(f"{name} from {first:%Y-%m-%d %H:%M} UTC", -0.01 * span, 1.01 * span),
        _axis(with_signs(found.unit), min(values) - margin, max(values) + margin),
        [Series("Readings", "strokes", "info", strokes)]
        + [Series("Limit", "dashed", "warning", [(0, limit), (span, limit)]) for limit in limits],
    )


def curves(system: SystemResults) -> Iterator[Plot]:
    if curve := system.curve:
        # A staircase, since no threshold gives the rates between two points.
        stairs = _det(curve.det.fmr.repeat(2)[:-1], curve.det.fnmr.repeat(2)[1:])
        series = [Series("DET", "line", "info", stairs)]
        live = [system.rates[f"{axis.lower()}_first"].value or 0.0 for axis in curve.axes]
        series.append(Series("As run", "strokes", "bad", _cross(*live)))
        if band := curve.band:
            name = f"{percent(band.confidence, 6)} band"
            series += [
                Series(name, "dashed", "neutral", _det(band.fmr, end))
                for end in (band.low, band.high)
            ]
        x, y = (_deviate_axis(name) for name in curve.axes)
        yield Plot(f"{system.label}: first attempts", x, y, series)
    if (found := system.identification) and found.cmc:
        ranks = np.arange(1, len(found.cmc) + 1)
        series = [Series("CMC", "line", "info", _points(ranks, 100 * np.array(found.cmc)))]
        x, y = _axis("Rank", 1, max(len(ranks), 5)), _axis("Mates found, %", 0, 104)
        yield Plot(f"{system.label}: first searches", x, y, series)


def _deviates(rates: ArrayLike) -> ArrayLike:
    from scipy.special import ndtri

    return np.asarray(ndtri(np.clip(rates, 1e-6, 1 - 1e-6)))


def _det(fmr: ArrayLike, fnmr: ArrayLike) -> Points:
    return _points(_deviates(fmr), _deviates(fnmr))


def _cross(fmr: float, fnmr: float) -> Points:
    """A rate of 0 has no place on these axes, so it is marked at their edge."""
    x, y = np.asarray(_deviates(np.clip([fmr, fnmr], *_DET_RANGE))).tolist()
    return [(x - 0.03, y), (x + 0.03, y), (x, y - 0.1), (x, y + 0.1)]


def _deviate_axis(name: str) -> Axis:
    least, most, *places = np.asarray(_deviates([*_DET_RANGE, *_DET_TICKS])).tolist()
    return Axis(name, least, most, list(zip(places, map(percent, _DET_TICKS), strict=True)))


def _points(x: ArrayLike, y: ArrayLike) -> Points:
    """Thinned to what a screen can show, by dropping points that are close to the one before."""
    both = np.column_stack([x, y]).astype(float)
    cells = np.floor(both / np.maximum(np.ptp(both, axis=0), 1e-12) * _MOST_POINTS)
    moved = np.concatenate([[True], np.diff(cells, axis=0).any(1)])
    moved[-1] = True
    return [(a, b) for a, b in both[moved].tolist()]


def _axis(title: str, least: float, most: float) -> Axis:
    power = 10 ** math.floor(math.log10((most - least) / 5))
    step = next(n * power for n in (1, 2, 5, 10) if n * power >= (most - least) / 7)
    places = (n * step for n in range(math.ceil(least / step), math.floor(most / step) + 1))
    return Axis(title, least, most, [(place, f"{place:g}") for place in places])
