"""The results of a whole study."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from muster_analysis.stats.inputs import Flags
from muster_analysis.study import verdicts
from muster_analysis.study.attacks import AttackResults, AttackRows
from muster_analysis.study.conditions.balance import LevelBalance, level_balance
from muster_analysis.study.conditions.differences import Comparison, comparisons, corrected_together
from muster_analysis.study.conduct import checks
from muster_analysis.study.conduct.as_run import AsRun
from muster_analysis.study.conduct.progress import (
    Balance,
    Progress,
    Reconciliation,
    balance,
    progress,
    reconciliation,
)
from muster_analysis.study.conduct.room import RoomQuantity, conditions
from muster_analysis.study.factors import Factors
from muster_analysis.study.frames import Frames, read_frames
from muster_analysis.study.late_changes import withdrawn_claims
from muster_analysis.study.measures.counting import SelectedRows
from muster_analysis.study.periods import Period, Setups
from muster_analysis.study.rows import ENROLMENT, PENDING, RUN, Rows
from muster_analysis.study.system import SystemResults
from muster_station.errors import MusterError
from muster_station.plan.checks.faults import suggest
from muster_station.plan.systems import SystemPlan

COMPARED = ("fte", "fta", "frr", "far", "gfrr", "gfar")
_BY_LEVEL = ("fta", "frr", "far")
_BARRED_RULES = {
    "planned": "For a presenter who failed to enrol, GFRR and GFAR count every planned "
    "transaction, even of a missed visit. An enrolled subject's missed visits are in no rate, so "
    "drop-outs raise GFRR and lower GFAR. The figures for attended visits treat both alike.",
    "attended": "For a presenter who failed to enrol, GFRR and GFAR count the transactions of "
    "each visit attended.",
}


class Results:
    """Each attribute is worked out when it is first read, and is the same on every run."""

    def __init__(self, frames: Frames, *, pool: bool = False) -> None:
        self.frames = frames
        self.plan = frames.plan
        """The latest version. `as_run` has the settings under which the data were collected."""
        self.as_run = AsRun(frames)
        self.rehearsal = frames.rehearsal
        self.pooled = pool
        rows = Rows.of(frames)
        self._setups = Setups(frames, rows.transactions)
        carried = self._setups.table["carried"]
        self.rows = replace(rows, transactions=rows.transactions.with_columns(carried))
        self._factors = Factors(frames, self.rows.transactions)
        self.planned = self._factors.planned
        """Each transaction's levels of the planned conditions."""

    @cached_property
    def systems(self) -> dict[str, SystemResults]:
        """By name. A split system has an entry for each period, as "NAME (period 2)"."""
        return {found.label: found for name in self.frames.systems for found in self._split(name)}

    @cached_property
    def with_sessions(self) -> AttackRows:
        """Its `frames` and `rows` also hold the sessions of attacks, which all else leaves out."""
        return AttackRows(self.frames, self.rows)

    def of_system(self, typed: str) -> list[SystemResults]:
        """Every period of the system with this name in the plan."""
        found = [s for s in self.systems.values() if s.name.casefold() == typed.strip().casefold()]
        if not found:
            raise MusterError(
                f"There is no system '{typed}'. {suggest(typed, self.frames.systems)}"
            )
        return found

    @property
    def factors(self) -> list[str]:
        """What `SystemResults.by` takes."""
        return self._factors.names

    @property
    def varying_factors(self) -> list[str]:
        """The factors that took more than one value, and so are worth a table."""
        return [name for name in self.factors if self._factors.varies(name)]

    @property
    def barred_rule(self) -> str:
        return _BARRED_RULES[self.frames.snapshot.barred_rule(self.plan)]

    @cached_property
    def progress(self) -> Progress:
        return progress(self.frames)

    @cached_property
    def pending(self) -> int:
        """The transactions of registered subjects that are still to come."""
        return self.rows.transactions.filter(PENDING).height

    @cached_property
    def reconciliation(self) -> dict[str, Reconciliation]:
        """By system name, over all its periods."""
        return reconciliation(self.frames, self.rows)

    @cached_property
    def balance(self) -> Balance:
        return balance(self.frames)

    @cached_property
    def level_balance(self) -> LevelBalance:
        return level_balance(self.planned, self.rows.transactions)

    @cached_property
    def room(self) -> tuple[RoomQuantity, ...]:
        return conditions(self.frames, self.rows, self.as_run.plan.environment, self.planned)

    @cached_property
    def claims(self) -> tuple[verdicts.JudgedClaim, ...]:
        pending = self.rows.transactions.filter(PENDING)
        return tuple(
            verdicts.judge(
                claim, system.label, system, pending.filter(system=system.name), self.frames
            )
            for claim in (*self.plan.claims, *withdrawn_claims(self.frames))
            for system in self.of_system(claim.system)
        )

    @cached_property
    def comparisons(self) -> tuple[Comparison, ...]:
        """Each two systems that do the same job, on the subjects and levels that both had."""
        return corrected_together(comparisons(self.systems.values(), COMPARED, self.planned))

    @cached_property
    def comparisons_by_level(self) -> tuple[Comparison, ...]:
        """The same under each level of each planned condition, corrected together."""
        return self._compared_under([name] for name in self.planned.conditions)

    def comparisons_by(self, factor: str) -> tuple[Comparison, ...]:
        """Under each level of a planned condition, or of several crossed. Others have none."""
        names = [found.condition for found in self._factors.crossed(factor)]
        if not set(names) <= self.planned.conditions.keys():
            return ()
        if len(names) > 1:
            return self._compared_under([names])
        return tuple(one for one in self.comparisons_by_level if [*one.under][:1] == names)

    def _compared_under(self, crossings: Iterable[list[str]]) -> tuple[Comparison, ...]:
        run = self.rows.transactions.filter(RUN, ~ENROLMENT)
        return corrected_together(
            one
            for names in crossings
            for levels in self.planned.combinations(run, names).values()
            if len(levels) == len(names)
            for one in comparisons(self.systems.values(), _BY_LEVEL, self.planned, levels)
        )

    @cached_property
    def flags(self) -> tuple[checks.Flag, ...]:
        """Signs that collection or a system is not working as planned (7.3.7)."""
        return tuple(checks.flags(self))

    def _split(self, name: str) -> Iterator[SystemResults]:
        periods = self._setups.periods(name)
        parts: list[tuple[tuple[Period, ...], Flags]] = [
            ((period,), keep) for period, keep in periods
        ]
        if self.pooled and len(periods) > 1:
            plans = [self._plan_of(name, period) for period, _ in periods]
            if len({(plan.mode, plan.scores, plan.levels) for plan in plans}) > 1:
                raise MusterError(
                    f"The periods of {name} cannot be pooled, since its mode, its kind of score "
                    "or its levels changed. Read them apart."
                )
            every = np.logical_or.reduce([keep for _, keep in periods])
            parts = [(tuple(period for period, _ in periods), every)]
        for within, keep in parts:
            label = f"{name} (period {within[0].number})" if len(parts) > 1 else name
            plan = self._plan_of(name, within[-1])
            bars_absent = any(map(self._bars_absent, within))
            selection = SelectedRows(self.rows.where(keep), plan, self.plan.analysis, bars_absent)
            share = 1 / (len(self.frames.systems) * len(parts))
            about = self.frames, self._factors, share, partial(self._attacks_on, name, label)
            yield SystemResults(name, label, within, selection, *about)

    def _attacks_on(self, name: str, label: str) -> AttackResults | None:
        parts = {key: one.selection for key, one in self.systems.items() if one.name == name}
        return self.with_sessions.results(name, parts, label)

    def _bars_absent(self, period: Period) -> bool:
        plans = [self.frames.plans[version] for version in period.plan_versions] or [self.plan]
        return "planned" in map(self.frames.snapshot.barred_rule, plans)

    def _plan_of(self, name: str, period: Period) -> SystemPlan:
        return self.as_run.system(name, period.plan_versions)


def analyse(folder: Path | str, *, pool: bool = False) -> Results:
    """The results of the study in this folder, as it is now."""
    return Results(read_frames(folder), pool=pool)
