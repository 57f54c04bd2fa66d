"""What the sections are written from: a study's results, as far as this reader may see them."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Protocol, TypeVar

import polars as pl

from muster_analysis.offline.measures import RunMeasures
from muster_analysis.offline.results import offline_results
from muster_analysis.presentation import cells
from muster_analysis.presentation.model import Value
from muster_analysis.schemes.judging import JudgedProfile, judge_profile
from muster_analysis.study import Flag, Frames, Results, SystemResults, anonymity
from muster_analysis.study.conduct.as_run import Stage
from muster_analysis.study.conduct.progress import CrewGroup
from muster_analysis.study.periods import as_used
from muster_analysis.study.rows import RUN
from muster_analysis.suppliers.supplier import Supplier
from muster_station.errors import MusterError
from muster_station.plan.model import Plan
from muster_station.plan.systems import SystemPlan
from muster_station.plan.values import Text
from muster_station.store.erasure import amendments
from muster_station.store.records.station import is_of_format_1
from muster_station.store.snapshot import Snapshot
from muster_station.store.vault.vault import Vault

T = TypeVar("T")
MODES = {
    "verification": "verification",
    "open_set": "open-set identification",
    "closed_set": "closed-set identification",
}
_SYSTEM_IN_FLAG = re.compile(r"(?<=less used to it than to ).+(?=\.$)")
_FIELD_IN_FLAG = re.compile(r"(?<=^No )\w+(?= is recorded)")


class ReportSource(Protocol):
    """What every profile needs of its source."""

    snapshot: Snapshot
    plan: Plan
    is_rehearsal: bool
    subtitle: str
    days: set[str]
    """On which some of the test was run."""

    def to_assess(self) -> tuple[Plan, int]:
        """The plan that the checklist judges, and how many other systems were tested."""


class TechnologySource:
    def __init__(self, snapshot: Snapshot, supplier: Supplier | None, vault: Vault | None) -> None:
        self.snapshot, self.supplier = snapshot, supplier
        self.results = offline_results(snapshot, supplier)
        self.runs = runs = self.results.runs
        if not runs:
            folder = snapshot.folder
            raise MusterError(f"{folder} has no offline results. Run 'muster offline' first.")
        systems = {name: _as_run(snapshot.plan, found) for name, found in runs.items()}
        self.plan = snapshot.plan.model_copy(update={"systems": systems})
        simulated = any(found.is_rehearsal for found in runs.values())
        self.is_rehearsal = simulated or snapshot.mode == "rehearsal"
        self.subtitle = f"Offline evaluation of {cells.listed(runs)}"
        self.days = {cells.day(one.at) for found in runs.values() for one in found.run.sittings}

    def to_assess(self) -> tuple[Plan, int]:
        return self.plan, self.results.rivals


def _as_run(plan: Plan, found: RunMeasures) -> SystemPlan:
    """The system as it was run, with today's declarations if its matcher is still the plan's."""
    ran = found.setup.system_plan
    now = plan.systems.get(found.setup.system)
    if now is not None and now.matcher == ran.matcher:
        return ran.model_copy(update={"declarations": now.declarations})
    return ran


class ScenarioSource:
    def __init__(self, snapshot: Snapshot, supplier: Supplier | None, vault: Vault | None) -> None:
        self.snapshot, self.supplier = snapshot, supplier
        self.frames = Frames(snapshot)
        self.results = results = Results(self.frames)
        self.is_rehearsal = results.rehearsal
        self.reasons = amendments.reasons(self.snapshot, vault)
        self.alias: Callable[[str], str] = supplier.alias if supplier else str
        self.as_run = results.as_run
        every = self.as_run.plan.systems
        self.planned: dict[str, SystemPlan] = {n: s for n, s in every.items() if self.may_see(n)}
        """Each system as last run, also if it has since been withdrawn."""
        self.plan: Plan = self.as_run.plan.model_copy(update={"systems": self.planned})
        self.rivals = len(every) - len(self.planned)
        self.systems = [s for s in results.systems.values() if self.may_see(s.name)]
        self.verifying = [s for s in self.systems if s.plan.mode == "verification"]
        self.searching = [s for s in self.systems if s.plan.mode != "verification"]
        self.days = set(map(cells.day, self.frames.visits["checked_in_at"].drop_nulls()))
        self.subtitle = f"Plan version {max(self.frames.plans)}"
        if snapshot.mode is not None:
            # A rehearsal's visits are dated in the future, so they may lie after the last write.
            last = max([snapshot.last_written, *self.frames.visits["checked_in_at"].drop_nulls()])
            self.subtitle += f" · data up to {cells.day(last)}"

    def to_assess(self) -> tuple[Plan, int]:
        """A withdrawn system can be given no more declarations, so it is not asked for any.

        The last of its mode stays, or withdrawing it would close the rows for that mode.
        """
        current = self.results.plan.systems
        modes = {s.mode for n, s in self.planned.items() if n in current}
        systems = {n: s for n, s in self.planned.items() if n in current or s.mode not in modes}
        rivals = len(self.frames.systems) - len(systems)
        return self.plan.model_copy(update={"systems": systems}), rivals

    def may_see(self, system: str) -> bool:
        return self.supplier is None or system in self.supplier.systems

    @cached_property
    def judged_profile(self) -> JudgedProfile | None:
        """None if the plan names no profile, or one that cannot be read."""
        try:
            return judge_profile(self.results)
        except MusterError:
            return None

    @cached_property
    def used_equipment(self) -> pl.DataFrame:
        """The systems' configurations under which some transaction began."""
        return as_used(self.frames.configurations, self.frames.transactions)

    @cached_property
    def run_in_format_1(self) -> pl.DataFrame:
        """The transactions that were run before the study was upgraded."""
        records = self.snapshot.table("configurations", "id", "host")[1]
        ids = [id for id, host in records if is_of_format_1(host)]
        return self.run.filter(pl.col("configuration_id").is_in(ids))

    @cached_property
    def flags(self) -> list[Flag]:
        labels = {None, *self.planned, *(system.label for system in self.systems)}
        flags = [flag for flag in self.results.flags if flag.system in labels]
        return [_neutral(flag, self.supplier) for flag in flags] if self.supplier else flags

    @property
    def unequal_familiarity(self) -> list[Flag]:
        return [flag for flag in self.flags if "less used to" in flag.message]

    def uneven_order(self, what: str) -> list[Flag]:
        """`what` is "positions" or "predecessors"."""
        return [flag for flag in self.flags if flag.kind == "imbalance" and what in flag.message]

    @cached_property
    def run(self) -> pl.DataFrame:
        """The transactions that were run, also on systems that the reader may not see."""
        return self.results.rows.transactions.filter(RUN)

    @property
    def is_simulated(self) -> bool:
        """Whether a made-up crew went through the visits, with nobody at the station."""
        return self.is_rehearsal and bool((self.run["operator"] == "unattended").any())

    @cached_property
    def events(self) -> pl.DataFrame:
        """The events that concern no system, or one that the reader may see."""
        system = pl.col("system")
        shown = system.is_null() | system.is_in(list(self.planned))
        return self.frames.events.filter(shown, ~pl.col("kind").is_in(["export", "report_issued"]))

    def variants(self, name: str, stage: Stage, read: Callable[[SystemPlan], T]) -> dict[str, T]:
        """Each value that a system's setting had in use, by words to put after its label."""
        return self.as_run.variants(lambda plan: read(plan.systems[name]), stage, name)

    def notes(self, system: SystemResults) -> list[str]:
        """A supplier gets no note on how periods differ, since it may quote the lab's text."""
        return [note for note in system.notes if not (self.supplier and note in system.changes)]

    def texts(self, label: str, text: Text, *, of_system: bool = False) -> dict[str, Value]:
        """A text of the plan as facts, one for each language. A supplier gets only its system's."""
        if not text:
            return {label: "None."}
        if self.supplier and not of_system:
            return {label: cells.WITHHELD}
        if isinstance(text, str):
            return {label: text}
        return {f"{label} ({language})": words for language, words in text.items()}

    def merged(self, shares: Sequence[CrewGroup]) -> dict[str, list[CrewGroup]]:
        """Groups of the crew by the label that they are shown under. Small ones share one."""
        sizes = {share.group: share.subjects for share in shares}
        labels = anonymity.merged(sizes, self.plan.analysis.smallest_group)
        return {
            label: [share for share in shares if labels[share.group] == label]
            for label in labels.values()
        }


def _neutral(flag: Flag, supplier: Supplier) -> Flag:
    """Gives aliases to the system or field that two of the checks' messages name."""
    message = _SYSTEM_IN_FLAG.sub(lambda name: supplier.alias(name[0]), flag.message)
    message = _FIELD_IN_FLAG.sub(lambda name: supplier.neutral("field", name[0]), message)
    return Flag(flag.kind, flag.system, message)
