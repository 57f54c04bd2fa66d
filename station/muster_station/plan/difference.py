"""What has changed between two versions of a plan."""

from collections.abc import Iterator
from typing import Any

from muster_station.plan.checks.faults import Fault, Location
from muster_station.plan.model import Plan


def differences(old: Any, new: Any, at: Location = ()) -> Iterator[tuple[Location, Any, Any]]:
    """Each value that differs between two nested tables: its place, as it was, and as it is."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from differences(old.get(key), new.get(key), (*at, key))
    elif old != new:
        yield at, old, new


def changes(old: Plan, new: Plan) -> list[str]:
    """One line for each key that has changed."""
    return [
        f"{Fault(location, '').key}: {_change(was, now)}"
        for location, was, now in differences(_table(old), _table(new))
    ]


def _table(plan: Plan) -> dict[str, Any]:
    """Visits and claims are keyed by their index, so that they are compared one by one."""
    table = plan.model_dump(mode="json")
    for condition in table["conditions"].values():
        condition["order of levels"] = ", ".join(condition["levels"])
    return table | {key: dict(enumerate(table[key])) for key in ("visits", "claims")}


def _change(old: Any, new: Any) -> str:
    if isinstance(old or new, dict) and None in (old, new):
        return "added" if old is None else "removed"
    return f"{_brief(old)} → {_brief(new)}"


def _brief(value: Any) -> str:
    text = "none" if value in (None, "") else " ".join(str(value).split())
    return text if len(text) <= 70 else f"{text[:69]}…"
