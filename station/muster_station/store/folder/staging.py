"""Changing files so that a kill or a power cut leaves all of the change, or none of it."""

import errno
import json
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

DRAFT = ".muster-incoming.part"
READY = ".muster-incoming"
_DRAFT_ENDING = ".muster-part"
_REMOVALS = ".removals.json"
_PAUSES_S = (0.05, 0.2, 0.5, 1.0, 2.0) if sys.platform == "win32" else ()


def replace_file(file: Path, data: bytes) -> None:
    draft = draft_of(file)
    draft.touch(mode=0o600)
    draft.write_bytes(data)
    put_in_place(draft, file)


def draft_of(file: Path) -> Path:
    """The path for this file's draft. A draft that a kill left there is deleted."""
    draft = file.with_name(file.name + _DRAFT_ENDING)
    for stale in (draft, draft.with_name(f"{draft.name}-journal")):
        stale.unlink(missing_ok=True)
    return draft


def is_draft(name: str) -> bool:
    return name.removesuffix("-journal").endswith(_DRAFT_ENDING)


def put_in_place(draft: Path, file: Path) -> None:
    _sync(draft)
    patiently(draft.replace, file)
    _sync(file.parent)


def make_folder(folder: Path) -> None:
    """With any missing parents, each for its owner alone."""
    for missing in reversed([part for part in (folder, *folder.parents) if not part.is_dir()]):
        missing.mkdir(mode=0o700, exist_ok=True)


def copy_file(source: Path, target: Path) -> None:
    make_folder(target.parent)
    # A plug-in's program has to stay runnable.
    target.touch(mode=0o600 | source.stat().st_mode & 0o100)
    patiently(shutil.copyfile, source, target)


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Gives a folder whose files take their places in `folder` together. Hold the folder's lock."""
    finish(folder)
    draft = folder / DRAFT
    if draft.exists():
        shutil.rmtree(draft)
    make_folder(draft)
    try:
        yield draft
        for path in (*draft.rglob("*"), draft):
            _sync(path, drive=False)
    except BaseException:
        shutil.rmtree(draft, ignore_errors=True)
        raise
    put_in_place(draft, folder / READY)
    finish(folder)


def remove_too(draft: Path, names: Iterable[str]) -> None:
    """Have these files and folders deleted from the folder as part of the change."""
    (draft / _REMOVALS).write_text(json.dumps(sorted(names)), encoding="utf-8")


def is_unfinished(folder: Path) -> bool:
    return (folder / READY).is_dir()


def finish(folder: Path) -> None:
    """Carry out a change that was complete but not yet in place."""
    ready = folder / READY
    if not is_unfinished(folder):
        return
    if (ready / _REMOVALS).exists():
        for name in json.loads((ready / _REMOVALS).read_text(encoding="utf-8")):
            if folder.resolve() not in (folder / name).resolve().parents:
                continue
            if (folder / name).is_dir():
                patiently(shutil.rmtree, folder / name)
            else:
                patiently(partial((folder / name).unlink, missing_ok=True))
        (ready / _REMOVALS).unlink()
    touched = {folder}
    # Backwards, so that study.db is there before plan.toml makes the folder look like a study.
    for path in sorted(ready.rglob("*"), reverse=True):
        target = folder / path.relative_to(ready)
        make_folder(target if path.is_dir() else target.parent)
        if path.is_file():
            patiently(path.replace, target)
            touched.add(target.parent)
    for changed in touched:
        _sync(changed)
    patiently(shutil.rmtree, ready)


def patiently(use_file: Callable[..., T], *arguments: object) -> T:
    """Try again for a while, if Windows refuses.

    It will not rename or delete a file that a backup or a virus scanner has open, nor open a
    journal that the station is deleting.
    """
    for pause_s in _PAUSES_S:
        with suppress(PermissionError):
            return use_file(*arguments)
        time.sleep(pause_s)
    return use_file(*arguments)


def _sync(path: Path, *, drive: bool = True) -> None:
    """On macOS, fsync stops at the drive's cache. Flushing that once covers every file before."""
    is_folder = path.is_dir()
    if is_folder and sys.platform == "win32":
        return
    descriptor = os.open(path, os.O_RDONLY if is_folder else os.O_RDWR)
    try:
        os.fsync(descriptor)
        if sys.platform == "darwin" and drive:
            import fcntl  # noqa: PLC0415 (POSIX only)

            with suppress(OSError):  # Not every file system offers it.
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    except OSError as error:
        # Some network and shared file systems cannot sync a folder.
        if not (is_folder and error.errno in (errno.EINVAL, errno.ENOTSUP)):
            raise
    finally:
        os.close(descriptor)
