"""Which transactions a visit holds, in what sequence, and when the visit is due."""

from dataclasses import dataclass
from datetime import date, timedelta
from random import Random
from typing import Literal

from muster_station.plan.model import Plan, VisitPlan
from muster_station.plan.systems import SystemPlan
from muster_station.protocol.trial_kinds import ENROLMENT, GENUINE, IMPOSTOR, TRIAL_KINDS, TrialKind

Timing = Literal["early", "due", "late"]


def slots(plan: Plan, visit: int, system: SystemPlan, *, outsider: bool = False) -> list[TrialKind]:
    """The transactions of one system in one visit (from 1), before shuffling.

    In identification nobody makes a claim: every search by someone in the gallery is genuine
    (mated), and every search by an `outsider` is an impostor's (non-mated).
    """
    counts = plan.visits[visit - 1]
    planned = [ENROLMENT] if visit == 1 else []
    if system.mode != "verification":
        searches = counts.genuine + (counts.impostor if system.mode == "open_set" else 0)
        return planned + [IMPOSTOR if outsider else GENUINE] * searches
    for trial in TRIAL_KINDS.values():
        if trial.fits(system):
            planned += [trial] * trial.count_in(counts)
    return planned


def in_sequence(planned: list[TrialKind], chance: Random) -> list[TrialKind]:
    """Phase by phase, and shuffled within each."""
    return sorted(planned, key=lambda trial: (trial.phase, chance.random()))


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
