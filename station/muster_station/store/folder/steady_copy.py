"""Copying a file that a station may be writing, and telling later whether it has changed."""

import hashlib
import time
from pathlib import Path
from typing import Any

from muster_station.errors import MusterError
from muster_station.store.db import schema
from muster_station.store.folder import staging

Entry = dict[str, Any]
_TRIES = 50
_SETTLED_NS = 3 * 10**9
"""A file changed more recently could change again without its time showing it."""


def copy(source: Path, target: Path) -> Entry | None:
    """Copy the file, check the copy, and give the entry that `is_unchanged` takes. None if gone.

    Without the key there is no taking SQLite's lock. But a database and its journal that read the
    same twice over were in that state at one moment, and SQLite recovers from any such state.
    """
    pairs = [(source, target)]
    if source.suffix == ".db":
        pairs.insert(0, (schema.journal_of(source), schema.journal_of(target)))
    for _ in range(_TRIES):
        stamp = _stamp(source)
        settled = stamp is not None and time.time_ns() - stamp[1] > _SETTLED_NS
        for original, made in pairs:
            try:
                staging.copy_file(original, made)
            except FileNotFoundError:
                made.unlink(missing_ok=True)
        digests = [_sha256(original) for original, _ in pairs]
        if digests == [_sha256(made) for _, made in pairs]:
            if digests[-1] is None:
                return None
            whole = not any(digests[:-1])
            return {
                "sha256": digests[-1] if whole else None,
                "source": stamp if settled else None,
                "copy": _stamp(target) if whole else None,
            }
        time.sleep(0.02)
    raise MusterError(f"{source} could not be copied faithfully to {target}. Check both disks.")


def is_unchanged(source: Path, target: Path, entry: Entry | None) -> bool:
    if not entry or not entry["copy"] or _stamp(target) != entry["copy"]:
        return False
    stamp = _stamp(source)
    if stamp is None or stamp == entry["source"]:
        return stamp is not None
    settled = time.time_ns() - stamp[1] > _SETTLED_NS
    same = bool(_sha256(source) == entry["sha256"])
    if same and settled:
        entry["source"] = stamp
    return same


def is_as_copied(target: Path, entry: Entry | None) -> bool:
    """By its contents, and not only by its size and time."""
    return bool(entry and entry["sha256"] and _sha256(target) == entry["sha256"])


def are_alike(one: Path, other: Path) -> bool:
    return _sha256(one) == _sha256(other)


def _stamp(file: Path) -> list[int] | None:
    try:
        status = file.stat()
    except FileNotFoundError:
        return None
    return [status.st_size, status.st_mtime_ns]


def _sha256(file: Path) -> str | None:
    try:
        with staging.patiently(lambda: file.open("rb")) as content:
            return hashlib.file_digest(content, "sha256").hexdigest()
    except FileNotFoundError:
        return None
