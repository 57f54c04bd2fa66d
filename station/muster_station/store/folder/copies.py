"""Where Muster has put copies of a study, so that an erasure can follow them.

Each is one small file, outside study.db, because a backup is made without the station's lock.
"""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from muster_station.store.folder import layout, staging
from muster_station.user_files.litter import is_litter

Kind = Literal["backup", "station", "merged", "source"]


@dataclass(frozen=True)
class Copy:
    """A backup, a station's copy from a split, a merge's product, or any other's source."""

    path: Path
    kind: Kind
    at: str = ""
    """When a backup was last completed."""
    deletions: int = -1
    """How many erasures and sample deletions a backup has caught up with."""
    away: dict[str, int] = field(default_factory=dict)
    """Other backups that were at this path, as on disks that take turns: `deletions` by `at`."""


def known(folder: Path) -> list[Copy]:
    # A sync tool may leave a second note of one copy. The one under the usual name stands.
    notes = [(file, copy) for file, copy in _notes(folder).items() if copy]
    notes.sort(key=lambda note: note[0] == folder / name_of_note(note[1].path))
    found = {copy.path: copy for _, copy in notes if copy.path != folder.resolve()}
    return sorted(found.values(), key=lambda copy: copy.path)


def unreadable(folder: Path) -> list[Path]:
    """The damaged notes. Each stood for a copy that Muster can no longer find."""
    return [file for file, copy in _notes(folder).items() if copy is None]


def find(folder: Path, path: Path) -> Copy | None:
    return next((copy for copy in known(folder) if copy.path == path.resolve()), None)


def note(folder: Path, copy: Copy) -> None:
    staging.make_folder(folder / layout.COPIES)
    entry = vars(copy) | {"path": str(copy.path.resolve())}
    staging.replace_file(folder / name_of_note(copy.path), json.dumps(entry, indent=1).encode())


def note_backup(folder: Path, made: Copy, replaced_at: str) -> None:
    """`replaced_at` is the time of the backup that was found at that path, if any."""
    last = find(folder, made.path) or made
    away = {at: deletions for at, deletions in last.away.items() if at != replaced_at}
    if last is not made and last.at > replaced_at:
        away[last.at] = last.deletions
    note(folder, replace(made, away=away))


def note_once(folder: Path, paths: Iterable[Path], kind: Kind) -> None:
    noted = {folder.resolve(), *(copy.path for copy in known(folder))}
    for path in {path.resolve() for path in paths} - noted:
        note(folder, Copy(path, kind))


def forget(folder: Path, path: Path) -> None:
    """For a copy that has been destroyed. The backups forget it too, or they would tell again.

    Of several backups at one path, the one that is connected stays known.
    """
    if (last := find(folder, path)) and last.away and (path / layout.MANIFEST).exists():
        note(folder, replace(last, away={}))
        return
    for knower in (folder, *(copy.path for copy in known(folder) if copy.kind == "backup")):
        for file, copy in _notes(knower).items():
            if copy and copy.path == path.resolve():
                file.unlink()


def _notes(folder: Path) -> dict[Path, Copy | None]:
    files = sorted((folder / layout.COPIES).glob("*.json"))
    return {file: _read(file) for file in files if not is_litter(file.name)}


def _read(file: Path) -> Copy | None:
    try:
        entry = json.loads(file.read_bytes())
        return Copy(**entry | {"path": Path(entry["path"])})
    except (OSError, ValueError, LookupError, TypeError):
        return None


def name_of_note(path: Path) -> str:
    return f"{layout.COPIES}/{hashlib.sha256(bytes(path.resolve())).hexdigest()[:16]}.json"
