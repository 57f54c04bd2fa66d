"""backup.json, which marks a folder as a backup and says what was copied into it."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from muster_station.store.db import schema
from muster_station.store.folder import layout, staging


@dataclass(frozen=True)
class BackupManifest:
    at: str = ""
    heads_digest: str = ""
    files: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By name: the entry from `steady_copy`, and what it was last `checked` against."""
    deletions: int | None = None
    """How many erasures and sample deletions it has caught up with. Format 1 does not say."""
    problems: list[str] = field(default_factory=list)
    """What was wrong with the study at the time."""


def read(folder: Path) -> BackupManifest:
    """An unreadable manifest counts as empty, so every file is copied again."""
    try:
        content = dict(json.loads((folder / layout.MANIFEST).read_bytes()))
        schema.check_version(content.pop("format"), folder / layout.MANIFEST)
        return BackupManifest(**content)
    except (OSError, ValueError, LookupError, TypeError):
        return BackupManifest()


def write(folder: Path, manifest: BackupManifest) -> None:
    content = {"format": schema.FORMAT} | asdict(manifest)
    staging.replace_file(folder / layout.MANIFEST, json.dumps(content, indent=1).encode())


def is_backup(folder: Path) -> bool:
    return (folder / layout.MANIFEST).exists() or staging.is_unfinished(folder)
