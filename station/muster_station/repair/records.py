"""Finding the fullest sound version of study.db."""

import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from muster_station.errors import MusterError, NeedsRepair
from muster_station.repair.places import Places
from muster_station.store.checks import verify
from muster_station.store.db import schema
from muster_station.store.erasure import amendments
from muster_station.store.merge import conflicts, union
from muster_station.store.records import tombstones
from muster_station.store.records.records import Records
from muster_station.store.snapshot import Snapshot


@dataclass(frozen=True)
class Version:
    records: Snapshot
    file: Path
    is_salvaged: bool = False
    """Whether it was brought up to date from the study's own, damaged file."""


def read(folder: Path, file: Path) -> Version | None:
    """None if the file is missing or has a fault."""
    if not file.is_file():
        return None
    with suppress(NeedsRepair):
        records = Snapshot(folder, file)
        with suppress(NeedsRepair, sqlite3.Error, ValueError):
            if not verify.record_problems(records):
                return Version(records, file)
        records.close()
    return None


def fullest(places: Places, study_id: str | None, heads: set[str], own: Version | None) -> Version:
    """Of the versions that have all that `own` has, the one that lacks the fewest of `heads`.

    Another station's is taken only if it has rows that the study's own copies lack.
    """

    def rank(version: Version) -> tuple[int, bool, int]:
        lacking = heads - version.records.extent.among(heads)
        return len(lacking), version.file.parent in places.others, -version.records.entries

    best, needed = own, [*own.records.extent.ends.values()] if own else []
    for file in places.record_files():
        with suppress(MusterError):
            if (found := read(places.study, file)) is None:
                continue
            if study_id in (None, found.records.id) and found.records.extent.covers(needed):
                found = found if own else _salvage(found, places.study / schema.DATABASE)
                if best is None or rank(found) < rank(best):
                    found, best = best, found
            if found is not None and found is not own:
                found.records.close()
    if best is None:
        raise MusterError(
            f"No sound version of {places.study / schema.DATABASE} was found, so nothing was "
            "changed. Connect a backup's disk, or name a backup."
        )
    return best


def _salvage(version: Version, damaged: Path) -> Version:
    """Add all of the damaged file's later rows, or none.

    The second try reads only the ends of its tables, and so passes most of its pages by.
    """
    records = version.records
    for after in ("", records.ledger.value("SELECT max(id) FROM audit")):
        with (
            suppress(MusterError, sqlite3.Error, ValueError),
            closing(schema.connect(damaged)) as connection,
        ):
            source = Records(records.folder, connection, records.clock)
            if not after and source.id != records.id:
                break
            with records.atomic():
                union.take_rows(records, source, after)
                for settled in (conflicts, tombstones, amendments):
                    settled.enforce(records)
                records.plans.show_fields()
                if problems := verify.record_problems(records):
                    raise NeedsRepair(problems[0])
            return Version(records, version.file, is_salvaged=True)
    return version
