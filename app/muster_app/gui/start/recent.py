"""The studies that this user opened last."""

import contextlib
import json
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from muster_station.clock import Clock
from muster_station.errors import MusterError
from muster_station.plan.load import PLAN_FILE, load_plan
from muster_station.user_settings import settings_folder

_KEPT = 12


@dataclass(frozen=True)
class Recent:
    folder: Path
    opened: datetime
    title: str
    found: bool
    """One that is not found stays listed: it may be on a drive that is not plugged in."""


def studies() -> list[Recent]:
    """The latest first."""
    return [
        Recent(folder, opened, _title(folder), (folder / PLAN_FILE).is_file())
        for folder, opened in _read().items()
    ]


def remember(folder: Path) -> None:
    folder = folder.resolve()
    others = {known: opened for known, opened in _read().items() if known != folder}
    _write({folder: Clock().date(), **others})


def forget(folder: Path) -> None:
    _write({known: opened for known, opened in _read().items() if known != folder})


def _title(folder: Path) -> str:
    try:
        return load_plan(folder).title
    except (MusterError, OSError):
        return folder.name


def _read() -> dict[Path, datetime]:
    """The list is only a convenience, so a damaged one counts as empty."""
    try:
        listed = json.loads((settings_folder() / "recent.json").read_bytes())
        return {Path(folder): datetime.fromisoformat(opened) for folder, opened in listed}
    except (OSError, ValueError, TypeError):
        return {}


def _write(opened: dict[Path, datetime]) -> None:
    listed = [(str(folder), date.isoformat()) for folder, date in opened.items()][:_KEPT]
    with contextlib.suppress(OSError):
        settings_folder().mkdir(parents=True, exist_ok=True)
        (settings_folder() / "recent.json").write_text(json.dumps(listed), encoding="utf-8")
