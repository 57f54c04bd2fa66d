"""Finding the fullest sound version of study.db."""

import sqlite3
import statistics
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from muster_station.errors import MusterError, NeedsRepair
from muster_station.repair.indexes import Indexes
from muster_station.repair.places import Places
from muster_station.repair.work import RepairWork
from muster_station.store.checks import verify
from muster_station.store.db import audit, schema
from muster_station.store.erasure import amendments
from muster_station.store.folder import stamps
from muster_station.store.folder.stamps import Stamp
from muster_station.store.merge import conflicts, union
from muster_station.store.records import issued, tombstones
from muster_station.store.records.records import Records
from muster_station.store.snapshot import Snapshot
from muster_station.store.vault import pairing
from muster_station.store.vault.vault import Vault


@dataclass(frozen=True)
class _Version:
    records: Snapshot
    file: Path
    joined: tuple[audit.Extent, ...] = ()
    """If the later rows of the study's own, damaged file were added: what each of the two had."""


def choose(work: RepairWork, indexes: Indexes) -> Snapshot:
    """The study's own rows if they are sound and lack nothing, and else the fullest version."""
    own, in_file = _read(work.folder, work.folder / schema.DATABASE), stamps.read(work.folder)
    found = [stamp for stamp in (in_file, *_stamps_in(indexes.own)) if stamp]
    # One file may have come from another study. The stamp, the index and study.db each have a vote.
    votes = [stamp.study for stamp in found[:2]] + ([own.records.id] if own else [])
    study_id = statistics.mode(votes) if votes else None
    own = own if own and own.records.id == study_id else None
    indexes.keep_those_of(study_id)
    found = [stamp for stamp in found if stamp.study == study_id]
    place = found[0].place if found else None
    # A file that came from another station names rows that this one never had.
    heads = {id for stamp in found if stamp.place == place for id in stamp.heads}
    if own is not None:
        last = heads.intersection(in_file.heads if in_file else ())
        heads = pairing.unexcused(own.records, heads) | own.records.lacks(last)

    def lacks_people(study: Records) -> bool:
        return bool(indexes.own and pairing.unknown_in_format_1(study, indexes.own))

    best = own
    if best is None or heads or lacks_people(best.records):
        best = _fullest(work.places, study_id, heads, own)
    study, work.joined = best.records, best.joined
    if best is not own:
        later = ", with the later rows that could still be read" if best.joined else ""
        work.done.append(f"study.db was restored from {best.file}{later}.")
        if not best.joined and not study.station.recall(issued.UNKNOWN_SINCE):
            study.station.remember(issued.UNKNOWN_SINCE, f"{study.last_written:%Y-%m-%d}")
    if place is None and own is not None and best.file.parent in work.places.others:
        place = own.records.station.place
    if place is not None and study.station.place != place:
        study.station.take_place(place)
        work.done.append(f"This copy is {study.station.name} again.")
    lacking = heads - study.extent.among(heads)
    is_unknown = own is None and in_file is None and not best.joined
    if lacking or is_unknown or lacks_people(study):
        pairing.excuse(study, lacking)
        rows = f"what was recorded after {study.last_written:%Y-%m-%d at %H:%M} UTC"
        kinds = "visits, corrections, erasures and withdrawals of consent"
        work.lose(rows, f"{rows}, which may include {kinds}")
    return study


def _stamps_in(vault: Vault | None) -> Iterator[Stamp | None]:
    """That of the index, and then those of the subjects' files."""
    if vault is not None:
        yield vault.stamp
        for subject in vault.people():
            with suppress(MusterError):
                yield vault.files.stamp(subject)


def _read(folder: Path, file: Path) -> _Version | None:
    """None if the file is missing or has a fault."""
    if not file.is_file():
        return None
    with suppress(NeedsRepair):
        records = Snapshot(folder, file)
        with suppress(NeedsRepair, sqlite3.Error, ValueError):
            if not verify.record_problems(records):
                return _Version(records, file)
        records.close()
    return None


def _fullest(
    places: Places, study_id: str | None, heads: set[str], own: _Version | None
) -> _Version:
    """Of the versions that have all that `own` has, the one that lacks the fewest of `heads`.

    Another station's is taken only if it has rows that the study's own copies lack.
    """

    def rank(version: _Version) -> tuple[int, bool, int]:
        lacking = heads - version.records.extent.among(heads)
        return len(lacking), version.file.parent in places.others, -version.records.entries

    best, needed = own, [*own.records.extent.ends.values()] if own else []
    for file in places.record_files():
        with suppress(MusterError):
            if (found := _read(places.study, file)) is None:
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


def _salvage(version: _Version, damaged: Path) -> _Version:
    """Add all of the damaged file's later rows, or none.

    The second try reads only the ends of its tables, and so passes most of its pages by.
    """
    records, theirs = version.records, version.records.extent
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
                later = (id for id in records.extent.ends.values() if id not in theirs)
                joined = theirs, audit.Extent.known_to(records.ledger.connection, later)
                # Another station's copy may tell a visit differently, and only a merge can ask.
                if verify.record_problems(records) or conflicts.divided_visits(records, joined):
                    raise NeedsRepair("The two versions do not fit together.")
            return _Version(records, version.file, joined)
    return version
