"""Whether enrolment slows as the gallery grows, as with a search for duplicates (6.3.6.8)."""

from dataclasses import dataclass

import numpy as np
import scipy

from muster_analysis.stats.summaries import Summary, summarise
from muster_station.store.offline.records import RunLayout

FEWEST = 8
_PARTS = 4


@dataclass(frozen=True)
class Growth:
    by_size: dict[tuple[int, int], Summary]
    """Seconds for an enrolment, by the least and most references made before it."""
    slope_s: float
    """By least squares: the seconds that each earlier reference adds."""
    low_s: float
    high_s: float


def growth(layout: RunLayout, confidence: float) -> Growth | None:
    """References are made in the gallery's order. None with too few for a trend."""
    enrolled = [person for person in layout.people if person.standing == "enrolled"]
    if len(enrolled) < FEWEST:
        return None
    sizes, seconds = np.arange(len(enrolled)), np.array([p.seconds or 0.0 for p in enrolled])
    fit = scipy.stats.linregress(sizes, seconds)
    # Equal times leave the error undefined.
    margin = np.nan_to_num(fit.stderr) * scipy.stats.t.ppf((1 + confidence) / 2, sizes.size - 2)
    parts = np.array_split(sizes, _PARTS)
    return Growth(
        {(int(part[0]), int(part[-1])): summarise(seconds[part]) for part in parts},
        *(float(fit.slope + side * margin) for side in (0, -1, 1)),
    )
