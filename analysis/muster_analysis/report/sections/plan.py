"""Section 8: the plan as prose and tables. Its file is attached to the report."""

import tomllib
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from muster_analysis.export.issuing import without_secrets
from muster_analysis.presentation import cells
from muster_analysis.presentation.model import Cell, Value
from muster_analysis.report.writer import Writer
from muster_analysis.stats.wording import counted, words
from muster_analysis.suppliers import supplier_plan
from muster_station.plan.model import Plan
from muster_station.ports import UNITS, with_signs
from muster_station.store.snapshot import Snapshot

_Path = tuple[str, ...]
_SYSTEMS_A_TABLE = 4
_ONE_OF = {"visits": "Visit", "claims": "Claim", "combinations": "Combination"}
_WORDS = {
    "least": "minimum",
    "most": "maximum",
    "least_quality": "minimum quality",
    "least_attempts": "minimum attempts",
    "pin": "PIN",
    "barred": "visits counted after a failed enrolment",
    "sides": "sides of an interval",
    "fnmr_under": "FNMR under",
    "fmr_under": "FMR under",
    "en": "English",
    "de": "German",
    "genuine": "genuine transactions",
    "impostor": "impostor transactions",
    **{key: key.upper() for key in ("fnmr", "fmr", "iapmr", "apcer", "apnrr", "bpcer")},
}
_DEFAULT = Cell("default", tone="muted")


def write(out: Writer, study: Snapshot) -> None:
    out.section("8", "Full Test Plan")
    versions = study.plans.all()
    settings = [dict(_flat(_readable(out, one.plan))) for one in versions]
    current = versions[-1]
    out.say(_outline(out, current.plan, current.plan_version))
    out.say(
        "The tables give each setting that the plan makes. All others have Muster's defaults. The "
        "lab's declarations are in the sections that they concern, and the plan's file is attached."
    )
    if out.supplier:
        out.say(
            "The plan is shown without the other systems, the study's declarations and the lab's "
            "comments. Where the lab typed a text, it reads 'withheld'."
        )
    out.quoted("plan")
    shown = {path: text for path, text in settings[-1].items() if "declarations" not in path[:3]}
    out.heading("Systems")
    _systems(out, {path[1:]: text for path, text in shown.items() if path[0] == "systems"})
    out.heading("Crew, procedure and analysis")
    rows: list[list[Value]] = []
    for part in dict.fromkeys(path[0] for path in shown if path[0] not in ("systems", "title")):
        own = ((path, text) for path, text in shown.items() if path[0] == part)
        for index, (path, text) in enumerate(own):
            rows.append([cells.lead(_name(path[:1]), index), _name(path[1:]), text])
    out.table("The plan's other settings", ["Part", "Setting", "Value"], rows, "lww")
    if len(versions) > 1:
        out.heading("Earlier versions")
    for version, (old, new) in zip(versions[1:], pairwise(settings), strict=True):
        changed = (path for path in old | new if old.get(path) != new.get(path))
        title = f"version {version.plan_version}, of {cells.day(version.at)}"
        if not out.table(
            f"What changed in {title}",
            ["Setting", "Before", "After"],
            ([_name(p), old.get(p, cells.NONE), new.get(p, cells.NONE)] for p in changed),
            "www",
        ):
            out.say(f"No setting that is shown here changed in {title}.")


def _outline(out: Writer, plan: Plan, version: int) -> str:
    names = [n for n in plan.systems if not out.supplier or n in out.supplier.systems]
    text = (
        f"Version {version} of the plan tests {cells.listed(names) or 'other systems'} with a "
        f"crew of {plan.crew.size:,}, in {counted(len(plan.visits), 'visit')} each. Subjects "
        "enrol at the first visit."
    )
    if plan.conditions:
        varied = cells.listed(out.name("condition", name) for name in plan.conditions)
        text += f" The test varies {varied}."
    if species := plan.attacks.species:
        text += f" The test includes {len(species):,} species of presentation attack."
    return text


def _readable(out: Writer, plan: Plan) -> dict[str, Any]:
    """The keys that the lab set, as far as this reader may see them."""
    if out.supplier:
        return tomllib.loads(supplier_plan.text(out.supplier, plan))
    return plan.model_dump(mode="json", exclude_unset=True)


def _systems(out: Writer, settings: dict[_Path, str]) -> None:
    names = list(dict.fromkeys(path[0] for path in settings))
    for first in range(0, len(names), _SYSTEMS_A_TABLE):
        some = names[first : first + _SYSTEMS_A_TABLE]
        keys = list(dict.fromkeys(path[1:] for path in settings if path[0] in some))
        parts = [key[0] for key in keys]
        keys.sort(key=lambda key: parts.index(key[0]))
        out.table(
            f"Settings of {cells.listed(some)}",
            ["Setting", *some],
            ([_name(key), *(settings.get((n, *key), _DEFAULT) for n in some)] for key in keys),
            "l" + "w" * len(some),
        )


def _flat(value: Any, path: _Path = ()) -> Iterator[tuple[_Path, str]]:
    if isinstance(value, list) and len(path) == 1:
        for number, one in enumerate(value, 1):
            yield from _flat(one, (f"{_ONE_OF.get(path[0], path[0])} {number}",))
    elif isinstance(value, dict) and value and not value.keys() <= {"least", "most"}:
        for key, inner in value.items():
            yield from _flat(inner, (*path, key))
    elif value not in ({}, None, ""):
        is_secret = without_secrets(f"{path[-1]} = 0").endswith('"***"')
        yield path, "***" if is_secret else without_secrets(_text(value))


def _text(value: Any) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.12g}"
        case list():
            return ", ".join(map(_text, value)) or "none"
        case {"least": least, "most": most} if None not in (least, most):
            return f"{_text(least)} to {_text(most)}"
        case dict():
            known = ((key, one) for key, one in value.items() if one is not None)
            return ", ".join(
                f"at {key} {_text(one)}" if key in ("least", "most") else f"{key} = {_text(one)}"
                for key, one in known
            )
    return str(value)


def _name(path: _Path) -> str:
    def part(key: str) -> str:
        return _WORDS.get(key) or words(f"{key[:-2]} (s)" if key.endswith("_s") else key)

    text = ", ".join(
        part(key) for key in path if key not in ("settings", "fields", "levels") or key == path[-1]
    )
    if "limits" in path and path[-1] in UNITS:
        text += f" ({with_signs(UNITS[path[-1]])})"
    return text[:1].upper() + text[1:]
