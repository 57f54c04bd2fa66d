"""A day and a time of day as people type them, in English or German. Nothing is guessed."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from muster_station.errors import MusterError

DAY_FIRST, MONTH_FIRST = ORDERS = ("day-first", "month-first")


def _numbered(*names: str) -> dict[str, int]:
    """Each name and each of its abbreviations, with its place from 0."""
    words = [(word, place) for place, line in enumerate(names) for word in line.split()]
    return {word[:end]: place for word, place in words for end in (len(word), *range(3, len(word)))}


_MONTHS = _numbered(
    "january januar jänner", "february februar", "march märz maerz mrz", "april", "may mai",
    "june juni", "july juli", "august", "september", "october oktober", "november",
    "december dezember",
)  # fmt: skip
_WEEKDAYS = _numbered(
    "monday montag mo", "tuesday dienstag di tu", "wednesday mittwoch mi we weds",
    "thursday donnerstag do", "friday freitag fr", "saturday samstag sa", "sunday sonntag so su",
)  # fmt: skip
_FROM_TODAY = {"today": 0, "heute": 0, "tomorrow": 1, "morgen": 1}
_FILLERS = {"at", "on", "of", "the", "from", "am", "um", "den", "st", "nd", "rd", "th"}
# After a space and without seconds, "14:30-15:00" is a span, and has no time zone.
_ZONED = re.compile(r"\d{4}-\d\d-\d\d(t[\d:.]+| \d\d:\d\d:[\d.]+)(z|[+-]\d\d:?\d\d)")
_SERIAL = re.compile(r"[4-6]\d{4}([.,]\d+)?")
_FRACTION = re.compile(r"0[.,]\d{3,}|0[.,]5")
_DAY_ZERO = datetime(1899, 12, 30)  # noqa: DTZ001 (a spreadsheet's)
_EITHER_ORDER = r"(?P<a>\d\d?)[-/](?P<b>\d\d?)([-/](?P<y>\d{4}|\d\d))?(?![\d:])"
_DAYS = tuple(
    re.compile(pattern)
    for pattern in (
        r"(?P<y>\d{4})[-/.]?(?P<m>\d\d)[-/.]?(?P<d>\d\d)(?!\d)t?",
        r"(?P<y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)(?!\d)t?",
        r"(?P<d>\d\d?)\. ?(?P<m>\d\d?)\.((?P<y>\d{4}|\d\d)(?![\d:])| (?P<late>20\d\d)\b)?",
        _EITHER_ORDER,
        r"(?P<d>\d\d?)[-./ ]*(?P<m>#\d\d)([-/](?P<y>\d{4}|\d\d)| (?P<late>20\d\d))?(?![\d:])",
        r"(?P<m>#\d\d)[-./ ]*(?P<d>\d\d?)\b([-/ ]+(?P<y>20\d\d)\b)?",
    )
)
_CLOCK = r"(\d\d?)(?:[:.h]?(\d\d)(?::\d\d(?:\.\d+)?)?)? ?(?:([ap])\.? ?m?\.?|(h|hrs|uhr))?"
_SPAN = re.compile(rf"{_CLOCK}(?: ?(?:[-–—]|to|bis) ?{_CLOCK})?")
_FIRST_MORNING_HOUR = 7
_HALF_DAY = 12
_YEARS = range(2000, 2100)


class When(NamedTuple):
    day: date
    time: time | None

    def __str__(self) -> str:
        return f"{self.day} {self.time:%H:%M}" if self.time is not None else str(self.day)

    @classmethod
    def stored(cls, text: str) -> "When":
        day, _, clock = text.partition(" ")
        return cls(date.fromisoformat(day), time.fromisoformat(clock) if clock else None)


class UnknownOrder(MusterError):
    """The day and the month could each be the other."""


def order_of(texts: Iterable[str]) -> str:
    """What a column's dates show of their order: "" if nothing, or both."""
    found = (re.match(_EITHER_ORDER, _without_words(t[:100].casefold())[0]) for t in texts)
    pairs = [(int(each[1]) > _HALF_DAY, int(each[2]) > _HALF_DAY) for each in found if each]
    shown = {DAY_FIRST if first else MONTH_FIRST for first, second in pairs if first != second}
    return shown.pop() if len(shown) == 1 else ""


def when(text: str, today: date, order: str = "", *, typed_now: bool = False) -> When:
    """A date without a year is the nearest such day.

    Only what is `typed_now` may be "tomorrow", a weekday, or a time alone.
    """
    plain = " ".join(text.casefold().split())[:100]
    with suppress(ValueError, OverflowError):
        if _ZONED.fullmatch(plain):
            local = datetime.fromisoformat(plain.upper()).astimezone()
            return When(local.date(), time(local.hour, local.minute))
    if _SERIAL.fullmatch(plain):
        moment = _from_serial(plain)
        return When(moment.date(), moment.time() if moment.time() != time() else None)
    plain, weekday, ahead = _without_words(plain)
    if not (found := next(filter(None, (pattern.match(plain) for pattern in _DAYS)), None)):
        if clock := re.match(rf"{_CLOCK} (?=\d|#)", plain):  # The time stands first.
            rest = plain[clock.end() :]
            if found := next(filter(None, (pattern.fullmatch(rest) for pattern in _DAYS)), None):
                return When(_day(text, found, today, order, weekday), time_of_day(clock[0]))
        if not typed_now or not (plain or weekday is not None or ahead is not None):
            raise _not_understood(text)
        days = (ahead or 0) if weekday is None else (weekday - today.weekday()) % 7
        return When(today + timedelta(days), _time_in(text, plain))
    return When(_day(text, found, today, order, weekday), _time_in(text, plain[found.end() :]))


def time_of_day(text: str) -> time:
    """Of a span, such as "2-3 pm", its start."""
    plain = text.casefold().strip().replace("noon", "12:00")
    if _FRACTION.fullmatch(plain):
        return _from_serial(plain).time()
    if not (found := _SPAN.fullmatch(plain)):
        raise MusterError(f"'{text[:60]}' is not a time. Write it as 14:30 or 2:30 pm.")
    written, minute, half, mark, last, _, last_half, last_mark = found.groups()
    hour = int(written)
    if not half and last_half and hour <= _HALF_DAY:  # In "11-1 pm" the start is before noon.
        half = last_half if hour % _HALF_DAY <= int(last) % _HALF_DAY else "a"
    if half and 1 <= hour <= _HALF_DAY:
        hour = hour % _HALF_DAY + (_HALF_DAY if half == "p" else 0)
    elif 1 <= hour < _FIRST_MORNING_HOUR and len(written) == 1 and not (mark or last_mark):
        raise MusterError(f"'{text[:60]}' could be night or afternoon. Add am or pm.")
    elif half and (half == "p") != (hour > _HALF_DAY):
        raise MusterError(f"'{text[:60]}' contradicts itself. Write it as 14:30 or 2:30 pm.")
    try:
        return time(hour, int(minute or 0))
    except ValueError:
        raise MusterError(f"There is no time '{text[:60]}'.") from None


def _without_words(plain: str) -> tuple[str, int | None, int | None]:
    """A month's name becomes #MM. It also gives the weekday, and the days from today."""
    weekday = ahead = None

    def replace(found: re.Match[str]) -> str:
        nonlocal weekday, ahead
        word, follows_digit = found[1], plain[: found.start()].rstrip()[-1:].isdigit()
        if word in _MONTHS:
            gap = " " if plain[found.end() :][:1].isdigit() else ""
            return f"#{_MONTHS[word] + 1:02}{gap}"
        if word in _WEEKDAYS:
            weekday = _WEEKDAYS[word]
        elif word in _FROM_TODAY:
            ahead = _FROM_TODAY[word]
        elif word not in _FILLERS or (word == "am" and follows_digit):
            return found[0]
        return " "

    rest = re.sub(r"([^\W\d]+)\.?", replace, plain)
    return " ".join(re.sub(r"[,;@()]", " ", rest).split()), weekday, ahead


def _day(text: str, found: re.Match[str], today: date, order: str, weekday: int | None) -> date:
    parts = found.groupdict()
    if "a" in parts:
        both = {DAY_FIRST: (parts["b"], parts["a"]), MONTH_FIRST: (parts["a"], parts["b"])}
        readings = [both[order]] if order else list(both.values())
    else:
        readings = [(parts["m"].lstrip("#"), parts["d"])]
    year = parts["y"] or parts.get("late")
    years = [today.year - 1, today.year, today.year + 1]
    if year:
        years = [each] if (each := int(f"20{year}"[-4:])) in _YEARS else []
    days = set()
    for month, day in readings:
        real = []
        for each in years:
            with suppress(ValueError):
                real.append(date(each, int(month), int(day)))
        days.update(sorted(real, key=lambda one: abs(one - today))[:1])
    if not days:
        read_as = f", read {order}" if order and "a" in parts else ""
        raise MusterError(f"There is no date '{text[:60]}'{read_as}.")
    fitting = sorted(day for day in days if weekday in (None, day.weekday()))
    if not fitting:
        raise MusterError(f"'{text[:60]}' names the wrong weekday for its date. Mend one of them.")
    if len(fitting) > 1:
        first, second = (f"{day.day} {day:%B}" for day in fitting)
        raise UnknownOrder(f"'{text[:60]}' could be {first} or {second}. Write the month's name.")
    return fitting[0]


def _time_in(text: str, rest: str) -> time | None:
    rest = rest.strip(" -–—/")
    if "#" in rest:
        raise _not_understood(text)
    found = time_of_day(rest) if rest else None
    return None if found == time() else found  # Programs add midnight to a date without a time.


def _from_serial(text: str) -> datetime:
    """A spreadsheet shows a date in an unformatted cell as a count of days."""
    return _DAY_ZERO + timedelta(minutes=round(float(text.replace(",", ".")) * 24 * 60))


def _not_understood(text: str) -> MusterError:
    return MusterError(f"'{text[:60]}' is not a date. Write it as 2030-01-31 14:30, or 31 Jan 2pm.")
