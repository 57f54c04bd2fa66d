"""Which files make up a study's folder, and the lock on it."""

import os
import re
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import filelock

from muster_station.errors import MusterError
from muster_station.store.db import schema
from muster_station.store.folder import staging
from muster_station.user_files.litter import is_litter

if sys.platform == "win32":
    from muster_station import windows

LOCK_FILE = "station.lock"
ATTACHMENTS = "attachments"
VAULT = "vault"
COPIES = "copies"
OFFLINE = "offline"
ISSUED = "issued"
REPORT_DETAILS = "report.toml"
MANIFEST = "backup.json"
EARLIER = ("before-format-", "before-backup-", "before-repair-")
"""With a number, the folders that keep what an upgrade, a backup or a repair has replaced."""
INDEX = Path(VAULT, "index.db")
KEYS = Path(VAULT, "keys.json")
STAMP = Path(VAULT, "stamp.txt")
SUBJECTS = Path(VAULT, "subjects")

_LONGEST_WINDOWS_FOLDER = 170
"""Windows stops at 259 characters, and Muster's own names below a folder take under 90."""
_EARLIER = re.compile(f"({'|'.join(EARLIER)})[0-9]+")
_VAULT_FILE = re.compile(r"vault/(index\.db|keys\.json|subjects/S[0-9]+[A-Z]\.db)")
_MUSTERS = {
    *(LOCK_FILE, MANIFEST, staging.DRAFT, staging.READY, STAMP.as_posix()),
    *(schema.DATABASE, f"{schema.DATABASE}-journal", f"{OFFLINE}/run.new"),
}


class InUse(MusterError):
    pass


@contextmanager
def lock(folder: Path, wait_s: float = 0) -> Iterator[None]:
    """Hold the folder's lock, and finish any change of its files that a kill cut short."""
    _check_length(folder)
    held = filelock.FileLock(folder / LOCK_FILE, mode=0o600, thread_local=False)
    try:
        held.acquire(timeout=wait_s)
        staging.finish(folder)
    except filelock.Timeout:
        raise InUse(
            f"{folder} is open in another station or command. Close that one first."
        ) from None
    except OSError as error:
        held.release()
        raise MusterError(
            f"{folder} cannot be written ({error.strerror}). Make it writable, or use a copy."
        ) from error
    try:
        yield
    finally:
        held.release()


def _check_length(folder: Path) -> None:
    """Refused now, since the first file that does not fit might be a sample in mid-visit."""
    if sys.platform == "win32":
        length = len(str(folder.absolute()))
        if length > _LONGEST_WINDOWS_FOLDER and not windows.has_long_paths():
            raise MusterError(
                f"The path of {folder} has {length} characters, which leaves Windows too few for "
                f"the files inside. Use a folder whose path has at most {_LONGEST_WINDOWS_FOLDER}."
            )


def is_vacant(folder: Path) -> bool:
    """Whether a study can be made here. Litter, and what a killed attempt left, do not count."""
    if not folder.exists():
        return True
    return folder.is_dir() and all(
        path.name in (LOCK_FILE, staging.DRAFT) or is_litter(path.name) for path in folder.iterdir()
    )


@dataclass
class Contents:
    """A study's folder, sorted out. Each name is a path from that folder, with forward slashes."""

    own: list[str] = field(default_factory=list)
    """The plan, attachments, offline runs and whatever else the lab keeps here."""
    vault: list[str] = field(default_factory=list)
    strays: dict[str, str] = field(default_factory=dict)
    """What is never copied along with the study, each with what it is."""


def contents(folder: Path) -> Contents:
    found = Contents()
    _sort_out(folder, "", found)
    return found


def _sort_out(folder: Path, lead: str, found: Contents) -> None:
    """A journal is not listed, since it goes wherever its database goes."""
    names = sorted(os.listdir(folder))  # noqa: PTH208
    journals = {f"{name}-journal" for name in names if name.endswith(".db")}
    for name in names:
        path, relative = folder / name, lead + name
        if relative in _MUSTERS or _EARLIER.fullmatch(relative) or name in journals:
            continue
        if is_litter(name) or staging.is_draft(name):
            continue
        if _VAULT_FILE.fullmatch(relative):
            found.vault.append(relative)
        elif what := _stray(path, relative):
            found.strays[relative] = what
        elif path.is_dir():
            _sort_out(path, f"{relative}/", found)
        elif path.exists():  # A running station's file may have gone since it was listed.
            found.own.append(relative)


def _stray(path: Path, relative: str) -> str:
    if not os.access(path, os.R_OK):
        return "it cannot be read" if os.path.lexists(path) else ""
    if path.is_dir():
        if path.is_symlink() and relative not in (VAULT, ATTACHMENTS):
            return "it is a link to another folder"
        return "it is a study or a backup of its own" if _is_study(path) else ""
    if not path.is_file():
        return "it is not an ordinary file"
    if relative.startswith(f"{VAULT}/"):
        return "it is in the vault, but Muster did not put it there"
    if "/" not in relative and schema.is_study_file(path):
        return f"it is another version of {schema.DATABASE}"
    return ""


def _is_study(folder: Path) -> bool:
    """The lock's file alone would not do: on Windows it goes when the lock is released."""
    signs = [(LOCK_FILE,), (schema.DATABASE, VAULT), (schema.DATABASE, MANIFEST)]
    return any(all((folder / name).exists() for name in names) for names in signs)


def own_files(folder: Path) -> list[str]:
    return contents(folder).own


def shared_files(folder: Path) -> list[str]:
    """The files that a split or a merge passes from one station to another."""
    return [name for name in own_files(folder) if not name.startswith(f"{COPIES}/")]


def vault_files(folder: Path, subjects: Collection[str] | None = None) -> list[str]:
    """The index first. With `subjects`, only their files follow it."""
    found = Contents()
    if (folder / VAULT).is_dir():
        _sort_out(folder / VAULT, f"{VAULT}/", found)
    return [
        name
        for name in found.vault
        if subjects is None or Path(name).parent != SUBJECTS or Path(name).stem in subjects
    ]


def earlier_versions(folder: Path) -> list[Path]:
    found = (path for path in folder.glob("before-*") if _EARLIER.fullmatch(path.name))
    return sorted(path for path in found if path.is_dir())


def next_earlier_version(folder: Path, cause: str) -> str:
    numbers = (int(path.name.rpartition("-")[2]) for path in earlier_versions(folder))
    return f"before-{cause}-{max(numbers, default=0) + 1}"
