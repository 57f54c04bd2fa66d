"""Rates at a threshold other than the live one."""

import math
from dataclasses import dataclass

import polars as pl

from muster_analysis.study.frames import attach
from muster_analysis.study.measures.counting import Counted, SelectedRows
from muster_analysis.study.measures.definitions import RATES
from muster_analysis.study.measures.scores import reaches
from muster_analysis.study.rows import COMPARED, ENROLMENT, GENUINE, MATCH, RUN
from muster_station.errors import MusterError


@dataclass(frozen=True)
class Bounded:
    """A rate that lies between two counts, since some attempts were never made."""

    least: Counted
    most: Counted

    @property
    def censored(self) -> int:
        """The trials whose outcome nobody knows. With none, `least` and `most` are the same."""
        return self.most.errors - self.least.errors


@dataclass(frozen=True)
class AtThreshold:
    threshold: float
    rates: dict[str, Bounded]
    """The rates of first comparisons, which are exact, and FRR, FAR, GFRR and GFAR."""
    adaptive: bool
    """References adapted under the live threshold, and would have adapted otherwise."""


def at_threshold(selection: SelectedRows, name: str, threshold: float) -> AtThreshold:
    system = selection.system
    # Attempts after the live decision count here: they are what a stricter threshold would need.
    attempts = selection.rows.attempts.filter(RUN, ~ENROLMENT)
    _refuse_unscored(selection, attempts, name, threshold)
    stops = reaches(pl.col("top_score" if selection.searches else "score"), threshold, system)
    matches = stops
    if selection.searches:
        in_rank = (pl.col("mate_rank") <= system.identification.rank).fill_null(False)
        found = reaches(pl.col("score"), threshold, system) & in_rank
        matches = pl.when(GENUINE).then(found).otherwise(stops)
    verdicts = _verdicts(attempts.with_columns(stops=stops, matches=matches), selection)
    surely, possibly = (
        pl.col("row").is_in(verdicts.filter(column)["row"].to_list())
        for column in ("surely", "possibly")
    )
    rates = {}
    for key, rate in RATES.items():
        if rate.only_in and selection.measures(key):
            error = matches if rate.of_impostors else ~matches
            trials = selection.trials(key)
            exact = selection.count(trials, error, "attempt", impostors=rate.of_impostors)
            rates[key] = Bounded(exact, exact)
    for key, rate in RATES.items():
        if rate.unit == "transaction" and key in selection.keys:
            order = (surely, possibly) if rate.of_impostors else (possibly, surely)
            ends = (selection.trials(key).with_columns(accepted=accepted) for accepted in order)
            rates[key] = Bounded(*(selection.rate_in(key, trials) for trials in ends))
    return AtThreshold(threshold, rates, system.adapts == "yes" or attempts["adapted"].any())


def _verdicts(attempts: pl.DataFrame, selection: SelectedRows) -> pl.DataFrame:
    """Per transaction, whether it would `surely`, and whether `possibly`, have been accepted."""
    rules = selection.rows.transactions.select("row", "levels", "attempt_limit", ended="reason")
    levels = attempts.group_by("row", "level", "levels_needed").agg(
        matches=pl.col("matches").filter("stops").first(),
        made=pl.len(),
        sooner=pl.col("number").filter("stops").min() < pl.col("counted").sum(),
        decided_live=MATCH.any(),
        failed=(pl.col("reason") == "system_failure").any(),
    )
    levels = attach(levels, rules, "row")
    stopped = pl.col("decided_live") | (pl.col("ended") == "result") & ~pl.col("failed")
    unknown = pl.col("matches").is_null() & stopped & (pl.col("made") < pl.col("attempt_limit"))
    # Deciding sooner might have avoided the failure or time limit that cut the other levels off.
    unrun = (pl.col("levels").first() - pl.len()) * pl.col("sooner").any()
    matched = pl.col("matches").sum()
    return levels.group_by("row").agg(
        surely=matched >= pl.col("levels_needed").first(),
        possibly=matched + unknown.sum() + unrun >= pl.col("levels_needed").first(),
    )


def _refuse_unscored(
    selection: SelectedRows, attempts: pl.DataFrame, name: str, threshold: float
) -> None:
    if not math.isfinite(threshold):
        raise MusterError(f"The threshold for {name} must be a finite number.")
    if selection.system.mode == "closed_set":
        raise MusterError(f"{name} searches a closed set, where ranks count and no threshold does.")
    compared = attempts.filter(COMPARED)
    unscored = compared["score"].null_count()
    if selection.searches:
        unscored = compared.height if compared["top_score"].is_null().all() else 0
    if selection.system.scores == "none" or unscored:
        raise MusterError(
            f"{name} gave decisions without scores, so its rates at another threshold are unknown."
        )
