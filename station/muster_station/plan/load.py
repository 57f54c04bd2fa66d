"""Reads plan.toml, and refuses a faulty one with all its faults at once."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING

from muster_station.errors import MusterError
from muster_station.plan import toml_text

if TYPE_CHECKING:
    from muster_station.plan.model import Plan

PLAN_FILE = "plan.toml"


def read_plan_text(folder: Path) -> str:
    file = folder / PLAN_FILE
    if not file.is_file():
        raise MusterError(f"{folder} is not a study: it has no {PLAN_FILE}. See 'muster new'.")
    # Text pasted from a page or a mail has no-break spaces, which TOML does not take as blanks.
    return toml_text.read_text(file).replace("\xa0", " ")


def load_plan(folder: Path) -> "Plan":
    return parse_plan(read_plan_text(folder), str(folder / PLAN_FILE))


@functools.lru_cache(maxsize=32)
def parse_plan(text: str, source: str = PLAN_FILE) -> "Plan":
    # The model is slow to import, and the start screen is shown before it needs any plan.
    from muster_station.plan.checks.consistency import checked_plan  # noqa: PLC0415

    return checked_plan(text, source)
