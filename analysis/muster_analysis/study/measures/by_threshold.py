"""Error rates against the threshold, for each verification level and visit (Tacke and Wolf)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from muster_analysis.stats.det import det_curve
from muster_analysis.stats.inputs import Floats
from muster_analysis.study.measures.counting import SelectedRows
from muster_analysis.study.rows import COMPARED, GENUINE, RUN

TOGETHER = "levels together"
_MOST_POINTS = 200


@dataclass(frozen=True, eq=False)
class RatesByThreshold:
    level: str
    """Empty for a system with one level."""
    visit: int
    thresholds: Floats
    """Rising. They are the scores themselves, thinned out where there are many."""
    fmr: Floats
    fnmr: Floats
    mated: int
    non_mated: int


def by_threshold(selection: SelectedRows) -> Iterator[RatesByThreshold]:
    """From each level's first comparison, since a retry depends on the live threshold.

    A level and visit is left out unless it has both genuine and impostor scores.
    """
    system = selection.system
    if selection.searches or system.scores == "none":
        return
    distance = system.scores == "distance"
    attempts = selection.rows.attempts.filter(RUN, COMPARED, GENUINE | selection.is_impostor)
    firsts = attempts.filter(pl.struct("row", "level").is_first_distinct()).drop_nulls("score")
    parts = {"": firsts}
    if len(system.levels) > 1:
        names = enumerate(system.levels, 1)
        parts = {f"level {n} ({name})": firsts.filter(level=n) for n, name in names}
        # Where k levels must match, the k-th best score decides.
        place = pl.col("score").rank("ordinal", descending=not distance).over("row")
        whole = pl.len().over("row") == len(system.levels)
        parts[TOGETHER] = firsts.filter(whole, place == pl.col("levels_needed"))
    for visit in firsts["visit"].unique().sort():
        for level, rows in parts.items():
            own = rows.filter(visit=visit)
            mated, others = (own.filter(kind)["score"].to_numpy() for kind in (GENUINE, ~GENUINE))
            if mated.size and others.size:
                curve = det_curve(mated, others, distance=distance)
                thresholds = _thinned(np.unique(np.r_[mated, others]))
                points = map(curve.at_threshold, thresholds)
                fmr, fnmr = np.array([(point.fmr, point.fnmr) for point in points]).T
                yield RatesByThreshold(level, visit, thresholds, fmr, fnmr, mated.size, others.size)


def _thinned(values: Floats) -> Floats:
    places = np.linspace(0, values.size - 1, min(values.size, _MOST_POINTS))
    return np.asarray(values[places.round().astype(int)])
