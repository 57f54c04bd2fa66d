"""Summary statistics of times, scores and qualities."""

import math
import sys
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from muster_analysis.stats import inputs
from muster_analysis.stats.inputs import Floats
from muster_analysis.stats.intervals.design import Design
from muster_analysis.stats.intervals.evidence import student_quantile

_BINS = 40
_SAFE_EXPONENT = 200


@dataclass(frozen=True)
class Summary:
    """None is unknown: everything without values, the spread of one, and what overflows."""

    count: int
    mean: float | None = None
    median: float | None = None
    least: float | None = None
    most: float | None = None
    sd: float | None = None
    """With count - 1 in the denominator."""
    p95: float | None = None
    subjects: int | None = None
    mean_low: float | None = None
    """The interval of the mean, where the values come from two or more named subjects."""
    mean_high: float | None = None

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def summarise(
    values: ArrayLike, subjects: ArrayLike | None = None, confidence: float = 0.95
) -> Summary:
    """Every value counts once. With `subjects`, the mean gets a two-sided interval."""
    data, tail = inputs.numbers("values", values), inputs.tail(confidence, 2)
    if not data.size:
        return Summary(0, subjects=None if subjects is None else 0)
    unit = safe_unit(data)
    data = data / unit
    mean, people, low, high = float(data.mean()), None, None, None
    if subjects is not None:
        design = Design.of(subjects)
        inputs.same_length(values=data, subjects=design.presenter)
        people = design.people
        if people > 1:
            t = student_quantile(max(design.degrees_of_freedom(np.ones(data.size)), 1), tail)
            reach = t * design.variance(data - mean) ** 0.5 / data.size
            low, high = mean - reach, mean + reach
    least, median, p95, most = np.quantile(data, [0, 0.5, 0.95, 1]).tolist()
    sd = float(data.std(ddof=1)) if data.size > 1 else None
    figures = {"mean": mean, "median": median, "least": least, "most": most, "sd": sd, "p95": p95}
    figures |= {"mean_low": low, "mean_high": high}
    known = {name: value * unit for name, value in figures.items() if value is not None}
    finite = {name: value for name, value in known.items() if math.isfinite(value)}
    return Summary(data.size, subjects=people, **finite)


def safe_unit(values: ArrayLike) -> float:
    """What to divide by, so that sums and squares cannot overflow. It is 1 for usual values.

    Some matchers give the largest float for "no match". A power of two changes no digit.
    """
    _, exponent = math.frexp(np.abs(values).max(initial=0))
    return math.ldexp(1, max(exponent - _SAFE_EXPONENT, 0))


def bin_edges(values: Floats) -> Floats:
    """For a histogram of these values, of which at least one is not NaN."""
    least, most = float(np.nanmin(values)), float(np.nanmax(values))
    some = values.ravel()[:10_000]
    some = some[~np.isnan(some)]
    if (some == np.round(some)).all() and max(-least, most) < 2**52:
        step = math.ceil((most - least + 1) / _BINS)  # Without whole bins the bars alternate.
        return least - 0.5 + step * np.arange((most - least + 0.5) // step + 2, dtype=np.float64)
    if math.isclose(least, most, rel_tol=1e-12):  # NumPy cannot divide so narrow a range.
        ends = least - abs(least) / 10, most + abs(most) / 10
        return np.clip(ends, -sys.float_info.max, sys.float_info.max)
    unit, bins = safe_unit([least, most]), min(_BINS, np.unique(some).size + 1)
    edges = np.linspace(least / unit, most / unit, bins + 1) * unit
    edges[[0, -1]] = least, most  # The division may have rounded a tiny one to 0.
    return edges
