"""The DigitalPersona U.are.U 4500 optical fingerprint reader, through pyusb."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from muster_drivers.capture.fingerprint import uru4500_frame
from muster_drivers.capture.fingerprint.usb_link import UsbLink, UsbModel
from muster_drivers.capture.presentation import PresentationTimer
from muster_drivers.encoding import encode_image
from muster_drivers.settings import within
from muster_station.errors import EquipmentFault
from muster_station.ports import Capture, CaptureRequest, Context, Feedback, Identity

MODEL = UsbModel("DigitalPersona", "U.are.U 4500", 0x05BA, 0x000A)

_EVENTS, _IMAGES = 0x81, 0x82
_STATUS, _MODE, _KEY_INDEX, _KEY, _VERSIONS = 0x07, 0x4E, 0x33, 0x34, 0xF0
_LOW_POWER, _STUCK, _RECOVERED = 0x80, 0x84, 0x01
_AWAIT_FINGER, _CAPTURE, _AWAIT_LIFT, _OFF = 0x10, 0x20, 0x12, 0x70
_POWERED, _FINGER_ON, _FINGER_OFF = b"\x56\xaa", b"\x01\x01", b"\x02\x00"

_SEED = 0x51EA2124
"""The host may choose any. The scrambling protects nothing, and recordings replay with this one."""
_TIMEOUT_S = 5.0
_POLL_S = 0.2
_IMAGE_TRIES = 4


class Uru4500:
    """`dpi` is nominal: the maker gives 512, averaged over both directions."""

    def __init__(self, context: Context, *, serial: str = "", dpi: int = 512) -> None:
        within("dpi", dpi, 100, 4000)
        self._context, self._dpi = context, dpi
        self._link = UsbLink(MODEL, serial)
        self._state: Literal["off", "ready", "touched"] = "off"

    def open(self) -> Identity:
        self.close()
        identity = self._link.open()
        self._power_up()
        versions = self._read(_VERSIONS, 16)
        return replace(identity, firmware=f"{versions[4:6].hex()}/{versions[10:12].hex()}")

    def close(self) -> None:
        if self._link.is_open:
            with contextlib.suppress(EquipmentFault):
                if self._state == "touched":
                    self._next_event()
                self._write(_MODE, _OFF)
        self._link.close()

    def capture(self, request: CaptureRequest) -> Capture:
        presentation = PresentationTimer(self._context, request)
        if self._state == "off":
            self._power_up()
        # One touch is one presentation: a finger left on the glass is not captured twice.
        if self._state == "touched" and self._next_event() != _FINGER_OFF:
            self._context.emit(Feedback("lift"))
            if not self._await(_FINGER_OFF, lambda: presentation.over):
                return presentation.missed(flags=("not_lifted",))
        self._write(_MODE, _AWAIT_FINGER)
        if not self._await(_FINGER_ON, lambda: presentation.over):
            return self._give_up(presentation.missed())
        presentation.start("finger_on")
        frame = self._take_frame()
        taken_s = self._context.clock.now_s()
        pixels = uru4500_frame.to_pixels(frame, self._fetch_state)
        self._write(_MODE, _AWAIT_LIFT)
        self._state = "touched"
        self._context.emit(Feedback("lift"))
        return presentation.captured(encode_image(pixels, self._dpi), taken_s)

    def is_parted(self) -> bool | None:
        if self._state != "touched":  # The reader reports a lift only after a capture.
            return None
        if self._next_event() == _FINGER_OFF:
            self._state = "ready"
        return self._state == "ready"

    def _give_up(self, missed: Capture) -> Capture:
        """Switch off, or a touch before the next prompt would wait in the reader as an event."""
        self._write(_MODE, _OFF)
        self._state = "off"
        return missed

    def _take_frame(self) -> uru4500_frame.RawFrame:
        self._write(_MODE, _CAPTURE)
        for _ in range(_IMAGE_TRIES):
            transfer = self._link.read(_IMAGES, uru4500_frame.TRANSFER_SIZE, 1.0)
            if frame := uru4500_frame.parse(transfer):
                return frame
        raise self._link.fault("sent no whole image")

    def _fetch_state(self, key_number: int) -> int:
        self._write(_KEY_INDEX, key_number, *_SEED.to_bytes(4, "little"))
        return int.from_bytes(self._read(_KEY, 4), "little") ^ _SEED

    def _power_up(self) -> None:
        clock = self._context.clock
        for _ in range(3):
            self._cycle_power()
            deadline_s = clock.now_s() + 0.3
            if self._await(_POWERED, lambda: clock.now_s() > deadline_s):  # noqa: B023
                self._state = "ready"
                return
        raise self._link.fault("did not power up")

    def _cycle_power(self) -> None:
        status = self._read(_STATUS, 1)[0]
        if status & _STUCK == _STUCK:
            self._write(_STATUS, status & 0x0F)
            status = self._poll_status(lambda now: bool(now & _RECOVERED))
        if not status & _LOW_POWER:
            self._write(_STATUS, status | _LOW_POWER)
        self._poll_status(lambda now: not now & _LOW_POWER, writing=status & 0x0F)

    def _poll_status(self, reached: Callable[[int], bool], writing: int | None = None) -> int:
        for _ in range(100):
            if writing is not None:
                self._write(_STATUS, writing)
            if reached(status := self._read(_STATUS, 1)[0]):
                return status
            self._context.clock.sleep(0.01)
        raise self._link.fault("did not power up")

    def _await(self, event: bytes, give_up: Callable[[], bool]) -> bool:
        while not give_up():
            if self._next_event() == event:
                return True
        return False

    def _next_event(self) -> bytes:
        return self._link.read(_EVENTS, 64, _POLL_S)[:2]

    def _read(self, register: int, size: int) -> bytes:
        return self._link.control(0xC0, 0x04, register, size, _TIMEOUT_S)

    def _write(self, register: int, *values: int) -> None:
        self._link.control(0x40, 0x04, register, bytes(values), _TIMEOUT_S)
