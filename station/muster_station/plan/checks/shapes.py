"""What the plan's model allows at each place, for error messages and for the editor's forms."""

from collections.abc import Iterator
from typing import Any, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo


def members(annotation: Any) -> Iterator[Any]:
    """The types that an annotation allows, without None and without constraints."""
    if hasattr(annotation, "__metadata__"):
        yield from members(annotation.__origin__)
    elif getattr(get_origin(annotation), "__name__", "") in ("Union", "UnionType"):
        for member in get_args(annotation):
            yield from members(member)
    elif annotation is not type(None):
        yield annotation


def section_of(annotation: Any) -> type[BaseModel] | None:
    tables = (m for m in members(annotation) if not get_origin(m) and isinstance(m, type))
    return next((table for table in tables if issubclass(table, BaseModel)), None)


def entry_of(annotation: Any) -> Any:
    """What a list, or a table of named things, holds."""
    held = [a for a in get_args(next(members(annotation))) if a is not ...]
    return held[-1] if held else Any


def type_at(annotation: Any, location: tuple[str | int, ...]) -> Any:
    for part in location:
        if section := section_of(annotation):
            field = section.model_fields.get(str(part))
            annotation = field.annotation if field else Any
        else:
            annotation = entry_of(annotation)
    return annotation


def field_at(model: type[BaseModel], location: tuple[str | int, ...]) -> FieldInfo | None:
    """None for an entry of a list, or of a table of named things."""
    section = section_of(type_at(model, location[:-1]))
    return section.model_fields.get(str(location[-1])) if section else None
