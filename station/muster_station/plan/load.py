"""Reads plan.toml, and refuses a faulty one with all its faults at once."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from muster_station.errors import MusterError
from muster_station.plan import toml_text

if TYPE_CHECKING:  # The model is slow to import, and the start screen needs none of it.
    from muster_station.plan.faults import Fault
    from muster_station.plan.model import Plan

PLAN_FILE = "plan.toml"


def read_plan_text(folder: Path) -> str:
    file = folder / PLAN_FILE
    if not file.is_file():
        raise MusterError(f"{folder} is not a study: it has no {PLAN_FILE}. See 'muster new'.")
    # Text pasted from a page or a mail has no-break spaces, which TOML does not take as blanks.
    return toml_text.read_text(file).replace("\xa0", " ")


def load_plan(folder: Path) -> "Plan":
    return parse_plan(read_plan_text(folder), str(folder / PLAN_FILE))


@functools.lru_cache(maxsize=32)
def parse_plan(text: str, source: str = PLAN_FILE) -> "Plan":
    from pydantic import ValidationError

    from muster_station.plan import consistency
    from muster_station.plan.faults import Fault, PlanError, explain
    from muster_station.plan.model import Plan

    try:
        table = toml_text.parse(text)
    except toml_text.BadToml as error:
        raise PlanError(source, [Fault((), str(error))]) from None
    try:
        plan = Plan.model_validate(table)
    except ValidationError as error:
        raise PlanError(source, [*explain(error, Plan), *_faults_in_parts(table)]) from None
    faults = [
        *(f for item in plan.systems.items() for f in consistency.system_faults(*item)),
        *consistency.visit_faults(plan.visits),
        *consistency.size_faults(plan),
        *consistency.claim_faults(plan.claims, list(plan.systems)),
        *consistency.name_faults(list(plan.systems), plan.crew.fields),
    ]
    if faults:
        raise PlanError(source, faults)
    return plan


def _faults_in_parts(table: dict[str, Any]) -> Iterator["Fault"]:
    """Consistency faults in the parts that are valid, so that one run names everything."""
    from pydantic import ValidationError

    from muster_station.plan import consistency
    from muster_station.plan.model import Claim, VisitPlan
    from muster_station.plan.systems import SystemPlan

    table = {key.casefold(): value for key, value in table.items()}
    systems = table.get("systems")
    systems = systems if isinstance(systems, dict) else {}
    for name, system in systems.items():
        with contextlib.suppress(ValidationError):
            yield from consistency.system_faults(name, SystemPlan.model_validate(system))
    with contextlib.suppress(ValidationError, TypeError):
        yield from consistency.visit_faults(
            [VisitPlan.model_validate(visit) for visit in table.get("visits", ())]
        )
    with contextlib.suppress(ValidationError, TypeError):
        claims = [Claim.model_validate(claim) for claim in table.get("claims", ())]
        yield from consistency.claim_faults(claims, list(systems))
