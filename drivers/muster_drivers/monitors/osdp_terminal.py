"""A door terminal's decisions, over OSDP. Muster is the panel; the terminal does the matching.

A terminal reports a match as it would a card, by the user's number. Most report no rejection.
"""

import collections
import contextlib
import re
import time
from pathlib import Path

import osdp

from muster_drivers.hardware.selection import Selection
from muster_drivers.sensors.serial_link import SerialLink
from muster_drivers.settings import within
from muster_station.errors import BadSetting, EquipmentFault
from muster_station.ports import Identity
from muster_station.ports.monitor import Decision

_WHAT = "door terminal"
_TICK_S = 0.005
_WIRING = "Check its power and its RS-485 wires, and the settings `address` and `baud`."


class _Line(osdp.Channel):
    """libosdp calls this on its own thread, where a fault could only be lost. So it is kept."""

    def __init__(self, link: SerialLink) -> None:
        self._link = link
        self.fault: EquipmentFault | None = None

    def read(self, max_bytes: int) -> bytes:
        try:
            with self._link.using() as port:
                return port.read(min(port.in_waiting, max_bytes))
        except EquipmentFault as fault:
            self.fault = fault
            return b""

    def write(self, buf: bytes) -> int:
        try:
            with self._link.using() as port:
                port.write(buf)
        except EquipmentFault as fault:
            self.fault = fault
        return len(buf)

    def flush(self) -> None:
        self.read(4096)


class OsdpTerminal:
    def __init__(
        self,
        *,
        port: str = "",
        serial: str = "",
        address: int = 0,
        baud: int = 9600,
        key_file: str = "",
        secure: bool = True,
        skip_bits: int = 1,
        user_bits: int = 0,
        rejection: int = -1,
        timeout_s: float = 3.0,
    ) -> None:
        within("address", address, 0, 126)
        within("skip_bits", skip_bits, 0, 511)
        within("user_bits", user_bits, 0, 512)
        within("timeout_s", timeout_s, 0.5, 8)
        if secure != bool(key_file):
            raise BadSetting(
                "Set `key_file` to the file that holds the terminal's secure channel key. "
                "Only for a terminal without a key, leave it out and set `secure` to false."
            )
        self._link = SerialLink(f"{_WHAT}'s adapter", port, serial, baud)
        self._line = _Line(self._link)
        self._address, self._baud, self._key_file = address, baud, key_file
        self._skip_bits, self._user_bits, self._rejection = skip_bits, user_bits, rejection
        self._timeout_s = timeout_s
        self._selection = Selection(_WHAT, "address")
        self._panel: osdp.ControlPanel | None = None
        self._reads: collections.deque[tuple[float, osdp.events.CardRead]] = collections.deque()
        self._was_lost = False

    def open(self) -> Identity:
        self.close()
        key = _read_key(self._key_file) if self._key_file else None
        self._link.open(self._timeout_s)
        self._line = _Line(self._link)
        flags = [osdp.LibFlag.EnableNotification, *([osdp.LibFlag.EnforceSecure] if key else [])]
        info = osdp.PDInfo(self._address, self._line, key, flags=flags, baud_rate=self._baud)
        panel = self._panel = osdp.ControlPanel([info], osdp.LogLevel.Error, self._on_event)
        panel.start()
        try:
            self._await_link(panel)
            self._was_lost = False
            self.decisions()  # Whatever it had queued is of no attempt.
        except EquipmentFault:
            self.close()
            raise
        said = panel.get_pd_id(self._address)
        make, model = f"OSDP vendor {said.vendor_code:06X}", f"model {said.model}.{said.version}"
        firmware = ".".join(map(str, (said.firmware_version & 0xFFFFFF).to_bytes(3)))
        serial = f"{said.serial_number & 0xFFFFFFFF:08X}"
        return self._selection.keep(Identity(make, model, serial, firmware))

    def close(self) -> None:
        panel, self._panel = self._panel, None
        if panel is not None:
            panel.teardown()
        self._link.close()

    def decisions(self) -> list[Decision]:
        """Returns once the terminal has answered a poll with nothing more to report."""
        known, until_s = -1, time.perf_counter() + self._timeout_s
        while known != len(self._reads) and time.perf_counter() < until_s:
            known = len(self._reads)
            self._await_reply()
        reads = [self._reads.popleft() for _ in range(len(self._reads))]
        return [self._decision(read, time.perf_counter() - at_s) for at_s, read in reads]

    def enrolments(self) -> None:
        return None

    def _on_event(self, address: int, event: osdp.events.Event) -> int:
        if isinstance(event, osdp.events.CardRead):
            self._reads.append((time.perf_counter(), event))
        elif self._panel is not None and not self._is_up(self._panel):
            self._was_lost = True
        return 0

    def _is_up(self, panel: osdp.ControlPanel) -> bool:
        secured = panel.is_sc_active(self._address) or not self._key_file
        return panel.is_online(self._address) and secured

    def _await_link(self, panel: osdp.ControlPanel) -> None:
        until_s = time.perf_counter() + self._timeout_s
        while not self._is_up(panel):
            if time.perf_counter() > until_s and self._replies(panel):
                mend = "Check that `key_file` holds the key that is set in the terminal."
                raise EquipmentFault(f"The {_WHAT} answers, but refuses the connection. {mend}")
            self._tick(until_s + _TICK_S)

    def _await_reply(self) -> None:
        """A lost link may have lost a decision, so it is a fault even if the link is back."""
        if (panel := self._panel) is None:
            raise EquipmentFault(f"The {_WHAT} is not connected. {_WIRING}")
        until_s = time.perf_counter() + self._timeout_s
        self._replies(panel)
        while not self._replies(panel):
            self._tick(until_s)
        if self._was_lost:
            raise EquipmentFault(f"The link to the {_WHAT} was lost. {_WIRING}")

    def _replies(self, panel: osdp.ControlPanel) -> int:
        """The sound packets since this was last asked: reading the counters resets them."""
        metrics = panel.get_metrics(self._address)
        return metrics.packets_received if metrics else 0

    def _tick(self, until_s: float) -> None:
        if self._line.fault is not None:
            raise self._line.fault
        if time.perf_counter() > until_s:
            raise EquipmentFault(f"The {_WHAT} has gone silent. {_WIRING}")
        time.sleep(_TICK_S)

    def _decision(self, read: osdp.events.CardRead, ago_s: float) -> Decision:
        """By default the number is all but the parity bit at each end."""
        bits = "".join(f"{byte:08b}" for byte in read.data)[: read.bits]
        width = self._user_bits or len(bits) - 2 * self._skip_bits
        field = bits[self._skip_bits :][: max(width, 0)]
        if not 0 < len(field) == width:
            raise BadSetting(
                f"The {_WHAT} sent {len(bits)} bits, which are too few for the settings "
                "`skip_bits` and `user_bits`. Set them as the terminal's card format has them."
            )
        if (number := int(field, 2)) == self._rejection:
            return Decision(False, None, ago_s)
        return Decision(True, str(number), ago_s)


def _read_key(name: str) -> bytes:
    """No message shows the file's name or content, since either may be the key."""
    with contextlib.suppress(OSError, ValueError, RuntimeError):
        path = Path(name).expanduser()
        if any((folder / "study.db").exists() for folder in path.resolve().parents):
            raise BadSetting("Backups copy a study's folder. Keep the `key_file` outside it.")
        if path.is_file() and path.stat().st_size < 1000:
            text = path.read_bytes().decode("latin-1").lstrip("\xef\xbb\xbf\xfe\xff")
            if re.fullmatch(r"[0-9a-fA-F]{32}", digits := re.sub(r"[\s\0:-]", "", text)):
                return bytes.fromhex(digits)
    raise BadSetting(
        "The setting `key_file` must name a readable file that holds the secure channel key as "
        "32 hexadecimal digits, and nothing else."
    )
