"""A plan can name any program, so the user approves each plug-in before it first runs here.

Approval is kept in the user's own settings, never in the study, and covers one folder and the
content of the files that the plan names.
"""

import hashlib
import json
import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from muster_station.errors import Unavailable
from muster_station.plan.model import Plan
from muster_station.plan.systems import DriverPlan
from muster_station.user_settings import settings_folder


@dataclass(frozen=True)
class PlugIn:
    """What will run."""

    runs: str
    settings: str
    folder: str
    files: tuple[tuple[str, str], ...]
    """The files that the plan names, each with its SHA-256."""

    @property
    def digest(self) -> str:
        """Of its files' content alone, so that it survives a move. Empty if it has no files."""
        digests = [digest for _, digest in self.files]
        if len(digests) > 1:
            return hashlib.sha256("".join(digests).encode()).hexdigest()
        return "".join(digests)

    def __str__(self) -> str:
        lines = [self.runs, f"  in {self.folder}", f"  with the settings {self.settings}"]
        return "\n".join(
            lines + [f"  {file} (SHA-256 {digest[:16]}…)" for file, digest in self.files]
        )


def describe(driver: DriverPlan, folder: Path) -> PlugIn:
    folder = folder.resolve()
    named = [driver.python.rpartition(":")[0]] if driver.python else driver.command
    files = [folder / name for name in named if os.path.isfile(folder / name)]  # noqa: PTH113
    return PlugIn(
        # As JSON, control characters cannot hide part of a command from the person approving it.
        json.dumps(
            f"Python class {driver.python}" if driver.python else shlex.join(driver.command)
        )[1:-1],
        json.dumps(driver.settings, default=str),
        str(folder),
        tuple((str(file), hashlib.sha256(file.read_bytes()).hexdigest()) for file in files),
    )


def unapproved(plan: Plan, folder: Path) -> list[PlugIn]:
    named = (describe(driver, folder) for driver in plan.drivers.values() if driver.is_plug_in)
    return [plug_in for plug_in in dict.fromkeys(named) if not _mark(plug_in).exists()]


def approve(plug_in: PlugIn) -> None:
    mark = _mark(plug_in)
    mark.parent.mkdir(parents=True, exist_ok=True)
    mark.write_text(f"{plug_in}\n", encoding="utf-8")


def require(driver: DriverPlan, folder: Path) -> str:
    """Gives the digest of the plug-in, if it is approved as it is now."""
    plug_in = describe(driver, folder)
    if not _mark(plug_in).exists():
        raise Unavailable(
            f"This plug-in is new or has changed, and you have not approved it:\n{plug_in}\n"
            "To approve it, press Check again under Equipment, or run 'muster check'."
        )
    return plug_in.digest


def _mark(plug_in: PlugIn) -> Path:
    return settings_folder() / "approved" / hashlib.sha256(repr(plug_in).encode()).hexdigest()
