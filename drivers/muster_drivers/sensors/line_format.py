"""The lines of a home-made logger: `temperature=21.5 humidity=45`, or that as JSON. No I/O."""

import json
import re
from typing import Literal

from muster_station.ports import HOTTEST_ROOM_C, RANGES, Quantity

TemperatureUnit = Literal["C", "F"]

LONGEST = 512
_PAUSE_S = 1.5
"""A line that rests this long may have lost its middle, or its logger may have restarted."""
_HOTTEST_ROOM_F = HOTTEST_ROOM_C * 1.8 + 32
_FAILED_C = 85
"""What a DS18B20 gives before it has measured."""

_NAMES: dict[Quantity, tuple[str, ...]] = {
    "temperature": ("temperature", "temp"),
    "humidity": ("humidity", "hum", "rh"),
    "illuminance": ("illuminance", "light", "lux"),
    "sound_level": ("sound_level", "sound level", "sound", "noise"),
}
_CELSIUS = r"(?:[°º*] ?|deg(?:rees?|\.)?[ _]?)?c(?:elsius)?|℃"
_FAHRENHEIT = r"(?:[°º*] ?|deg(?:rees?|\.)?[ _]?)?f(?:ahrenheit)?|℉"
_UNITS: dict[Quantity, str] = {
    "temperature": rf"{_CELSIUS}|{_FAHRENHEIT}|[°º]|degrees",
    "humidity": r"% ?rh|%|pct|percent",
    "illuminance": r"lx|lux",
    "sound_level": r"db\(a\)|dba|db",
}
# The unit may stand in the name: `Temp *C`, `Hum. %`, `Temperature (F)` or `temp_c`.
_LABELS = {
    quantity: rf"(?:{'|'.join(names)})\.?(?:[ _]?[(\[]?({_UNITS[quantity]})[)\]]?)?"
    for quantity, names in _NAMES.items()
}
_SEPARATORS = " \t,;|"
_KEY = re.compile(rf"(?:^|(?<=[ \t,;|]))(?P<label>{'|'.join(_LABELS.values())}|[a-z]\w*)[ \t]*[=:]")
_NEXT_FIELD = re.compile(r"([,;|] *[a-z. ]+| (air|ambient|relative|room|heat|dew)) +$")
"""The first words of the next name, which trail this value."""
_LAST_WORD = re.compile(r"([a-z]+) +$")
_HARMLESS_WORD = re.compile(
    "|".join(_UNITS.values())
    + r"|rh|k|[hk]?pa|mbar|pp[mb]|v|ms?|nan|inf|ovf|null|err|error|air|ambient|relative|room"
)
"""What may stand before a name: the last value's unit, a failed value, or a word for the room."""
# A comma before three digits may mark thousands, so it is no decimal comma.
_NUMBER = r"([+-]?(?:[0-9]+,[0-9][0-9]?|[0-9]*\.?[0-9]+(?:e[+-]?[0-9]+)?))"
# Once its unit has closed a value, anything may follow, such as the same in another unit.
_VALUES = {
    quantity: re.compile(rf"{_NUMBER}(?:[ \t]*({units})(?:[ \t,;|/].*)?)?")
    for quantity, units in _UNITS.items()
}
_UNIT_KEY = re.compile(r"(temp(erature)?_?)?(units?|scale)")
_MAY_BE_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{3}")
_DECIMAL_POINT = re.compile(r"[+-]?[0-9]+\.[0-9]+(?![.0-9])")


class UnitInDoubt(ValueError):
    """A temperature without a unit is one that a room has in Fahrenheit, and not in Celsius."""


def parse(line: bytes, temperature_unit: TemperatureUnit | None = None) -> dict[Quantity, float]:
    """A damaged line gives nothing. A value that is no number in a known unit is left out.

    `temperature_unit` is for a temperature that the line gives no unit.
    """
    try:
        text = line.decode("utf-8-sig").strip().lower()
        pairs = _json_pairs(text) if text.startswith("{") else _text_pairs(text)
    except (ValueError, RecursionError):
        return {}
    fields = [
        (quantity, label[1] or "", value.strip(_SEPARATORS))
        for key, value in pairs
        for quantity, pattern in _LABELS.items()
        if isinstance(value, str) and (label := re.fullmatch(pattern, key))
    ]
    if len({field[:2] for field in fields}) < len(fields):  # Two lines have run together.
        return {}
    stated = [str(unit).strip(_SEPARATORS) for key, unit in pairs if _UNIT_KEY.fullmatch(key)]
    has_points = text.startswith("{") or any(
        _DECIMAL_POINT.match(value) for quantity, _, value in fields if quantity != "illuminance"
    )
    values: dict[Quantity, float] = {}
    for quantity, named_unit, value in fields:
        if quantity not in values and (match := _VALUES[quantity].fullmatch(value)):
            if quantity == "illuminance" and not has_points and _may_be_thousands(match[1]):
                continue
            values[quantity] = float(match[1].replace(",", "."))
            if quantity == "temperature":
                units = (match[2] or "", named_unit, *stated, (temperature_unit or "").lower())
                values[quantity] = _in_celsius(values[quantity], units)
    return values


def _may_be_thousands(lux: str) -> bool:
    """`1.200` is 1,200 lx to some. No other quantity reaches a thousand."""
    most = RANGES["illuminance"][1]
    return bool(_MAY_BE_THOUSANDS.fullmatch(lux)) and int(lux.replace(".", "")) <= most


def _in_celsius(value: float, units: tuple[str, ...]) -> float:
    """By the first of `units` that names a scale."""
    for unit in units:
        if re.fullmatch(_CELSIUS, unit):
            return value
        if re.fullmatch(_FAHRENHEIT, unit):
            return round((value - 32) / 1.8, 2)
    if HOTTEST_ROOM_C < value <= _HOTTEST_ROOM_F and value != _FAILED_C:
        raise UnitInDoubt(f"{value:g}")
    return value


def _json_pairs(text: str) -> list[tuple[str, object]]:
    # Printed from C, a failed sensor's value is a bare `nan`, which JSON does not have.
    text = re.sub(r"(?<=[:\s])-?(nan|inf|infinity|ovf)(?=\s*[,}])", "null", text)
    text = re.sub(r",\s*}$", "}", text)  # As a loop over the sensors prints it.
    return list(json.loads(text, object_pairs_hook=list, parse_int=str, parse_float=str))


def _text_pairs(text: str) -> list[tuple[str, object]]:
    if not text.replace("\t", " ").isprintable():
        return []
    labels = [key["label"] for key in _KEY.finditer(text)]
    between = _KEY.split(text)[:: _KEY.groups + 1]
    return [
        (label, _NEXT_FIELD.sub("", value))
        for before, label, value in zip(between[:-1], labels, between[1:], strict=True)
        # `cpu temp` and `dew temp` are not the room's temperature.
        if not (word := _LAST_WORD.search(before)) or _HARMLESS_WORD.fullmatch(word[1])
    ]


class LineSplitter:
    """Gives only lines that it saw from their first byte to their end."""

    def __init__(self) -> None:
        self._line: bytes | None = None
        """None while skipping a line whose start was missed."""
        self._heard_s: float | None = None

    def feed(self, data: bytes, now_s: float) -> list[bytes]:
        """`data` is empty if the port was quiet for a while."""
        if not data:
            if self._heard_s is None:  # It was opened between two lines.
                self._line = b""
            elif self._line and now_s - self._heard_s > _PAUSE_S:
                self._line = None
            return []
        self._heard_s, lines = now_s, []
        for index, piece in enumerate(re.split(rb"[\r\n]", data)):
            if index:
                lines += [self._line] if self._line else []
                self._line = b""
            if self._line is not None:
                self._line = self._line + piece if len(self._line + piece) <= LONGEST else None
        return lines
