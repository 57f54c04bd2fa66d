"""What a user has said of a roster's columns and codes, and the station's memory of it."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import msgspec

from muster_station.crew.roster.meanings import CODED, IGNORE, squeezed, targets
from muster_station.errors import MusterError
from muster_station.plan.model import Plan
from muster_station.store.study import Study

_KEY = "roster_mappings"
_MOST_KEPT = 20
_LONGEST_CODE = 40
"""Anything longer is someone's own words, which must not outlast their erasure."""


@dataclass(frozen=True)
class RosterMapping:
    """A target is a key of `meanings.targets`, such as "name" or "gender"."""

    columns: dict[str, str] = field(default_factory=dict)
    """By heading: its target, or "ignore"."""
    codes: dict[str, dict[str, str]] = field(default_factory=dict)
    """By target, and then by what the file writes: the value. An empty one is unknown."""
    encoding: str = ""
    """The code page, should the file not be Unicode."""

    def over(self, earlier: "RosterMapping") -> "RosterMapping":
        """A target that moves to another column leaves its codes behind."""
        moved = {to for name, to in self.columns.items() if earlier.columns.get(name) != to}
        columns = {name: to for name, to in earlier.columns.items() if to not in moved - {IGNORE}}
        moved |= {to for name, to in earlier.columns.items() if self.columns.get(name, to) != to}
        codes = {to: known for to, known in earlier.codes.items() if to not in moved}
        codes |= {to: codes.get(to, {}) | new for to, new in self.codes.items()}
        return RosterMapping(columns | self.columns, codes, self.encoding or earlier.encoding)

    def without(self, given: "RosterMapping") -> "RosterMapping":
        """What is left once the part that was `given` is taken away."""
        columns = {name: to for name, to in self.columns.items() if name not in given.columns}
        codes = {
            to: {code: v for code, v in known.items() if code not in given.codes.get(to, {})}
            for to, known in self.codes.items()
        }
        return RosterMapping(columns, codes, "" if given.encoding else self.encoding)

    def __str__(self) -> str:
        """As it would be given to --column."""
        parts = [f'{to}="{heading}"' for heading, to in self.columns.items()]
        parts += [f"{to}:{c}={v}" for to, known in self.codes.items() for c, v in known.items()]
        return ", ".join(parts)


def parse(options: Iterable[str], plan: Plan, encoding: str = "") -> RosterMapping:
    """From texts such as `gender=Q4` and `gender:1=female`."""
    known, mapping = targets(plan), RosterMapping(encoding=encoding)
    names = {squeezed(name): name for name in (IGNORE, *known)}
    for option in options:
        left, equals, right = (part.strip() for part in option.partition("="))
        name, colon, code = (part.strip() for part in left.partition(":"))
        if not (equals and (code if colon else right)):
            raise MusterError(
                f"'{option}' is not understood. Name a column as gender=HEADING, and give a "
                "code its meaning as gender:1=female."
            )
        if (target := names.get(squeezed(name))) is None:
            raise MusterError(
                f"A column cannot be read as '{name}'. Choose from: {', '.join(names.values())}."
            )
        if not colon:
            if mapping.columns.setdefault(right, target) != target:
                raise MusterError(f"The column '{right}' is given two meanings. Give it one.")
        elif target in known and known[target].kind in CODED:
            mapping.codes.setdefault(target, {})[code] = right
        else:
            raise MusterError(f"'{target}' has no set values, so it takes no codes.")
    return mapping


@dataclass(frozen=True)
class Remembered:
    header: frozenset[str]
    """A digest of each heading."""
    mapping: RosterMapping

    def fits(self, titles: Sequence[str]) -> bool:
        """A form may have gained or lost questions. Another form's codes must not be used."""
        header = _digests(titles)
        is_same_form = header <= self.header or self.header <= header
        read = {title for title, to in self.mapping.columns.items() if to != IGNORE}
        return is_same_form and read <= set(titles)

    def gained(self, titles: Sequence[str]) -> list[str]:
        return [title for title in titles if not _digests([title]) <= self.header]


def recall(study: Study) -> list[Remembered]:
    """The latest first, without what the plan no longer asks for."""
    kept = msgspec.json.decode(study.station.recall(_KEY) or "[]", type=list[Remembered])
    known = {IGNORE, *targets(study.plan)}
    return [each for each in kept if {*each.mapping.columns.values(), *each.mapping.codes} <= known]


def remember(study: Study, titles: Sequence[str], mapping: RosterMapping) -> None:
    codes = {
        to: {code: value for code, value in known.items() if len(code) <= _LONGEST_CODE}
        for to, known in mapping.codes.items()
    }
    before = recall(study)
    kept = [each for each in before if not each.fits(titles)]
    if mapping != RosterMapping():
        kept.insert(0, Remembered(_digests(titles), replace(mapping, codes=codes)))
    if kept != before:
        study.station.remember(_KEY, msgspec.json.encode(kept[:_MOST_KEPT]).decode())


def _digests(titles: Sequence[str]) -> frozenset[str]:
    """Not the headings themselves: in a file without a header, they would be a person."""
    return frozenset(hashlib.sha256(title.encode()).hexdigest()[:6] for title in titles)
