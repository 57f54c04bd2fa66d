"""What has changed between two versions of a plan."""

from collections.abc import Iterator
from typing import Any

from muster_station.plan.faults import Fault, Location
from muster_station.plan.model import Plan


def changes(old: Plan, new: Plan) -> list[str]:
    return list(_differences((), old.model_dump(mode="json"), new.model_dump(mode="json")))


def _differences(location: Location, old: Any, new: Any) -> Iterator[str]:
    if old == new:
        return
    if location in (("visits",), ("claims",)):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    key = Fault(location, "").key
    if isinstance(old, dict) and isinstance(new, dict):
        for part in {**old, **new}:
            yield from _differences((*location, part), old.get(part), new.get(part))
    elif isinstance(old or new, dict) and None in (old, new):
        yield f"{key}: {'added' if old is None else 'removed'}"
    else:
        yield f"{key}: {_brief(old)} → {_brief(new)}"


def _brief(value: Any) -> str:
    text = "none" if value in (None, "") else " ".join(str(value).split())
    return text if len(text) <= 70 else f"{text[:69]}…"
