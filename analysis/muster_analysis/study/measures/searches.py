"""The measures that only an identification system has (7.3.5)."""

from dataclasses import dataclass

import polars as pl

from muster_analysis.stats.identification import cmc
from muster_analysis.stats.summaries import Summary
from muster_analysis.study.frames import Frames, attach
from muster_analysis.study.measures.counting import Counted, SelectedRows, count
from muster_analysis.study.measures.scores import reaches
from muster_analysis.study.measures.times import summary
from muster_analysis.study.rows import COMPARED, RUN

RANKS = (1, 5, 10, 20)


@dataclass(frozen=True)
class SearchResults:
    rank: int
    """A mated search succeeds at this rank or better."""
    gallery: Summary
    cmc: tuple[float, ...]
    """Of first searches, from rank 1, whatever the score. Ties count against the mate."""
    beyond_rank: dict[int, Counted]
    """One less the CMC at some ranks, with intervals."""
    cmc_within: dict[int, tuple[float, ...]]
    """By attempt limit: the best rank of each mated transaction that was run."""
    derived_fnmr: Counted | None
    """Derived from first searches, not measured one to one. None without full score lists."""
    derived_fmr: Counted | None


def identification(selection: SelectedRows, frames: Frames) -> SearchResults:
    mated = selection.genuine_attempts.filter(COMPARED)
    first, non_mated = selection.first_comparisons
    searches = pl.concat([first, non_mated])
    largest = max(searches["gallery_size"].drop_nulls().unique(), default=1)
    rank, run = selection.system.identification.rank, selection.genuine.filter(RUN)

    def within(limit: int) -> tuple[float, ...]:
        made = mated.filter(pl.col("number") <= limit)
        best = attach(run, made.group_by("row").agg(pl.col("mate_rank").min()), "row")
        return tuple(cmc(best["mate_rank"].to_numpy(), largest).tolist())

    return SearchResults(
        rank,
        summary(searches, "gallery_size", selection.analysis.confidence),
        tuple(cmc(first["mate_rank"].to_numpy(), largest).tolist()),
        {
            n: selection.count(first, (pl.col("mate_rank") > n).fill_null(True), "attempt")
            for n in sorted({rank, *(n for n in RANKS if n <= largest)})
        },
        {n: within(n) for n in range(1, max(run["attempt_limit"].unique(), default=0) + 1)},
        *_derived(selection, searches, frames),
    )


def _derived(
    selection: SelectedRows, searches: pl.DataFrame, frames: Frames
) -> tuple[Counted | None, Counted | None]:
    """A list that was cut short holds only the best scores, which would overstate FMR."""
    system = selection.system
    people = frames.subjects.select(candidate="subject").with_row_index("target")
    listed = searches.drop("score", "target").join(
        frames.candidates.rename({"attempt_id": "id"}), "id", maintain_order="left_right"
    )
    listed = attach(listed.drop_nulls("score"), people, "candidate").drop_nulls("target")
    whole = listed.height and listed.height == searches["gallery_size"].sum()
    if system.rule.threshold is None or not whole:
        return None, None
    listed = listed.with_columns(claimed="candidate")
    match, own = (
        reaches(pl.col("score"), system.rule.threshold, system),
        pl.col("target") == pl.col("person"),
    )
    return (
        count(listed.filter(own), ~match, "comparison", selection.analysis),
        count(listed.filter(~own), match, "comparison", selection.analysis, paired=True),
    )
