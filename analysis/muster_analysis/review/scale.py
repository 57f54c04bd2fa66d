"""Turns one matcher's scores into evidence, so that all systems can be weighed together.

Evidence is the natural logarithm of a likelihood ratio. Above zero, the scores are more like a
stranger's than like the person's own. Both distributions are fitted by medians, so that the errors
that are being looked for do not shape them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from muster_analysis.stats.inputs import Floats

FEWEST_SCORES = 6
_SHARED = 0.5
"""The share of a score's variance that stays when the same two people are compared again."""
_HARD = 0.1
"""The share of true mates that are taken to score about half-way down to strangers."""
_DEGREES = 5
_T_PEAK = gammaln((_DEGREES + 1) / 2) - gammaln(_DEGREES / 2) - math.log(_DEGREES * math.pi) / 2


@dataclass(frozen=True)
class Scale:
    """Higher scores are more alike. On its `level`s, strangers lie around 0 with a spread of 1."""

    centre: float
    unit: float
    bend: float
    """Scores further than this from the centre are compressed, as a count of minutiae needs."""
    mated: float = 0.0
    spread: float = 1.0
    """These two describe the levels of mated scores."""

    @classmethod
    def fit(cls, mated: Floats, non_mated: Floats) -> Self | None:
        """None if there are too few scores, or if they do not tell people apart."""
        if min(mated.size, non_mated.size) < FEWEST_SCORES:
            return None
        (centre, unit), (top, wide) = _middle(non_mated), _middle(mated)
        if not (gap := top - centre) > 0:
            return None
        # A few scores give a poor spread, so the other kind's counts for a few more.
        unit = (unit * non_mated.size + min(wide, gap / 3) * 4) / (non_mated.size + 4)
        unit = max(unit, gap / 100)
        ratio = wide / unit
        bend = gap / math.sqrt(ratio**2 - 1) if ratio > 1.5 else 1e3 * gap
        return cls(centre, unit, max(bend, unit)).for_mated(mated)

    def for_mated(self, mated: Floats) -> Self:
        """With the mated scores of one condition, such as a mask."""
        level, spread = _middle(self.level(mated))
        return replace(self, mated=level, spread=(spread * mated.size + 4) / (mated.size + 4))

    def level(self, scores: ArrayLike) -> Floats:
        bent = np.arcsinh((np.asarray(scores, float) - self.centre) / self.bend)
        return np.asarray(bent * self.bend / self.unit)

    def evidence(self, level: ArrayLike, count: ArrayLike, usual: ArrayLike = math.inf) -> Floats:
        """That `count` scores with this mean level are a stranger's.

        `usual` is the level of the person's other mated scores. If it is low, less is expected.
        """
        mated = np.maximum((self.mated + np.minimum(usual, self.mated)) / 2, 1e-3)
        level = np.clip(level, 0, mated)
        width = np.sqrt(_SHARED + (1 - _SHARED) / np.asarray(count))
        easy = math.log(1 - _HARD) + _log_t(level, mated, max(self.spread, 0.5) * width)
        hard = math.log(_HARD) + _log_normal(level, mated / 2, np.maximum(mated / 5, width))
        return np.asarray(_log_t(level, 0, width) - np.logaddexp(easy, hard))


def together(evidence: Sequence[float]) -> float:
    """Of findings that share their causes, such as two readers' of one finger."""
    return sum(evidence) / math.sqrt(len(evidence)) if evidence else 0.0


def _middle(values: Floats) -> tuple[float, float]:
    """The median, and a standard deviation from the median distance to it."""
    median = float(np.median(values))
    return median, 1.4826 * float(np.median(np.abs(values - median)))


def _log_t(at: ArrayLike, centre: ArrayLike, width: ArrayLike) -> Floats:
    far = np.subtract(at, centre) / width
    return np.asarray(_T_PEAK - np.log(width) - (_DEGREES + 1) / 2 * np.log1p(far**2 / _DEGREES))


def _log_normal(at: ArrayLike, centre: ArrayLike, width: ArrayLike) -> Floats:
    far = np.subtract(at, centre) / width
    return np.asarray(-(far**2) / 2 - np.log(width) - math.log(2 * math.pi) / 2)
