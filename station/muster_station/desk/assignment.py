"""Gives each subject a group, and each visit its orders, so that the crew as a whole is even."""

import secrets
from collections import Counter
from collections.abc import Mapping
from operator import eq
from random import Random

from muster_station.plan.conditions import Levels
from muster_station.plan.model import Plan
from muster_station.protocol.blocks import ROOM, Design, label
from muster_station.protocol.order import Order, Share, Use, next_order, next_row
from muster_station.store.records.records import Records
from muster_station.store.records.visits import SYSTEMS, State, Visit


def chance_for(study: Records, *purpose: object) -> Random:
    """Repeatable in a seeded rehearsal. In a live study nobody can foresee it."""
    return Random("/".join(map(str, (study.fact("seed") or secrets.token_hex(16), *purpose))))


def group_of(study: Records, plan: Plan, subject: str) -> dict[str, str]:
    """The subject's levels of the conditions between subjects, assigned now if need be.

    The smallest group is next. Whoever has withdrawn is not counted, and so is made up for.
    """
    groups = plan.groups
    if groups == [()]:
        return {}
    names, own = list(dict(groups[0])), study.subjects.facts(subject, "level")
    kept = {(name, own[name]) for name in names if own.get(name) in plan.conditions[name].levels}
    # After an amendment the subject keeps what is still planned, or else starts afresh.
    fitting = [group for group in groups if kept.issubset(group)] or groups
    chosen = fitting[0] if len(fitting) == 1 else _smallest(study, fitting, subject)
    study.subjects.set_facts(subject, "level", dict(chosen))
    return dict(chosen)


def _smallest(study: Records, groups: list[Levels], subject: str) -> Levels:
    rows: dict[Order, Levels] = {(label(group),): group for group in groups}
    withdrawn = study.subjects.crew_facts("status", "withdrawn")
    place, names = study.station.share, list(dict(groups[0]))
    uses, at_split = Counter[Use](), Counter[Order]()
    earlier = study.subjects.assigned_before(str(study.station.recall("split_id") or ""))
    for other, levels in study.subjects.everyones_facts("level").items():
        row = (label(tuple((name, levels.get(name, "")) for name in names)),)
        if withdrawn.get(other):
            continue
        if place[1] > 1 and other in earlier:
            at_split[row] += 1
        else:
            uses[row, row] += 1
    chance = chance_for(study, subject, "group")
    return rows[next_row(list(rows), uses, chance, share=Share(*place, at_split, mix="groups"))]


def orders_for(
    study: Records, visit: Visit, queues: Mapping[str, int] | None = None
) -> tuple[Order, dict[str, Order]]:
    """The visit's order of systems, and its other orders. One that is reopened keeps them."""
    if visit.assigned_order:
        return visit.assigned_order, dict(visit.block_orders)
    plan, earlier = study.plans.plan(visit.plan_id), study.visits.of(visit.subject)

    inner = Design(plan).to_order(visit.number)
    others = _likeness_of_groups(study, visit) if inner or plan.groups != [()] else {}
    orders = {}
    for name, items in {SYSTEMS: list(plan.systems), **inner}.items():
        run, at_split = study.visits.orders(visit.number, items, name)
        alike = Counter[Order]()
        for other, likeness in others.items():
            alike[other.assigned(name)] += likeness
        orders[name] = next_order(
            items,
            run,
            chance_for(study, visit.subject, visit.number, name or "order"),
            had=[held.assigned(name) for held in earlier],
            share=Share(*study.station.share, at_split, visit.number, name),
            queues=queues if name == SYSTEMS else None,
            alike=alike,
        )
        if name in (SYSTEMS, ROOM):  # The later orders are nested in these.
            for other in others:
                others[other] += sum(map(eq, other.assigned(name), orders[name]))
    return orders.pop(SYSTEMS), orders


def _likeness_of_groups(study: Records, visit: Visit) -> dict[Visit, int]:
    """For each such visit of the crew, how many levels its subject shares with this one's."""
    levels = study.subjects.everyones_facts("level")
    own = levels.get(visit.subject, {}).items()
    return {
        other: len(own & levels.get(other.subject, {}).items())
        for other in study.visits.held_as(visit.number)
    }


def orders_as_run(study: Records, visit: Visit, state: State) -> dict[str, Order]:
    """A visit that was cut short counts for nothing, so those who stay are within one round.

    As with the systems, a barred block keeps its place.
    """
    if state != "finished" or not visit.block_orders:
        return dict.fromkeys(visit.block_orders, ())
    reached = (
        made.block
        for made in study.transactions.in_visit(visit.id)
        if not made.is_enrolment and (made.was_run or made.disposition == "barred")
    )
    return Design(study.plans.plan(visit.plan_id)).as_run(visit.block_orders, reached)
