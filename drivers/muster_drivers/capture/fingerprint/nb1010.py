"""The NEXT Biometrics NB-1010-U thermal fingerprint reader, through pyusb."""

import numpy as np

from muster_drivers.capture.fingerprint.usb_link import UsbLink, UsbModel
from muster_drivers.capture.presentation import PresentationTimer
from muster_drivers.encoding import Pixels, encode_image
from muster_drivers.settings import within
from muster_station.ports import Capture, CaptureRequest, Context, Feedback, Identity

MODEL = UsbModel("NEXT Biometrics", "NB-1010-U", 0x298D, 0x1010)

_OUT, _IN = 0x02, 0x83
_ASK_FINGER = bytes.fromhex("8038010008000000")
_PREPARE = bytes.fromhex("800d03000c00000000040000")
_CAPTURE = bytes.fromhex("801204002000000002") + bytes(19) + bytes.fromhex("20000000")
_FINGER_LEVEL, _DONE, _ROWS = 0x37, 0x20, 0x21
_REPLY_SIZE, _PACKET_SIZE, _PACKETS = 16, 540, 90
_WIDTH = 256
_TOUCHED_ABOVE = 0x30
_TIMEOUT_S = 0.5
_POLL_S = 0.05


def is_message(data: bytes, opcode: int, size: int) -> bool:
    """Whether `data` is one whole message of this kind."""
    declared = int.from_bytes(data[4:8], "little")
    return len(data) == declared == size and data[:2] == bytes((0x80, opcode))


class Nb1010:
    def __init__(self, context: Context, *, dpi: int = 385) -> None:
        within("dpi", dpi, 100, 4000)
        self._context, self._dpi = context, dpi
        self._link = UsbLink(MODEL, "")
        self._touched = False
        self._used = False

    def open(self) -> Identity:
        identity = self._link.open()
        if self._used:  # A fault may have left the rest of an image in the reader.
            for _ in range(_PACKETS + 1):
                if not self._link.read(_IN, _PACKET_SIZE, _POLL_S):
                    break
        self._used = True
        return identity

    def close(self) -> None:
        self._link.close()

    def capture(self, request: CaptureRequest) -> Capture:
        presentation = PresentationTimer(self._context, request)
        # One touch is one presentation: a finger left on the sensor is not captured twice.
        if self._touched and self._sense():
            self._context.emit(Feedback("lift"))
            if not self._await(presentation, touched=False):
                return presentation.missed(flags=("not_lifted",))
        if not self._await(presentation, touched=True):
            return presentation.missed()
        presentation.start("finger_on")
        pixels = self._scan()
        taken_s = self._context.clock.now_s()
        self._context.emit(Feedback("lift"))
        return presentation.captured(encode_image(pixels, self._dpi), taken_s)

    def is_parted(self) -> bool:
        return not self._sense()

    def _await(self, presentation: PresentationTimer, *, touched: bool) -> bool:
        while not presentation.over:
            if self._sense() == touched:
                return True
            self._context.cancelled.wait(_POLL_S)
        return False

    def _sense(self) -> bool:
        self._touched = self._ask(_ASK_FINGER, _FINGER_LEVEL)[12] > _TOUCHED_ABOVE
        return self._touched

    def _scan(self) -> Pixels:
        self._ask(_PREPARE, _DONE)
        self._ask(_CAPTURE, _DONE)
        rows = b"".join(self._receive(_ROWS, _PACKET_SIZE)[25:537] for _ in range(_PACKETS))
        return np.frombuffer(rows, np.uint8).reshape(-1, _WIDTH)

    def _ask(self, command: bytes, opcode: int) -> bytes:
        self._link.write(_OUT, command, _TIMEOUT_S)
        return self._receive(opcode, _REPLY_SIZE)

    def _receive(self, opcode: int, size: int) -> bytes:
        data = self._link.read(_IN, size, _TIMEOUT_S)
        if not is_message(data, opcode, size):
            raise self._link.fault("sent a broken message" if data else "stopped answering")
        return data
