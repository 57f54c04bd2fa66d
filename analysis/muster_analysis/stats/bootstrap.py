"""Intervals for the EER and the DET curve, by resampling people."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from muster_analysis.stats import inputs
from muster_analysis.stats.det import crossing
from muster_analysis.stats.inputs import BadInput, Floats
from muster_analysis.stats.rates import rate
from muster_analysis.stats.resampling import Resampler, Weights

METHOD = "subject bootstrap"
FEW_PEOPLE = 30
# Crews times thresholds in one batch. The EER counts only those near it, but a band counts all.
_EER_VALUES, _BAND_VALUES = 2**22, 2**20


@dataclass(frozen=True)
class EerInterval:
    value: float
    low: float
    high: float
    subjects: int
    replicates: int
    confidence: float
    method: str = METHOD

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, eq=False)
class DetBand:
    """The lowest FNMR at each target FMR. Each interval holds at its own point, not all at once."""

    fmr: Floats
    fnmr: Floats
    low: Floats
    high: Floats
    confidence: float
    method: str = METHOD


def eer_interval(
    mated: ArrayLike,
    non_mated: ArrayLike,
    mated_subjects: ArrayLike,
    subjects: ArrayLike,
    targets: ArrayLike | None = None,
    confidence: float = 0.95,
    *,
    distance: bool = False,
    replicates: int = 1000,
    seed: int = 0,
) -> EerInterval:
    """The EER with a two-sided interval.

    `mated_subjects` has an entry per mated score; `subjects` and `targets` have one per non-mated
    score. The same data and seed give the same interval.
    """
    tail = inputs.tail(confidence, 2)
    data = Resampler(mated, non_mated, mated_subjects, subjects, targets, distance)
    eers = np.concatenate(
        [resampled_eers(data, *crews) for crews in _crews(data, replicates, seed, _EER_VALUES)]
    )
    value, point = data.curve.eer, data.curve.nearest_eer()
    low, high = np.quantile(eers, [tail, 1 - tail]).tolist()
    low, high = _widened(low, high, data, point.threshold, confidence)
    return EerInterval(value, min(low, value), max(high, value), data.people, eers.size, confidence)


def det_band(
    mated: ArrayLike,
    non_mated: ArrayLike,
    mated_subjects: ArrayLike,
    subjects: ArrayLike,
    targets: ArrayLike | None = None,
    confidence: float = 0.95,
    *,
    fmr: ArrayLike | None = None,
    distance: bool = False,
    replicates: int = 1000,
    seed: int = 0,
) -> DetBand:
    """The FNMR at each target `fmr`, with its threshold chosen anew in every resampled crew.

    The default targets are 25, evenly spaced on a log scale from 3 false matches to 30%.
    """
    tail = inputs.tail(confidence, 2)
    data = Resampler(mated, non_mated, mated_subjects, subjects, targets, distance)
    if fmr is None:
        fmr = np.geomspace(min(3 / data.non_mated.size, 0.1), 0.3, 25)
    goals = inputs.numbers("fmr", fmr)
    points = [data.curve.at_fmr(goal) for goal in goals]
    value = np.array([point.fnmr for point in points])
    batches = _crews(data, replicates, seed, _BAND_VALUES)
    found = [resampled_fnmrs(data, goals, *crews) for crews in batches]
    low, high = np.quantile(np.concatenate(found), [tail, 1 - tail], axis=0)
    for at, point in enumerate(points):
        low[at], high[at] = _widened(low[at], high[at], data, point.threshold, confidence)
    # With under 3 false matches expected, the data cannot tell where the threshold lies.
    high[goals * data.non_mated.size < 3 - 1e-9] = 1
    return DetBand(goals, value, np.minimum(low, value), np.maximum(high, value), confidence)


def resampled_eers(data: Resampler, weights: Weights, totals: Floats) -> Floats:
    """Exact, though only thresholds near the EER are counted.

    Crews whose curves do not cross within that window are counted again in a wider one.
    """
    curve, eers = data.curve, np.empty(totals.size)
    pending, reach = np.arange(totals.size), 2 * max(curve.eer, 1 / curve.mated)
    while pending.size:
        first = max(int((curve.fmr >= reach).sum()) - 1, 0)
        stop = max(int((curve.fnmr < reach).sum()), first) + 1
        at, crews = curve.thresholds[first:stop], np.ascontiguousarray(weights[:, pending])
        with np.errstate(over="ignore"):  # A score may be as large as a float can be.
            levels = np.union1d(at, np.nextafter(at, np.inf))
        fmr = data.false_matches(levels, crews) / totals[pending, None]
        fnmr = data.fnmr(levels, crews)
        crosses = (fmr[:, 0] >= fnmr[:, 0]) & (fmr[:, -1] < fnmr[:, -1])
        eers[pending[crosses]] = crossing(fmr[crosses], fnmr[crosses])
        pending, reach = pending[~crosses], 2 * reach
    return eers


def resampled_fnmrs(data: Resampler, goals: Floats, weights: Weights, totals: Floats) -> Floats:
    """A row per crew and a column per target FMR. The window widens as in `resampled_eers`."""
    curve, fnmrs = data.curve, np.empty((totals.size, goals.size))
    highest = float(goals.max(initial=0))
    pending, reach = np.arange(totals.size), 1.5 * max(highest, 1 / curve.non_mated)
    while pending.size:
        first = max(int((curve.fmr >= reach).sum()) - 1, 0)
        levels, crews = curve.thresholds[first:], np.ascontiguousarray(weights[:, pending])
        fmr = data.false_matches(levels, crews) / totals[pending, None]
        over = np.array([np.searchsorted(-row, -goals) for row in fmr])
        fnmrs[pending] = np.take_along_axis(data.fnmr(levels, crews), over, 1)
        pending, reach = pending[(fmr[:, 0] <= highest) & (first > 0)], 2 * reach
    return fnmrs


def _crews(
    data: Resampler, replicates: int, seed: int, values: int
) -> Iterator[tuple[Weights, Floats]]:
    """In batches, so that memory stays bounded however many people and thresholds there are."""
    if replicates < 100:
        raise BadInput(f"An interval needs at least 100 replicates, not {replicates}.")
    rng = np.random.default_rng(seed)
    batch = max(values // max(data.curve.thresholds.size, data.people), 25)
    for start in range(0, replicates, batch):
        yield data.draw(min(batch, replicates - start), rng)


def _widened(
    low: float, high: float, data: Resampler, threshold: float, confidence: float
) -> tuple[float, float]:
    """A bootstrap cannot show errors that the crew did not make. Where few people erred, the
    limits take in the default interval of the FNMR at this threshold."""
    missed = data.mated < threshold
    if min(np.unique(data.owner[side]).size for side in (missed, ~missed)) >= FEW_PEOPLE:
        return low, high
    found = rate(missed, data.owner, None, confidence)
    return min(low, found.low or 0.0), max(high, found.high or 1.0)
