"""Every measure of one set of rows: a system, or one group, level or view of it."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import get_args

import polars as pl

from muster_analysis.study.measures import scores, times
from muster_analysis.study.measures.counting import Counted, SelectedRows
from muster_analysis.study.measures.definitions import NOT_ACQUIRED, ONCE, RATES
from muster_analysis.study.rows import ENROLMENT, RUN
from muster_station.errors import MusterError
from muster_station.plan.checks.faults import suggest
from muster_station.ports import Stage

STAGES: tuple[str, ...] = get_args(Stage)
Rates = dict[str, Counted]
"""By the keys of `RATES`."""


@dataclass(frozen=True)
class EnrolmentResults:
    fte: Counted
    lacking: Counted
    """Subjects who lack the characteristic. They are also in `fte`."""
    cut_short: int
    """Subjects in `fte` who failed and left before the enrolment limit."""
    transactions: int
    attempts: int
    presentations: int
    within_transactions: dict[int, Counted]
    """FTE had the limit been 1, 2 and so on, up to the most that anyone used."""
    within_attempts: dict[int, Counted]
    within_presentations: dict[int, Counted]


@dataclass(frozen=True)
class Acquisition:
    fta: Counted
    by_stage: dict[str, Counted]
    """Over the same attempts as `fta`, so they add up to it."""
    presentations: int
    failed_presentations: int


class Measures:
    """Each attribute is worked out when it is first read."""

    def __init__(self, selection: SelectedRows) -> None:
        self.selection = selection

    @cached_property
    def rates(self) -> Rates:
        return {key: self.selection.rate(key) for key in self.selection.keys}

    def rate(self, typed: str) -> Counted:
        """One of `rates`, by its key as a user typed it."""
        if (found := self.rates.get(typed.strip().casefold())) is None:
            raise MusterError(f"There is no measure '{typed}'. {suggest(typed, list(self.rates))}")
        return found

    @cached_property
    def effort(self) -> dict[int, Rates]:
        """The recognition rates within 1, 2 and more attempts, up to the plan's limit.

        Unlike in `rates`, every attempt counts here, retries included.
        """
        selection = self.selection
        limits = selection.rows.transactions.filter(RUN, ~ENROLMENT)["attempt_limit"].unique()
        keys = [key for key in selection.keys if RATES[key].unit != "subject"]
        keys = [key for key in keys if not RATES[key].variant]
        allowed = range(1, max(limits, default=0) + 1)
        found = {key: selection.rates_within(key, allowed) for key in keys}
        return {n: {key: found[key][n - 1] for key in keys} for n in allowed}

    @cached_property
    def verification_levels(self) -> "dict[str, Measures]":
        """Each utterance of a voice transaction, as if it alone decided. Empty with only one."""
        selection, names = self.selection, self.selection.system.levels
        return {
            f"{number}: {name}": Measures(replace(selection, rows=selection.rows.of_level(number)))
            for number, name in enumerate(names, 1)
            if len(names) > 1
        }

    @cached_property
    def enrolment(self) -> EnrolmentResults:
        selection, tried = self.selection, self.selection.enrolments

        def within(effort: str) -> dict[int, Counted]:
            found: dict[int, Counted] = {}
            used = set(tried.filter("accepted")[effort])
            for n in range(1, max(tried[effort].unique(), default=0) + 1):
                failed = ~pl.col("accepted") | (pl.col(effort) > n)
                changes = n == 1 or n in used
                found[n] = selection.count(tried, failed, "subject") if changes else found[n - 1]
            return found

        efforts = ("transactions", "attempts", "presentations")
        cut_short, transactions, attempts, presentations = (
            int(tried[column].sum()) for column in ("cut_short", *efforts)
        )
        return EnrolmentResults(
            self.rates["fte"],
            selection.count(tried, pl.col("lacks"), "subject"),
            cut_short,
            transactions,
            attempts,
            presentations,
            *map(within, efforts),
        )

    @cached_property
    def acquisition(self) -> dict[str, Acquisition]:
        """For "genuine", "impostor" and "pooled" transactions, by the first attempt of each."""
        genuine = self.selection.genuine_attempts.filter(ONCE)
        impostor = self.selection.impostor_attempts.filter(ONCE)
        parts = {"genuine": genuine, "impostor": impostor, "pooled": pl.concat([genuine, impostor])}
        return {name: self._acquisition(attempts) for name, attempts in parts.items()}

    @cached_property
    def curve(self) -> scores.Curve | None:
        """None unless first comparisons gave both kinds of score."""
        return scores.curve(self.selection)

    @cached_property
    def distributions(self) -> scores.Distributions:
        return scores.distributions(self.selection)

    @cached_property
    def times(self) -> times.Times:
        return times.times(self.selection)

    def _acquisition(self, attempts: pl.DataFrame) -> Acquisition:
        count = partial(self.selection.count, attempts, unit="attempt")
        stages = set(attempts.filter(NOT_ACQUIRED)["stage"])
        failed = {
            stage: count(NOT_ACQUIRED & pl.col("stage").eq_missing(stage))
            for stage in stages & set(STAGES)
        }
        no_failures = count(pl.repeat(False, pl.len()))
        return Acquisition(
            count(NOT_ACQUIRED),
            {stage: failed.get(stage, no_failures) for stage in STAGES},
            int(attempts["presentations"].sum()),
            int(attempts["failed_presentations"].sum()),
        )
