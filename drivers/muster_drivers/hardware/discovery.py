"""Finds what is plugged in. It opens no device, and sends nothing to a serial port."""

import importlib
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import msgspec

from muster_drivers.capture.audio import audio_list
from muster_drivers.capture.face import camera_list
from muster_drivers.capture.fingerprint import libfprint_api, nb1010, uru4500, usb_link
from muster_drivers.catalogue import Role
from muster_drivers.hardware.selection import describe
from muster_drivers.sensors import omron, serial_link
from muster_station import children
from muster_station.errors import MusterError

_TIMEOUT_S = 30.0
_ADB_INTERFACE = (0xFF, 0x42, 0x01)


@dataclass(frozen=True, slots=True)
class Found:
    role: Role
    driver: str
    label: str
    settings: dict[str, Any] = field(default_factory=dict)
    """What selects this device."""
    needs: tuple[str, ...] = ()
    """Settings that only the user can give."""


Outcome = tuple[list[Found], str]
"""What a search found, and what stopped it, if anything did."""


def find_devices(on_problem: Callable[[str], None] = lambda message: None) -> list[Found]:
    """A kind of device that cannot be searched for is told to `on_problem`, and skipped.

    Each kind is searched for in its own process, since system libraries hang and abort.
    """
    with ThreadPoolExecutor() as pool:
        outcomes = list(pool.map(_search_apart, SEARCHES))
    for _, problem in outcomes:
        if problem:
            on_problem(problem)
    return [device for devices, _ in outcomes for device in devices]


def search(kind: str) -> Outcome:
    """Search in this process."""
    found: list[Found] = []
    try:
        for device in SEARCHES[kind]():
            found.append(device)
    except MusterError as error:
        return found, str(error)
    return found, ""


def _search_apart(kind: str) -> Outcome:
    try:
        answer, _ = children.run(__name__, kind, timeout_s=_TIMEOUT_S)
    except children.ChildFailed:
        return [], f"The search for {kind} hung or crashed. Unplug them, and try them one by one."
    return msgspec.json.decode(answer, type=Outcome)


def _given(**settings: str) -> dict[str, str]:
    return {name: value for name, value in settings.items() if value}


def _usb_readers() -> Iterator[Found]:
    for driver, model in (("uru4500", uru4500.MODEL), ("nb1010", nb1010.MODEL)):
        for identity, _ in usb_link.attached(model):
            yield Found("source", driver, describe(identity), _given(serial=identity.serial))


def _libfprint_readers() -> Iterator[Found]:
    if sys.platform != "linux":
        return
    session = libfprint_api.LibfprintSession()
    identities = [reader.identity for reader in session.readers()]
    session.end()
    for identity in identities:
        settings = _given(device=identity.model, serial=identity.serial)
        yield Found("source", "libfprint", describe(identity), settings, ("dpi",))


def _cameras() -> Iterator[Found]:
    cameras = camera_list.attached()
    alike = Counter(camera.identity for camera in cameras)
    for camera in cameras:
        identity = camera.identity
        device = camera_list.stable_path(camera) if alike[identity] > 1 else identity.model
        yield Found(
            "source", "camera", describe(identity), _given(device=device, serial=identity.serial)
        )


def _audio_devices() -> Iterator[Found]:
    for device in audio_list.attached("input"):
        yield Found("source", "microphone", device.identity.model, {"device": device.name})
    for device in audio_list.attached("output"):
        yield Found("player", "speaker", device.identity.model, {"device": device.name})


def _sensors() -> Iterator[Found]:
    ports = serial_link.attached()
    serials = Counter(port.identity.serial for port in ports)
    for port in ports:
        serial, label = port.identity.serial, f"{describe(port.identity)} on {port.path}"
        settings = {"serial": serial} if serial and serials[serial] == 1 else {"port": port.path}
        if port.ids == omron.USB_IDS:
            yield Found("sensor", "omron-2jcie", label, settings)
        else:  # An adapter does not tell what is behind it.
            yield Found("sensor", "modbus", label, settings, ("preset",))
            yield Found("sensor", "lines", label, settings)
            yield Found("monitor", "osdp", label, settings, ("address", "key_file"))
    omron.check_bound()


def _phones() -> Iterator[Found]:
    """Asking adb starts its server, which stays. So it is asked only where there is a reason."""
    if "ANDROID_ADB_SERVER_PORT" not in os.environ and not usb_link.has_interface(*_ADB_INTERFACE):
        return
    # Its library is slow to load, and every other search would wait for it.
    models = importlib.import_module("muster_drivers.monitors.android").models()
    for serial, model in models.items():
        name = model or "A phone that has yet to allow USB debugging"
        yield Found("monitor", "android", f"{name} ({serial})", {"serial": serial})
    for model, count in Counter(filter(None, models.values())).items():
        if count > 1:
            serials = ", ".join(sorted(serial for serial in models if models[serial] == model))
            yield Found("monitor", "android", f"All {count} of {model}", {"serial": serials})


SEARCHES: dict[str, Callable[[], Iterator[Found]]] = {
    "USB fingerprint readers": _usb_readers,
    "libfprint's readers": _libfprint_readers,
    "cameras": _cameras,
    "audio devices": _audio_devices,
    "room sensors": _sensors,
    "Android phones": _phones,
}

if __name__ == "__main__":
    with children.private_output() as answer:
        answer.write(msgspec.json.encode(search(sys.argv[1])))
