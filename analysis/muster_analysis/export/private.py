"""The tables that come from the vault, and leave it only when asked for."""

from collections.abc import Iterator
from pathlib import Path

from muster_station.store.extract import Extract
from muster_station.store.vault.vault import Vault

_SUFFIXES = {"image/png": ".png", "audio/flac": ".flac"}


def names(extract: Extract, vault: Vault) -> list[tuple[str, str, str, str]]:
    people = vault.people()
    known = [(s, people[s]) for (s,) in extract.rows("subjects", "subject") if s in people]
    return [(subject, p.name, p.contact, p.roster_id) for subject, p in known]


def notes(extract: Extract, vault: Vault) -> list[tuple[str, str]]:
    return [(id, text) for (id,) in extract.rows("events", "id") if (text := vault.note(id))]


def write_samples(
    extract: Extract, vault: Vault, folder: Path
) -> Iterator[tuple[str, str, int | None]]:
    """Each system's folder is laid out as a corpus. Samples past their date are gone already."""
    folder.mkdir(mode=0o700)
    for presentation, subject, system, digest in extract.kept_samples():
        if sample := vault.files.get(subject, digest):
            file = Path(system, subject, presentation + _SUFFIXES.get(sample.media_type, ".bin"))
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_bytes(sample.data)
            yield presentation, file.as_posix(), sample.dpi
