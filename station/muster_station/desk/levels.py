"""Correcting the level of a condition that transactions were really run under."""

from collections.abc import Sequence
from itertools import groupby

from muster_station.errors import MusterError
from muster_station.plan.checks.faults import suggest
from muster_station.plan.model import Plan
from muster_station.store.records.transactions import Transaction
from muster_station.store.records.visits import Visit
from muster_station.store.study import Study


def choices(plan: Plan) -> dict[str, tuple[str, ...]]:
    """The levels of each condition, planned or noted."""
    planned = {name: tuple(condition.levels) for name, condition in plan.conditions.items()}
    return planned | plan.procedure.conditions


def correct(
    study: Study, transaction_id: str, condition: str, level: str, note: str, *, alone: bool = False
) -> int:
    """The transaction was really run under this level. Gives how many are relabelled.

    Unless it is corrected `alone`, so are those around it that were run on the same setting: for
    a noted condition, the whole visit.
    """
    made = study.transactions.get(transaction_id)
    visit = study.visits.get(made.visit_id)
    plan = _checked(study, visit, condition, level)
    was = study.transactions.levels(visit.id).get(made.id, {}).get(condition)
    if not note.strip():
        raise MusterError("Say why: a correction needs a reason.")
    if was is None:
        raise MusterError(f"That transaction on {made.system} has no level of {condition}.")
    if was == level:
        raise MusterError(f"It is on record under {condition}: {level} already.")
    if condition not in plan.conditions and not alone:
        note_afresh(study, visit, condition, level, note)
        return len(study.transactions.in_visit(visit.id))
    if made.started_at is None:
        raise MusterError("That transaction has not been run, so its level cannot be wrong.")
    stretch = [made]
    if not alone:
        stretch = next(run for run in settings(study, visit, condition) if made in run)
    relabel(study, stretch, condition, level, note)
    return sum(one.disposition != "void" for one in stretch)


def note_afresh(study: Study, visit: Visit, condition: str, level: str, note: str) -> None:
    """Replace what the operator noted for the whole visit."""
    _checked(study, visit, condition, level)
    study.note("visit_condition", note, visit_id=visit.id, detail=condition, value=level)


def settings(study: Study, visit: Visit, condition: str) -> list[list[Transaction]]:
    """The transactions that were begun, in runs between two changes of a planned condition."""
    levels = study.transactions.levels(visit.id)
    is_quick = study.plans.plan(visit.plan_id).conditions[condition].change == "quick"

    def setting(made: Transaction) -> tuple[str, str, str]:
        planned = dict(made.block.levels)[condition]
        return planned, levels[made.id][condition], made.system if is_quick else ""

    begun = (t for t in study.transactions.begun(visit.id) if condition in levels.get(t.id, ()))
    return [list(run) for _, run in groupby(begun, setting)]


def relabel(
    study: Study, transactions: Sequence[Transaction], condition: str, level: str, note: str
) -> None:
    with study.atomic():
        for made in transactions:
            about = {"visit_id": made.visit_id, "transaction_id": made.id, "system": made.system}
            study.note("level_corrected", note, detail=condition, value=level, **about)


def check(plan: Plan, condition: str, level: str) -> None:
    known = choices(plan)
    if condition not in known:
        mend = suggest(condition, known) if known else "It has none."
        raise MusterError(f"This visit has no condition '{condition}'. {mend}")
    if level not in known[condition]:
        raise MusterError(f"{condition} has no level '{level}'. {suggest(level, known[condition])}")


def _checked(study: Study, visit: Visit, condition: str, level: str) -> Plan:
    plan = study.plans.plan(visit.plan_id)
    check(plan, condition, level)
    return plan
