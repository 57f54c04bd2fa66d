"""The conditions that a plan varies on purpose, and the combinations of their levels."""

import itertools
from collections import OrderedDict
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from muster_station.plan.values import Name, Range, Section, Text
from muster_station.ports import Quantity

Levels = tuple[tuple[str, str], ...]
"""Pairs of a condition and its level, in the plan's order of conditions."""


class Level(Section):
    operator: str = ""
    """What the operator does to set it up."""
    subject: Text = ""
    """What the subject's screen asks for, such as putting on a mask."""
    limits: dict[Quantity, Range] = {}
    """Its blocks wait for readings within these. They replace `environment.limits` meanwhile."""


class Condition(Section):
    """Something that the test varies on purpose, such as the lighting."""

    levels: Annotated[dict[Name, Level], Field(min_length=1, max_length=24)]
    change: Literal["slow", "quick"] = "slow"
    """A "slow" one is set once for all systems. A "quick" one changes within a system's turn."""
    assigned: Literal["within", "between"] = "within"
    """"within" subjects, each meets every level. "between" subjects, each keeps one."""
    systems: tuple[Name, ...] = ()
    """The systems that it applies to. Left out, it applies to all."""
    enrolment: str = ""
    """The level for enrolment. Left out, the first, or between subjects the subject's own."""

    @field_validator("levels", mode="before")
    @classmethod
    def _by_name(cls, levels: Any) -> Any:
        if not isinstance(levels, list):
            return levels
        if not all(isinstance(name, str) for name in levels):
            raise ValueError('Write each level as text, such as ["near", "2 m"].')
        if len(set(levels)) < len(levels):
            raise ValueError("A level is listed twice. Keep one.")
        return {name: {} for name in levels}

    @field_validator("levels")
    @classmethod
    def _in_order(cls, levels: dict[str, Level]) -> dict[str, Level]:
        """The first is the usual level of enrolment, so another order makes another plan."""
        return OrderedDict(levels)

    def applies_to(self, system: str) -> bool:
        return not self.systems or system in self.systems


def combine(
    conditions: Mapping[str, Condition], chosen: Sequence[Mapping[str, str]], assigned: str
) -> list[Levels]:
    """The combinations of the conditions that are `assigned` so: all, or those that are chosen.

    A chosen combination is crossed with any condition that it leaves out.
    """
    names = [name for name, condition in conditions.items() if condition.assigned == assigned]
    crossed = itertools.product(*([(n, level) for level in conditions[n].levels] for n in names))
    wanted = [set(one.items()) for one in chosen if one.keys() <= set(names)]
    return [cell for cell in crossed if not wanted or any(one.issubset(cell) for one in wanted)]


def narrowed(cells: Iterable[Levels], names: Iterable[str]) -> list[Levels]:
    """The different combinations that these conditions alone take."""
    kept = set(names)
    return list(dict.fromkeys(tuple(pair for pair in cell if pair[0] in kept) for cell in cells))


def in_words(levels: Iterable[tuple[str, str]]) -> str:
    return ", ".join(f"{condition}: {level}" for condition, level in levels)
