import errno
import struct
import time
from types import SimpleNamespace

import numpy as np
import pytest
import serial

from muster_drivers.hardware import udev
from muster_drivers.sensors import omron
from muster_drivers.sensors.lines import Lines
from muster_drivers.sensors.modbus import Modbus
from muster_drivers.sensors.modbus_table import Register
from muster_drivers.sensors.omron import Omron2jcie
from muster_station.errors import BadSetting, EquipmentFault, Unavailable
from muster_station.ports import Identity
from tests.support.devices import serial_devices as wire
from tests.support.devices.serial_devices import (
    VirtualLogger,
    VirtualOmron,
    VirtualPort,
    VirtualXyMd02,
)
from tests.support.devices.serial_modbus import modbus_server

NOISE = np.random.default_rng(0).bytes(600)


def values(sensor):
    return {reading.quantity: reading.value for reading in sensor.read()}


@pytest.mark.parametrize("byte_gap_s", [0, 0.001])
def test_the_published_omron_frame(bench, byte_gap_s):
    with VirtualOmron() as stick:
        stick.byte_gap_s = byte_gap_s
        assert values(bench.open(Omron2jcie, **stick.settings)) == wire.OMRON_VALUES
    assert bench.identity == Identity("Omron", "2JCIE-BU01", "10Y3MY4127", "00.69")


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (wire.OMRON_LATEST[:30], "damaged"),
        (wire.OMRON_LATEST[:-1] + b"\0", "damaged"),
        (wire.omron_frame(wire.OMRON_LATEST[4:20]), "damaged"),
        (wire.OMRON_CRC_ERROR, "CRC error"),
        (b"", "does not answer"),
    ],
    ids=["half", "bad CRC", "too short", "refusal", "silence"],
)
def test_a_bad_omron_reply_is_no_reading(bench, monkeypatch, reply, message):
    with VirtualOmron() as stick:
        sensor = bench.open(Omron2jcie, **stick.settings)
        stick.replies[wire.OMRON_READ_LATEST] = reply
        with monkeypatch.context() as patch, pytest.raises(EquipmentFault, match=message):
            patch.setattr(omron, "_TIMEOUT_S", 0.2)
            sensor.read()
        stick.replies[wire.OMRON_READ_LATEST] = wire.OMRON_LATEST
        assert values(sensor) == wire.OMRON_VALUES


def test_an_omron_that_repeats_one_frame_is_silent_until_it_measures_again(bench, monkeypatch):
    with VirtualOmron() as stick:
        stick.step = 0
        sensor = bench.open(Omron2jcie, **stick.settings)
        assert values(sensor) == wire.OMRON_VALUES
        for _ in range(2):
            with monkeypatch.context() as patch, pytest.raises(EquipmentFault, match="repeats"):
                patch.setattr(omron, "_FRESH_S", 0.05)
                sensor.read()
            sensor.open()
        stick.step = 1  # The next frame is still the old one, as when it is read twice in a second.
        assert values(sensor) == wire.OMRON_VALUES


def test_a_room_at_68_degrees_is_questioned_until_the_unit_is_set(bench):
    with VirtualLogger(b"Humidity: 39 Pressure: 99810 Alt: 415.2 Temp: 68.72\r\n") as logger:
        sensor = bench.open(Lines, **logger.settings)
        with pytest.raises(EquipmentFault, match=r"68\.72 with no unit.*`temperature_unit`"):
            sensor.read()
        sensor.close()
        sensor = bench.open(Lines, temperature_unit="F", **logger.settings)
        assert values(sensor) == {"temperature": 20.4, "humidity": 39}


def test_an_omron_error_value_drops_only_its_reading(bench):
    payload = bytearray(wire.OMRON_LATEST[4:-2])
    struct.pack_into("<hhh", payload, 4, -525, 0x7FFF, 0x7FFF)
    with VirtualOmron() as stick:
        stick.replies[wire.OMRON_READ_LATEST] = wire.omron_frame(bytes(payload))
        sensor = bench.open(Omron2jcie, **stick.settings)
        assert values(sensor) == {"temperature": -5.25, "sound_level": 72.45}


def test_an_omron_that_gives_no_details_still_measures(bench):
    with VirtualOmron() as stick:
        stick.replies[wire.OMRON_READ_INFO] = wire.omron_frame(b"\x81\x0a\x18\x03")
        assert values(bench.open(Omron2jcie, **stick.settings)) == wire.OMRON_VALUES


def test_another_omron_on_the_same_port_is_refused(bench):
    with VirtualOmron() as stick, VirtualOmron("0000000002") as other:
        sensor = bench.open(Omron2jcie, **stick.settings)
        stick.replies = other.replies
        with pytest.raises(EquipmentFault, match=r"10Y3MY4127.*0000000002"):
            sensor.open()


def test_an_omron_without_a_port_names_the_rules(bench, monkeypatch, tmp_path):
    (tmp_path / "1-1").mkdir()
    (tmp_path / "1-1/idVendor").write_text("0590\n")
    (tmp_path / "1-1/idProduct").write_text("00d4\n")
    monkeypatch.setattr(udev, "_USB_DEVICES", tmp_path)
    monkeypatch.setattr("serial.tools.list_ports.comports", list)
    with pytest.raises(Unavailable, match=r"70-muster\.rules"):
        bench.open(Omron2jcie)


WB = {3: 4550, 4: -1234, 5: 4010, 9: 1, 10: 34464, 270: 1, 271: 2}
WB_VALUES = {"temperature": -12.34, "humidity": 40.1, "illuminance": 1000, "sound_level": 45.5}


@pytest.mark.parametrize(
    ("settings", "registers", "expected"),
    [
        ({"preset": "XY-MD02"}, {1: -205, 2: 546}, {"temperature": -20.5, "humidity": 54.6}),
        ({"preset": "wb-msw"}, WB, WB_VALUES),
        (
            {"preset": "wb-msw"},
            WB | {4: 0x7FFF, 9: 0xFFFF, 10: 0xFFFF},
            {"humidity": 40.1, "sound_level": 45.5},
        ),
        (
            {"preset": "wb-msw", "timeout_s": 0.3},
            {4: -1234, 5: 4010, 9: 1, 10: 34464, 270: 1, 271: 2},
            {"temperature": -12.34, "humidity": 40.1, "illuminance": 1000},
        ),
        ({"preset": "sen0644"}, {2: 7, 3: 41248}, {"illuminance": 500}),
        ({"preset": "taidacent"}, {0: 713}, {"sound_level": 71.3}),
        (
            {"preset": "taidacent", "registers": [Register("sound_level", 14, 3, scale=0.1)]},
            {0: 999, 14: 713},
            {"sound_level": 71.3},
        ),
        (
            {"registers": [Register("temperature", 0, type="f32", low_word_first=True)]},
            {0: 0, 1: 0xC1A4},
            {"temperature": -20.5},
        ),
    ],
    ids=["xy", "wb", "error values", "no sound option", "sen", "noise", "edited", "own table"],
)
def test_modbus_against_pymodbus(bench, tmp_path, settings, registers, expected):
    with modbus_server(tmp_path, registers) as port:
        assert values(bench.open(Modbus, port=port, **{"timeout_s": 1.5} | settings)) == expected
    assert bench.identity.serial == ("65538" if 270 in registers else "")


def test_a_wrong_modbus_unit_is_a_fault(bench, tmp_path):
    with modbus_server(tmp_path, {0: 713}) as port, pytest.raises(EquipmentFault, match="`unit`"):
        bench.open(Modbus, port=port, preset="taidacent", unit=2, timeout_s=0.2).read()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"preset": "xy"},
        {"preset": "xy-md02", "unit": 0},
        {"preset": "xy-md02", "port": ""},
        {"registers": [Register("humidity", 1), Register("humidity", 2)]},
        {"registers": [Register("humidity", 65535, type="u32")]},
        {"registers": [Register("humidity", 1, scale=0)]},
    ],
)
def test_bad_modbus_settings(bench, settings):
    with pytest.raises(BadSetting):
        bench.build(Modbus, **{"port": "COM3"} | settings)


def test_a_logger_s_newest_values_are_read_once(bench):
    with VirtualPort() as logger:
        sensor = bench.open(Lines, timeout_s=1, **logger.settings)
        logger.send(b"\ntemp=20\ntemp=21\n" + b'{"rh": 45, "lux": null}\nlux=12')
        assert values(sensor) == {"temperature": 21, "humidity": 45}
        with pytest.raises(EquipmentFault, match="sent no"):
            sensor.read()


def test_an_old_line_is_no_reading(bench):
    with VirtualPort() as logger:
        sensor = bench.open(Lines, timeout_s=0.1, **logger.settings)
        logger.send(b"\ntemp=20\n")
        time.sleep(1)
        with pytest.raises(EquipmentFault, match="sent no"):
            sensor.read()


def test_a_logger_s_error_value_drops_only_its_reading(bench):
    with VirtualLogger(b"temp=-127 rh=45\n") as logger:
        assert values(bench.open(Lines, **logger.settings)) == {"humidity": 45}


@pytest.fixture(params=["omron", "modbus", "lines"])
def rig(request):
    driver, device = {
        "omron": (Omron2jcie, VirtualOmron),
        "modbus": (Modbus, VirtualXyMd02),
        "lines": (Lines, VirtualLogger),
    }[request.param]
    with device() as port:
        yield driver, port


def test_pulled_and_plugged_in_again(rig, bench):
    driver, device = rig
    sensor = bench.open(driver, **device.settings)
    before = values(sensor)
    device.pull()
    with pytest.raises(EquipmentFault, match="plug it in again"):
        sensor.read()
    with pytest.raises(EquipmentFault, match="not found"):
        sensor.open()
    device.plug()
    assert sensor.open() == bench.identity and values(sensor) == before


@pytest.mark.parametrize("stream", [NOISE, b"7" * 600], ids=["wrong baud rate", "endless"])
def test_a_stream_of_rubbish_is_a_fault_and_no_hang(rig, bench, monkeypatch, stream):
    driver, device = rig
    monkeypatch.setattr(omron, "_TIMEOUT_S", 0.1)
    device.replies, device.stream, device.every_s = {}, stream, 0.001
    patience = {"timeout_s": 0.4} if driver is Lines else {}
    with pytest.raises(EquipmentFault, match=r"damaged reply|`baud`"):
        bench.open(driver, **device.settings | patience).read()


def test_a_port_in_use_or_forbidden_names_its_mend(rig, bench, monkeypatch):
    driver, device = rig
    bench.open(driver, **device.settings)
    with pytest.raises(EquipmentFault, match="in use"):
        bench.open(driver, **device.settings)

    def refuse(self):
        raise serial.SerialException(errno.EACCES, "Permission denied")

    monkeypatch.setattr(serial.Serial, "open", refuse)
    with pytest.raises(Unavailable, match="dialout"):
        bench.open(driver, **device.settings)


@pytest.mark.parametrize("serials", [("A", "B"), (None, None)], ids=["numbered", "look-alikes"])
def test_an_adapter_is_followed_to_a_new_port_and_its_twin_never_taken(bench, monkeypatch, serials):
    """The system's list of USB ports is staged."""
    listed = []

    def adapter(device, serial_number, socket):
        usb = {"vid": 0x1A86, "pid": 0x7523, "manufacturer": None, "product": "USB Serial"}
        return SimpleNamespace(
            device=device.terminal, serial_number=serial_number, location=socket, **usb
        )

    monkeypatch.setattr("serial.tools.list_ports.comports", lambda: listed)
    with VirtualLogger(b"temp=1\n") as first, VirtualLogger(b"temp=2\n") as second:
        listed[:] = [adapter(first, serials[0], "1-1"), adapter(second, serials[1], "1-2")]
        sensor = bench.open(Lines, **first.settings)
        listed[:] = [adapter(first, serials[1], "1-2")]  # The twin has taken over its port.
        with pytest.raises(EquipmentFault, match="not found"):
            sensor.open()
        listed.append(adapter(second, serials[0], "1-3"))
        assert sensor.open() == bench.identity and values(sensor) == {"temperature": 2}


def test_a_busy_modbus_sensor_is_not_taken_for_one_without_the_register(bench):
    with VirtualXyMd02() as device:
        device.replies = dict.fromkeys(device.replies, wire.with_crc(b"\x01\x84\x06"))
        with pytest.raises(EquipmentFault, match="is busy"):
            bench.open(Modbus, **device.settings).read()


def test_a_failing_modbus_sensor_does_not_pass_for_one_without_a_serial_number(bench):
    ask_serial = wire.with_crc(bytes.fromhex("0104010e0002"))
    with VirtualPort({ask_serial: wire.with_crc(b"\x01\x84\x04")}) as device:
        with pytest.raises(EquipmentFault, match="reports a failure"):
            bench.open(Modbus, preset="wb-msw", **device.settings)
        device.replies[ask_serial] = wire.with_crc(b"\x01\x84\x02")
        assert bench.build(Modbus, preset="wb-msw", **device.settings).open().serial == ""


@pytest.mark.parametrize(("code", "said"), [(errno.EACCES, "in use"), (errno.ENOENT, "not found")])
def test_a_refusal_as_pyserial_words_it_on_windows(bench, monkeypatch, code, said):
    def refuse(self):
        raise serial.SerialException(f"could not open port 'COM3': {OSError(code, 'Nein')!r}")

    monkeypatch.setattr(serial.Serial, "open", refuse)
    with pytest.raises(EquipmentFault, match=said):
        bench.open(Lines, port="COM3")
