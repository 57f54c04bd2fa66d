"""Changes to the text of plan.toml that keep its comments and its layout.

The text only has to be TOML: a plan is often faulty half-way through an edit.
"""

import copy
import difflib
import re
from collections.abc import Iterable, Mapping
from typing import Any

import tomlkit
from pydantic import BaseModel
from tomlkit.exceptions import TOMLKitError

from muster_station.errors import MusterError
from muster_station.plan import toml_text
from muster_station.plan.checks.faults import Fault, Location
from muster_station.plan.checks.shapes import field_at
from muster_station.plan.model import Plan
from muster_station.plan.templates import template_text
from muster_station.plan.values import check_name, fold_key

SYSTEM_KINDS = {
    "Fingerprint reader": ("fingerprint", "fingerprint"),
    "Camera": ("face", "face"),
    "Microphone": ("multimodal", "voice"),
    "Closed device, keyed by the operator": ("door", "terminal"),
    "Phone": ("phone", "phone"),
    "Simulated system": ("simulated", "finger-a"),
}
"""What a new system can start as: a template, and a system in it."""


def value_at(table: Any, location: Location) -> Any:
    """What the plan gives there, or else the default. None if there is neither."""
    for depth in range(1, len(location) + 1):
        if _written(table, location[:depth]) is None:
            return _written(default_at(location[:depth]), location[depth:])
    return _written(table, location)


def set_value(text: str, location: Location, value: Any) -> str:
    """None removes the key. The index after a list's last adds an entry."""
    before = toml_text.parse(text)
    table = copy.deepcopy(before)
    # Writing into a table that is left to its default must not lose the rest of that default.
    for outer in (location[:depth] for depth in range(1, len(location))):
        if _written(table, outer) is None and (rest := default_at(outer, explicit=True)):
            _put(table, outer, rest)
    _put(table, location, value)
    if table == before:
        return text
    for headings in (True, False):
        try:
            document = tomlkit.parse(text)
            _follow(document, before, table, headings=headings)
            edited = _with_leading_comments(text, tomlkit.dumps(document))
        except (TOMLKitError, ValueError):
            continue
        if _says(edited, table):
            return edited
    raise MusterError(f"{Fault(location, '').key} cannot be changed here. Change it under Text.")


def add_entry(text: str, location: Location, name: str, value: Any) -> str:
    """Add to a table of named things, such as the sensors."""
    _check_new(text, location, name)
    return set_value(text, (*location, name), value)


def add_system(text: str, name: str, kind: str) -> str:
    """A system as a template has it, comments and all."""
    _check_new(text, ("systems",), name)
    template, model = SYSTEM_KINDS[kind]
    sections = _sections(_renamed(template_text(template), model, name))
    own = f"[systems.{tomlkit.key(name).as_string()}"
    part = "".join(section for section in sections if section.startswith((f"{own}]", f"{own}.")))
    system = toml_text.parse(part)["systems"][name]
    table, held = toml_text.parse(text), _sections(text)
    _put(table, ("systems", name), system)
    place = max((i + 1 for i, s in enumerate(held) if s.startswith("[systems.")), default=len(held))
    edited = f"{''.join(held[:place]).rstrip()}\n\n{part.rstrip()}\n\n{''.join(held[place:])}"
    return edited if _says(edited, table) else set_value(text, ("systems", name), system)


def rename_system(text: str, old: str, new: str) -> str:
    _check_new(text, ("systems",), new, but=old)
    table = toml_text.parse(text)
    systems = _written(table, ("systems",))
    systems[new] = systems.pop(old)
    edited = _renamed(text, old, new)
    if not _says(edited, table):
        edited = set_value(set_value(text, ("systems", new), systems[new]), ("systems", old), None)
    for index in _claims_on(text, old):
        edited = set_value(edited, ("claims", index, "system"), new)
    return _follow_system(edited, old, new)


def remove_system(text: str, name: str) -> str:
    """Its claims go with it."""
    for index in reversed(_claims_on(text, name)):
        text = set_value(text, ("claims", index), None)
    return set_value(_follow_system(text, name, None), ("systems", name), None)


def _follow_system(text: str, old: str, new: str | None) -> str:
    """Rename or remove a system where the conditions and the visits name it."""
    table = toml_text.parse(text)
    conditions, visits = _written(table, ("conditions",)), _written(table, ("visits",))
    for name in conditions if isinstance(conditions, dict) else ():
        at: Location = ("conditions", name, "systems")
        if isinstance(listed := _written(table, at), list) and old in listed:
            # With no system left it would apply to all, so the stale name stays, as a fault.
            renamed = [one for one in (new if one == old else one for one in listed) if one]
            text = set_value(text, at, renamed or listed)
    for index in range(len(visits) if isinstance(visits, list) else 0):
        at = ("visits", index, "systems")
        if (counts := _written(table, (*at, old))) is not None:
            text = set_value(text, (*at, old), None)
            text = set_value(text, (*at, new), counts) if new else text
    return text


def _claims_on(text: str, system: str) -> list[int]:
    claims = _written(toml_text.parse(text), ("claims",)) or []
    return [index for index, claim in enumerate(claims) if _written(claim, ("system",)) == system]


def _check_new(text: str, location: Location, name: str, but: str = "") -> None:
    held = value_at(toml_text.parse(text), location) or {}
    check_new_name(name, (other for other in held if other != but))


def check_new_name(name: str, taken: Iterable[str]) -> None:
    try:
        check_name(name)
    except ValueError as error:
        raise MusterError(str(error)) from None
    if any(fold_key(name) == fold_key(other) for other in taken):
        raise MusterError(f"There is a '{name}' already. Choose another name.")


def _sections(text: str) -> list[str]:
    return re.split(r"(?m)^(?=\[)", text)


def _renamed(text: str, old: str, new: str) -> str:
    heading = rf"(?m)^\[systems\.([\"']?){re.escape(old)}\1(?=[.\]])"
    return re.sub(heading, lambda _: f"[systems.{tomlkit.key(new).as_string()}", text)


def _says(text: str, table: Mapping[str, Any]) -> bool:
    try:
        return toml_text.parse(text) == table
    except toml_text.BadToml:
        return False


def _key(table: Mapping[str, Any], wanted: str) -> str:
    """The key as the file spells it."""
    alike = (key for key in table if fold_key(key) == fold_key(wanted))
    return wanted if wanted in table else next(alike, wanted)


def _written(table: Any, location: Location) -> Any:
    for part in location:
        if isinstance(table, dict) and isinstance(part, str):
            table = table.get(_key(table, part))
        elif isinstance(table, list) and isinstance(part, int) and part < len(table):
            table = table[part]
        else:
            return None
    return table


def default_at(location: Location, *, explicit: bool = False) -> Any:
    """The key's default. With `explicit`, only what an empty table would not give as well."""
    field = field_at(Plan, location)
    if field is None or field.is_required():
        return None
    return _plain(field.get_default(call_default_factory=True), explicit)


def _plain(value: Any, explicit: bool) -> Any:
    if isinstance(value, BaseModel):
        keys = [k for k in type(value).model_fields if k in value.model_fields_set or not explicit]
        value = {key: getattr(value, key) for key in keys}
    if isinstance(value, dict):
        return {key: _plain(held, explicit) for key, held in value.items()}
    return [_plain(held, explicit) for held in value] if isinstance(value, tuple) else value


def _put(table: Any, location: Location, value: Any) -> None:
    part, rest = location[0], location[1:]
    key = _key(table, part) if isinstance(part, str) else part
    held = _written(table, (key,))
    if rest:
        kind = list if isinstance(rest[0], int) else dict
        inner = held if isinstance(held, kind) else kind()
        _put(inner, rest, value)
        if not inner and (held is not inner or kind is list):
            value = None if held is inner else held
        else:
            value = inner
    if value is None:
        if held is not None:
            del table[key]
    elif isinstance(table, list) and held is None:
        table.append(value)
    else:
        table[key] = value


def _follow(written: Any, old: Any, new: Any, *, headings: bool) -> None:
    """Make the document's table or list say `new`, touching only what differs from `old`."""
    if isinstance(old, list):
        for index, (was, wanted) in enumerate(zip(old, [*new, None], strict=False)):
            if was != wanted and len(new) < len(old):
                del written[index]
                return
            if was != wanted:
                _follow(written[index], was, wanted, headings=headings)
        for added in new[len(old) :]:
            written.append(_item(added, headings))
        return
    for key in old.keys() - new.keys():
        del written[key]
    for key, wanted in new.items():
        was = old.get(key)
        if was == wanted and type(was) is type(wanted):
            continue
        tables = isinstance(was, dict) and isinstance(wanted, dict) and wanted
        if tables or (_is_list_of_tables(was) and _is_list_of_tables(wanted)):
            _follow(written[key], was, wanted, headings=headings)
        else:
            written[key] = _item(wanted, headings and was is None)


def _is_list_of_tables(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)


def _item(value: Any, headings: bool) -> Any:
    if _is_list_of_tables(value) and headings:
        tables = tomlkit.aot()
        tables.extend(_item(entry, headings) for entry in value)
        return tables
    if isinstance(value, list):
        listed = tomlkit.array()
        listed.extend(_item(entry, False) for entry in value)
        return listed
    if not isinstance(value, dict):
        return value
    table = tomlkit.table() if headings else tomlkit.inline_table()
    table.update({key: _item(held, False) for key, held in value.items()})
    return table


def _with_leading_comments(before: str, after: str) -> str:
    """tomlkit drops the comments above a heading along with the table before them."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    steps = difflib.SequenceMatcher(None, old, new).get_opcodes()
    for step, start, end, place, _ in reversed(steps):
        lost = re.search(r"(?m)^\n(#.*\n)+\n*\Z", "".join(old[start:end]))
        if step == "delete" and lost:
            new.insert(place, lost[0])
    return "".join(new)
