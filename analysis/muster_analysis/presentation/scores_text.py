"""An evaluation of scores, for a terminal."""

import math
from collections.abc import Iterator

from muster_analysis.scores.evaluation import TARGET_FMRS, Evaluation
from muster_analysis.stats.binomial import ASSUMES_INDEPENDENCE
from muster_analysis.stats.identification import Searches
from muster_analysis.stats.wording import describe, percent, span

RANKS = (1, 5, 10, 20)
_RATE_NAMES = {
    "fmr": "FMR",
    "fnmr": "FNMR",
    "far": "FAR",
    "frr": "FRR",
    "fnir": "FNIR",
    "fnir_rank_1": "FNIR at rank 1",
    "fpir": "FPIR",
    "fpir_mates_removed": "FPIR, no mates",
}


def as_text(found: Evaluation) -> str:
    parts = [_counts(found), _curve(found), _at_threshold(found), _ranks(found.searches)]
    blocks = ("\n".join(f"{name:16}{text}".rstrip() for name, text in part) for part in parts)
    return "\n\n".join(filter(None, blocks))


def _counts(found: Evaluation) -> Iterator[tuple[str, str]]:
    if found.comparisons.layout:
        yield "Layout", found.comparisons.layout
    for name, key, count in (
        ("Mated", "mated", found.curve.mated),
        ("Non-mated", "non_mated", found.curve.non_mated),
    ):
        missing = found.not_acquired[key]
        yield name, f"{count:,} scored" + (f", {missing:,} not acquired" if missing else "")
    yield (
        "A match is",
        f"a score at or {'below' if found.curve.distance else 'above'} the threshold",
    )


def _curve(found: Evaluation) -> Iterator[tuple[str, str]]:
    curve, eer = found.curve, found.eer
    yield "EER", percent(curve.eer)
    if eer:
        limits = " to ".join(span(eer.low, eer.high))
        yield "", f"{percent(eer.confidence, 6)} interval {limits}, by {eer.method}"
    yield "", f"{percent(curve.eer_hull)} on the convex hull of the ROC"
    for target in TARGET_FMRS:
        name, point = f"FMR <= {percent(target)}", curve.at_fmr(target)
        if target * curve.non_mated < 1:
            yield name, f"not measurable with under {round(1 / target):,} non-mated scores"
        elif math.isinf(point.threshold) and point.fnmr == 1:
            yield name, "only by rejecting every mated score"
        else:
            reached = f"FMR {percent(point.fmr)}, {point.false_matches:,} of {curve.non_mated:,}"
            yield name, f"FNMR {percent(point.fnmr)} at threshold {point.threshold} ({reached})"


def _at_threshold(found: Evaluation) -> Iterator[tuple[str, str]]:
    if not found.rates:
        return
    yield "At threshold", str(found.threshold)
    same = () if any(found.not_acquired.values()) else ("far", "frr")
    for key, rate in found.rates.items():
        if key not in same:
            yield _RATE_NAMES[key], describe(rate)
    if found.comparisons.subjects is None:
        yield "Intervals", f"The file names no subjects. {ASSUMES_INDEPENDENCE}"


def _ranks(searches: Searches | None) -> Iterator[tuple[str, str]]:
    if searches is None:
        return
    curve, count = searches.cmc(), int(searches.has_mate.sum())
    sizes = dict.fromkeys((searches.gallery.min(), searches.gallery.max()))
    yield "Searches", f"{count:,} mated, among {' to '.join(f'{n:,}' for n in sizes)} references"
    for rank in RANKS:
        if rank <= curve.size:
            hits = round(curve[rank - 1] * count)
            yield f"Rank {rank}", f"{percent(curve[rank - 1])} ({hits:,} of {count:,})"
