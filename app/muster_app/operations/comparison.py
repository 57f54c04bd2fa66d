"""The text of a plan that compares the user's own systems, put together from the wizard's parts."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import tomlkit

from muster_drivers import suitability
from muster_station.plan import editing, templates
from muster_station.plan.checks.faults import Location, PlanError
from muster_station.plan.load import PLAN_FILE, parse_plan

TITLE = "Comparison"
READY_CONDITIONS = {
    "lighting": ("face", "iris"),
    "mask": ("face",),
    "glasses": ("face", "iris"),
    "noise": ("voice",),
    "skin": ("fingerprint", "palm"),
}
"""Each is a part of the templates, with the modalities that it usually applies to."""
_VISITS = (
    "# Each [[visits]] is one visit of every subject. The first also enrols. Counts are\n"
    "# transactions on each system, under each combination of its conditions.\n"
)


@dataclass(frozen=True)
class Part:
    """What one step adds to the plan: whole tables as text, and values for other tables."""

    text: str = ""
    values: Mapping[Location, Any] = field(default_factory=dict)


def plan_text(parts: Sequence[Part]) -> str:
    own = [part.text.strip() for part in parts if part.text]
    shared = (templates.part_text(name).strip() for name in ("lab", "declarations", "room"))
    text = "\n\n".join((f'title = "{TITLE}"', *own, *shared)) + "\n"
    return with_values(text, {at: value for part in parts for at, value in part.values.items()})


def with_values(text: str, values: Mapping[Location, Any]) -> str:
    for location, value in values.items():
        text = editing.set_value(text, location, value)
    return text


def system_defaults(kind: str) -> dict[str, Any]:
    """`kind` is one of `editing.SYSTEM_KINDS`."""
    template, name = editing.SYSTEM_KINDS[kind]
    return dict(tomllib.loads(templates.template_text(template))["systems"][name])


def system_text(name: str, kind: str, values: Mapping[str, Any]) -> str:
    """A template's system with these keys changed. It is refused if it has a fault."""
    changes: dict[Location, Any] = {("systems", name, key): value for key, value in values.items()}
    text = with_values(editing.add_system("", name, kind), changes)
    if faults := suitability.faults(parse_plan(f"[[visits]]\n{text}").systems):
        raise PlanError(PLAN_FILE, faults)
    return text


def ready_condition(name: str) -> dict[str, Any]:
    return dict(tomllib.loads(templates.part_text(name))["conditions"][name])


def conditions_text(conditions: Mapping[str, Any], chosen: list[dict[str, str]]) -> str:
    tables = {"conditions": conditions, "combinations": chosen}
    return tomlkit.dumps({key: table for key, table in tables.items() if table})


def visits_text(visits: list[dict[str, Any]]) -> str:
    return _VISITS + tomlkit.dumps({"visits": visits})
