import json
import math
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from muster_drivers.sensors import line_format, omron, plausible
from muster_drivers.sensors.line_format import LineSplitter, parse
from muster_drivers.sensors.modbus import Modbus
from muster_drivers.sensors.modbus_table import Register
from muster_station.errors import EquipmentFault
from muster_station.ports import Context
from tests.support.devices import serial_devices as wire

quick = settings(max_examples=100, deadline=None, derandomize=True, database=None)
rooms = st.fixed_dictionaries(
    {
        quantity: st.integers(low * 100, high * 100).map(lambda hundredths: hundredths / 100)
        for quantity, (low, high) in plausible.RANGES.items()
    }
)


def damaged(frame):
    """The frame cut short, or with one byte changed."""
    places = st.integers(0, len(frame) - 1)
    return places.map(lambda length: frame[:length]) | st.builds(
        lambda at, flip: frame[:at] + bytes([frame[at] ^ flip]) + frame[at + 1 :],
        places,
        st.integers(1, 255),
    )


def test_omron_requests_are_the_published_ones():
    assert omron.frame(b"\x01\x21\x50") == wire.OMRON_READ_LATEST
    assert omron.frame(b"\x01\x0a\x18") == wire.OMRON_READ_INFO


@quick
@given(damaged(wire.OMRON_LATEST), st.binary(max_size=80))
def test_a_damaged_omron_frame_is_skipped_and_the_next_one_found(frame, noise):
    assert omron.find_payload(noise + frame) is None
    assert omron.find_payload(noise + frame + wire.OMRON_LATEST) == wire.OMRON_LATEST[4:-2]


def modbus_given(reply):
    """Reads an XY-MD02 through a port that holds only this reply."""

    class Port:
        is_open, baudrate, port = True, 4_000_000, "memory"
        open = close = flush = reset_input_buffer = reset_output_buffer = lambda self: None

        def write(self, request):
            return len(request)

        def read(self, size):
            return reply[:size]

    sensor = Modbus(Context(), port="memory", preset="xy-md02")
    sensor._link._port = Port()
    return {reading.quantity: reading.value for reading in sensor.read()}


@quick
@given(st.integers(-600, 800), st.integers(0, 1000))
def test_any_modbus_reading_is_exact(temperature, humidity):
    reply = wire.with_crc(struct.pack(">3B2h", 1, 4, 4, temperature, humidity))
    assert modbus_given(reply) == {"temperature": temperature / 10, "humidity": humidity / 10}


@quick
@given(
    damaged(bytes.fromhex("010404013102222ace"))
    | st.binary(max_size=12)
    | st.binary(max_size=4).map(lambda body: wire.with_crc(b"\x01\x04" + body))
)
def test_a_damaged_modbus_reply_is_a_fault(reply):
    with pytest.raises(EquipmentFault):
        modbus_given(reply)


@quick
@given(st.integers(-(2**31), 2**31 - 1), st.booleans())
def test_two_words_in_either_order(value, low_word_first):
    words = [value >> 16 & 0xFFFF, value & 0xFFFF][:: -1 if low_word_first else 1]
    row = {"type": "s32", "low_word_first": low_word_first}
    assert Register("illuminance", 0, **row).decode(words) == value
    assert math.isnan(Register("illuminance", 0, error=value, **row).decode(words))


BOTH = {"temperature": 21.5, "humidity": 45}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("temperature=21.5 humidity=45", BOTH),
        ("\ufeffTemp: 21.5 °C, RH: 45 %", BOTH),
        ("Humidity: 45.00 %\tTemperature: 21.50 *C", BOTH),
        ("temp=21,5;hum=45;", BOTH),
        ("temp:21.5,hum:45,pressure:1002 hPa", BOTH),
        ("12:00:01 -> temp = 21.5 | rh = 45", BOTH),
        ('{"Temperature": 2.15e1, "humidity": "45", "id": [1]}', BOTH),
        ('{"temp": 21.5, "rh": 45,}', BOTH),
        ("Sound level: 40 dB(A)", {"sound_level": 40}),
        ('{"temp": nan, "rh": 45}', {"humidity": 45}),
        ('{"temp": NaN, "rh": 45, "lux": true}', {"humidity": 45}),
        ("temp=nan rh=45", {"humidity": 45}),
        ("temp=70.7F rh=45", BOTH),
        ("temp=294.65 K rh=45", {"humidity": 45}),
        ("lux=1,234 rh=45", {"humidity": 45}),
        ("lux=1.200 rh=45", {"humidity": 45}),
        ("lux=1.200 rh=45.000", {"illuminance": 1.2, "humidity": 45}),
        ("lux=345.250", {"illuminance": 345.25}),
        ('{"lux": 1.200}', {"illuminance": 1.2}),
        ('{"temperature":48.0,"unit":"F"}', {"temperature": 8.89}),
        ("temp=70.7 temp_unit=F rh=45", BOTH),
        ("lux=1 234 rh=45", {"humidity": 45}),
        ("temp=21.5 rh=45, dew temp=9", BOTH),
        ("Room temperature: 21.5 C Relative humidity: 45", BOTH),
        ("Room temperature: 21.5 C, Relative humidity: 45", BOTH),
        ("temp=70.7\tF rh=45", BOTH),
        ("Temperature: 21.50 degrees C", {"temperature": 21.5}),
        ("Humidity: 45.00% rH", {"humidity": 45}),
        ("Temp: 21.50°C\t\tHumidity: 45.00% RH\t\tPressure: 99810.00 Pa", BOTH),
        ("Humidity: 45.00%  Temperature: 21.50°C 70.70°F  Heat index: 19.49°C 67.08°F", BOTH),
        ("Temp *C = 21.50\t\tHum. % = 45.00", BOTH),
        ("Temperature (F): 70.7, Humidity (%): 45", BOTH),
        ("Temp: 21.5 ℃ Alt: 415.2 m Humidity: 45 Heat index: 19", BOTH),
        ('{"temp_c": 21.5, "temp_f": 70.7, "humidity": 45}', BOTH),
        ("temp=21.5 c rh=45 light=5 klx", BOTH),
        ("temp=68 C", {"temperature": 68}),
        ("temp=21.5 rh=4 temp=21.6", {}),
        ("cpu temp=55", {}),
        ("temp=2temp=21.5", {}),
        ("temp=2\x001.5 rh=45", {}),
        ('{"temp": 21.5, "rh": 4', {}),
        ('{"a":' + "[" * 5000, {}),
        ("21.5,45", {}),
    ],
)
def test_lines_as_people_print_them(line, expected):
    assert parse(line.encode()) == expected


def test_the_set_unit_is_only_for_a_temperature_that_has_none():
    assert parse(b"temp=41", "F") == parse(b"temp=5 C", "F") == {"temperature": 5}
    assert parse(b"temp=68", "C") == {"temperature": 68}
    for line in (b"temp=68", b"temp=68 degrees", b'{"temp": 90}'):
        with pytest.raises(line_format.UnitInDoubt):
            parse(line)


def as_text(room):
    return " ".join(f"{name}={value}" for name, value in room.items())


@quick
@given(rooms, st.sampled_from([as_text, json.dumps]), st.data())
def test_only_whole_lines_count_however_the_bytes_arrive(room, write, data):
    line = write(room).encode() + b"\r\n"
    cut = st.integers(1, len(line) - 2)
    stream = line[data.draw(cut) :] + line + line[: data.draw(cut)]
    size, splitter = data.draw(st.integers(1, 200)), LineSplitter()
    pieces = [stream[start : start + size] for start in range(0, len(stream), size)]
    assert [parse(found, "C") for piece in pieces for found in splitter.feed(piece, 0)] == [room]


@quick
@given(st.binary(max_size=200) | st.text('temp=rh:{}", .-0123456789e').map(str.encode))
def test_no_line_makes_the_parser_fail(line):
    assert all(math.isfinite(value) for value in plausible.possible(parse(line, "C")).values())


def test_a_line_with_a_long_pause_or_no_end_is_dropped():
    splitter = LineSplitter()
    splitter.feed(b"", 0)
    assert splitter.feed(b"temp=20\ntemp=2", 1) == [b"temp=20"]
    splitter.feed(b"", 3)
    assert splitter.feed(b"\n", 3) == []
    assert splitter.feed(b" " * line_format.LONGEST + b"temp=1\ntemp=2\n", 4) == [b"temp=2"]
