"""The Omron 2JCIE-BU01 USB stick: temperature, humidity, illuminance and sound level."""

import struct
from dataclasses import replace

from muster_drivers.hardware import udev
from muster_drivers.hardware.selection import Selection
from muster_drivers.sensors import plausible
from muster_drivers.sensors.serial_link import SerialLink, attached
from muster_station.errors import EquipmentFault, Unavailable
from muster_station.ports import Context, Identity, Quantity, Reading

USB_IDS = (0x0590, 0x00D4)
_WHAT = "Omron 2JCIE-BU01 sensor"
_START = b"RB"
_LONGEST = 64
_READ = 0x01
_LATEST, _DEVICE_INFO = 0x5021, 0x180A
_SIZES = {_LATEST: 49, _DEVICE_INFO: 35}
_REFUSALS = {1: "CRC", 2: "command", 3: "address", 4: "length", 5: "data", 6: "busy"}
_TIMEOUT_S = 1.0
_TRIES = 2
_FRESH_S = 2.5
"""The stick measures once a second, and numbers each measurement in its first byte."""
_POLL_S = 0.1


def crc16(data: bytes) -> int:
    """CRC-16/MODBUS. Over a whole good frame it gives 0."""
    crc = 0xFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0xA001 if crc & 1 else 0)
    return crc


def frame(payload: bytes) -> bytes:
    head = _START + struct.pack("<H", len(payload) + 2) + payload
    return head + struct.pack("<H", crc16(head))


def find_payload(received: bytes) -> bytes | None:
    """The command, address and data of the first whole frame with a good CRC."""
    start = -1
    while (start := received.find(_START, start + 1)) >= 0:
        size = 4 + int.from_bytes(received[start + 2 : start + 4], "little")
        candidate = received[start : start + size]
        if 10 <= size <= _LONGEST and len(candidate) == size and crc16(candidate) == 0:
            return candidate[4:-2]
    return None


def parse_latest(data: bytes) -> dict[Quantity, float]:
    temperature, humidity, illuminance, _, sound = struct.unpack_from("<xhhhih", data)
    values: dict[Quantity, float] = {
        "temperature": temperature / 100,
        "humidity": humidity / 100,
        "sound_level": sound / 100,
    }
    if illuminance != 0x7FFF:  # The field's limit, and the only error value that looks like light.
        values["illuminance"] = float(illuminance)
    return values


def check_bound() -> None:
    """Linux gives the stick a port only once its FTDI driver has been told the stick's id."""
    if udev.is_attached(*USB_IDS) and all(port.ids != USB_IDS for port in attached()):
        raise Unavailable(f"The {_WHAT} is plugged in, but has no serial port. {udev.mend()}")


class Omron2jcie:
    """With no `port` and no `serial`, it takes the one stick that is plugged in."""

    def __init__(self, context: Context, *, port: str = "", serial: str = "") -> None:
        self._clock = context.clock
        self._link = SerialLink(_WHAT, port, serial, 115200, ids=USB_IDS)
        self._selection = Selection(_WHAT, "serial")
        self._sequence: int | None = None

    def open(self) -> Identity:
        try:
            return self._selection.keep(self._identify(self._link.open(timeout_s=0.1)))
        except EquipmentFault:
            self.close()
            check_bound()
            raise

    def close(self) -> None:
        self._link.close()

    def read(self) -> list[Reading]:
        deadline_s = self._clock.now_s() + _FRESH_S
        while (data := self._ask(_LATEST))[0] == self._sequence:
            if self._clock.now_s() > deadline_s:
                mend = "Unplug it and plug it in again."
                raise self._link.fault("has stopped measuring, and repeats its last values", mend)
            self._clock.sleep(_POLL_S)
        self._sequence = data[0]
        return plausible.readings(parse_latest(data), _WHAT)

    def _identify(self, adapter: Identity) -> Identity:
        identity = Identity("Omron", "2JCIE-BU01", adapter.serial)
        try:
            info = self._ask(_DEVICE_INFO)
        except EquipmentFault:
            self._ask(_LATEST)  # A stick that measures is of use even if it gives no details.
            return identity
        serial, firmware = (
            field.decode("ascii", "replace").strip("\0 ") for field in (info[10:20], info[20:25])
        )
        return replace(identity, serial=serial, firmware=firmware)

    def _ask(self, address: int) -> bytes:
        request = struct.pack("<BH", _READ, address)
        for _ in range(_TRIES):
            payload, received = self._exchange(frame(request))
            if payload and payload[:3] == request and len(payload) == 3 + _SIZES[address]:
                return payload[3:]
        if payload and payload[0] & 0x80:
            raise self._link.fault(f"refused to be read ({_REFUSALS.get(payload[3], '?')} error)")
        problem = "sent a damaged reply" if received else "does not answer"
        raise self._link.fault(problem, "Check that the port is the stick's, and plug it in again.")

    def _exchange(self, request: bytes) -> tuple[bytes | None, bytes]:
        received, deadline_s = b"", self._clock.now_s() + _TIMEOUT_S
        with self._link.using() as port:
            port.reset_input_buffer()
            port.write(request)
            while self._clock.now_s() < deadline_s:
                received = received[-_LONGEST:] + port.read(min(port.in_waiting, 256) or 1)
                if payload := find_payload(received):
                    return payload, received
        return None, received
