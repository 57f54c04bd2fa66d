"""Writes the plan and command references, and the data dictionary, from the code: `make docs`."""

import inspect
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_origin

import click
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from muster_app.cli.main import main
from muster_station.plan.checks import shapes
from muster_station.plan.model import Plan
from muster_station.store.db import dictionary

DOCS = Path(__file__).parents[1] / "docs"
MARK = "<!-- What follows is generated from the code by `make docs`. -->\n"
_INLINE = ("Duration", "Range", "DriverPlan", "Withheld")


def plan_reference(model: type[BaseModel] = Plan, path: str = "", heading: str = "") -> str:
    rows, below = [], []
    for key, field in model.model_fields.items():
        kind = get_origin(next(shapes.members(field.annotation)))
        held = shapes.entry_of(field.annotation) if kind in (dict, tuple) else field.annotation
        table = shapes.section_of(held)
        if table is None or table.__name__ in _INLINE:
            meaning = " ".join((field.description or "").split())
            rows.append(f"| `{key}` | {_default(field)} | {meaning} |\n")
        else:
            name = f"{path}{key}" + (".NAME" if kind is dict else "")
            below.append(
                plan_reference(table, f"{name}.", f"[[{name}]]" if kind is tuple else f"[{name}]")
            )
    title = f"`{heading}`" if heading else "At the top"
    about = inspect.cleandoc(model.__dict__.get("__doc__") or "") if heading else ""
    table_text = "| Key | Default | Meaning |\n|---|---|---|\n" + "".join(rows) if rows else ""
    own = "\n".join(filter(None, (f"\n### {title}\n", about and f"{about}\n", table_text)))
    return (own if rows else "") + "".join(below)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value: Any = field.get_default(call_default_factory=True)
    if isinstance(value, BaseModel):
        given = value.model_dump(exclude_defaults=True).items()
        return " ".join(f"`{key} = {json.dumps(held)}`" for key, held in given)
    return "" if value in (None, "", (), {}) else f"`{json.dumps(value)}`"


def command_reference() -> str:
    return "".join(_help(click.Context(main, info_name="muster", terminal_width=96)))


def _help(context: click.Context) -> Iterator[str]:
    command = context.command
    yield f"\n## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            if found := command.get_command(context, name):
                yield from _help(click.Context(found, context, name, **found.context_settings))


def data_dictionary() -> str:
    lines = []
    for table in dictionary.tables().values():
        key = f" Its key is `{'`, `'.join(table.key)}`." if table.key else ""
        lines += ["", f"### {table.name}", "", table.about + key, ""]
        lines += ["| Column | Type | Meaning |", "|---|---|---|"]
        for name, column in table.columns.items():
            link = f", key to [{column.refers}](#{column.refers})" if column.refers else ""
            lines.append(f"| `{name}` | {column.exported_type}{link} | {column.meaning} |")
    return "\n".join([*lines, ""])


def pages() -> dict[Path, str]:
    made = {
        DOCS / "plan.md": plan_reference(),
        DOCS / "commands.md": command_reference(),
        DOCS / "exports.md": data_dictionary(),
    }
    return {
        page: page.read_text(encoding="utf-8").partition(MARK)[0] + MARK + text
        for page, text in made.items()
    }


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, encoding="utf-8")
