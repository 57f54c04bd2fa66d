"""The few calls into libfprint and GLib that capturing takes, through ctypes."""

import ctypes
import threading
from collections.abc import Callable
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_uint, c_uint8, c_ulong, c_void_p
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from muster_drivers.encoding import Pixels
from muster_drivers.hardware import udev
from muster_station.errors import Unavailable
from muster_station.ports import Identity

LIBRARY = "libfprint-2.so.2"
FINGER_NEEDED, FINGER_PRESENT = 1, 2
_CAN_CAPTURE = 1
_CANCELLED = 19


class _GError(ctypes.Structure):
    _fields_ = (("domain", c_uint), ("code", c_int), ("message", c_char_p))


class _GPtrArray(ctypes.Structure):
    _fields_ = (("items", POINTER(c_void_p)), ("length", c_uint))


_Notify = ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_void_p)
_ErrorOut = POINTER(POINTER(_GError))

# Result, then arguments. The functions of GLib and GUsb come with libfprint, which links them.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "fp_context_new": (c_void_p,),
    "fp_context_get_devices": (POINTER(_GPtrArray), c_void_p),
    "fp_device_get_driver": (c_char_p, c_void_p),
    "fp_device_get_name": (c_char_p, c_void_p),
    "fp_device_has_feature": (c_int, c_void_p, c_int),
    "fp_device_get_finger_status": (c_int, c_void_p),
    "fp_device_open_sync": (c_int, c_void_p, c_void_p, _ErrorOut),
    "fp_device_close_sync": (c_int, c_void_p, c_void_p, _ErrorOut),
    "fp_device_capture_sync": (c_void_p, c_void_p, c_int, c_void_p, _ErrorOut),
    "fp_device_retry_quark": (c_uint,),
    "fp_image_get_width": (c_uint, c_void_p),
    "fp_image_get_data": (c_void_p, c_void_p, POINTER(c_size_t)),
    "g_cancellable_new": (c_void_p,),
    "g_cancellable_cancel": (None, c_void_p),
    "g_error_free": (None, POINTER(_GError)),
    "g_io_error_quark": (c_uint,),
    "g_object_get": (None, c_void_p, c_char_p),
    "g_object_unref": (None, c_void_p),
    "g_signal_connect_data": (c_ulong, c_void_p, c_char_p, _Notify, c_void_p, c_void_p, c_int),
    "g_signal_handler_disconnect": (None, c_void_p, c_ulong),
    "g_usb_device_get_vid": (ctypes.c_uint16, c_void_p),
    "g_usb_device_get_pid": (ctypes.c_uint16, c_void_p),
    "g_usb_device_get_bus": (c_uint8, c_void_p),
    "g_usb_device_get_address": (c_uint8, c_void_p),
}


class LibfprintError(Exception):
    def __init__(self, message: str, *, retry: bool = False) -> None:
        super().__init__(message)
        self.retry = retry
        """The reader works, but the presentation gave no usable image."""


@dataclass(frozen=True, slots=True)
class Reader:
    identity: Identity
    handle: int
    driver: str
    """libfprint's name for its own driver."""
    usb_ids: tuple[int, int] | None = None


class LibfprintSession:
    """The readers that were plugged in when it began."""

    def __init__(self) -> None:
        try:
            self._lib = ctypes.CDLL(LIBRARY)
            for name, (result, *arguments) in _SIGNATURES.items():
                function = getattr(self._lib, name)
                function.restype, function.argtypes = result, arguments
        except (OSError, AttributeError) as error:
            raise Unavailable(
                "This driver needs libfprint 1.94 or later, which exists only on Linux. "
                "On Debian or Ubuntu, run `sudo apt install libfprint-2-2`."
            ) from error
        self._context = self._lib.fp_context_new()

    def readers(self) -> list[Reader]:
        """Those that give images. Match-on-chip readers do not."""
        devices = self._lib.fp_context_get_devices(self._context).contents
        handles = (devices.items[index] for index in range(devices.length))
        return [
            self._reader(handle)
            for handle in handles
            if self._lib.fp_device_has_feature(handle, _CAN_CAPTURE)
        ]

    def open(self, reader: Reader) -> None:
        self._call(self._lib.fp_device_open_sync, reader.handle, None)

    def close(self, reader: Reader) -> None:
        self._call(self._lib.fp_device_close_sync, reader.handle, None)

    def end(self) -> None:
        self._lib.g_object_unref(self._context)

    def capture(
        self, reader: Reader, on_finger: Callable[[int], None], give_up: Callable[[], bool]
    ) -> Pixels | None:
        """Wait for an image. Returns None once `give_up`, which another thread asks, says so."""
        lib = self._lib
        notify = _Notify(lambda *_: on_finger(lib.fp_device_get_finger_status(reader.handle)))
        signal = b"notify::finger-status"
        handler = lib.g_signal_connect_data(reader.handle, signal, notify, None, None, 0)
        cancellable = lib.g_cancellable_new()
        finished = threading.Event()

        def watch() -> None:
            while not finished.wait(0.01):
                if give_up():
                    lib.g_cancellable_cancel(cancellable)

        watcher = threading.Thread(target=watch, name="libfprint", daemon=True)
        watcher.start()
        try:
            image = self._call(lib.fp_device_capture_sync, reader.handle, 1, cancellable)
        finally:
            finished.set()
            watcher.join()
            lib.g_signal_handler_disconnect(reader.handle, handler)
            lib.g_object_unref(cancellable)
        return self._pixels(image) if image else None

    def _pixels(self, image: int) -> Pixels:
        size = c_size_t()
        data = self._lib.fp_image_get_data(image, byref(size))
        pixels = np.frombuffer(ctypes.string_at(data, size.value), np.uint8)
        width = self._lib.fp_image_get_width(image)
        self._lib.g_object_unref(image)
        if not size.value:
            raise LibfprintError("an empty image")
        return pixels.reshape(-1, width)

    def _call(self, function: Any, *arguments: object) -> Any:
        """Raises the GError, unless it only says that the call was cancelled."""
        error = POINTER(_GError)()
        result = function(*arguments, byref(error))
        if error:
            domain, code, message = error[0].domain, error[0].code, error[0].message
            self._lib.g_error_free(error)
            if (domain, code) != (self._lib.g_io_error_quark(), _CANCELLED):
                retry = domain == self._lib.fp_device_retry_quark()
                raise LibfprintError(message.decode(errors="replace"), retry=retry)
        return result

    def _reader(self, handle: int) -> Reader:
        lib, usb = self._lib, c_void_p()
        name = lib.fp_device_get_name(handle).decode()
        driver = lib.fp_device_get_driver(handle).decode()
        lib.g_object_get(handle, b"fpi-usb-device", byref(usb), None)
        if not usb:
            return Reader(Identity(model=name), handle, driver)
        # libfprint's own device id is "0" for most readers, so the serial number comes from Linux.
        known = udev.identity_at(lib.g_usb_device_get_bus(usb), lib.g_usb_device_get_address(usb))
        ids = lib.g_usb_device_get_vid(usb), lib.g_usb_device_get_pid(usb)
        lib.g_object_unref(usb)
        return Reader(replace(known or Identity(), model=name), handle, driver, ids)
