"""The detection error trade-off: every useful threshold, the EER and operating points."""

import math
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from muster_analysis.stats.inputs import BadInput, Floats, numbers, probability


@dataclass(frozen=True)
class OperatingPoint:
    threshold: float
    """Infinite where only rejecting everything meets the target."""
    fmr: float
    fnmr: float
    false_matches: int
    false_non_matches: int

    def as_json(self) -> dict[str, float | None]:
        threshold = self.threshold if math.isfinite(self.threshold) else None
        return {"threshold": threshold, "fmr": self.fmr, "fnmr": self.fnmr}


@dataclass(frozen=True)
class Cost:
    """The terms of NIST's detection cost function (DCF)."""

    prior: float
    """The share of trials that are mated, in the application."""
    miss: float = 1.0
    false_match: float = 1.0

    def __post_init__(self) -> None:
        probability("The prior", self.prior)
        if not all(1e-15 <= cost <= 1e15 for cost in (self.miss, self.false_match)):
            raise BadInput("Each cost must be a positive number, from 1e-15 to 1e15.")


@dataclass(frozen=True, eq=False)
class DetCurve:
    """A match is a score at or above the threshold; for a distance, at or below it.

    There is a point at each distinct mated score, since any other threshold is no better in
    either rate, and a last point that rejects everything. FMR falls along the arrays and FNMR
    rises. For a ROC, plot 1 - fnmr against fmr.
    """

    thresholds: Floats
    fmr: Floats
    fnmr: Floats
    distance: bool
    _mated: Floats = field(repr=False)
    _non_mated: Floats = field(repr=False)

    @property
    def mated(self) -> int:
        return self._mated.size

    @property
    def non_mated(self) -> int:
        return self._non_mated.size

    @cached_property
    def eer(self) -> float:
        """Where the curve through every threshold, joined by straight lines, has FMR = FNMR."""
        last = int(np.count_nonzero(self.fmr >= self.fnmr)) - 1
        level = -self.thresholds[last] if self.distance else self.thresholds[last]
        # Just past a mated score the FNMR has risen, and the FMR has lost only that score's ties.
        past = 1 - np.searchsorted(self._non_mated, level, "right") / self.non_mated
        fmr = np.array([[self.fmr[last], past, self.fmr[last + 1]]])
        return float(crossing(fmr, self.fnmr[None, [last, last + 1, last + 1]])[0])

    @cached_property
    def eer_hull(self) -> float:
        """Where the convex hull of the ROC crosses FMR = FNMR. At most `eer`, and at most 0.5."""
        # Quickhull, following only the edge that crosses. It runs from (x0, y0) to (x1, y1).
        x0, y0, x1, y1 = 1.0, 0.0, 0.0, 1.0
        fmr, fnmr = self.fmr, self.fnmr
        while True:
            rise, fall = y1 - y0, x0 - x1
            edge, cost = x0 * rise + y0 * fall, fmr * rise + fnmr * fall
            best = int(cost.argmin())
            if cost[best] >= edge * (1 - 1e-13):
                return float(edge / (rise + fall))
            if fmr[best] >= fnmr[best]:
                x0, y0, fmr, fnmr = fmr[best], fnmr[best], fmr[best:], fnmr[best:]
            else:
                x1, y1, fmr, fnmr = fmr[best], fnmr[best], fmr[: best + 1], fnmr[: best + 1]

    @cached_property
    def auc(self) -> float:
        """The chance that a mated score is better than a non-mated one, a tie counting half."""
        below = np.searchsorted(self._non_mated, self._mated, "left").sum()
        not_above = np.searchsorted(self._non_mated, self._mated, "right").sum()
        return float((below + not_above) / 2 / self.mated / self.non_mated)

    @property
    def looks_reversed(self) -> bool:
        """True if non-mated scores tend to be the better ones."""
        mated, non_mated = self._mated[self.mated // 2], self._non_mated[self.non_mated // 2]
        return bool(mated <= non_mated and self.auc < 0.5)

    def at_threshold(self, threshold: float) -> OperatingPoint:
        if math.isnan(threshold):
            raise BadInput("The threshold must be a number, not NaN.")
        level = -threshold if self.distance else threshold
        misses = int(np.searchsorted(self._mated, level))
        matches = self.non_mated - int(np.searchsorted(self._non_mated, level))
        return OperatingPoint(
            float(threshold), matches / self.non_mated, misses / self.mated, matches, misses
        )

    def at_fmr(self, fmr: float) -> OperatingPoint:
        """The lowest FNMR whose FMR does not exceed `fmr`."""
        over = self.fmr.size - np.searchsorted(self.fmr[::-1], _target("FMR", fmr), "right")
        return self.at_threshold(self.thresholds[over])

    def at_fnmr(self, fnmr: float) -> OperatingPoint:
        """The lowest FMR whose FNMR does not exceed `fnmr`."""
        last = np.searchsorted(self.fnmr, _target("FNMR", fnmr), "right") - 1
        return self.at_fmr(self.fmr[last])

    def min_dcf(self, cost: Cost) -> tuple[float, OperatingPoint]:
        """The least cost at any threshold, and where it is reached.

        It is divided by the cost of accepting or of rejecting everybody, whichever is less.
        """
        miss, false_match = cost.miss * cost.prior, cost.false_match * (1 - cost.prior)
        costs = miss * self.fnmr + false_match * self.fmr
        best = int(costs.argmin())
        return float(costs[best] / min(miss, false_match)), self.at_threshold(self.thresholds[best])

    def rounded(self, threshold: float) -> float:
        """With the fewest digits, from four, at which it still decides every score alike."""
        exact, lenient = (
            self.at_threshold(threshold),
            ROUND_CEILING if self.distance else ROUND_FLOOR,
        )
        for digits in range(4, 17):
            near = self.at_threshold(
                float(Context(digits, lenient).create_decimal(repr(exact.threshold)))
            )
            if (near.fmr, near.fnmr) == (exact.fmr, exact.fnmr):
                return near.threshold
        return threshold

    def nearest_eer(self) -> OperatingPoint:
        """The real threshold whose larger rate is least. The EER itself may lie between two."""
        return self.at_threshold(self.thresholds[np.maximum(self.fmr, self.fnmr).argmin()])


def det_curve(mated: ArrayLike, non_mated: ArrayLike, *, distance: bool = False) -> DetCurve:
    """FMR and FNMR at every useful threshold. With `distance`, lower scores are better."""
    genuine = _ascending("mated", mated, distance)
    impostor = _ascending("non_mated", non_mated, distance)
    starts = np.ones(genuine.size + 1, bool)
    np.not_equal(genuine[1:], genuine[:-1], out=starts[1:-1])
    misses = np.flatnonzero(starts)
    levels = np.append(genuine, np.inf)[misses]
    fmr = (impostor.size - np.searchsorted(impostor, levels)) / impostor.size
    thresholds = -levels if distance else levels
    return DetCurve(thresholds, fmr, misses / genuine.size, distance, genuine, impostor)


def similarities(name: str, scores: ArrayLike, distance: bool) -> Floats:
    """Checked scores, turned so that higher is better."""
    values, kind = numbers(name, scores), name.replace("_", "-")
    if not values.size:
        raise BadInput(f"There are no {kind} scores. A curve needs both kinds.")
    values = -values if distance else values
    if values.max() == np.inf:
        raise BadInput(
            f"A {kind} score is infinitely good, so no threshold could reject it. "
            "Give it a finite value, or leave it out as a failure to acquire."
        )
    return values


def crossing(fmr: Floats, fnmr: Floats) -> Floats:
    """Where each row's points, joined by straight lines, have FMR = FNMR.

    A row must begin with FMR at or above FNMR, and end with it below.
    """
    gap, rows = fmr - fnmr, np.arange(len(fmr))
    after = np.count_nonzero(gap >= 0, axis=1)
    share = gap[rows, after - 1] / (gap[rows, after - 1] - gap[rows, after])
    start, end = fnmr[rows, after - 1], fnmr[rows, after]
    return np.asarray(start + share * (end - start))


def _ascending(name: str, scores: ArrayLike, distance: bool) -> Floats:
    return np.sort(similarities(name, scores, distance))


def _target(name: str, value: float) -> float:
    if not 0 <= value <= 1:
        raise BadInput(f"The target {name} must be from 0 to 1 (1% is 0.01), not {value:g}.")
    return value
