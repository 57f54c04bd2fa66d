"""What one supplier may read: its own systems, Muster's own words, and numbers.

Any other text may name or describe a rival, in ways that no search would find. So it is withheld,
or, where rows must be told apart by it, replaced by a neutral alias.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from string import ascii_uppercase
from typing import Literal

from muster_station.desk.reception import INTERVENTIONS
from muster_station.errors import MusterError
from muster_station.plan.attacks import STATION_REPLAY
from muster_station.plan.checks.faults import suggest
from muster_station.plan.model import Plan
from muster_station.store.snapshot import Snapshot

WITHHELD = "withheld"
NOTICE = (
    "Text that the lab typed is withheld, such as the study's title, declarations and scripts, "
    "since it may concern other suppliers. Names that the lab chose are replaced by aliases, such "
    "as 'station 1'. What the plan says of this supplier's own systems is shown as it was typed."
)

Named = Literal[
    "station",
    "post",
    "sensor",
    "staff",
    "field",
    "condition",
    "level",
    "species",
    "choice",
    "language",
    "version",
    "corpus",
]
_LANGUAGE = r"[a-z]{2}(?:[-_][A-Z]{2})?"
_MUSTERS_NAMES: dict[Named, str] = {
    "field": r"age|gender|sex",
    "choice": r"(?i)female|male|other|yes|no|declined|unknown",
    "language": rf"{_LANGUAGE}|unknown",
    "station": r"unknown",
    "species": STATION_REPLAY,
    "version": r"[0-9.]+",
}
_MUSTERS_DETAILS = re.compile(
    "|".join((*INTERVENTIONS, "hang", "fault", "stray", _LANGUAGE, "[0-9a-f]{16,64}", "[0-9]{6}"))
)
"""The last two are a sample's digest or a reference's handle."""


class Supplier:
    def __init__(self, snapshot: Snapshot, systems: Sequence[str]) -> None:
        plans = [version.plan for version in snapshot.plans.all()]
        planned = {name for plan in plans for name in plan.systems}
        self.systems = tuple(dict.fromkeys(_meant(name, planned) for name in systems))
        # The salt is in no export, so an alias cannot be worked out from a guess at the name.
        salt = min(snapshot.table("study_facts", "id", "salt")[1])[1]
        others = sorted(
            planned.difference(self.systems),
            key=lambda name: hashlib.sha256(salt + name.encode()).digest(),
        )
        self.aliases = {name: f"Other {_letters(i)}" for i, name in enumerate(others)}
        self.title = f"Results of {', '.join(self.systems)}"
        self._numbers: defaultdict[tuple[Named, str], dict[str, int]] = defaultdict(dict)
        self._bands: set[tuple[str, str]] = set()
        # Numbered in advance, so that a report and an export of any visits use the same aliases.
        for plan in plans:
            self._number(plan)
        for (station,) in sorted(set(snapshot.table("configurations", "station")[1])):
            self.neutral("station", station)

    def alias(self, system: str) -> str:
        return self.aliases.get(system, system)

    def neutral(self, kind: Named, name: str, within: str = "") -> str:
        """Such as "station 1". A choice is numbered `within` its field."""
        is_band = kind == "choice" and (within, name) in self._bands
        if is_band or (kind in _MUSTERS_NAMES and re.fullmatch(_MUSTERS_NAMES[kind], name)):
            return name
        numbers = self._numbers[kind, within]
        gap = "_" if kind == "field" else " "  # A field is also a column of the export.
        return f"{kind}{gap}{numbers.setdefault(name, len(numbers) + 1)}"

    def detail(self, value: str | float) -> str | float:
        """An event's detail or value."""
        is_allowed = not isinstance(value, str) or _MUSTERS_DETAILS.fullmatch(value)
        return value if is_allowed else WITHHELD

    def _number(self, plan: Plan) -> None:
        self.neutral("version", plan.consent.version)
        for name in plan.attacks.species:
            self.neutral("species", name)
        for name in plan.posts:
            self.neutral("post", name)
        for name in plan.environment.sensors:
            self.neutral("sensor", name)
        for name, field in plan.crew.fields.items():
            self.neutral("field", name)
            if field.kind == "integer":
                self._bands |= {(name, band) for band in field.groups}
            for choice in field.choices:
                self.neutral("choice", choice, name)
        planned = {name: tuple(one.levels) for name, one in plan.conditions.items()}
        for name, levels in (plan.procedure.conditions | planned).items():
            self.neutral("condition", name)
            for level in levels:
                self.neutral("level", level)


def _meant(typed: str, planned: set[str]) -> str:
    """Letter case is ignored, unless two versions of the plan have names that differ only so."""
    alike = [name for name in planned if name.casefold() == typed.casefold()]
    if typed in planned:
        return typed
    if len(alike) == 1:
        return alike[0]
    raise MusterError(f"There is no system '{typed}'. {suggest(typed, sorted(planned))}")


def _letters(index: int) -> str:
    return ascii_uppercase[index % 26] * (index // 26 + 1)
