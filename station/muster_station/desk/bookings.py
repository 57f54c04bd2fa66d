"""The appointments that subjects have made, and who has kept theirs."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Literal

from muster_station.desk import reception
from muster_station.errors import MusterError
from muster_station.store.records.records import Records
from muster_station.store.records.visits import Visit
from muster_station.user_files import dates
from muster_station.user_files.dates import When

Status = Literal["expected", "late", "absent", "early", "here", "came", "withdrawn", "complete"]
"""An "early" one is booked for a day before the plan allows that visit."""
_GRACE = timedelta(minutes=10)


@dataclass(frozen=True)
class Booking:
    subject: str
    number: int
    """The visit that it was made for. Whoever comes gets their next visit, whichever that is."""
    when: When
    status: Status


def everyones(study: Records) -> dict[str, dict[int, When]]:
    """By subject and visit. Those of a second registration count for the first."""
    first_of = dict(study.subjects.duplicates())
    found: dict[str, dict[int, When]] = defaultdict(dict)
    stored = study.subjects.everyones_facts("booking")
    for subject in sorted(stored, key=lambda subject: subject not in first_of):
        own = {int(number): When.stored(text) for number, text in stored[subject].items()}
        found[first_of.get(subject, subject)] |= own
    return dict(found)


def on(study: Records, day: date) -> list[Booking]:
    """In order of time. Those without a time come last."""
    found, now = [], study.clock.date().replace(tzinfo=None)
    for subject, booked in everyones(study).items():
        if numbers := [number for number, when in booked.items() if when.day == day]:
            due, visits = reception.appointment(study, subject), study.visits.of(subject)
            for number in numbers:
                own = [v for v in visits if v.number == number or v.number not in numbers]
                status = _status(booked[number], due, own, now)
                found.append(Booking(subject, number, booked[number], status))
    return sorted(found, key=lambda each: (each.when.time or time.max, each.subject))


def _status(when: When, due: reception.Appointment, visits: list[Visit], now: datetime) -> Status:
    if when.day == now.date() and any(visit.state == "open" for visit in visits):
        return "here"
    if any(visit.day == when.day for visit in visits):
        return "came"
    if when.day < now.date():
        return "absent"
    if due.visit is None:
        return "withdrawn" if due.status == "withdrawn" else "complete"
    if due.window.timing(when.day) == "early":
        return "early"
    is_late = when.time is not None and datetime.combine(when.day, when.time) + _GRACE < now
    return "late" if is_late else "expected"


def read(study: Records, typed: str) -> When:
    """What was typed at the desk, such as "tomorrow 2pm"."""
    today = study.clock.date().date()
    when = dates.when(typed, today, typed_now=True)
    if when.day < today:
        raise MusterError(f"{when.day:%A, %d %B %Y} is past. Check the date.")
    return when


def book(study: Records, subject: str, number: int, when: When) -> None:
    """It replaces any appointment for that visit."""
    if reception.appointment(study, subject).status == "withdrawn":
        raise MusterError(f"{subject} has withdrawn.")
    if not 1 <= number <= len(study.plan.visits):
        raise MusterError(f"The plan has no visit {number}.")
    study.subjects.set_facts(subject, "booking", {str(number): str(when)})


def cancel(study: Records, subject: str, number: int) -> None:
    seconds = [second for second, first in study.subjects.duplicates() if first == subject]
    with study.atomic():
        for registration in (subject, *seconds):
            study.subjects.set_facts(registration, "booking", {str(number): None})
