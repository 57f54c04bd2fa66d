"""A rough guess at how long a visit takes, for booking. These times are assumed, not measured."""

import math
from collections.abc import Iterator

from muster_station.plan.checks.faults import Fault
from muster_station.plan.conditions import narrowed
from muster_station.plan.model import Plan
from muster_station.plan.systems import SystemPlan
from muster_station.protocol.schedule import slots
from muster_station.protocol.trial_kinds import ENROLMENT, GENUINE, IMPOSTOR, TrialKind

_LONG_MIN = 120
"""Beyond this, tired subjects present differently, and few come back."""
_CHECK_IN_S, _CONSENT_S = 120, 300
_SLOW_CHANGE_S, _QUICK_CHANGE_S, _WALK_S = 60, 15, 20
_ATTEMPT_S, _KEYED_ATTEMPT_S = 6, 10
_SAMPLE_S, _KEYED_ENROLMENT_S, _WIPE_S = 10, 90, 45
_HAND_OVER_S = 15
"""To fetch the target's handset, and to unlock it after the rejections."""
_GENUINE_ATTEMPTS = 1.2


def visit_minutes(plan: Plan, number: int) -> int:
    """From check-in to leaving, rounded up to five minutes. Visits count from 1."""
    slow = {name for name, one in plan.conditions.items() if one.change == "slow"}
    seconds = _CHECK_IN_S + plan.procedure.acclimatization_s + (_CONSENT_S if number == 1 else 0)
    enrols = number == 1
    for name, system in plan.systems.items():
        planned = slots(plan, number, name)
        trials = [slot.trial for slot in planned]
        trials += [GENUINE] * system.training.practice if number == 1 else []
        seconds += sum(_transaction_s(plan, system, trial) for trial in trials)
        cells = {slot.block.levels for slot in planned}
        seconds += _WALK_S * len(narrowed(cells, slow))
        seconds += _QUICK_CHANGE_S * len(cells) if plan.conditions_of(name).keys() - slow else 0
        if system.handsets:
            again = number > 1 and GENUINE in trials and len(system.handsets) < plan.crew.size
            enrols |= again
            seconds += _WIPE_S * (number == 1 or again) + _KEYED_ENROLMENT_S * again
            seconds += _HAND_OVER_S * trials.count(IMPOSTOR)
    if slow:
        recognises = any(plan.visits[number - 1].on(name).transactions for name in plan.systems)
        settings = len(narrowed(plan.cells, slow)) if recognises else 0
        seconds += _SLOW_CHANGE_S * (settings + enrols)
    return 5 * math.ceil(seconds / 300)


def in_words(plan: Plan) -> str:
    minutes = [visit_minutes(plan, number) for number in range(1, len(plan.visits) + 1)]
    each = ", ".join(f"{length:,} min for visit {n}" for n, length in enumerate(minutes, 1))
    hours = math.ceil(plan.crew.size * sum(minutes) / 60)
    return f"Allow roughly {each}. For a crew of {plan.crew.size:,}, that is {hours:,} h in all."


def warnings(plan: Plan) -> Iterator[Fault]:
    for index in range(len(plan.visits)):
        if (minutes := visit_minutes(plan, index + 1)) > _LONG_MIN:
            yield Fault(
                ("visits", index),
                f"A visit of roughly {minutes / 60:,.1f} hours tires the subjects. Plan fewer "
                "transactions or combinations, or assign a condition between subjects.",
            )


def _transaction_s(plan: Plan, system: SystemPlan, trial: TrialKind) -> float:
    """An impostor is rejected, and so uses every attempt."""
    shown_s = plan.procedure.result_s
    if trial is ENROLMENT:
        own_s = _KEYED_ENROLMENT_S if system.keyed else _SAMPLE_S * (system.enrolment_samples + 1)
        return shown_s + max(own_s, system.enrolment.transaction_s.least)
    effort = system.recognition
    ends_early = trial is GENUINE and not plan.procedure.hide_outcome
    usual = max(_GENUINE_ATTEMPTS, effort.least_attempts) if ends_early else math.inf
    attempts = min(usual, effort.attempts_per_transaction) * len(system.levels)
    usual_s = _KEYED_ATTEMPT_S if system.keyed else _ATTEMPT_S
    attempt_s = max(usual_s, effort.attempt_s.least, effort.presentation_s.least)
    waits_s = shown_s + (0 if ends_early else system.cool_down_s)
    return waits_s + max(attempts * attempt_s, effort.transaction_s.least)
