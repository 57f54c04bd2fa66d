"""The list of who attended what, for paying them. It names people, and holds no outcome."""

import csv
import io
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from muster_analysis.export.formats import CSV_ENCODING, inert
from muster_analysis.export.issuing import issue
from muster_app.operations import access, passphrase
from muster_station.errors import MusterError
from muster_station.protocol.person import Person
from muster_station.store.folder import outputs
from muster_station.store.records import attendance
from muster_station.store.records.records import Records
from muster_station.store.snapshot import Snapshot
from muster_station.store.study import Study

WARNING = "It holds names, unencrypted. Erasure cannot reach it."
_KIND = outputs.Kind("an attendance list", private="names")
_COLUMNS = (
    "subject", "name", "contact", "roster_id", "visit", "date", "arrived", "closed", "minutes",
    "ending", "systems", "remark",
)  # fmt: skip
_ENDINGS = {"finished": "finished", "left": "left early", "open": "in progress"}


@dataclass(frozen=True)
class AttendanceRequest:
    out: Path
    first: date | None = None
    last: date | None = None

    def check(self, study: Records) -> None:
        access.require(study, "export")
        if self.out.suffix.casefold() != ".csv":
            raise MusterError(f"The list is a CSV file, so name it {self.out.stem}.csv.")
        if self.first and self.last and self.first > self.last:
            raise MusterError(f"The first day, {self.first}, is after the last, {self.last}.")
        outputs.check(self.out, _KIND)

    def covers(self, day: date) -> bool:
        return (self.first or date.min) <= day <= (self.last or date.max)


def of_open_study(study: Study, request: AttendanceRequest) -> list[str]:
    """Gives what to tell the user."""
    request.check(study)
    with Snapshot(study.folder) as snapshot:
        return _write(snapshot, study.vault.people(), request, study.station.operator)


def of_folder(folder: Path, request: AttendanceRequest, ask: Callable[[], str]) -> list[str]:
    """A station may be running."""
    with Snapshot(folder) as snapshot:
        request.check(snapshot)
        if not passphrase.has_vault(folder):
            raise MusterError(f"Nobody is registered in {folder} yet.")
        with closing(passphrase.open_vault(snapshot, ask)) as vault:
            return _write(snapshot, vault.people(), request, access.operator(snapshot))


def _write(
    study: Records, people: dict[str, Person], request: AttendanceRequest, operator: str
) -> list[str]:
    if not (rows := _rows(study, people, request)):
        raise MusterError("Nobody has attended on those days, so nothing was written.")
    text = io.StringIO()
    csv.writer(text).writerows([_COLUMNS, *map(inert, rows)])
    with outputs.scratch_beside(request.out) as scratch:
        (draft := scratch / "list").write_bytes(text.getvalue().encode(CSV_ENCODING))
        issued = issue(study, [(draft, request.out, _KIND)], "attendance, with names", operator)
    counts = f"Attendances: {len(rows):,}; people: {len({row[0] for row in rows}):,}."
    days = f"from {request.first or 'the start'} to {request.last or 'today'}"
    return [f"Wrote {request.out}, {days}. {counts} {WARNING}", *issued.remarks]


def _rows(
    study: Records, people: dict[str, Person], request: AttendanceRequest
) -> list[tuple[object, ...]]:
    """Someone who was registered twice is listed under the first badge, so as to be paid once."""
    first_of, seen = dict(study.subjects.duplicates()), set()
    rows: list[tuple[object, ...]] = []
    is_rehearsal = study.mode == "rehearsal"
    for stay in attendance.stays(study):
        subject, day = first_of.get(stay.subject, stay.subject), stay.arrived.date()
        remarks = {
            "rehearsal": is_rehearsal,
            "same visit, reopened": (stay.subject, stay.visit) in seen,
            f"under the second badge {stay.subject}": subject != stay.subject,
        }
        seen.add((stay.subject, stay.visit))
        closed = minutes = None
        if stay.closed and stay.closed.date() == day:
            closed = f"{stay.closed:%H:%M}"
            minutes = max(round((stay.closed - stay.arrived) / timedelta(minutes=1)), 0)
        elif stay.closed:
            remarks[f"closed on {stay.closed.date()}"] = True
        if request.covers(day):
            person = people.get(subject, Person())
            who = subject, person.name, person.contact, person.roster_id
            times = day, f"{stay.arrived:%H:%M}", closed, minutes
            remark = "; ".join(text for text, holds in remarks.items() if holds)
            what = _ENDINGS.get(stay.state, stay.state), "; ".join(stay.systems), remark
            rows.append((*who, stay.visit, *times, *what))
    return rows
