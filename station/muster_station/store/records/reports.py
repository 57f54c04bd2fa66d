"""The reports that a lab has issued: their files in issued/, and an event with their digests.

Like an export's entry, the event goes into a chain of its own, so the audit digest stays the one
that the report prints. It holds none of the lab's prose, which an erasure could not reach there.
"""

import hashlib
import shutil
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Final

import msgspec

from muster_station.errors import MusterError
from muster_station.store.db import schema
from muster_station.store.folder import layout, staging
from muster_station.store.records import issued
from muster_station.store.records.records import Records

KIND: Final = "report_issued"


class IssuedReport(msgspec.Struct, frozen=True):
    series: str
    """A report's revisions share it. Each kind of report, and each supplier's, has its own."""
    number: str
    revision: int
    date: str
    audit_digest: str
    parts: dict[str, str]
    """A digest of each part of the report, to tell later which have changed."""
    figures: dict[str, str]
    """The summary's numbers, for the same purpose."""
    files: dict[str, str] = {}
    """The SHA-256 of each file, by its path from the study's folder."""

    def __str__(self) -> str:
        return f"{self.number}, revision {self.revision}, of {self.date}"


def all_of(study: Records) -> list[IssuedReport]:
    events = study.events.of_kind(KIND)
    return [msgspec.json.decode(str(event.value), type=IssuedReport) for event in events]


def keep(
    snapshot: Records, report: IssuedReport, files: Mapping[str, bytes], operator: str
) -> IssuedReport:
    """Store the files and log them, or do neither."""
    digests = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    # Two copies of a study may each issue a revision. Their folders differ, so a merge keeps both.
    own = hashlib.sha256("".join(digests.values()).encode()).hexdigest()[:8]
    place = f"{layout.ISSUED}/{report.date}-{own}"
    report = msgspec.structs.replace(report, files={f"{place}/{n}": d for n, d in digests.items()})
    with closing(schema.connect(snapshot.folder / schema.DATABASE, wait_s=10)) as connection:
        live, made = issued.own_chain(snapshot, connection), []
        try:
            with live.atomic():
                if all_of(live) != all_of(snapshot):
                    raise MusterError("Another report was issued meanwhile. Look at it first.")
                staging.make_folder(snapshot.folder / place)
                made.append(snapshot.folder / place)
                for name, data in files.items():
                    staging.replace_file(snapshot.folder / place / name, data)
                issued.add(live, KIND, str(report), msgspec.json.encode(report).decode(), operator)
        except BaseException:
            for folder in made:
                shutil.rmtree(folder, ignore_errors=True)
            raise
    return report


def spoiled(study: Records) -> dict[str, str]:
    """The digest of each kept file that is missing or changed, unless a repair gave it up."""
    logged = {name: digest for report in all_of(study) for name, digest in report.files.items()}
    faulty = {name: d for name, d in logged.items() if not is_whole(study.folder / name, d)}
    lost = study.lost_items() if faulty else set()
    return {name: digest for name, digest in faulty.items() if digest not in lost}


def is_whole(file: Path, digest: str) -> bool:
    return file.is_file() and hashlib.sha256(file.read_bytes()).hexdigest() == digest
