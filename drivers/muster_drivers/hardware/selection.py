"""Picks one physical device among those plugged in, and the same one ever after."""

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from muster_station.errors import BadSetting, EquipmentFault
from muster_station.ports import Identity

Device = TypeVar("Device")

REPLUG = "Check its cable and plug it in again."


def fault(what: str, happened: str, mend: str = REPLUG) -> EquipmentFault:
    return EquipmentFault(f"The {what} {happened}. {mend}")


def refuse_index(what: str, device: str) -> None:
    if re.fullmatch(r"(/dev/video|(plug)?hw:)?\d+(,\d+)?", device.strip()):
        raise BadSetting(
            f"The {what} `{device}` is an index, which changes when devices are plugged in. "
            "Choose it on the Plan page, or set `device` to the name that "
            "`muster devices list` shows."
        )


def named(devices: Sequence[Device], wanted: str, name: Callable[[Device], str]) -> list[Device]:
    """The devices with exactly this name, or else those whose name contains it. Case is ignored."""
    wanted = wanted.strip().casefold()
    exact = [device for device in devices if name(device).casefold() == wanted]
    return exact or [device for device in devices if wanted in name(device).casefold()]


class Selection:
    """Remembers the first device opened, so that a reconnection cannot swap it for another."""

    def __init__(self, what: str, setting: str) -> None:
        self._what = what
        self._setting = setting
        self.first: Identity | None = None

    def choose(self, devices: Sequence[Device], identify: Callable[[Device], Identity]) -> Device:
        same = [d for d in devices if self.first is None or identify(d) == self.first]
        if len(same) == 1:
            return same[0]
        if same:
            found = "; ".join(describe(identify(device)) for device in same)
            raise EquipmentFault(
                f"More than one device could be the {self._what}: {found}. Unplug the others, "
                "choose one on the Plan page, "
                f"or set `{self._setting}` as `muster devices list` shows."
            )
        if devices:
            raise self._swapped(identify(devices[0]))
        raise EquipmentFault(
            f"The {self._what} was not found. Check its cable and plug it in, "
            "or choose another on the Plan page."
        )

    def keep(self, identity: Identity) -> Identity:
        """Note the device that was opened. Raises if it is not the one opened before."""
        if self.first not in (None, identity):
            raise self._swapped(identity)
        self.first = identity
        return identity

    def _swapped(self, found: Identity) -> EquipmentFault:
        return EquipmentFault(
            f"The {self._what} in use was {describe(self.first or found)}, but {describe(found)} "
            "is plugged in now. Plug the first one back in, or restart the station to change "
            "devices."
        )


def describe(identity: Identity) -> str:
    name = f"{identity.make} {identity.model}".strip() or "a device"
    return f"{name} (serial number {identity.serial})" if identity.serial else name
