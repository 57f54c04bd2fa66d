"""The manifest of an exported corpus: its origin, and each file's hash."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import msgspec

from muster_station.errors import MusterError
from muster_station.ports import MOST_DPI

FILE = "muster-corpus.json"
SUBJECTS = "subjects"
"""The name, without its suffix, of a corpus's table of demographics."""
FORMAT = 1
_MOST_BYTES = 200_000_000


@dataclass(frozen=True, slots=True)
class ListedSample:
    file: str
    """As `subject/name`."""
    sha256: str
    day: float | None = None
    dpi: Annotated[int, msgspec.Meta(ge=0, le=MOST_DPI)] | None = None


@dataclass(frozen=True, slots=True)
class RemovedSamples:
    """Samples that were collected but not exported."""

    reason: str
    at_source: bool
    count: Annotated[int, msgspec.Meta(ge=0, le=1_000_000)]


@dataclass(frozen=True)
class CorpusManifest:
    format: int
    study: str
    system: str
    modality: str
    rehearsal: bool
    exported_at: str
    samples: list[ListedSample]
    removed: Annotated[list[RemovedSamples], msgspec.Meta(max_length=20)] = field(
        default_factory=list
    )
    facts: dict[str, str] = field(default_factory=dict)
    levels: Annotated[int, msgspec.Meta(ge=1, le=8)] = 1
    outsiders: list[str] | None = None
    dpi: Annotated[int, msgspec.Meta(ge=1)] | None = None
    exported_from: tuple[str, str] | None = None
    """The collection's name, and the fingerprint of its records at the time."""

    def encoded(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self), indent=1)


def read(corpus: Path) -> CorpusManifest | None:
    """None for a folder that Muster did not export."""
    file = corpus / FILE
    if not file.is_file():
        return None
    if file.stat().st_size > _MOST_BYTES:
        raise MusterError(f"{file} is over {_MOST_BYTES // 10**6} MB, the limit for a manifest.")
    try:
        found = msgspec.json.decode(file.read_bytes(), type=CorpusManifest)
    except (msgspec.DecodeError, RecursionError) as error:
        raise MusterError(
            f"{file} is damaged ({error}). Copy the corpus again, or delete this file to use the "
            "samples without their hashes and metadata."
        ) from error
    if found.format > FORMAT:
        raise MusterError(f"{file} was written by a newer Muster. Upgrade Muster to read it.")
    return found
