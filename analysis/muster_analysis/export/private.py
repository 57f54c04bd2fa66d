"""The tables that come from the vault, and leave it only when asked for."""

from collections.abc import Iterator
from pathlib import Path

from muster_station.store.extract import Extract
from muster_station.store.vault.vault import Vault

_SUFFIXES = {"image/png": ".png", "audio/flac": ".flac"}


def fill(extract: Extract, vault: Vault, samples: Path) -> None:
    """Fills the extract's private tables, and writes any samples to the folder `samples`."""
    for table in extract.tables:
        if table.name == "samples":
            extract.add(table, list(_write_samples(extract, vault, samples)))
        elif table.name == "names":
            people = vault.people()
            known = [(s, people[s]) for (s,) in extract.rows("subjects", "subject") if s in people]
            extract.add(table, [(s, p.name, p.contact, p.roster_id) for s, p in known])
        elif table.name == "notes":
            events = [id for (id,) in extract.rows("events", "id")]
            extract.add(table, [(id, text) for id in events if (text := vault.note(id))])


def _write_samples(
    extract: Extract, vault: Vault, folder: Path
) -> Iterator[tuple[str, str, int | None]]:
    """Each folder is laid out as a corpus. Samples past their date are gone already."""
    folder.mkdir(mode=0o700)
    for presentation, subject, corpus, digest in extract.kept_samples():
        if sample := vault.files.get(subject, digest):
            file = Path(corpus, subject, presentation + _SUFFIXES.get(sample.media_type, ".bin"))
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_bytes(sample.data)
            yield presentation, file.as_posix(), sample.dpi
