"""The part of a plan that says who takes part, and what is asked of them."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from muster_station.plan.values import Range, Section, Text, fold_key

DECLINED = "declined"
HABITUATION = ("never", "rarely", "monthly", "weekly", "daily")
FieldName = Annotated[str, StringConstraints(to_lower=True, pattern=r"^[A-Za-z]\w{0,39}$")]


@dataclass(frozen=True)
class Scale:
    """A ready-made field, whose classes are numbered from 1."""

    classes: int
    bands: tuple[int, ...]
    colours: tuple[str, ...] = ()
    credit: str = ""


_MONK = "#f6ede4 #f3e7db #f7ead0 #eadaba #d7bd96 #a07e56 #825c43 #604134 #3a312a #292420"
SCALES = {
    "monk": Scale(
        10, (4, 7), tuple(_MONK.split()), "Monk Skin Tone Scale, by Ellis Monk (CC BY 4.0)"
    ),
    "cst": Scale(10, (4, 7)),
    "fitzpatrick": Scale(6, (3, 5)),
}


class DemographicField(Range):
    """Something recorded about each subject. "declined" is always a value."""

    kind: Literal["choice", "integer"] = "choice"
    """A "choice" from a list, or an "integer". There is no free text, which could hold a name."""
    scale: Literal["monk", "cst", "fitzpatrick"] | None = None
    """Makes it a ready-made field of skin tone: "monk" (1 to 10, with swatches), "cst" (1 to 10)
    or "fitzpatrick" (1 to 6). Each has three bands, unless `bands` says otherwise."""
    choices: tuple[str, ...] = ()
    """The values of a choice."""
    bands: tuple[int, ...] = ()
    """Where an integer's groups begin, for breakdowns and quotas: [30, 50] makes three."""
    quotas: dict[str, Annotated[int, Field(ge=0)]] = {}
    """Subjects wanted per choice or band, such as "30-49" or "50+"."""

    @model_validator(mode="before")
    @classmethod
    def _ready_made(cls, table: Any) -> Any:
        given = {fold_key(k): v for k, v in table.items()} if isinstance(table, dict) else {}
        if not (scale := SCALES.get(str(given.get("scale")).strip().casefold())):
            return table
        usual = {"kind": "integer", "least": 1, "most": scale.classes, "bands": scale.bands}
        return {key: value for key, value in usual.items() if key not in given} | table

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.scale:
            classes = SCALES[self.scale].classes
            if (self.kind, self.least, self.most) != ("integer", 1, classes) or self.choices:
                raise ValueError(f"It runs from 1 to {classes}. Give only 'scale'.")
            if not all(1 < edge <= classes for edge in self.bands):
                raise ValueError(f"The 'bands' of this scale begin at 2 to {classes}.")
        if self.kind == "choice" and not self.choices:
            raise ValueError("A choice needs 'choices'. For a number, write kind = \"integer\".")
        if list(self.bands) != sorted(set(self.bands)):
            raise ValueError("List 'bands' in rising order.")
        known = {group.casefold() for group in self.groups}
        if unknown := [group for group in self.quotas if group.casefold() not in known]:
            raise ValueError(f"'quotas' names {unknown}, but the groups are {list(self.groups)}.")
        return self

    @property
    def groups(self) -> tuple[str, ...]:
        if self.kind == "choice":
            return self.choices
        if not self.bands:
            return ("all",)
        if self.scale:
            spans = pairwise((1, *self.bands, SCALES[self.scale].classes + 1))
            return tuple(f"{a}-{b - 1}" if b - a > 1 else str(a) for a, b in spans)
        inner = (f"{a}-{b - 1}" for a, b in pairwise(self.bands))
        return (f"under {self.bands[0]}", *inner, f"{self.bands[-1]}+")

    def group_of(self, value: str | int) -> str:
        if self.kind == "choice" or not str(value).lstrip("-").isdigit():
            return str(value)
        return self.groups[sum(int(value) >= edge for edge in self.bands)]


def _usual_fields() -> dict[str, DemographicField]:
    return {
        "age": DemographicField(kind="integer", least=0, most=120, bands=(30, 50)),
        "gender": DemographicField(choices=("female", "male", "other")),
    }


class Crew(Section):
    size: Annotated[int, Field(ge=1, le=99_999)] = 150
    """How many subjects the lab means to recruit."""
    pin: bool = True
    """Check-in needs the subject's PIN as well as the badge."""
    photograph: bool = False
    """Check-in shows a photograph of each subject who agrees to one. It is kept in the vault."""
    pair_relatives: bool = False
    """Whether relatives may be each other's impostor targets."""
    real_users: Literal["unstated", "practised", "new", "mixed"] = "unstated"
    """Whether the application's users are mostly "practised", mostly "new", or "mixed" (7.2.2)."""
    language: str = "en"
    """The language of the subject's screen, unless a subject has another."""
    fields: dict[FieldName, DemographicField] = Field(default_factory=_usual_fields, max_length=500)
    """The demographic fields. No others can be entered."""

    def lacking(self, name: str, scales: tuple[str, ...] = ()) -> str:
        """What to do if there is no such field, or it is on none of these scales."""
        if name not in self.fields:
            return f"Add the field '{name}' to the plan."
        if scales and self.fields[name].scale not in scales:
            return f"Record '{name}' with scale = \"{scales[0]}\"."
        return ""


class Consent(Section):
    version: Annotated[str, Field(coerce_numbers_to_str=True)] = "1"
    """Change it with the text, and every subject is asked again."""
    text: Text = ""
    """What the subject reads, a page at a time, before the questions. A line that begins with #
    is a heading, as is a short one with no full stop."""
    signature: Literal["none", "screen", "paper"] = "none"
    """Whether consent is signed: "none", on the subject's "screen", or on "paper" before a
    witness. The operator can always turn to paper."""
    age: Annotated[int, Field(ge=0, le=30)] = 18
    """The age of consent. It is held against the field `age`, or else the operator is asked.
    With 0, age is not checked."""
    minors: Literal["refused", "guardian"] = "refused"
    """Below that age the visit is "refused", or a "guardian" answers."""
