"""Counts a rate in some of a system's rows, and keeps the trials behind it."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import polars as pl

from muster_analysis.stats.inputs import Flags
from muster_analysis.stats.rates import Rate, Trials, rate
from muster_analysis.study.measures.definitions import ONCE, RATES, Unit
from muster_analysis.study.rows import BARRED, GENUINE, IMPOSTOR, RUN, Rows
from muster_station.plan.model import Analysis
from muster_station.plan.systems import SystemPlan
from muster_station.protocol.trial_kinds import ZERO_EFFORT

TRACE = ("id", "transaction_id", "subject", "claimed", "row", "person", "target")
"""The columns that a rate keeps of each trial."""


@dataclass(frozen=True, kw_only=True)
class Counted(Rate):
    """A rate that keeps the trials behind it."""

    unit: Unit
    """What one trial is."""
    rows: pl.DataFrame = field(repr=False, compare=False)
    """A row per trial: `id`, `transaction_id`, `subject`, `claimed` and `error`."""
    paired: bool = False
    """Whether a trial involves a target as well as a presenter."""

    @property
    def presenters(self) -> int:
        return self.rows["person"].n_unique()

    @property
    def transactions(self) -> int:
        return self.rows["row"].n_unique()

    @property
    def arrays(self) -> Trials:
        return _arrays(self.rows, self.paired)

    def as_json(self) -> dict[str, Any]:
        plain = {found.name: getattr(self, found.name) for found in fields(Rate)}
        return plain | {"unit": self.unit, "transactions": self.transactions}


def count(
    trials: pl.DataFrame, error: pl.Expr, unit: Unit, analysis: Analysis, *, paired: bool = False
) -> Counted:
    rows = pl.DataFrame([*map(trials.get_column, TRACE), *trials.select(error=error)])
    found = rate(
        *_arrays(rows, paired), analysis.confidence, sides=analysis.sides, method=analysis.method
    )
    return Counted(**vars(found), unit=unit, rows=rows, paired=paired)


def _arrays(rows: pl.DataFrame, paired: bool) -> Trials:
    targets = rows["target"].to_numpy() if paired else None
    return Trials(rows["error"].to_numpy(), rows["person"].to_numpy(), targets)


@dataclass(frozen=True, eq=False)
class SelectedRows:
    """Some of one system's rows, and the one population of impostors that is counted in them."""

    rows: Rows
    system: SystemPlan
    analysis: Analysis
    bars_absent: bool
    """Whether the visits that a subject missed after failing to enrol count as barred."""
    impostor_level: int = ZERO_EFFORT
    related: bool = False

    def where(self, keep: Flags) -> Self:
        return replace(self, rows=self.rows.where(keep))

    @property
    def searches(self) -> bool:
        return self.system.mode != "verification"

    @property
    def keys(self) -> list[str]:
        """A search keeps FNMR and FMR, as unknown, so that every system's JSON has them."""
        return [
            key
            for key, rate in RATES.items()
            if self.searches or rate.only_in != "identification"
            if self.bars_absent or rate.variant != "attended"
        ]

    def measures(self, key: str) -> bool:
        """Whether this mode has the rate. A search is no one-to-one comparison, for example."""
        return RATES[key].only_in in (None, "identification" if self.searches else "verification")

    @property
    def is_impostor(self) -> pl.Expr:
        level = pl.col("impostor_level") == self.impostor_level
        return IMPOSTOR & level & (pl.col("related") == self.related)

    @cached_property
    def enrolments(self) -> pl.DataFrame:
        """Each subject's last outcome, with each instance if the system has several.

        On handsets it is the first, or FTE would grow with every visit that follows a wipe.
        """
        who = pl.struct("person", "instance")
        settles = who.is_first_distinct() if self.system.handsets else who.is_last_distinct()
        return self.rows.enrolments.filter(settles)

    @cached_property
    def genuine(self) -> pl.DataFrame:
        """Transactions that were run or barred."""
        return self.rows.transactions.filter(GENUINE, RUN | BARRED)

    @cached_property
    def impostor(self) -> pl.DataFrame:
        return self.rows.transactions.filter(self.is_impostor, RUN | BARRED)

    @cached_property
    def genuine_attempts(self) -> pl.DataFrame:
        """Up to the decision, in transactions that were run."""
        return self.rows.attempts.filter(GENUINE, RUN, "counted")

    @cached_property
    def impostor_attempts(self) -> pl.DataFrame:
        return self.rows.attempts.filter(self.is_impostor, RUN, "counted")

    @cached_property
    def first_comparisons(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Of genuine and of impostor transactions: the trials of FNMR and FMR, or FNIR and FPIR."""
        keys = ("fnir", "fpir") if self.searches else ("fnmr", "fmr")
        return self.trials(keys[0]), self.trials(keys[1])

    def count(
        self, trials: pl.DataFrame, error: pl.Expr, unit: Unit, *, impostors: bool = False
    ) -> Counted:
        return count(trials, error, unit, self.analysis, paired=impostors and not self.searches)

    def rate(self, key: str) -> Counted:
        return self.rate_in(key, self.trials(key))

    def rates_within(self, key: str, limits: range) -> list[Counted]:
        """As if each of these had been the limit of attempts. Every attempt counts."""
        trials = self._with_retries(key)
        if RATES[key].unit == "attempt":
            trials = trials.select(*TRACE, "number", "outcome")
            return [self.rate_in(key, trials.filter(pl.col("number") <= n)) for n in limits]
        needed = pl.col("accepted_at").fill_null(1)
        in_time = (pl.col("accepted") & (needed <= n) for n in limits)
        return [self.rate_in(key, trials.select(*TRACE, accepted)) for accepted in in_time]

    def trials(self, key: str) -> pl.DataFrame:
        rate, trials = RATES[key], self._with_retries(key)
        return trials.filter(ONCE) if rate.unit == "attempt" and not rate.variant else trials

    def _with_retries(self, key: str) -> pl.DataFrame:
        rate = RATES[key]
        if rate.unit == "subject":
            rows = self.enrolments
        elif rate.unit == "transaction":
            rows = self.impostor if rate.of_impostors else self.genuine
        else:
            rows = self.impostor_attempts if rate.of_impostors else self.genuine_attempts
        return rows.filter(rate.trials) if self.measures(key) else rows.clear()

    def rate_in(self, key: str, trials: pl.DataFrame) -> Counted:
        rate = RATES[key]
        unit = "instance" if rate.unit == "subject" and self.system.instances else rate.unit
        return self.count(trials, rate.errors, unit, impostors=rate.of_impostors)
