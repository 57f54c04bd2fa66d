"""The plan as it was run. An amendment describes nothing until a transaction is run under it."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Literal, TypeVar

import polars as pl

from muster_analysis.study.frames import Frames
from muster_analysis.study.rows import ENROLMENT, RUN
from muster_station.plan.crew import Crew
from muster_station.plan.model import Guidance, Plan, VisitPlan
from muster_station.plan.systems import SystemPlan

T = TypeVar("T")
Stage = Literal["any", "briefing", "training", "enrolment", "recognition"]

_STAGES: dict[Stage, pl.Expr] = {
    "any": pl.lit(True),
    "briefing": pl.col("visit") == 1,
    "training": pl.col("is_first_use"),
    "enrolment": ENROLMENT,
    "recognition": ~ENROLMENT,
}
"""The transactions that a stage's settings bear on. A new briefing reaches no second visit."""


class AsRun:
    def __init__(self, frames: Frames) -> None:
        self._plans, self._latest = frames.plans, frames.plan
        first_use = pl.col("visit") == pl.col("visit").min().over("subject", "system")
        self._run = (
            frames.transactions.filter(RUN)
            .select("system", "kind", "visit", "plan_version", is_first_use=first_use)
            .unique()
        )

    def used(self, stage: Stage = "any", system: str | None = None) -> list[int]:
        """The versions under which this stage was run, oldest first."""
        run = self._run if system is None else self._run.filter(system=system)
        return sorted(run.filter(_STAGES[stage])["plan_version"].unique())

    def variants(
        self, read: Callable[[Plan], T], stage: Stage = "any", system: str | None = None
    ) -> dict[str, T]:
        """Each value that `read` had in use, by words to put after its label. One needs none."""
        values = {v: read(self._plans[v]) for v in self.used(stage, system)}
        return _labelled(values) or {"": read(self.plan)}

    def visit(self, number: int) -> dict[str, VisitPlan]:
        """As `variants`. A visit that nobody has had is as the latest plan has it."""
        versions = sorted(self._run.filter(visit=number)["plan_version"].unique())
        having = [version for version, plan in self._plans.items() if len(plan.visits) >= number]
        return _labelled({v: self._plans[v].visits[number - 1] for v in versions or having[-1:]})

    def system(self, name: str, among: Sequence[int] = ()) -> SystemPlan:
        """Each part as it was last run, if need be only `among` these versions."""
        every = [plan for plan in self._plans.values() if name in plan.systems]
        among = among or [v for v, plan in self._plans.items() if name in plan.systems]

        def last(stage: Stage) -> SystemPlan:
            used = [v for v in (*self.used("any", name), *self.used(stage, name)) if v in among]
            return self._plans[(used or among)[-1]].systems[name]

        parts = {"enrolment": last("enrolment").enrolment, "training": last("training").training}
        return _declared(last("recognition").model_copy(update=parts), every[-1].systems[name])

    @cached_property
    def plan(self) -> Plan:
        """Each setting as it was last run, and the latest of what may be written afterwards."""
        latest, ran = self._latest, self._last("any")
        names = {name: None for plan in self._plans.values() for name in plan.systems}
        visits = range(1, max([len(latest.visits), *self._run["visit"]]) + 1)
        briefing = self._last("briefing").procedure.briefing
        conduct = {
            "visits": tuple([*self.visit(number).values()][-1] for number in visits),
            "systems": {name: self.system(name) for name in names},
            "crew": self._crew(),
            "consent": ran.consent,
            "procedure": ran.procedure.model_copy(update={"briefing": briefing}),
            "guidance": Guidance(
                enrolment=self._last("enrolment").guidance.enrolment,
                recognition=self._last("recognition").guidance.recognition,
            ),
            "environment": ran.environment,
            "data": latest.data.model_copy(update={"keep_samples": ran.data.keep_samples}),
            "wording": ran.wording,
        }
        return latest.model_copy(update=conduct)

    def _last(self, stage: Stage) -> Plan:
        used = self.used(stage) or self.used()
        return self._plans[used[-1]] if used else self._latest

    def _crew(self) -> Crew:
        """A field's bands are a choice of analysis. Real users may be stated late, but once."""
        now, crews = self._latest.crew, [self._plans[version].crew for version in self.used()]
        stated = [crew.real_users for crew in crews if crew.real_users != "unstated"]
        fields = {name: field for crew in (*crews, now) for name, field in crew.fields.items()}
        update = {"fields": fields, "real_users": stated[-1] if stated else now.real_users}
        return self._last("any").crew.model_copy(update=update)


def versions_named(versions: Sequence[int]) -> str:
    return f"plan version{'s' if len(versions) > 1 else ''} {', '.join(map(str, versions))}"


def _labelled(values: dict[int, T]) -> dict[str, T]:
    """In the order in which each was last used."""
    found: dict[str, T] = {}
    for version, value in values.items():
        alike = [other for other in values if values[other] == value]
        if version == alike[-1]:
            found[f" ({versions_named(alike)})" if len(alike) < len(values) else ""] = value
    return found


def _declared(ran: SystemPlan, now: SystemPlan) -> SystemPlan:
    """With what the lab now says of the system, which changes nothing that the station does."""
    training = ran.training
    if training.script == now.training.script:
        training = training.model_copy(update={"origin": now.training.origin})
    said = {"declarations": now.declarations, "adapts": now.adapts, "training": training}
    return ran.model_copy(update=said)
