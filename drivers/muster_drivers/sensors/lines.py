"""A home-made logger that prints lines of text or JSON to a serial port, unasked."""

import contextlib
import threading
from dataclasses import replace

from muster_drivers.sensors import line_format, plausible
from muster_drivers.sensors.serial_link import SerialLink
from muster_drivers.settings import within
from muster_station.errors import EquipmentFault
from muster_station.ports import Context, Identity, Quantity, Reading

_WHAT = "logger"
_QUIET_S = 0.05
_BURST_S = 0.25
"""How long after the first value the lines of the other quantities may follow."""


class Lines:
    """`timeout_s` is the longest wait for a line, and the greatest age of a reading.

    A thread reads all the time, since a line left in the port's buffer does not show its age.
    """

    def __init__(
        self,
        context: Context,
        *,
        port: str = "",
        serial: str = "",
        baud: int = 9600,
        timeout_s: float = 5.0,
        temperature_unit: line_format.TemperatureUnit | None = None,
    ) -> None:
        within("timeout_s", timeout_s, 0.1, 8)
        self._context, self._timeout_s = context, timeout_s
        self._temperature_unit = temperature_unit
        self._doubted = ""
        """A temperature that may be in either unit, since the last reading."""
        self._link = SerialLink(_WHAT, port, serial, baud)
        self._lock = threading.Lock()
        self._unread: dict[Quantity, tuple[float, float]] = {}
        """Each quantity's newest value, and when it came."""
        self._heard = b""
        self._stopped = threading.Event()
        self._reader: threading.Thread | None = None

    def open(self) -> Identity:
        self.close()
        adapter = self._link.open(_QUIET_S)
        self._unread, self._heard, self._doubted = {}, b"", ""
        self._stopped.clear()
        self._reader = threading.Thread(target=self._listen, name="logger", daemon=True)
        self._reader.start()
        return replace(adapter, model=adapter.model or "Serial logger")

    def close(self) -> None:
        self._stopped.set()
        if self._reader:
            self._reader.join()
        self._reader = None
        self._link.close()

    def read(self) -> list[Reading]:
        clock = self._context.clock
        deadline_s = clock.now_s() + self._timeout_s
        values = self._take()
        while not values and clock.now_s() < deadline_s:
            if self._context.cancelled.wait(_QUIET_S):
                break
            values = self._take()
        heard, self._heard = self._heard, b""
        if not values:
            raise self._silence(heard)
        self._stopped.wait(_BURST_S)
        return plausible.readings(values | self._take(), _WHAT)

    def _take(self) -> dict[Quantity, float]:
        if self._reader is None or not self._reader.is_alive():
            raise self._link.fault("is not connected")
        with self._lock:
            unread, self._unread = self._unread, {}
            doubted, self._doubted = self._doubted, ""
        if doubted:
            raise self._link.fault(
                f"gives a temperature of {doubted} with no unit, which is too hot for a room in °C",
                'Set its `temperature_unit` to "F", or to "C" if the room is that hot.',
            )
        oldest_s = self._context.clock.now_s() - self._timeout_s
        return {name: value for name, (value, at_s) in unread.items() if at_s >= oldest_s}

    def _silence(self, heard: bytes) -> EquipmentFault:
        if not heard:
            return self._link.fault(f"sent nothing for {self._timeout_s:g} s")
        return self._link.fault(
            f"sent no line with a reading, only text like {repr(heard)[1:]}",
            "Check `baud`. A line looks like `temperature=21.5 humidity=45`.",
        )

    def _listen(self) -> None:
        splitter = line_format.LineSplitter()
        with contextlib.suppress(EquipmentFault), self._link.using() as port:
            while not self._stopped.is_set():
                data = port.read(min(port.in_waiting, 4096) or 1)
                now_s = self._context.clock.now_s()
                self._heard = (self._heard + data)[-40:]
                for line in splitter.feed(data, now_s):
                    self._note(line, now_s)

    def _note(self, line: bytes, now_s: float) -> None:
        with self._lock:
            try:
                values = line_format.parse(line, self._temperature_unit)
            except line_format.UnitInDoubt as doubt:
                self._doubted = str(doubt)
            else:
                self._unread |= {name: (value, now_s) for name, value in values.items()}
