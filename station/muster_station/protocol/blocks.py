"""Blocks: a system, under one level of each of its conditions, with one characteristic.

A visit nests its blocks: the slow conditions, then the systems, then the quick conditions, then
the instances. Each of these is an order of its own, and is balanced like the order of systems.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from muster_station.plan.conditions import Levels, narrowed
from muster_station.plan.model import Plan
from muster_station.protocol.order import Order

ROOM = "slow"
"""The name of the order of the slow conditions."""
Orders = Mapping[str, Order]


@dataclass(frozen=True)
class Block:
    system: str
    levels: Levels = ()
    instance: str | None = None
    """One of the system's `instances`, if it lists any."""


def label(levels: Levels) -> str:
    """How an order names a combination. No name in a plan holds these signs."""
    return ",".join(f"{condition}={level}" for condition, level in levels)


class Design:
    """A `group` holds a subject's levels of the conditions between subjects. Until these are
    assigned, each is the empty text."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        conditions = plan.conditions.items()
        self._has_slow = any(condition.change == "slow" for _, condition in conditions)
        within = {name: c.change for name, c in conditions if c.assigned == "within"}
        self._slow = [name for name, change in within.items() if change == "slow"]
        self._quick = [name for name, change in within.items() if change == "quick"]

    def instances(self, system: str) -> tuple[str | None, ...]:
        return self._plan.systems[system].instances or (None,)

    def blocks(self, system: str, group: Mapping[str, str] | None = None) -> list[Block]:
        """Those in which one subject is recognised."""
        own = self._plan.conditions_of(system)
        found = []
        for cell in narrowed(self._plan.cells, own):
            known = {**(group or {}), **dict(cell)}
            levels = tuple((name, known.get(name, "")) for name in own)
            found += [Block(system, levels, instance) for instance in self.instances(system)]
        return found

    def enrolment(
        self, system: str, instance: str | None, group: Mapping[str, str] | None = None
    ) -> Block:
        levels = []
        for name, condition in self._plan.conditions_of(system).items():
            is_within = condition.assigned == "within"
            usual = next(iter(condition.levels)) if is_within else (group or {}).get(name, "")
            levels.append((name, condition.enrolment or usual))
        return Block(system, tuple(levels), instance)

    def to_order(self, visit: int) -> dict[str, list[str]]:
        """By name, each order that this visit needs, with what it puts in order."""
        plan, counts = self._plan, self._plan.visits[visit - 1]
        used = [name for name in plan.systems if counts.on(name).transactions]
        slow = {c for name in used for c in plan.conditions_of(name) if c in self._slow}
        items = defaultdict(list, {ROOM: list(map(label, narrowed(plan.cells, slow)))})
        for block in (block for name in used for block in self.blocks(name)):
            for order, item in self._inner(block):
                items[order].append(item)
        distinct = {order: list(dict.fromkeys(listed)) for order, listed in items.items()}
        return {order: listed for order, listed in distinct.items() if len(listed) > 1}

    def stage(self, block: Block, phase: int, orders: Orders) -> tuple[int, ...]:
        """Every system finishes a stage before the room is changed for the next one.

        A system that a slow condition does not apply to runs in the first stage that suits it.
        """
        if not self._has_slow:
            return ()
        return phase, self._setting(block, orders) if phase else 0

    def rank(self, block: Block, phase: int, orders: Orders) -> tuple[int, ...]:
        """A system runs its blocks in the rising order of this."""
        if not (phase and orders):
            return (phase,)
        inner = (orders[o].index(item) for o, item in self._inner(block) if o in orders)
        return phase, self._setting(block, orders), *inner

    def as_run(self, orders: Orders, reached: Iterable[Block]) -> dict[str, Order]:
        """The orders, without what none of these blocks came to."""
        met: set[tuple[str, str]] = set()
        for block in reached:
            met.update(self._inner(block))
            if ROOM in orders and self._part(block, self._slow):
                met.add((ROOM, orders[ROOM][self._setting(block, orders)]))
        return {o: tuple(item for item in orders[o] if (o, item) in met) for o in orders}

    def _setting(self, block: Block, orders: Orders) -> int:
        own = {label((pair,)) for pair in self._part(block, self._slow)}
        settings = enumerate(orders.get(ROOM, ()))
        return next((n for n, setting in settings if own.issubset(setting.split(","))), 0)

    def _inner(self, block: Block) -> list[tuple[str, str]]:
        """The block's item in its turn's order of quick conditions, and in that of instances."""
        turn = f"quick/{block.system}/{label(self._part(block, self._slow))}"
        quick = label(self._part(block, self._quick))
        return [(turn, quick), (f"instances/{block.system}", block.instance or "")]

    def _part(self, block: Block, names: list[str]) -> Levels:
        return tuple(pair for pair in block.levels if pair[0] in names)
