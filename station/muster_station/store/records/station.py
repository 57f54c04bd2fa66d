"""Which station this copy of the study is, who operates it, and with which equipment."""

import json
import os
import platform
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

from muster_station.errors import MusterError
from muster_station.ports import Identity, PlugInIdentity
from muster_station.protocol.pseudonyms import number_of
from muster_station.store.db.ledger import Ledger
from muster_station.store.db.schema import FORMAT
from muster_station.user_settings import LONGEST_NAME

FIRST = "station-1"
MAIN = "main"
"""A study that was split, or one made by a merge. It is taken to have the first one's devices."""
SENSOR = "sensor: "
"""Begins a sensor's name among the configurations. No system's name can hold a colon."""
_PLACE = ("station", "share_index", "share_count", "first_number", "split_id")


@dataclass(frozen=True)
class Configuration:
    """What a system or sensor was made of during one period."""

    id: str
    period: int
    parts: dict[str, Identity]
    is_of_format_1: bool = False


class Station:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._operator = "unattended"
        self._thread = threading.local()

    @property
    def operator(self) -> str:
        return getattr(self._thread, "operator", "") or self._operator

    @operator.setter
    def operator(self, operator: str) -> None:
        self._operator = operator

    @contextmanager
    def on_behalf_of(self, operator: str, computer: Mapping[str, object]) -> Iterator[None]:
        """Inside, the rows that this thread adds carry a post's operator and its computer."""
        self._thread.operator, self._thread.computer = checked_operator(operator), computer
        try:
            yield
        finally:
            del self._thread.operator, self._thread.computer

    @property
    def name(self) -> str:
        return str(self.recall("station") or FIRST)

    def has_devices_of(self, name: str) -> bool:
        """Whether the station of that name is this one, as far as its devices go."""
        return name == self.name or {name, self.name} == {FIRST, MAIN}

    @property
    def share(self) -> tuple[int, int]:
        """This station's index, from 0, and the number of stations that share the study."""
        return self.recall("share_index") or 0, self.recall("share_count") or 1

    @property
    def first_number(self) -> int:
        """Lower pseudonyms belong to other copies of the study, or are in use."""
        return int(self.recall("first_number") or 1)

    @property
    def place(self) -> dict[str, str | int | None]:
        """All that tells this station from the others."""
        known = dict(self._ledger.rows("SELECT key, value FROM local"))
        return {key: known.get(key) for key in _PLACE}

    def take_place(self, place: Mapping[str, object]) -> None:
        with self._ledger.atomic():
            for key in _PLACE:
                self.remember(key, place[key])

    def is_home_of(self, subject: str) -> bool:
        index, stations = self.share
        return number_of(subject) % stations == index

    @property
    def signature(self) -> dict[str, str]:
        return {"operator": self.operator, "station": self.name}

    def sign_in(self, operator: str) -> None:
        self.operator = checked_operator(operator)

    def recall(self, key: str) -> Any:
        return self._ledger.value("SELECT value FROM local WHERE key = ?", key)

    def remember(self, key: str, value: object) -> None:
        with self._ledger.atomic():
            self._ledger.rows("INSERT OR REPLACE INTO local VALUES (?, ?)", key, value)

    def configuration(self, device: str) -> Configuration | None:
        return self._latest(device, "TRUE")

    def changes(self, device: str, parts: Mapping[str, Identity]) -> list[str]:
        """How the device differs from when it was last used. Nothing, once that is accepted."""
        last = self.configuration(device)
        if last is None or not _differences(last.parts, parts):
            return []
        used = self._last_used(device)
        return _differences(used.parts, parts) if used else []

    def is_only_edited(self, device: str, parts: Mapping[str, Identity]) -> bool:
        """Whether nothing but plug-ins with new digests differs from when it was last used."""
        used = self._last_used(device)
        old = used.parts if used else {}
        return old.keys() == parts.keys() and all(
            _is_same(old[part], new) or _digest(new) not in ("", _digest(old[part]))
            for part, new in parts.items()
        )

    def accept(self, device: str, parts: Mapping[str, Identity]) -> Configuration:
        """Record the device as it is. If it has changed since its last use, a new period starts."""
        with self._ledger.lock:  # The room's log and a check may meet a sensor at the same moment.
            return self._accept(device, parts)

    def _accept(self, device: str, parts: Mapping[str, Identity]) -> Configuration:
        last = self.configuration(device)
        if last is not None and last.parts == parts and not last.is_of_format_1:
            return last
        if last is not None and not _differences(last.parts, parts):
            period = last.period
        elif used := self._last_used(device):
            period = used.period + 1 if _differences(used.parts, parts) else used.period
        else:
            period = 1
        id = self._ledger.add(
            "configurations",
            device=device,
            period=period,
            parts=json.dumps({part: asdict(identity) for part, identity in parts.items()}),
            host=json.dumps(
                {**(getattr(self._thread, "computer", None) or host_details()), "format": FORMAT}
            ),
            **self.signature,
        )
        return Configuration(id, period, dict(parts))

    def _last_used(self, device: str) -> Configuration | None:
        """The latest record of the last period in which a transaction began.

        A sensor is in use from the moment that it is recorded.
        """
        if device.startswith(SENSOR):
            return self.configuration(device)
        used = """period = (
            SELECT period FROM configurations WHERE device = c.device AND station = c.station
            AND id IN (SELECT configuration_id FROM transaction_starts) ORDER BY id DESC LIMIT 1
        )"""
        return self._latest(device, used)

    def _latest(self, device: str, condition: str) -> Configuration | None:
        rows = self._ledger.rows(
            f"""SELECT id, period, parts, host FROM configurations c
            WHERE device = ? AND station = ? AND {condition} ORDER BY id DESC LIMIT 1""",
            device,
            self.name,
        )
        for id, period, parts, host in rows:
            return Configuration(id, period, read_parts(parts), is_of_format_1(host))
        return None


def checked_operator(operator: str) -> str:
    """Operators are named in study.db, so initials or a staff code are enough."""
    if not 0 < len(operator.strip()) <= LONGEST_NAME:
        raise MusterError(
            f"Give the operator's initials or staff code, in up to {LONGEST_NAME} characters."
        )
    return operator.strip()


def is_of_format_1(host: str) -> bool:
    """From a configuration's `host`. A device is recorded anew at its first use since then."""
    return "format" not in json.loads(host)


def read_parts(text: str) -> dict[str, Identity]:
    """A configuration's parts, from the JSON in which they are stored."""
    return {
        part: PlugInIdentity(**found) if "digest" in found else Identity(**found)
        for part, found in json.loads(text).items()
    }


def _differences(old: Mapping[str, Identity], new: Mapping[str, Identity]) -> list[str]:
    return [
        f"{part}: was {describe(old.get(part))}, is now {describe(new.get(part))}"
        for part in {**old, **new}
        if not (part in old and part in new and _is_same(old[part], new[part]))
    ]


def _is_same(old: Identity, new: Identity) -> bool:
    """Format 1 has no digests, so one that appears is no change, unless an edit is known."""
    if isinstance(new, PlugInIdentity) and not isinstance(old, PlugInIdentity):
        return not new.earlier_digest and asdict(old).items() <= asdict(new).items()
    return old == new


def _digest(identity: Identity) -> str:
    return identity.digest if isinstance(identity, PlugInIdentity) else ""


def describe(identity: Identity | None) -> str:
    if identity is None:
        return "absent"
    details = {"serial": identity.serial, "version": identity.firmware}
    if isinstance(identity, PlugInIdentity):
        details["plug-in digest"] = identity.digest[:12]
    shown = ", ".join(f"{name} {value}" for name, value in details.items() if value)
    return f"{identity.make} {identity.model}".strip() + (f" ({shown})" if shown else "")


def host_details() -> dict[str, object]:
    host: dict[str, object] = {
        "os": f"{platform.system()} {platform.release()}",
        "processor": platform.machine(),
        "cores": os.cpu_count(),
        "python": platform.python_version(),
    }
    if hasattr(os, "sysconf"):
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        host["memory_gib"] = round(memory / 2**30, 1)
    return host
