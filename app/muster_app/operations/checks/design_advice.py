"""Warnings about a plan's blocks: balance, and keys that have no effect."""

import math
from collections.abc import Iterator

from muster_station.plan.checks.faults import Fault, suggest
from muster_station.plan.model import Plan
from muster_station.ports import RANGES
from muster_station.protocol.blocks import Design
from muster_station.protocol.order import williams

_EFFECTS = ("fnmr_under", "fmr_under", "poor_under")


def warnings(plan: Plan) -> list[Fault]:
    return [*_balance(plan), *_levels(plan), *_instances(plan), *_effects(plan)]


def whole_round(plan: Plan) -> int:
    """The smallest crew in which every order and every group comes out exactly even."""
    design, visits = Design(plan), range(1, len(plan.visits) + 1)
    ordered = [items for visit in visits for items in design.to_order(visit).values()]
    rows = {len(williams(items)) for items in (list(plan.systems), *ordered)}
    return math.lcm(len(plan.groups), *rows)


def _balance(plan: Plan) -> Iterator[Fault]:
    if not plan.conditions and not any(system.instances for system in plan.systems.values()):
        return
    size, whole = plan.crew.size, whole_round(plan)
    if size < len(plan.groups):
        message = f"There are {len(plan.groups)} groups, so some would have nobody."
        yield Fault(("crew", "size"), f"{message} Recruit a multiple of {whole:,}.")
    elif size < whole:
        message = f"A crew of {size:,} cannot balance this design, which takes {whole:,} subjects."
        yield Fault(("crew", "size"), f"{message} Recruit more, or plan fewer levels.")
    elif over := size % whole:
        message = f"Orders and groups are exactly even only for a multiple of {whole:,} subjects"
        yield Fault(
            ("crew", "size"), f"{message}, such as {size - over:,} or {size - over + whole:,}."
        )


def _levels(plan: Plan) -> Iterator[Fault]:
    used = {pair for cell in (*plan.cells, *plan.groups) for pair in cell}
    room = plan.environment
    for name, condition in plan.conditions.items():
        enrolment = condition.enrolment or next(iter(condition.levels))
        for level, planned in condition.levels.items():
            key = ("conditions", name, "levels", level)
            if (name, level) not in used and level != enrolment:
                yield Fault(key, "No chosen combination has it, so it is never run.")
            for quantity, limits in planned.limits.items():
                least, most = RANGES[quantity]
                if not room.sensors and quantity not in room.by_hand:
                    message = (
                        "Nothing measures it. Add a sensor, or list it in the room's 'by_hand'."
                    )
                    yield Fault((*key, "limits", quantity), message)
                elif (limits.least or least) > most or (limits.most or most) < least:
                    yield Fault((*key, "limits", quantity), "No reading can meet it.")


def _instances(plan: Plan) -> Iterator[Fault]:
    systems = plan.systems.values()
    can_be_run = any(len(s.instances) > 1 and s.mode == "verification" for s in systems)
    for index, visit in enumerate(plan.visits):
        if visit.other_instance and not can_be_run:
            message = "No system verifies several 'instances', so these trials cannot be made."
            yield Fault(("visits", index, "other_instance"), message)


def _effects(plan: Plan) -> Iterator[Fault]:
    """A simulated effect of a level that the system never meets would silently be none."""
    for key, driver in plan.drivers.items():
        if key[0] != "systems" or not driver.is_named("simulated"):
            continue
        own = plan.conditions_of(key[1])
        known = [f"{name}.{level}" for name in own for level in own[name].levels]
        known += [
            f"{name}.{group}" for name, one in plan.crew.fields.items() for group in one.groups
        ]
        for setting in _EFFECTS:
            for named in sorted(set(_named_levels(driver.settings.get(setting))) - set(known)):
                mend = suggest(named, known) if known else "Remove it."
                yield Fault((*key, "settings", setting), f"It never meets '{named}'. {mend}")


def _named_levels(rates: object) -> Iterator[str]:
    for name, levels in rates.items() if isinstance(rates, dict) else ():
        yield from (f"{name}.{level}" for level in (levels if isinstance(levels, dict) else ()))
