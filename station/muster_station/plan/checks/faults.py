"""What is wrong with a plan, in words that name the key, the cause and the likely mend."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from muster_station.errors import MusterError
from muster_station.plan.checks import shapes

Location = tuple[str | int, ...]

_MOST_FAULTS = 100


@dataclass(frozen=True)
class Fault:
    location: Location
    message: str

    @property
    def key(self) -> str:
        """Such as `visits[2].genuine`, with visits counted from 1."""
        parts = (f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in self.location)
        return "".join(parts).removeprefix(".")

    def __str__(self) -> str:
        return f"{self.key}: {self.message}" if self.location else self.message


class PlanError(MusterError):
    def __init__(self, source: str, faults: Sequence[Fault]) -> None:
        count = "a fault" if len(faults) == 1 else f"{len(faults)} faults"
        super().__init__("\n  ".join([f"{source} has {count}:", *map(str, faults)]))
        self.faults = tuple(faults)


def suggest(word: str, known: Iterable[str]) -> str:
    choices = list(known)
    close = difflib.get_close_matches(word.casefold(), choices, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(choices)}."


def explain(error: ValidationError, model: type[BaseModel]) -> list[Fault]:
    faults: dict[Location, Fault] = {}
    for detail in error.errors():
        if len(faults) == _MOST_FAULTS:
            faults[()] = Fault((), "There are more faults. Mend these, and check again.")
            break
        location, keys = _follow(model, detail["loc"])
        # A list that is too short only because its entries are faulty is no fault of its own.
        if detail["type"] == "too_short" and detail["input"]:
            continue
        fault = Fault(location, _message(detail, keys))
        # A union reports once per member. The member that got furthest says most.
        if location not in faults or detail["type"] == "value_error":
            faults[location] = fault
    return [
        fault
        for location, fault in faults.items()
        if not location or not any(other[: len(location)] == location != other for other in faults)
    ]


def _message(detail: ErrorDetails, keys: list[str]) -> str:
    kind, value = detail["type"], detail["input"]
    if kind == "extra_forbidden":
        return f"There is no such key. {suggest(str(detail['loc'][-1]), keys)}"
    if kind == "missing":
        return "This key is required. Add it."
    if kind == "value_error":
        return detail["msg"].removeprefix("Value error, ")
    if kind == "literal_error":
        choices = detail["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return f"{value!r} is not a choice. {suggest(str(value), choices)}"
    if kind in ("model_type", "dict_type"):
        return f"{value!r} is not a table. Write it as {{ key = value }} or under a [heading]."
    if kind == "tuple_type":
        return "This must be a list: use [square, brackets], or [[double brackets]] in a heading."
    if kind == "too_short":
        return "This is empty. Add at least one entry."
    shown = repr(value) if len(repr(value)) < 60 else "This value"
    if kind in ("int_parsing", "int_from_float"):
        return f"{shown} is not a whole number. Write one such as 3."
    if kind == "float_parsing":
        return f"{shown} is not a number. Write one such as 2 or 0.5, with no unit."
    return f"{shown} cannot be used. {detail['msg'].replace('Input should', 'It must')}."


def _follow(model: type[BaseModel], path: Location) -> tuple[Location, list[str]]:
    """The path without the names of union members, and the keys that its last table has."""
    location: list[str | int] = []
    keys: list[str] = []
    annotation: Any = model
    for part in path:
        members, table = list(shapes.members(annotation)), shapes.section_of(annotation)
        is_tag = len(members) > 1 and not isinstance(part, int)
        if part == "[key]" or is_tag:
            annotation = table or next((m for m in members if get_origin(m)), Any)
            continue
        location.append(part)
        keys = list(table.model_fields) if table else keys
        annotation = shapes.type_at(annotation, (part,))
    return tuple(location), keys
