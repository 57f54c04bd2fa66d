"""A plan can name any program, so the user approves each plug-in before it first runs here.

Approval is kept in the user's own settings, never in the study, and covers one folder and the
content of the files that the plan names.
"""

import hashlib
import json
import os
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from muster_station.errors import Unavailable
from muster_station.plan.model import Plan
from muster_station.plan.systems import DriverPlan
from muster_station.user_settings import settings_folder

_LARGE_BYTES = 2**24
_RECORDED = "Studies record its digest.\n"
"""Ends an approval. Those of Muster 0.1.0, which recorded no digests, lack it."""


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
    return PlugIn(
        # As JSON, control characters cannot hide part of a command from the person approving it.
        json.dumps(
            f"Python class {driver.python}" if driver.python else shlex.join(driver.command)
        )[1:-1],
        json.dumps(driver.settings, default=str),
        str(folder),
        tuple((str(file), _sha256(file)) for file in _watched(driver, folder)),
    )


def unwatched(driver: DriverPlan, folder: Path) -> list[str]:
    """Files that only its settings name. Muster cannot tell a model from the plug-in's own log."""
    watched = {file.resolve() for file in _watched(driver, folder)}
    return [
        text
        for text in dict.fromkeys(_texts(driver.settings))
        if os.path.isfile(folder / text) and (folder / text).resolve() not in watched  # noqa: PTH113
    ]


def _watched(driver: DriverPlan, folder: Path) -> list[Path]:
    code = [driver.python.rpartition(":")[0]] if driver.python else driver.command
    named = (folder / name for name in (*code, *driver.files))
    return [file for file in named if os.path.isfile(file)]  # noqa: PTH113


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)


def _sha256(file: Path) -> str:
    """A large file is read again only once its size or its times have changed."""
    found = file.stat()
    if found.st_size < _LARGE_BYTES:
        return _read_sha256(file)
    return _kept_sha256(file, (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns))


@lru_cache
def _kept_sha256(file: Path, state: tuple[int, ...]) -> str:
    return _read_sha256(file)


def _read_sha256(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def unapproved(plan: Plan, folder: Path) -> list[PlugIn]:
    return unapproved_of(plan.drivers.values(), folder)


def unapproved_of(drivers: Iterable[DriverPlan], folder: Path) -> list[PlugIn]:
    named = (describe(driver, folder) for driver in drivers if driver.is_plug_in)
    return [plug_in for plug_in in dict.fromkeys(named) if not _mark(plug_in).exists()]


def approve(plug_in: PlugIn) -> None:
    mark = _mark(plug_in)
    mark.parent.mkdir(parents=True, exist_ok=True)
    mark.write_text(f"{plug_in}\n{_RECORDED}", encoding="utf-8")


def require(driver: DriverPlan, folder: Path) -> tuple[str, str]:
    """Gives the plug-in's digest and its earlier one, if it is approved as it is now."""
    plug_in = describe(driver, folder)
    if not _mark(plug_in).exists():
        raise Unavailable(
            f"This plug-in is new or has changed, and you have not approved it:\n{plug_in}\n"
            "To approve it, press Check again under Equipment, or run 'muster check'. "
            "At a post, press Approve plug-ins."
        )
    return plug_in.digest, _earlier_digest(plug_in)


def _earlier_digest(plug_in: PlugIn) -> str:
    """Empty, unless Muster 0.1.0 last approved it with other files, and never with these.

    An approval holds only the start of each file's digest, so that of several cannot be given.
    """
    own, now = _mark(plug_in), str(plug_in).splitlines()
    if not own.read_text("utf-8", "replace").endswith(_RECORDED):
        return ""
    for mark in sorted(own.parent.iterdir(), key=lambda mark: mark.stat().st_mtime, reverse=True):
        text = mark.read_text("utf-8", "replace")
        then = text.splitlines()
        if then[:2] == now[:2] and not text.endswith(_RECORDED):
            if set(files := then[3:]) <= set(now):
                return ""
            return files[0].rpartition(" ")[2][:16] if len(files) == 1 else "unrecorded"
    return ""


def _mark(plug_in: PlugIn) -> Path:
    return settings_folder() / "approved" / hashlib.sha256(repr(plug_in).encode()).hexdigest()
