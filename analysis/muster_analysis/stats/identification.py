"""One-to-many searches: the rank of the mate, CMC, FNIR and FPIR."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from muster_analysis.stats import inputs
from muster_analysis.stats.inputs import BadInput, Codes, Flags, Floats, Ints
from muster_analysis.stats.intervals.methods import DEFAULT
from muster_analysis.stats.rates import Rate, rate

_CHUNK = 2**16  # Scores at a time, so that the work stays in the processor's cache.


def cmc(ranks: ArrayLike, max_rank: int | None = None) -> Floats:
    """The share of mated searches with the mate at rank 1 or better, 2 or better, and so on.

    One entry per mated search. None or NaN means that the mate was not returned. No searches
    give an empty curve.
    """
    places = _ranks(ranks)
    if not places.size:
        return np.zeros(0)
    found = places[np.isfinite(places)].astype(np.intp)
    length = int(found.max(initial=1)) if max_rank is None else max_rank
    hits = np.bincount(found[found <= length], minlength=length + 1)[1:]
    return np.cumsum(hits) / places.size


def fnir(
    ranks: ArrayLike,
    subjects: ArrayLike,
    confidence: float = 0.95,
    *,
    rank: int | None = None,
    mate_scores: ArrayLike | None = None,
    threshold: float | None = None,
    distance: bool = False,
    sides: int = 2,
    method: str = DEFAULT,
) -> Rate:
    """Mated searches whose mate is missing, beyond `rank` or short of `threshold`, over all."""
    places = _ranks(ranks)
    missed = ~np.isfinite(places) if rank is None else places > rank
    if threshold is not None:
        if mate_scores is None:
            raise BadInput("FNIR at a threshold needs mate_scores.")
        matched = _matches(mate_scores, threshold, distance)
        inputs.same_length(ranks=places, mate_scores=matched)
        missed |= ~matched
    return rate(missed, subjects, None, confidence, sides=sides, method=method)


def fpir(
    top_scores: ArrayLike,
    subjects: ArrayLike,
    confidence: float = 0.95,
    *,
    threshold: float | None = None,
    distance: bool = False,
    sides: int = 2,
    method: str = DEFAULT,
) -> Rate:
    """Searches without an enrolled mate that return a candidate, over all such searches.

    One entry per search: its best candidate's score, or None or NaN if it returned nobody.
    """
    anyone = np.inf if distance else -np.inf
    alarms = _matches(top_scores, anyone if threshold is None else threshold, distance)
    return rate(alarms, subjects, None, confidence, sides=sides, method=method)


@dataclass(frozen=True, eq=False)
class Searches:
    """One entry per probe. Scores are NaN where there is none."""

    subjects: Codes
    has_mate: Flags
    ranks: Floats
    """1 plus the non-mated references that score as well as the best mate, or better."""
    mate_scores: Floats
    top_non_mated: Floats
    gallery: Ints
    """The references that the probe was compared with."""
    distance: bool

    def cmc(self) -> Floats:
        return cmc(self.ranks[self.has_mate], int(self.gallery.max(initial=1)))

    def fnir(
        self,
        threshold: float | None = None,
        rank: int | None = None,
        confidence: float = 0.95,
        *,
        method: str = DEFAULT,
    ) -> Rate:
        mated = self.has_mate
        return fnir(
            self.ranks[mated],
            self.subjects[mated],
            confidence,
            rank=rank,
            mate_scores=self.mate_scores[mated],
            threshold=threshold,
            distance=self.distance,
            method=method,
        )

    def fpir(
        self,
        threshold: float,
        confidence: float = 0.95,
        *,
        remove_mates: bool = False,
        method: str = DEFAULT,
    ) -> Rate:
        """With `remove_mates` every probe counts, as if its own references were not enrolled."""
        use = ~self.has_mate | remove_mates
        tops, subjects = self.top_non_mated[use], self.subjects[use]
        return fpir(
            tops, subjects, confidence, threshold=threshold, distance=self.distance, method=method
        )


def searches_from_scores(
    scores: ArrayLike,
    mated: ArrayLike,
    probes: ArrayLike,
    subjects: ArrayLike,
    *,
    distance: bool = False,
) -> Searches:
    """From one entry per comparison: its score, whether it is mated, its probe and whose that is.

    A missing score (NaN) is never a candidate. A probe without any score failed to acquire, and
    is left out.
    """
    values = inputs.floats(scores)
    values = -values if distance else values
    is_mate = np.asarray(mated, bool)
    (count, (probe,)), subject = inputs.codes(probes), np.asarray(subjects)
    if subject.dtype.kind not in "iu":
        _, subject = inputs.levels(subject)
    inputs.same_length(scores=values, mated=is_mate, probes=probe, subjects=subject)
    owner = np.zeros(count, subject.dtype)
    owner[probe] = subject
    if (owner[probe] != subject).any():
        raise BadInput("One probe is listed under two subjects. Give each probe its own label.")
    mate, top, ahead = np.full(count, np.nan), np.full(count, np.nan), np.zeros(count, np.intp)
    np.fmax.at(mate, probe[is_mate], values[is_mate])
    for start in range(0, values.size, _CHUNK):
        part = slice(start, start + _CHUNK)
        others = np.where(is_mate[part], np.nan, values[part])
        np.fmax.at(top, probe[part], others)
        np.add.at(ahead, probe[part][others >= mate[probe[part]]], 1)
    has_mate = np.bincount(probe[is_mate], minlength=count) > 0
    ranks, sign = np.where(np.isnan(mate), np.inf, ahead + 1), -1 if distance else 1
    use = ~(np.isnan(mate) & np.isnan(top))
    gallery = np.bincount(probe, minlength=count)
    return Searches(
        owner[use],
        has_mate[use],
        ranks[use],
        sign * mate[use],
        sign * top[use],
        gallery[use],
        distance,
    )


def searches_from_matrix(
    scores: ArrayLike, subjects: ArrayLike, references: ArrayLike, *, distance: bool = False
) -> Searches:
    """A row per probe and a column per reference, with the person behind each row and column."""
    matrix = inputs.floats(scores)
    _, (row, column) = inputs.codes(subjects, references)
    if matrix.shape != (row.size, column.size):
        raise BadInput(
            f"The matrix has shape {matrix.shape}, but there are {row.size} subjects for its rows "
            f"and {column.size} references for its columns."
        )
    probe, mated = np.repeat(np.arange(row.size), column.size), (row[:, None] == column).ravel()
    return searches_from_scores(matrix.ravel(), mated, probe, row[probe], distance=distance)


def _matches(scores: ArrayLike, threshold: float, distance: bool) -> Flags:
    if np.isnan(threshold):
        raise BadInput("The threshold must be a number, not NaN.")
    values = inputs.floats(scores)
    return values <= threshold if distance else values >= threshold


def _ranks(ranks: ArrayLike) -> Floats:
    places = inputs.floats(ranks)
    places = np.where(np.isnan(places), np.inf, places)
    if ((places < 1) | (places != np.floor(places))).any():
        raise BadInput("Ranks are whole numbers from 1. Use None where the mate was not returned.")
    return places
