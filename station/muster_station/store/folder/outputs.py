"""The one rule for every file or folder that a command or dialog writes for its user.

An output replaces only an earlier one of its own kind, and never lands on a study's own files.
Names, notes, PINs, keys and plain samples go into no study or backup. It appears whole or not at
all, and only its owner can read it.
"""

import errno
import mmap
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from muster_station.errors import MusterError
from muster_station.plan import wording
from muster_station.plan.load import PLAN_FILE
from muster_station.store.db import schema
from muster_station.store.folder import layout, staging
from muster_station.user_files.litter import is_litter

Recogniser = Callable[[mmap.mmap], bool]

_STUDY_SIGNS = (
    (PLAN_FILE,),
    (schema.DATABASE, layout.VAULT),
    (schema.DATABASE, layout.MANIFEST),
    (staging.READY,),
)
_OWN_NAMES = (layout.VAULT, layout.COPIES, layout.OFFLINE, layout.ISSUED, wording.FOLDER)
_OWN_STEMS = (
    *(schema.DATABASE, PLAN_FILE, layout.MANIFEST, layout.LOCK_FILE),
    *(*layout.EARLIER, staging.READY),
)


@dataclass(frozen=True)
class Kind:
    name: str
    """As a message says it, such as "a Muster report"."""
    recognises: Recogniser | None = None
    """Whether a file's bytes are an earlier output of this kind. With None, nothing is replaced."""
    private: str = ""
    """What it holds that no study or backup may, such as "names"."""
    is_folder: bool = False
    makes_parents: bool = True


def marked(*marks: bytes) -> Recogniser:
    return lambda held: any(held.find(mark) >= 0 for mark in marks)


def check(out: Path, kind: Kind) -> None:
    """Call it before any work or question, so that a refusal comes first and changes nothing."""
    for study, _ in _studies_around(out) if kind.private else ():
        raise MusterError(
            f"{out} is inside the study or backup {study}, so its {kind.private} would go "
            "unencrypted into every backup and copy. Choose a place outside that folder."
        )
    check_not_musters(out)
    if os.path.lexists(out) and not _is_replaceable(out, kind):
        other = f" is not {kind.name}, so it" if kind.recognises else ""
        raise MusterError(f"{out} already exists, and{other} was left as it is. Choose a new name.")
    if kind.is_folder and out.exists() and out.samefile(Path.cwd()):
        raise MusterError(f"{out} is the current folder. Give the name of a new one.")
    if not (kind.makes_parents or out.parent.is_dir()):
        raise MusterError(f"There is no folder {out.parent}. Make it, or choose another place.")


def check_not_musters(out: Path) -> None:
    """Refuse a place among a study's own files. Backups, splits and merges check this too."""
    for study, within in _studies_around(out):
        if _is_musters(within):
            raise MusterError(
                f"{out} cannot be used, since Muster keeps '{within.parts[0]}' in {study} for "
                "itself. Choose another place."
            )


def write(out: Path, kind: Kind, data: bytes) -> None:
    check(out, kind)
    with scratch_beside(out) as scratch:
        (scratch / "draft").write_bytes(data)
        place(scratch / "draft", out, kind)


@contextmanager
def scratch_beside(out: Path) -> Iterator[Path]:
    """A private folder for drafts, on the same disk. A failure leaves nothing behind."""
    new_parents = [parent for parent in out.parents if not os.path.lexists(parent)]
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".muster-", dir=out.parent) as scratch:
            yield Path(scratch)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            advice = "its disk is full. Free some space, or choose another place"
        else:
            advice = f"{error.strerror or error}. Check the disk, or choose another place"
        raise MusterError(f"{out} was not written: {advice}.") from error
    finally:
        for parent in new_parents:
            with suppress(OSError):  # It is not empty, since the output is in it.
                parent.rmdir()


def place(draft: Path, out: Path, kind: Kind) -> None:
    """Move a finished draft to its place. Something may have taken the name since `check`."""
    check(out, kind)
    draft.chmod(0o700 if kind.is_folder else 0o600)
    try:
        if out.is_dir():
            shutil.rmtree(out)  # It holds nothing but litter.
        staging.put_in_place(draft, out)
    except PermissionError as error:
        raise MusterError(
            f"{out} cannot be replaced ({error.strerror}). Close any program that shows it, or "
            "choose another name."
        ) from error


def _studies_around(out: Path) -> Iterator[tuple[Path, Path]]:
    """Each study or backup that holds `out`, and the path within it.

    The path is read both as typed and with its links followed: a link may lead into a study, and
    a study's own folder may be a link to another disk.
    """
    for path in (Path(os.path.realpath(out)), Path(os.path.normpath(out.absolute()))):
        for folder in path.parents:
            if any(all(os.path.lexists(folder / n) for n in names) for names in _STUDY_SIGNS):
                yield folder, path.relative_to(folder)


def _is_musters(within: Path) -> bool:
    """Letter case is ignored, as Windows and macOS ignore it. A new attachment is allowed."""
    first, *rest = (part.casefold() for part in within.parts)
    is_attachments = first == layout.ATTACHMENTS and not rest
    return is_attachments or first in _OWN_NAMES or first.startswith(_OWN_STEMS)


def _is_replaceable(out: Path, kind: Kind) -> bool:
    if out.is_symlink():
        return False
    if kind.is_folder:
        return out.is_dir() and all(is_litter(path.name) for path in out.iterdir())
    if kind.recognises is None or not out.is_file():
        return False
    if not out.stat().st_size:
        return True
    with out.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as held:
        return kind.recognises(held)
