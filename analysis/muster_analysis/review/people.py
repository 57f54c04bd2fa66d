"""Each person's mated and non-mated scores, and their part in the errors."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from muster_analysis.review.comparisons import IS_MATED, IS_OWN, ScoreMatrix, table
from muster_analysis.review.records import StudyReview

_ROWS_AT_ONCE = 2**10


@dataclass(frozen=True, eq=False)
class People:
    name: str
    """The system, and whether these are its offline scores."""
    threshold: float | None
    rows: pl.DataFrame
    """By `subject`: the mean `mated` and `non_mated` score, `misses` and `false_matches`.

    A non-mated comparison counts for both of its people. Those with most errors come first.
    """


def of_study(review: StudyReview, systems: Collection[str] | None = None) -> Iterator[People]:
    """For each system, or each of these: its live scores, and those of its offline runs."""
    planned = {n: s for plan in review.frames.plans.values() for n, s in plan.systems.items()}
    for name in planned if systems is None else systems:
        yield _of_live(name, review.live.filter(system=name), planned[name].threshold)
        for run, matrix in zip(review.runs, review.matrices, strict=True):
            if (setup := run.layout.setup).system == name and setup.system_plan.matcher == planned[
                name
            ].matcher:
                yield of_run(f"{name}, offline", matrix, setup.threshold)


def _of_live(name: str, live: pl.DataFrame, threshold: float | None) -> People:
    rows = table(live).with_columns(score=live["score"] * live["sign"]).drop_nulls("score")
    mated = rows.filter(IS_MATED).select("subject", "score", error=~pl.col("matched"))
    others = rows.filter(~IS_OWN).with_columns(error=pl.col("matched").fill_null(False))
    both = pl.concat(others.select("score", "error", subject=who) for who in ("subject", "target"))
    sums = [_summed(part.with_columns(count=1)) for part in (mated, both)]
    return People(name, threshold, _side_by_side(*sums))


def of_run(name: str, matrix: ScoreMatrix, threshold: float | None) -> People:
    subjects, targets = matrix.probes["subject"], matrix.references["target"]
    owners, holders = matrix.numbers()
    mated, others = list[pl.DataFrame](), list[pl.DataFrame]()
    for start in range(0, max(len(owners), 1), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        scores, is_own = matrix.scores[rows], owners[rows, None] == holders
        usable = ~np.isnan(scores) & (owners[rows, None] >= 0) & (holders >= 0)
        limit = np.nan if threshold is None else threshold
        matched = scores <= limit if matrix.distance else scores >= limit
        missed = ~matched & (threshold is not None)
        for parts, keep, wrong, axis, who in (
            (mated, usable & is_own, missed, 1, subjects[rows]),
            (others, usable & ~is_own, matched, 1, subjects[rows]),
            (others, usable & ~is_own, matched, 0, targets),
        ):
            sums = {"score": np.where(keep, scores, 0), "error": wrong & keep, "count": keep}
            parts.append(pl.DataFrame({"subject": who} | {k: v.sum(axis) for k, v in sums.items()}))
    return People(name, threshold, _side_by_side(*(_summed(pl.concat(p)) for p in (mated, others))))


def _summed(rows: pl.DataFrame) -> pl.DataFrame:
    sums = rows.group_by("subject").agg(pl.col("score", "error", "count").sum())
    return sums.filter(pl.col("count") > 0).select(
        "subject", "error", score=pl.col("score") / pl.col("count")
    )


def _side_by_side(mated: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    mated = mated.rename({"score": "mated", "error": "misses"})
    rows = mated.join(others.rename({"score": "non_mated", "error": "false_matches"}), "subject")
    errors = (pl.col("misses") + pl.col("false_matches")).cast(pl.Int64)
    return rows.with_columns(errors=errors).sort("errors", "subject", descending=[True, False])
