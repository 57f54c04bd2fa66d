"""The kinds of value that a plan is made of."""

import re
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

_NAME = re.compile(r"[^\W_][\w .+-]{0,39}")


class Section(BaseModel):
    """A frozen table of the plan. Keys and choices ignore letter case."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _ignore_case(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        folded = {}
        for written, value in table.items():
            key = fold_key(written)
            if key not in cls.model_fields:
                key = written
            elif key in folded:
                raise ValueError(f"'{key}' is given twice. Keep one.")
            else:
                value = _as_meant(value, cls.model_fields[key].annotation)
            folded[key] = value
        return folded


def fold_key(written: str) -> str:
    return written.casefold().replace("-", "_")


def _as_meant(value: Any, annotation: Any) -> Any:
    if isinstance(value, str):
        choice = fold_key(value.strip().replace(" ", "_"))
        return next(
            (known for known in choices(annotation) if fold_key(str(known)) == choice), value
        )
    if isinstance(value, bool) and {int, float} & {annotation, *get_args(annotation)}:
        return str(value).lower()  # Refused, where pydantic would take it for 0 or 1.
    return value


def choices(annotation: Any) -> tuple[Any, ...]:
    """The values of a Literal, even if it may be left out. Any other type has none."""
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    parts = get_args(annotation)
    return choices(parts[0]) if parts[1:] == (type(None),) else ()


def check_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise ValueError("A name has up to 40 letters, digits, spaces and the signs . + - _")
    return name


Name = Annotated[str, AfterValidator(check_name)]
Seconds = Annotated[float, Field(ge=0, le=86_400)]
Count = Annotated[int, Field(ge=0, le=200)]
Limit = Annotated[int, Field(ge=1, le=50)]
Share = Annotated[float, Field(gt=0, lt=1)]
Text = str | dict[str, str]
"""One text for everyone, or a text per language code."""


class Range(Section):
    least: float | None = None
    """The lowest value allowed."""
    most: float | None = None
    """The highest value allowed."""

    @model_validator(mode="after")
    def _in_order(self) -> "Range":
        if self.least is not None and self.most is not None and self.least > self.most:
            raise ValueError("'least' is above 'most'. Swap them.")
        return self

    def holds(self, value: float) -> bool:
        return (self.least is None or value >= self.least) and (
            self.most is None or value <= self.most
        )


def in_language(text: Text, language: str) -> str:
    """The text in this language, or else in the first one given."""
    if isinstance(text, str):
        return text
    return text.get(language) or next(iter(text.values()), "")
