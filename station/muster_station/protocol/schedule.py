"""Which transactions a visit holds, in what sequence, and when the visit is due."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from random import Random
from typing import Literal, NamedTuple

from muster_station.plan.model import Plan, VisitPlan
from muster_station.plan.systems import SystemPlan
from muster_station.protocol.blocks import Block, Design
from muster_station.protocol.trial_kinds import ENROLMENT, GENUINE, IMPOSTOR, TRIAL_KINDS, TrialKind

Timing = Literal["early", "due", "late"]


class Slot(NamedTuple):
    trial: TrialKind
    block: Block


def slots(
    plan: Plan,
    visit: int,
    name: str,
    *,
    outsider: bool = False,
    group: Mapping[str, str] | None = None,
) -> list[Slot]:
    """The transactions of one system in one visit (from 1), before shuffling."""
    design = Design(plan)
    enrolled = design.instances(name) if visit == 1 else ()
    trials = _trials(plan.visits[visit - 1].on(name), plan.systems[name], outsider)
    return [
        *(Slot(ENROLMENT, design.enrolment(name, instance, group)) for instance in enrolled),
        *(Slot(trial, block) for block in design.blocks(name, group) for trial in trials),
    ]


def _trials(counts: VisitPlan, system: SystemPlan, outsider: bool) -> list[TrialKind]:
    """Those of one block.

    In identification nobody makes a claim: every search by someone in the gallery is genuine
    (mated), and every search by an `outsider` is an impostor's (non-mated).
    """
    if system.mode != "verification":
        searches = counts.genuine + (counts.impostor if system.mode == "open_set" else 0)
        return [IMPOSTOR if outsider else GENUINE] * searches
    fitting = (trial for trial in TRIAL_KINDS.values() if trial.fits(system))
    return [trial for trial in fitting for _ in range(trial.count_in(counts))]


def in_sequence(planned: list[Slot], system: SystemPlan, chance: Random) -> list[tuple[int, Slot]]:
    """Numbered phase by phase, and shuffled within each. A block runs its own in this sequence."""
    shuffled = sorted(planned, key=lambda slot: (slot.trial.phase, chance.random()))
    return [
        (enrolment_number(system, slot.block) if slot.trial is ENROLMENT else number, slot)
        for number, slot in enumerate(shuffled, max(len(system.instances), 1))
    ]


def enrolment_number(system: SystemPlan, block: Block) -> int:
    return system.instances.index(block.instance) if block.instance else 0


def is_outsider(share: float, outsiders: int, subjects: int) -> bool:
    """Whether the next subject stays out of an open set's gallery, given the counts so far."""
    return outsiders + 1 <= share * (subjects + 1) + 1e-9


@dataclass(frozen=True)
class Window:
    """The days on which a visit is due. The first visit has no window."""

    opens: date | None = None
    closes: date | None = None

    def timing(self, today: date) -> Timing:
        if self.opens is not None and today < self.opens:
            return "early"
        return "late" if self.closes is not None and today > self.closes else "due"


def window(visit: VisitPlan, first_day: date | None) -> Window:
    if first_day is None:
        return Window()
    closes = None if visit.latest_day is None else first_day + timedelta(visit.latest_day)
    return Window(first_day + timedelta(visit.earliest_day), closes)
