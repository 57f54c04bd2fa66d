"""One claimed USB reader, through pyusb. Every USB error leaves here as an equipment fault."""

import contextlib
import errno
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import libusb_package
import usb.core
import usb.util

from muster_drivers.hardware import udev
from muster_drivers.hardware.selection import Selection, fault
from muster_station.errors import EquipmentFault, Unavailable
from muster_station.ports import Identity

_ENGLISH = 0x0409


@dataclass(frozen=True, slots=True)
class UsbModel:
    make: str
    name: str
    vendor: int
    product: int

    @property
    def what(self) -> str:
        return f"{self.name} fingerprint reader"


def attached(model: UsbModel) -> list[tuple[Identity, Any]]:
    """Each reader of this model, with its pyusb device."""
    try:
        devices = libusb_package.find(find_all=True, idVendor=model.vendor, idProduct=model.product)
    except usb.core.NoBackendError as error:
        raise Unavailable(
            f"The {model.name} needs libusb, which did not start. "
            "On Debian or Ubuntu, run `sudo apt install libusb-1.0-0`."
        ) from error
    with _faults(model):
        return [
            (Identity(model.make, model.name, _serial(device), f"{device.bcdDevice:04x}"), device)
            for device in devices
        ]


def has_interface(kind: int, subclass: int, protocol: int) -> bool:
    """Whether any attached device has such an interface. No device is opened."""
    wanted = {
        "bInterfaceClass": kind,
        "bInterfaceSubClass": subclass,
        "bInterfaceProtocol": protocol,
    }
    with contextlib.suppress(usb.core.NoBackendError):
        for device in libusb_package.find(find_all=True):
            with contextlib.suppress(OSError, NotImplementedError):
                if any(usb.util.find_descriptor(each, **wanted) for each in device):
                    return True
    return False


class UsbLink:
    def __init__(self, model: UsbModel, serial: str) -> None:
        self._model, self._serial = model, serial
        self._selection = Selection(model.what, "serial")
        self._device: Any = None

    @property
    def is_open(self) -> bool:
        return self._device is not None

    def open(self) -> Identity:
        self.close()
        readers = [r for r in attached(self._model) if self._serial in ("", r[0].serial)]
        identity, self._device = self._selection.choose(readers, lambda reader: reader[0])
        with self._using() as device:
            usb.util.claim_interface(device, 0)
        return self._selection.keep(identity)

    def close(self) -> None:
        device, self._device = self._device, None
        if device is not None:
            with contextlib.suppress(OSError):
                usb.util.dispose_resources(device)

    def control(
        self, kind: int, request: int, value: int, data: bytes | int, timeout_s: float
    ) -> bytes:
        """Write `data`, or read that many bytes, in full."""
        with self._using() as device:
            done = device.ctrl_transfer(kind, request, value, 0, data, int(timeout_s * 1000))
        if (len(done) != data) if isinstance(data, int) else (done != len(data)):
            raise self.fault("cut a transfer short")
        return bytes(done) if isinstance(data, int) else b""

    def write(self, endpoint: int, data: bytes, timeout_s: float) -> None:
        with self._using() as device:
            written = device.write(endpoint, data, int(timeout_s * 1000))
        if written != len(data):
            raise self.fault("cut a transfer short")

    def read(self, endpoint: int, size: int, timeout_s: float) -> bytes:
        """Up to `size` bytes, and none if the time runs out."""
        with self._using() as device, contextlib.suppress(usb.core.USBTimeoutError):
            return bytes(device.read(endpoint, size, int(timeout_s * 1000)))
        return b""

    def fault(self, happened: str) -> EquipmentFault:
        """Closes the reader, whose state is now unknown, and returns the error to raise."""
        self.close()
        return fault(self._model.what, happened)

    @contextlib.contextmanager
    def _using(self) -> Iterator[Any]:
        if self._device is None:
            raise self.fault("is not connected")
        try:
            with _faults(self._model):
                yield self._device
        except EquipmentFault:
            self.close()
            raise


def _serial(device: Any) -> str:
    if known := udev.identity_at(device.bus, device.address):
        return known.serial
    if not device.iSerialNumber:
        return ""
    try:
        # Asked for first because `get_string` alone hides why it could not be read.
        language, *_ = usb.util.get_langids(device) or (_ENGLISH,)
        return str(usb.util.get_string(device, device.iSerialNumber, language))
    finally:
        usb.util.dispose_resources(device)


@contextlib.contextmanager
def _faults(model: UsbModel) -> Iterator[None]:
    try:
        yield
    except (OSError, NotImplementedError) as error:  # The latter: Windows without WinUSB.
        code = error.errno if isinstance(error, OSError) else errno.EACCES
        if code == errno.EACCES:
            raise Unavailable(f"The {model.name} may not be opened. {udev.mend()}") from error
        if code == errno.EBUSY:
            raise EquipmentFault(
                f"Another program is using the {model.name}. Close it. If it is the system's "
                "fingerprint login, run `sudo systemctl stop fprintd`."
            ) from error
        happened = "was unplugged" if code == errno.ENODEV else f"stopped answering ({error})"
        raise fault(model.what, happened) from error
