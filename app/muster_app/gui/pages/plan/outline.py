"""How the plan editor divides a plan into parts and tabs, and what it calls things."""

from dataclasses import dataclass
from typing import Any

from muster_station.plan.checks.faults import Fault, Location
from muster_station.plan.editing import value_at
from muster_station.plan.modalities import modality_named
from muster_station.plan.model import Plan
from muster_station.plan.systems import SystemPlan

_NAMES = {
    "pin": "PIN",
    "dpi": "Resolution (dpi)",
    "threshold_db": "Threshold (dBFS)",
    "least": "At least",
    "most": "At most",
    "source": "Capture device",
    "system": "System",
    "keyed": "Keyed by the operator",
    "monitor": "Read outcomes from",
    "report_s": "Time to report (s)",
    "answer_s": "Time to answer (s)",
    "presentation_s": "Presentation time (s)",
    "attempt_s": "Attempt time (s)",
    "transaction_s": "Transaction time (s)",
    "result_s": "Result shown for (s)",
    "size": "Crew size",
    "fields": "Demographic fields",
    "environment": "Room",
    "by_hand": "Read by hand",
    "barred": "Barred transactions",
    "interim_after": "Interim analyses after",
    "good": "Good rate",
    "combinations": "Chosen combinations",
}
_NAMED = {
    "systems": "System",
    "fields": "field",
    "sensors": "sensor",
    "posts": "post",
    "conditions": "condition",
    "species": "species",
}
_PARTS = {
    "Study and data": ("title", "data"),
    "Visits": ("visits",),
    "Systems": ("systems",),
    "Posts": ("posts",),
    "Conditions": ("conditions", "combinations"),
    "Attacks": ("attacks",),
    "Crew": ("crew",),
    "Consent": ("consent",),
    "Procedure": ("procedure",),
    "Guidance": ("guidance",),
    "Room": ("environment",),
    "Analysis and claims": ("analysis", "claims"),
    "Wording": ("wording",),
}
_SYSTEM_TABS = ("enrolment", "recognition", "voice", "identification", "training", "declarations")
_DEVICE_KEYS = (
    "modality",
    "mode",
    "source",
    "matcher",
    "system",
    "keyed",
    "handsets",
    "monitor",
    "characteristics",
    "instances",
    "picture",
)


@dataclass(frozen=True)
class Part:
    title: str
    tabs: dict[str, list[Location]]
    system: str = ""

    def tab_of(self, location: Location) -> str | None:
        """The tab that shows this key, or shows what it holds."""
        for tab, shown in self.tabs.items():
            if any(location[: len(own)] == own for own in shown):
                return tab
        mine = self.system and location[:2] == ("systems", self.system)
        return next(iter(self.tabs)) if mine else None


def name_of(key: str) -> str:
    words = key.removesuffix("_s").replace("_", " ").capitalize()
    return _NAMES.get(key) or (f"{words} (s)" if key.endswith("_s") else words)


def worded(fault: Fault) -> str:
    """With its place as the forms name it, such as "Visit 2, Latest day"."""
    words: list[str] = []
    for before, part in zip(("", *fault.location), fault.location, strict=False):
        if isinstance(part, int):
            words[-1] = f"{words[-1].removesuffix('s')} {part + 1}"
        elif before in _NAMED:
            words[-1] = f"{_NAMED[str(before)]} “{part}”"
        else:
            words.append(name_of(part))
    return f"{', '.join(words)}: {fault.message}" if words else fault.message


def parts(table: dict[str, Any], languages: dict[str, str]) -> list[Part]:
    """A key that the plan's model gains later gets a part of its own."""
    placed = {key for keys in _PARTS.values() for key in keys}
    others = {name_of(key): (key,) for key in Plan.model_fields if key not in placed}
    found = []
    for title, keys in (_PARTS | others).items():
        if title == "Systems":
            systems = value_at(table, ("systems",))
            found += [_system(table, name) for name in systems] if isinstance(systems, dict) else []
        elif title == "Wording":
            found.append(
                Part(title, {name: [("wording", code)] for code, name in languages.items()})
            )
        else:
            found.append(Part(title, {"": [(key,) for key in keys]}))
    return found


def _system(table: dict[str, Any], name: str) -> Part:
    def at(*keys: str) -> list[Location]:
        return [("systems", name, key) for key in keys]

    modality, mode = (str(value_at(table, key)).casefold() for key in at("modality", "mode"))
    unused = {
        "voice": not modality_named(modality).has_words,
        "identification": mode == "verification",
    }
    rest = (key for key in SystemPlan.model_fields if key not in _DEVICE_KEYS + _SYSTEM_TABS)
    tabs = {"Device": at(*_DEVICE_KEYS), "Decision": at(*rest)}
    tabs |= {name_of(key): at(key) for key in _SYSTEM_TABS if not unused.get(key)}
    return Part(f"System: {name}", tabs, name)
