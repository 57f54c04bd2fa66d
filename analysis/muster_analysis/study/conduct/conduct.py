"""How the test was run on one system: voids, guidance, training, adaptation and ratings."""

from collections import Counter
from dataclasses import dataclass

import polars as pl

from muster_analysis.stats.summaries import Summary
from muster_analysis.study.frames import Frames, attach
from muster_analysis.study.measures.counting import Counted, SelectedRows
from muster_analysis.study.measures.times import summary
from muster_analysis.study.rows import ENROLMENT, GENUINE, IMPOSTOR, RUN, VOID


@dataclass(frozen=True)
class Incidence:
    """The share of transactions in which something happened."""

    overall: Counted
    by_operator: dict[str, Counted]


@dataclass(frozen=True)
class Voids(Incidence):
    """Over all transactions that were run or voided."""

    by_outcome: dict[str, Counted]
    """By whether the system was "right" or "wrong" so far, or had given "no result"."""
    reasons: dict[str, int]


@dataclass(frozen=True)
class GuidanceGiven:
    """Over the transactions that were run."""

    scripted: Incidence
    beyond_policy: Incidence
    wrong_presentation: Incidence


@dataclass(frozen=True)
class Satisfaction:
    ratings: Summary
    counts: tuple[int, ...]
    """Of the ratings 1 to 5."""
    unanswered: int


def voids(selection: SelectedRows) -> Voids:
    tried = selection.rows.transactions.filter(RUN | VOID)
    enrolled = selection.rows.attempts.filter(outcome="enrolled")["row"].to_list()
    accepted = pl.col("accepted_at").is_not_null() | pl.col("row").is_in(enrolled)
    has_result = pl.col("attempts") > 0
    outcomes = {
        "right": has_result & (accepted != IMPOSTOR),
        "wrong": has_result & (accepted == IMPOSTOR),
        "no result": ~has_result,
    }
    return Voids(
        **vars(_incidence(selection, tried, VOID)),
        by_outcome={
            name: selection.count(tried.filter(outcome), VOID, "transaction")
            for name, outcome in outcomes.items()
        },
        reasons=dict(sorted(Counter(tried.filter(VOID)["reason"]).items())),
    )


def guidance(selection: SelectedRows, frames: Frames) -> GuidanceGiven:
    run = selection.rows.transactions.filter(RUN)

    def of(kind: str) -> Incidence:
        helped = frames.events.filter(kind=kind)["transaction_id"].drop_nulls().to_list()
        return _incidence(selection, run, pl.col("id").is_in(helped))

    return GuidanceGiven(of("guidance"), of("extra_guidance"), of("wrong_presentation"))


def _incidence(selection: SelectedRows, rows: pl.DataFrame, happened: pl.Expr) -> Incidence:
    return Incidence(
        selection.count(rows, happened, "transaction"),
        {
            name: selection.count(rows.filter(operator=name), happened, "transaction")
            for name in rows["operator"].drop_nulls().unique().sort()
        },
    )


def adaptation(selection: SelectedRows) -> dict[str, Counted] | None:
    """None where the system may adapt, but never said so."""
    run = selection.rows.transactions.filter(RUN, ~ENROLMENT)
    if selection.system.adapts != "no" and not run["adapted"].any():
        return None
    return {
        name: selection.count(run.filter(kind), pl.col("adapted"), "transaction")
        for name, kind in (("genuine", GENUINE), ("impostor", selection.is_impostor))
    }


def satisfaction(selection: SelectedRows, frames: Frames) -> Satisfaction | None:
    turns = selection.rows.transactions.filter(RUN).unique(["visit_id", "system"], keep="first")
    asked = frames.events.filter(kind="rating").join(
        turns.select("visit_id", "system", "person"), ["visit_id", "system"], maintain_order="left"
    )
    if asked.is_empty():
        return None
    asked = asked.with_columns(pl.col("value").cast(pl.Float64))
    marks = Counter(asked["value"])
    ratings = summary(asked, "value", selection.analysis.confidence)
    return Satisfaction(ratings, tuple(marks[mark] for mark in range(1, 6)), marks[None])


def training_delay_s(selection: SelectedRows, frames: Frames) -> Summary:
    """From the end of a subject's training to their first transaction that was not practice."""
    trained = (
        frames.events.filter(kind="training")
        .group_by("subject", "system")
        .agg(pl.col("time").min())
    )
    starts = frames.transactions.group_by("subject", "system").agg(pl.col("started_at").min())
    first = selection.rows.transactions.join(starts, starts.columns, "semi", maintain_order="left")
    delay = (pl.col("started_at") - pl.col("time")).dt.total_milliseconds() / 1000
    delays = attach(first, trained, "subject", "system").with_columns(delay_s=delay)
    return summary(delays.filter(pl.col("delay_s") >= 0), "delay_s", selection.analysis.confidence)
