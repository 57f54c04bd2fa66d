"""What each rate counts. docs/results.md gives the same in words."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Literal, Self

import polars as pl

from muster_analysis.stats.inputs import Flags
from muster_analysis.stats.rates import Rate, Trials, rate
from muster_analysis.study.rows import BARRED, COMPARED, GENUINE, IMPOSTOR, MATCH, RUN, Rows
from muster_station.plan.model import Analysis
from muster_station.plan.systems import SystemPlan
from muster_station.protocol.trial_kinds import ZERO_EFFORT

Unit = Literal["subject", "transaction", "attempt", "comparison"]

NAMES = {
    "fte": "FTE",
    "fta": "FTA",
    "fnmr": "FNMR",
    "fmr": "FMR",
    "frr": "FRR",
    "far": "FAR",
    "gfrr": "GFRR",
    "gfar": "GFAR",
    "fnmr_first": "FNMR, first attempts",
    "fmr_first": "FMR, first attempts",
    "fnir": "FNIR",
    "fpir": "FPIR",
    "fnir_first": "FNIR, first attempts",
    "fpir_first": "FPIR, first attempts",
}
"""Every rate's key and its printed name. The last four are for identification alone."""
OF_IMPOSTORS = ("fmr", "far", "gfar", "fmr_first", "fpir", "fpir_first")
OF_SEARCHES = ("fnir", "fpir", "fnir_first", "fpir_first")
NOT_ACQUIRED = pl.col("outcome") == "not_acquired"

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
    found = rate(*_arrays(rows, paired), analysis.confidence, sides=analysis.sides)
    return Counted(**vars(found), unit=unit, rows=rows, paired=paired)


def _arrays(rows: pl.DataFrame, paired: bool) -> Trials:
    targets = rows["target"].to_numpy() if paired else None
    return Trials(rows["error"].to_numpy(), rows["person"].to_numpy(), targets)


@dataclass(frozen=True, eq=False)
class Selection:
    """Some of one system's rows, and the one population of impostors that is counted in them."""

    rows: Rows
    system: SystemPlan
    analysis: Analysis
    impostor_level: int = ZERO_EFFORT
    related: bool = False

    def where(self, keep: Flags) -> Self:
        return replace(self, rows=self.rows.where(keep))

    @property
    def searches(self) -> bool:
        return self.system.mode != "verification"

    @property
    def keys(self) -> list[str]:
        return [key for key in NAMES if self.searches or key not in OF_SEARCHES]

    @property
    def is_impostor(self) -> pl.Expr:
        level = pl.col("impostor_level") == self.impostor_level
        return IMPOSTOR & level & (pl.col("related") == self.related)

    @cached_property
    def enrolments(self) -> pl.DataFrame:
        """Each subject's last outcome."""
        return self.rows.enrolments.filter(pl.col("person").is_last_distinct())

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

    def count(
        self, trials: pl.DataFrame, error: pl.Expr, unit: Unit, *, impostors: bool = False
    ) -> Counted:
        return count(trials, error, unit, self.analysis, paired=impostors and not self.searches)

    def rate(self, key: str, within: int | None = None) -> Counted:
        """`within` counts as if no more than that many attempts had been allowed."""
        if key == "fte":
            return self.count(self.enrolments, ~pl.col("accepted"), "subject")
        impostors = key in OF_IMPOSTORS
        if key in ("frr", "far", "gfrr", "gfar"):
            accepted = pl.col("accepted")
            if within is not None:
                accepted &= pl.col("accepted_at").fill_null(1) <= within
            return self.of_transactions(key, accepted)
        attempts = self.impostor_attempts if impostors else self.genuine_attempts
        if within := 1 if key.endswith("_first") else within:
            attempts = attempts.filter(pl.col("number") <= within)
        if key == "fta":
            return self.count(attempts, NOT_ACQUIRED, "attempt")
        # A search is no one-to-one comparison, so it is in neither FNMR nor FMR.
        trials = attempts.filter(COMPARED, (key in OF_SEARCHES) == self.searches)
        return self.count(trials, MATCH if impostors else ~MATCH, "attempt", impostors=impostors)

    def of_transactions(self, key: str, accepted: pl.Expr) -> Counted:
        impostors = key in OF_IMPOSTORS
        trials = self.impostor if impostors else self.genuine
        if not key.startswith("g"):
            trials = trials.filter(RUN)
        error = accepted if impostors else ~accepted
        return self.count(trials, error, "transaction", impostors=impostors)
