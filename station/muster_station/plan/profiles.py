"""A profile: a test scheme's crew, counts and limits, in a file that a lab can copy and edit."""

import hashlib
import math
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path, PureWindowsPath
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from muster_station.errors import MusterError
from muster_station.plan import toml_text
from muster_station.plan.checks.faults import Fault, PlanError, explain, suggest
from muster_station.plan.crew import DECLINED, Crew, FieldName
from muster_station.plan.values import Range, Section
from muster_station.user_files.litter import is_litter

_FOLDER = files("muster_resources") / "profiles"
_Count = Annotated[int, Field(ge=1, le=99_999)]
_Each = Annotated[int, Field(ge=1, le=10_000)]
_Fraction = Annotated[float, Field(ge=0, le=1)]


class ProfileChoice(Section):
    """The test scheme whose limits the results are held against."""

    name: str = ""
    """A profile that comes with Muster, or the lab's own file, such as "attachments/ours.toml"."""
    checked: bool = False
    """The lab has checked the profile's limits against its own copy of the scheme."""

    @field_validator("name")
    @classmethod
    def _travels(cls, name: str) -> str:
        parts = PureWindowsPath(name).parts
        if is_file(name) and (parts[0] != "attachments" or ".." in parts):
            raise ValueError("Put the file in the study's 'attachments', which backups carry.")
        return name


class Criterion(Section):
    """What every kind of criterion has."""

    name: Annotated[str, Field(min_length=1, max_length=100)]
    source: str = ""
    edition: str = ""
    """This and `source` are the profile's, unless the criterion has its own."""
    optional: bool = False
    """It is judged, but the overall verdict does not rest on it."""


class CrewSize(Criterion):
    at_least: _Count
    genuine_each: _Each = 1
    """A subject counts after this many genuine transactions."""


class CrewShare(Criterion):
    field: FieldName
    choice: str = ""
    values: Range | None = None
    scales: tuple[str, ...] = ()
    """If given, the field must be on one of these."""
    at_least: _Fraction = 0
    at_most: _Fraction = 1

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if bool(self.choice) == (self.values is not None):
            raise ValueError("Give either a 'choice', or 'values' = { least = 18, most = 30 }.")
        if self.at_least > self.at_most:
            raise ValueError("'at_least' is above 'at_most'. Swap them.")
        return self

    def subjects(self, crew: int) -> tuple[int, int]:
        """The fewest and the most that the group may have."""
        least, most = (round(share * crew, 9) for share in (self.at_least, self.at_most))
        return math.ceil(least), math.floor(most)

    def lacking(self, crew: Crew) -> str:
        """What to do if nobody could be in the group, whose share would then always be 0%."""
        if lacking := crew.lacking(self.field, self.scales):
            return lacking
        field = crew.fields[self.field]
        if field.kind == "integer":
            is_usable = self.values is not None or self.choice.isdecimal()
            return "" if is_usable else f"'{self.field}' is a number, so give the share 'values'."
        if any(map(self.holds, (*field.choices, DECLINED))):
            return ""
        return f"Give the share a 'choice' that '{self.field}' has: {', '.join(field.choices)}."

    def holds(self, value: object) -> bool:
        if self.values is None:
            return str(value).casefold() == self.choice.casefold()
        return isinstance(value, int) and self.values.holds(value)


class Limited(Criterion):
    at_most: Annotated[float, Field(ge=0, lt=1)] | None = None
    below: Annotated[float, Field(gt=0, lt=1)] | None = None

    @model_validator(mode="after")
    def _one_limit(self) -> Self:
        if sum(limit is not None for limit in self._limits) != 1:
            raise ValueError("Give one limit, such as at_most = 0.05 for 5%.")
        return self

    @property
    def _limits(self) -> tuple[float | None, ...]:
        return self.at_most, self.below

    @property
    def limit(self) -> float:
        return next(limit for limit in self._limits if limit is not None)

    def allows(self, value: float) -> bool:
        return value <= self.limit if self.below is None else value < self.below


class RateLimit(Limited):
    """It is judged by the upper limit of the rate's interval."""

    measure: Literal["fte", "fta", "fnmr", "fmr", "frr", "far", "gfrr", "gfar"]
    offline: bool = False
    """FMR or FAR is taken from the offline cross-comparison of the genuine samples."""
    field: FieldName | None = None
    """The limit holds in each group of this field."""
    times_overall: Annotated[float, Field(gt=1, le=1000)] | None = None
    """With `field`, a limit on a group's rate divided by everyone's."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.offline and self.measure not in ("fmr", "far"):
            raise ValueError("Only FMR and FAR can be taken from offline comparisons.")
        if self.times_overall and not self.field:
            raise ValueError("'times_overall' needs a 'field', such as \"gender\".")
        return self

    @property
    def _limits(self) -> tuple[float | None, ...]:
        return self.at_most, self.below, self.times_overall


class AttackLimit(Limited):
    """It is judged by the IAPAR counted, once every count is reached."""

    level: Literal["A", "B", "C"] | None = None
    """Only species of this level."""
    pooled: bool = False
    """Over all attacks together, and not the worst species."""
    species: Annotated[int, Field(ge=1, le=100)] = 1
    sources: _Count
    attacks_each: _Each
    """For each species and source."""


class Profile(Section):
    title: Annotated[str, Field(min_length=1, max_length=100)]
    source: Annotated[str, Field(min_length=1)]
    edition: Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]
    checked: bool = False
    """In a lab's own file, the same tick as in the plan."""
    confidence: Annotated[float, Field(ge=0.5, lt=1)] = 0.95
    sides: Literal[1, 2] = 1
    method: Literal["default", "korn-graubard", "variance", "bootstrap", "wilson"] = "default"
    not_judged: tuple[str, ...] = ()
    """What else the scheme asks, which the lab must see to."""
    crew: CrewSize | None = None
    shares: Annotated[tuple[CrewShare, ...], Field(max_length=100)] = ()
    rates: Annotated[tuple[RateLimit, ...], Field(max_length=100)] = ()
    attacks: Annotated[tuple[AttackLimit, ...], Field(max_length=100)] = ()

    @model_validator(mode="after")
    def _has_limits(self) -> Self:
        if all(limit.optional for limit in (*self.rates, *self.attacks)):
            raise ValueError("It sets no limit. Add one under [[rates]] or [[attacks]].")
        return self


@dataclass(frozen=True)
class ProfileFile:
    name: str
    profile: Profile
    sha256: str
    """Of its text, so that a verdict can be traced to the limits that gave it."""
    is_shipped: bool


def profile_names() -> list[str]:
    names = (file.name for file in _FOLDER.iterdir() if not is_litter(file.name))
    return sorted(name.removesuffix(".toml") for name in names if name.endswith(".toml"))


def is_file(name: str) -> bool:
    return name.casefold().endswith(".toml") or "/" in name or "\\" in name


def profile_text(name: str, folder: Path = Path()) -> str:
    """Of a shipped profile, or of a file that is named from `folder`."""
    if is_file(name):
        if not (file := folder / name.replace("\\", "/")).is_file():
            raise MusterError(f"There is no profile {file}. Check its name.")
        return toml_text.read_text(file).replace("\xa0", " ")
    if (known := _shipped(name)) not in profile_names():
        raise MusterError(f"There is no profile '{name}'. {suggest(known, profile_names())}")
    return _FOLDER.joinpath(f"{known}.toml").read_text(encoding="utf-8")


def load_profile(name: str, folder: Path = Path()) -> ProfileFile:
    text = profile_text(name, folder)
    try:
        profile = Profile.model_validate(toml_text.parse(text))
    except toml_text.BadToml as error:
        raise PlanError(name, [Fault((), str(error))]) from None
    except ValidationError as error:
        raise PlanError(name, explain(error, Profile)) from None
    digest = hashlib.sha256("\n".join(text.splitlines()).encode()).hexdigest()
    shown = PureWindowsPath(name).name if is_file(name) else _shipped(name)
    return ProfileFile(shown, profile, digest, not is_file(name))


def _shipped(typed: str) -> str:
    return "-".join(typed.casefold().replace("+", " plus").replace("_", " ").split())
