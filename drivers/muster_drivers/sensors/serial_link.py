"""One serial port. Every error of the port leaves here as an equipment fault."""

import contextlib
import errno
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass

from serial import Serial
from serial.tools import list_ports

from muster_drivers.hardware.selection import REPLUG, Selection, fault
from muster_drivers.settings import within
from muster_station.errors import BadSetting, EquipmentFault, Unavailable
from muster_station.ports import Identity

if sys.platform == "win32":
    _PORT_ERRORS: tuple[type[Exception], ...] = (OSError,)
else:
    import termios

    _PORT_ERRORS = (OSError, termios.error)  # Flushing a vanished port raises the second.


@dataclass(frozen=True, slots=True)
class UsbPort:
    path: str
    identity: Identity
    ids: tuple[int, int]
    socket: str
    """Where on the computer it is plugged in."""


def attached() -> list[UsbPort]:
    return [
        UsbPort(
            port.device,
            Identity(port.manufacturer or "", port.product or "", port.serial_number or ""),
            (port.vid, port.pid),
            port.location or port.device,
        )
        for port in list_ports.comports()
        if port.vid is not None and port.pid is not None
    ]


class SerialLink:
    """The port is given by its path, its adapter's `serial` number, or a device's USB `ids`."""

    def __init__(
        self,
        what: str,
        port: str,
        serial: str,
        baud: int,
        *,
        parity: str = "N",
        stop_bits: int = 1,
        ids: tuple[int, int] | None = None,
    ) -> None:
        within("baud", baud, 300, 4_000_000)
        within("stop_bits", stop_bits, 1, 2)
        if not (port or serial or ids):
            raise BadSetting(
                f"Choose the {what} among those found, or set its `port` as "
                "`muster devices list` shows it."
            )
        self._what, self._path, self._serial, self._ids = what, port, serial, ids
        self._line = (baud, 8, parity, stop_bits)
        self._selection = Selection(what, "serial")
        self._twins: set[str] = set()
        self._port: Serial | None = None

    def open(self, timeout_s: float) -> Identity:
        """Returns what the USB adapter says of itself. `timeout_s` bounds each read and write."""
        self.close()
        adapter, others = self._locate()
        path = adapter.path if adapter else self._path
        try:
            self._port = Serial(
                path, *self._line, timeout=timeout_s, write_timeout=timeout_s, exclusive=True
            )
        except (*_PORT_ERRORS, ValueError) as error:
            raise self._refusal(path, error) from error
        if adapter is None:
            return Identity()
        self._twins = {port.socket for port in others if port.identity == adapter.identity}
        return self._selection.keep(adapter.identity)

    def close(self) -> None:
        port, self._port = self._port, None
        if port is not None:
            with contextlib.suppress(*_PORT_ERRORS):
                port.close()

    @contextlib.contextmanager
    def using(self) -> Iterator[Serial]:
        if self._port is None:
            raise self.fault("is not connected")
        try:
            yield self._port
        except _PORT_ERRORS as error:
            raise self.fault("was unplugged") from error

    def fault(self, happened: str, mend: str = REPLUG) -> EquipmentFault:
        return fault(self._what, happened, mend)

    def _locate(self) -> tuple[UsbPort | None, list[UsbPort]]:
        """The adapter, or None for a port that is not on USB, and all other adapters."""
        ports = attached()
        if self._selection.first:
            # Adapters without serial numbers look alike, so skip those known to be others.
            found = [p for p in ports if p.identity == self._selection.first]
            found = [p for p in found if p.socket not in self._twins]
        elif self._serial:
            found = [p for p in ports if p.identity.serial == self._serial]
        elif self._path:
            paths = (self._path.casefold(), os.path.realpath(self._path).casefold())
            found = [p for p in ports if p.path.casefold() in paths]
            if not found:
                return None, ports
        else:
            found = [p for p in ports if p.ids == self._ids]
        adapter = self._selection.choose(found, lambda port: port.identity)
        return adapter, [port for port in ports if port is not adapter]

    def _refusal(self, path: str, error: Exception) -> EquipmentFault:
        code = getattr(error, "errno", None)
        if code == errno.EACCES:
            return Unavailable(
                f"This account may not open {path}, the {self._what}'s port. "
                "Run `sudo usermod -aG dialout $USER`, then log in again."
            )
        # On Windows pyserial keeps only the cause's text, and a port in use is "denied".
        if code in (errno.EAGAIN, errno.EBUSY) or "PermissionError(" in str(error):
            return self.fault(f"on {path} is in use", "Close the other program that reads it.")
        if code == errno.ENOENT or "FileNotFoundError(" in str(error):
            return self.fault(f"was not found at {path}")
        return self.fault(f"on {path} cannot be opened ({error})")
