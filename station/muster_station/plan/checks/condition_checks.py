"""Faults in a plan's conditions, and in what else makes up its blocks."""

import math
from collections.abc import Iterator

from muster_station.plan.checks.faults import Fault, Location, suggest
from muster_station.plan.conditions import Condition
from muster_station.plan.model import Plan

_MOST_CROSSED = 10_000
_MOST_COMBINATIONS = 100


def faults(plan: Plan) -> list[Fault]:
    """With none of these, the plan's combinations can be listed."""
    found = [*_system_faults(plan), *_combination_faults(plan)]
    for name, condition in plan.conditions.items():
        found += _condition_faults(plan, name, condition)
    names = [name.casefold() for name in (*plan.conditions, *plan.procedure.conditions)]
    for name in plan.conditions:
        if names.count(name.casefold()) > 1:
            message = "Another condition, here or in 'procedure', has this name. Rename one."
            found.append(Fault(("conditions", name), message))
    return found or list(_size_faults(plan))


def _unknown(location: Location, what: str, name: str, known: list[str]) -> Iterator[Fault]:
    if name not in known:
        mend = suggest(name, known) if known else "Add it, or remove this."
        yield Fault(location, f"There is no {what} '{name}'. {mend}")


def _condition_faults(plan: Plan, name: str, condition: Condition) -> Iterator[Fault]:
    key, levels = ("conditions", name), list(condition.levels)
    for system in condition.systems:
        yield from _unknown((*key, "systems"), "system", system, list(plan.systems))
    if condition.enrolment:
        yield from _unknown((*key, "enrolment"), "level", condition.enrolment, levels)
    if len({level.casefold() for level in levels}) < len(levels):
        yield Fault((*key, "levels"), "Two names differ only in letter case. Rename one.")


def _combination_faults(plan: Plan) -> Iterator[Fault]:
    for index, chosen in enumerate(plan.combinations):
        key = ("combinations", index)
        for name, level in chosen.items():
            yield from _unknown(key, "condition", name, list(plan.conditions))
            if name in plan.conditions:
                yield from _unknown((*key, name), "level", level, [*plan.conditions[name].levels])
        if not chosen:
            yield Fault(key, "It names no level. Name one, or remove it.")
        if len({plan.conditions[n].assigned for n in chosen if n in plan.conditions}) > 1:
            yield Fault(key, "It mixes conditions within and between subjects. List them apart.")


def _system_faults(plan: Plan) -> Iterator[Fault]:
    for index, visit in enumerate(plan.visits):
        for name in visit.systems:
            yield from _unknown(("visits", index, "systems"), "system", name, list(plan.systems))
    for name, system in plan.systems.items():
        key = ("systems", name, "instances")
        if system.instances and system.characteristics:
            message = "Keep either this or 'characteristics', which lists fallbacks for just one."
            yield Fault(key, message)
        if len({one.casefold() for one in system.instances}) < len(system.instances):
            yield Fault(key, "One is listed twice. Keep one.")
        if system.instances and system.keyed and system.mode != "verification":
            message = (
                "A keyed device searches all that it holds, and not one finger of each person."
            )
            yield Fault(key, f"{message} Test one characteristic, or verify.")


def _size_faults(plan: Plan) -> Iterator[Fault]:
    crossed = math.prod(len(condition.levels) for condition in plan.conditions.values())
    if crossed > _MOST_CROSSED:
        message = f"Their levels cross in {crossed:,} ways. The limit is {_MOST_CROSSED:,}."
        yield Fault(("conditions",), message)
    elif (count := max(len(plan.cells), len(plan.groups))) > _MOST_COMBINATIONS:
        message = f"There are {count:,} combinations. The limit is {_MOST_COMBINATIONS}."
        yield Fault(("conditions",), f"{message} Choose some in 'combinations'.")
