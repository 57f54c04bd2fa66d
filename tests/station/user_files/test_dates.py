import random
from datetime import date, datetime, timedelta

import pytest

from muster_station.errors import MusterError
from muster_station.user_files import dates

TODAY = date(2027, 1, 8)  # A Friday.


def read(text, order="", **options):
    return str(dates.when(text, TODAY, order, **options))


def test_one_moment_in_many_spellings():
    for text in (
        "2027-01-14 14:30", "2027-01-14T14:30:00", "2027/1/14 2:30 PM", "14.01.2027 14:30",
        "14.1.27, 14.30 Uhr", "14.1. 14:30", "14. 1. 2027 14:30", "Do., 14. Januar 2027 um 14:30",
        "14/01/2027 14h30", "1/14/27 2:30pm", "14/1 14:30", "14-Jan-27 14:30", "14 Jan 14:30",
        "Thursday, January 14th, 2027 at 2:30 p.m.", "Thu 14 Jan 2.30pm", "Jan 14 2:30-3:00 pm",
        "14th of January, 1430", "2:30pm Thu 14 Jan", "46401.6041666667", "14Jan2027 14:30",
        "2027-01-14 14:30-15:00", "14/01/2027 - 14:30", "14:30 14.01.2027", "Jan. 14 (Thu) 14:30",
    ):  # fmt: skip
        assert read(text) == "2027-01-14 14:30", text


def test_days_times_and_orders():
    assert read("2027-01-14 00:00:00") == read("20270114") == read("46401") == "2027-01-14"
    assert read("30 Dec") == "2026-12-30" and read("3.2.27") == "2027-02-03"
    assert read("14 Jan 11-1pm") == read("14 Jan 11 am") == "2027-01-14 11:00"
    assert read("14 Jan noon") == read("14 Jan 12pm") == "2027-01-14 12:00"
    assert read("02/03/2027", "day-first") == read("Tue 02/03/2027") == "2027-03-02"
    assert read("02/03/2027", "month-first") == "2027-02-03"
    assert dates.order_of(["02/03/2027", "Sat 13/03/2027 9-10"]) == "day-first"
    assert dates.order_of(["02/03/2027 9-14", "2027-01-14 9-14", "14 Jan 9-14"]) == ""
    assert dates.order_of(["13/03/2027", "03/13/2027"]) == ""
    typed = {"tomorrow 2pm": "09 14:00", "Mon 9:30": "11 09:30", "15:00": "08 15:00", "today": "08"}
    for text, meant in typed.items():
        assert read(text, typed_now=True) == f"2027-01-{meant}"
    zoned = "2027-01-14T14:30:00+05:00"
    assert read(zoned) == f"{datetime.fromisoformat(zoned).astimezone():%Y-%m-%d %H:%M}"


def test_nothing_is_guessed():
    for text, why in {
        "02/03/2027": "3 February or 2 March",
        "14 Jan 2:30": "am or pm",
        "Mon 14 Jan 2027": "weekday",
        "30 Feb": "no date",
        "14 Jan 25:00": "no time",
        "14 Jan 14:00 am": "contradicts",
        "14 Jan or 15 Jan": "not a date",
        "January 2027": "not a date",
        "0001-01-14": "no date",
        "tomorrow": "not a date",
        "14:30": "not a date",
    }.items():
        with pytest.raises(MusterError, match=why):
            read(text)


def test_formats_read_back_and_scraps_only_get_a_message():
    chance = random.Random(1)
    forms = "%d.%m.%Y %H:%M", "%a %d %b %Y %I:%M %p", "%B %d, %Y %H.%M", "%d-%b-%y %H%M"
    scraps = [*"0123456789:./- #", "jan", "pm", "mon", "2027", "t", "z", "٣", "²"]
    for _ in range(500):
        moment = datetime.fromisoformat("2027-01-01") + timedelta(
            chance.randrange(800), minutes=chance.randrange(1, 1440)
        )
        assert read(moment.strftime(chance.choice(forms))) == f"{moment:%Y-%m-%d %H:%M}"
        try:
            found = read("".join(chance.choices(scraps, k=chance.randrange(12))), typed_now=True)
        except MusterError:
            continue
        assert str(dates.When.stored(found)) == found
