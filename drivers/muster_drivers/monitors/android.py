"""An Android phone's decisions, from the counters that `dumpsys` prints through adb.

The counters need no debug build, and unlike the log they hold no old lines that could be misread.
"""

import contextlib
import json
import os
import subprocess
from collections import Counter
from collections.abc import Iterator

import adbutils

from muster_drivers.hardware.selection import Selection, fault
from muster_station.errors import BadSetting, EquipmentFault, Unavailable
from muster_station.ports import Identity
from muster_station.ports.monitor import Decision

SERVICES = ("fingerprint", "face", "iris")
_TIMEOUT_S = 4.0
_PROPERTIES = ("product.manufacturer", "product.model", "serialno", "build.fingerprint")
_PLUG_IN = "Check its cable and plug it in again, with USB debugging on."
_MENDS = {
    "unauthorized": (
        "has not authorised this computer",
        "Unlock it, and at 'Allow USB debugging?' choose to always allow this computer.",
    ),
    # adb writes "no permissions".
    "no": (
        "may not be opened by this account",
        "Run `sudo apt install android-sdk-platform-tools-common` and "
        "`sudo usermod -aG plugdev $USER`, then log in again.",
    ),
}


class AndroidPhone:
    def __init__(self, modality: str = "fingerprint", *, serial: str = "") -> None:
        if modality not in SERVICES:
            raise BadSetting(f"Android reports on {', '.join(SERVICES)}, but not on {modality}.")
        self._service, self._serial = modality, serial.strip()
        self._what = f"phone {self._serial}".strip()
        self._selection = Selection(self._what, "serial")
        self._seen: Counter[str] = Counter()

    def open(self) -> Identity:
        if not self._serial:
            serials = list(attached())
            self._serial = self._selection.choose(serials, lambda s: Identity("", "phone", s))
        said = self._shell("; ".join(f"getprop ro.{name}" for name in _PROPERTIES))
        identity = Identity(*(line.strip() for line in said.splitlines()[: len(_PROPERTIES)]))
        if (seen := self._counters()) is None:
            raise Unavailable(
                f"The {self._what} does not report its {self._service} decisions. If it has just "
                "started, unlock it and try again. Otherwise remove 'monitor' from the plan, and "
                "key the outcomes."
            )
        self._seen = seen
        return self._selection.keep(identity)

    def close(self) -> None:
        pass

    def decisions(self) -> list[Decision]:
        now, before = self._current(), self._seen
        self._seen = now
        if now["accept"] < before["accept"] or now["reject"] < before["reject"]:
            raise fault(self._what, "has restarted", "Unlock it with its PIN.")
        new = now - before
        # An accept unlocks the phone, so any rejections of the same moment came before it.
        return [Decision(False)] * new["reject"] + [Decision(True)] * new["accept"]

    def enrolments(self) -> int:
        return self._current()["count"]

    def _current(self) -> Counter[str]:
        if (counters := self._counters()) is None:
            raise fault(self._what, "has stopped reporting", f"Unlock it. {_PLUG_IN}")
        return counters

    def _counters(self) -> Counter[str] | None:
        return read_counters(self._shell(f"dumpsys {self._service}"))

    def _shell(self, command: str) -> str:
        try:
            with _adb() as client:
                return str(client.device(self._serial).shell(command, timeout=_TIMEOUT_S))
        except EquipmentFault as error:
            state = attached().get(self._serial, "")
            if state == "device":
                raise fault(self._what, "does not answer", _PLUG_IN) from error
            raise fault(self._what, *_MENDS.get(state, ("is not connected", _PLUG_IN))) from error


def read_counters(dump: str) -> Counter[str] | None:
    """Summed over sensors and users. None unless every line of counters is whole."""
    lines = [line for line in dump.splitlines() if '"prints"' in line]
    totals: Counter[str] = Counter()
    try:
        users = [u for line in lines for u in json.loads(line[line.index("{") :])["prints"]]
        for user in users:
            totals["count"] += user["count"]
            for key in ("accept", "reject"):  # An attempt raises one of the two.
                totals[key] += user[key] + user.get(f"{key}Crypto", 0)
    except (ValueError, KeyError, TypeError):
        return None
    return totals if users else None


def attached() -> dict[str, str]:
    """Each phone's state, by adb's serial number."""
    with _adb() as client:
        return {phone.serial: phone.state for phone in client.list()}


def models() -> dict[str, str]:
    """Each phone's model, by adb's serial number. One that is not authorised does not tell it."""
    with _adb() as client:
        phones = client.list(extended=True)
    return {phone.serial: phone.tags.get("model", "").replace("_", " ") for phone in phones}


@contextlib.contextmanager
def _adb() -> Iterator[adbutils.AdbClient]:
    # If no server runs, adbutils starts one. It need not search the network, or local ports.
    os.environ.setdefault("ADB_MDNS", "0")
    os.environ.setdefault("ADB_EMU", "0")
    try:
        yield adbutils.AdbClient(socket_timeout=_TIMEOUT_S)
    except (adbutils.AdbError, OSError, EOFError, subprocess.TimeoutExpired) as error:
        raise Unavailable(
            f"adb does not work: {error}. On Debian or Ubuntu, run `sudo apt install adb`. "
            "If it is installed, run `adb kill-server`."
        ) from error
