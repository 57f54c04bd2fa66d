"""Any fingerprint reader that libfprint can take images from. Linux only."""

import contextlib
import math

from muster_drivers.capture.fingerprint.libfprint_api import (
    FINGER_NEEDED,
    FINGER_PRESENT,
    LibfprintError,
    LibfprintSession,
    Reader,
)
from muster_drivers.capture.presentation import PresentationTimer
from muster_drivers.encoding import encode_image
from muster_drivers.hardware import udev
from muster_drivers.hardware.selection import Selection, fault, named
from muster_drivers.settings import within
from muster_station.errors import BadSetting, Unavailable
from muster_station.ports import Capture, CaptureRequest, Context, Feedback, Identity

_SEES_LIFT = ("uru4000", "virtual_image")
"""libfprint's drivers that are known to wait for the lift. Others, such as nb1010, upektc, aes3500
and aes4000, report it as soon as they have the image, with the finger still down."""
_WHAT = "fingerprint reader"
_LIFT_S = 2.0
"""libfprint hands an image over once the finger lifts, which may be this long past the deadline."""
_ENLARGED_BY = {"aes3500": 2, "aes4000": 3, "egis0570": 2, "elanspi": 2, "vfs7552": 2}
"""These of libfprint's drivers enlarge the sensor's image, and do not report it."""


class Libfprint:
    """`dpi` is the sensor's own. A sample carries that of the image, which may be enlarged."""

    def __init__(
        self, context: Context, *, dpi: int = 0, device: str = "", serial: str = ""
    ) -> None:
        if not dpi:
            raise BadSetting(
                "libfprint does not know a reader's resolution. Set `dpi` from its data sheet."
            )
        within("dpi", dpi, 100, 4000)
        self._context, self._dpi = context, dpi
        self._device, self._serial = device, serial
        self._selection = Selection(_WHAT, "serial")
        self._session: LibfprintSession | None = None
        self._reader: Reader | None = None
        self._has_lifted = False

    def open(self) -> Identity:
        self.close()
        self._session = LibfprintSession()
        readers = [r for r in self._session.readers() if self._serial in ("", r.identity.serial)]
        readers = named(readers, self._device, lambda reader: reader.identity.model)
        reader = self._selection.choose(readers, lambda reader: reader.identity)
        try:
            self._session.open(reader)
        except LibfprintError as error:
            if reader.usb_ids and "Access denied" in str(error):  # libusb does not translate it.
                mend = udev.mend_for(*reader.usb_ids)
                raise Unavailable(f"The fingerprint reader may not be opened. {mend}") from error
            raise fault(_WHAT, f"cannot be opened ({error})") from error
        self._reader = reader
        return self._selection.keep(reader.identity)

    def close(self) -> None:
        session, reader = self._session, self._reader
        self._session = self._reader = None
        if session and reader:
            with contextlib.suppress(LibfprintError):
                session.close(reader)
        if session:
            session.end()

    def is_parted(self) -> bool | None:
        return self._has_lifted or None

    def capture(self, request: CaptureRequest) -> Capture:
        if self._session is None or self._reader is None:
            raise fault(_WHAT, "is not connected")
        presentation, clock = PresentationTimer(self._context, request), self._context.clock
        taken_s, self._has_lifted = math.inf, False

        def on_finger(status: int) -> None:
            """A finger may be reported while the reader wakes. It is needed until it is imaged."""
            nonlocal taken_s
            if status & FINGER_NEEDED:
                if status & FINGER_PRESENT:
                    presentation.start("finger_on")
            elif presentation.started and taken_s == math.inf:
                taken_s = clock.now_s()
                self._context.emit(Feedback("lift"))

        def give_up() -> bool:
            lifting = 0 <= clock.now_s() - taken_s < _LIFT_S
            return presentation.cancelled or (presentation.over and not lifting)

        try:
            pixels = self._session.capture(self._reader, on_finger, give_up)
            self._has_lifted = pixels is not None and self._reader.driver in _SEES_LIFT
        except LibfprintError as error:
            if error.retry:
                return presentation.missed("quality", at_s=taken_s)
            raise fault(_WHAT, f"failed ({error})") from error
        if pixels is None:
            return presentation.missed(flags=("not_lifted",) if taken_s < math.inf else ())
        taken_s = min(taken_s, clock.now_s())
        dpi = self._dpi * _ENLARGED_BY.get(self._reader.driver, 1)
        return presentation.captured(encode_image(pixels, dpi), taken_s)
