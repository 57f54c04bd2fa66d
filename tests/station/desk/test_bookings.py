"""Appointments, from a roster or typed in, and the list of who attended."""

import csv
from datetime import timedelta

import pytest

from muster_app.operations.writing import attendance
from muster_app.operations.writing.export import ExportRequest, export_open_study
from muster_station.crew import members, roster
from muster_station.crew.roster import mapping
from muster_station.desk import bookings, reception
from muster_station.errors import MusterError
from muster_station.protocol.person import Person
from muster_station.store.erasure import erasure, out_of_reach
from muster_station.user_files.dates import When
from tests.support.studies import held_key, open_rehearsal, plan_text, query


@pytest.fixture
def study(tmp_path):
    folder, text = tmp_path / "study", plan_text(changes={"crew.pin": False})
    with open_rehearsal(folder, text, passphrase=held_key(folder)) as study:
        yield study


def imported(study, text, *columns, update=False):
    (file := study.folder.parent / "roster.csv").write_text(text)
    shown = roster.preview(study, file, mapping.parse(columns, study.plan))
    roster.apply(study, shown, update=update)
    booked = bookings.everyones(study)
    return [[str(w) for _, w in sorted(booked.get(s, {}).items())] for s in study.subjects.all()]


@pytest.mark.parametrize(
    ("headings", "cells", "meant"),
    [
        ("Appointment", "14 Jan 2031 2pm", ["2031-01-14 14:00"]),
        ("Date,Time", "14.01.31,9:15", ["2031-01-14 09:15"]),
        ("Date,Time slot", "1/14/2031,2-3pm", ["2031-01-14 14:00"]),
        ("Appointment time", "2031-01-14 09:15", ["2031-01-14 09:15"]),
        ("Visit 1 date,Date of visit 2", "2031-01-14,2031-02-01", ["2031-01-14", "2031-02-01"]),
        ("Appointment", "tbc", []),
        ("Date", "2031-01-14", []),
        ("Visit,Time", "3,all day", []),
    ],
)
def test_a_rosters_columns(study, headings, cells, meant):
    assert imported(study, f"id,{headings}\n1,{cells}\n") == [meant]


def test_the_order_of_day_and_month_is_shown_or_asked_for(study):
    text = "id,appointment\n1,02/03/2031 10:00\n"
    with pytest.raises(MusterError, match=r"Row 2.*appointment:dates=day-first"):
        imported(study, text)
    assert imported(study, text + "2,13/03/2031\n") == [["2031-03-02 10:00"], ["2031-03-13"]]
    with pytest.raises(MusterError, match="--update"):
        imported(study, text, "appointment:dates=month-first")
    moved = imported(study, text, "appointment:dates=month-first", update=True)
    assert moved == imported(study, text) == [["2031-02-03 10:00"], ["2031-03-13"]]


def test_a_day_at_the_desk(study):
    study.clock.sleep((34 - study.clock.date().hour) * 3600)  # Between 10 and 11 the next day.
    subjects = members.register(study, [members.Registration()] * 5)
    today = study.clock.date().date()
    for subject, typed in zip(subjects, ("9:00", "today", "9:30", "5pm", "8am"), strict=True):
        bookings.book(study, subject, 1, bookings.read(study, typed))
    visit = reception.check_in(study, subjects[0])
    reception.withdraw(study, subjects[4])
    listed = [(subjects.index(b.subject), b.status) for b in bookings.on(study, today)]
    assert listed == [(4, "withdrawn"), (0, "here"), (2, "late"), (3, "expected"), (1, "expected")]
    reception.close(study, visit, "left")
    bookings.cancel(study, subjects[1], 1)
    bookings.book(study, subjects[2], 1, When(today + timedelta(1), None))
    erasure.erase(study, subjects[4])
    study.clock.sleep(86_400)
    assert [booking.status for booking in bookings.on(study, today)] == ["came", "absent"]
    assert query(study.folder, "SELECT 1 FROM subject_facts WHERE subject = ?", subjects[4]) == []
    with pytest.raises(MusterError, match="is past"):
        bookings.read(study, str(today))
    export_open_study(study, ExportRequest(out := study.folder.parent / "out.db", "sqlite"))
    assert b"booking" not in out.read_bytes()


def test_attendance_lists_each_stay_and_stays_out_of_the_study(study, tmp_path):
    people = [members.Registration(Person(name, "+44 1")) for name in ("=A1", "Bö", "Absent")]
    first, second, absent = members.register(study, people)
    study.clock.sleep((34 - study.clock.date().hour) * 3600)
    day = study.clock.date().date()
    visit = reception.check_in(study, first)
    study.clock.sleep(25 * 60)
    reception.close(study, visit, "left")
    reception.miss(study, absent)
    study.clock.sleep(86_400)
    reception.reopen_last(study, first)
    reception.check_in(study, second)

    def written(out, *days):
        attendance.of_open_study(study, attendance.AttendanceRequest(out, *days))
        rows = csv.DictReader(out.read_text("utf-8-sig").splitlines())
        return [(r["name"], r["date"], r["minutes"], r["ending"], r["remark"]) for r in rows]

    later = str(day + timedelta(1))
    assert written(tmp_path / "all.csv") == (every := [
        ("'=A1", str(day), "25", "left early", "rehearsal"),
        ("'=A1", later, "", "in progress", "rehearsal; same visit, reopened"),
        ("Bö", later, "", "in progress", "rehearsal"),
    ])  # fmt: skip
    assert written(tmp_path / "first.csv", None, day) == every[:1]
    for out, why in (
        (study.folder / "x.csv", "inside the study"),
        (tmp_path / "all.csv", "exists"),
    ):
        with pytest.raises(MusterError, match=why):
            written(out)
    erasure.erase(study, second)
    assert any("all.csv (attendance" in line for line in out_of_reach.lines(study))
