"""A plan as one supplier may read it. Any new text key is withheld by default."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import tomlkit

from muster_analysis.suppliers.supplier import WITHHELD, Supplier
from muster_station.plan.attacks import Attacks
from muster_station.plan.conditions import Condition, Level
from muster_station.plan.crew import Consent, Crew, DemographicField
from muster_station.plan.model import Environment, Plan, Procedure, VisitPlan
from muster_station.plan.posts import PostPlan
from muster_station.plan.values import Section, choices


def text(supplier: Supplier, plan: Plan) -> str:
    """As TOML, with the keys that the lab set."""
    shown = _PlanView(supplier, lambda _: WITHHELD, only_set=True).table(plan)
    shown.pop("declarations", None)
    return tomlkit.dumps(shown)


def to_compare(supplier: Supplier, plan: Plan) -> dict[str, Any]:
    """For finding which keys an amendment changed. Only its keys and numbers may be shown."""
    return _PlanView(supplier, repr, only_set=False).table(plan)


@dataclass(frozen=True)
class _PlanView:
    supplier: Supplier
    hide: Callable[[object], str]
    only_set: bool

    def table(self, section: Section) -> dict[str, Any]:
        keys = type(section).model_fields
        shown = (key for key in keys if key in section.model_fields_set or not self.only_set)
        return {key: self._key(section, key) for key in shown}

    def _key(self, section: Section, key: str) -> Any:
        value, own, neutral = getattr(section, key), self.supplier.systems, self.supplier.neutral
        match section, key:
            case Plan(), "systems":
                return {name: self._whole(value[name]) for name in value if name in own}
            case Plan(), "posts":
                return {neutral("post", name): self.table(value[name]) for name in value}
            case PostPlan(), "sensors":
                return [neutral("sensor", name) for name in value]
            case Plan(), "claims":
                return [self._whole(claim) for claim in value if claim.system in own]
            case Plan(), "conditions":
                return {neutral("condition", name): self.table(value[name]) for name in value}
            case Plan(), "combinations":
                return [
                    {neutral("condition", name): neutral("level", one[name]) for name in one}
                    for one in value
                ]
            case Condition(), "levels":
                return {neutral("level", name): self.table(value[name]) for name in value}
            case Condition(), "enrolment":
                return value and neutral("level", value)
            case Condition() | PostPlan(), "systems":
                return list(map(self.supplier.alias, value))
            case VisitPlan(), "systems":
                return {name: self._whole(value[name]) for name in value if name in own}
            case Attacks(), "species":
                return {neutral("species", name): self.table(value[name]) for name in value}
            case Crew(), "fields":
                return {neutral("field", name): self._field(name, value[name]) for name in value}
            case Crew(), "language":
                return neutral("language", value)
            case Consent(), "version":
                return neutral("version", value)
            case Procedure(), "conditions":
                return {
                    neutral("condition", name): [neutral("level", one) for one in levels]
                    for name, levels in value.items()
                }
            case Environment(), "sensors":
                return {neutral("sensor", name): self.hide(value[name]) for name in value}
            case Environment() | Level(), "limits":
                return {quantity: self.table(limits) for quantity, limits in value.items()}
            case Environment(), "by_hand":
                return list(value)
        is_choice = choices(type(section).model_fields[key].annotation)
        return value if is_choice else self._value(value)

    def _value(self, value: Any) -> Any:
        if isinstance(value, Section):
            return self.table(value)
        if isinstance(value, tuple):
            return [self._value(one) for one in value]
        return self.hide(value) if value and isinstance(value, str | dict) else value

    def _whole(self, section: Section) -> dict[str, Any]:
        return section.model_dump(exclude_unset=self.only_set)

    def _field(self, name: str, field: DemographicField) -> dict[str, Any]:
        shown = {g.casefold(): self.supplier.neutral("choice", g, name) for g in field.groups}
        named = {
            "choices": [self.supplier.neutral("choice", one, name) for one in field.choices],
            "quotas": {shown[group.casefold()]: size for group, size in field.quotas.items()},
        }
        return {key: named.get(key, value) for key, value in self.table(field).items()}
