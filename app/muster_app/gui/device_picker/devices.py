"""What the device picker needs to know of drivers. It is slow, so it is done off the GUI thread."""

import json
import typing
from dataclasses import dataclass, field
from inspect import Parameter, getattr_static, signature

from muster_drivers import catalogue
from muster_drivers.process import loading
from muster_drivers.sensors.modbus_table import PRESETS
from muster_station import children
from muster_station.errors import MusterError

_SEARCH_S = 60
LABELS = {
    "uru4500": "DigitalPersona U.are.U 4500",
    "nb1010": "NEXT Biometrics NB-1010-U",
    "libfprint": "A reader that libfprint supports",
    "camera": "A camera or video stream",
    "microphone": "A microphone",
    "speaker": "A loudspeaker",
    "omron-2jcie": "Omron 2JCIE-BU",
    "modbus": "A Modbus sensor",
    "lines": "A sensor that prints lines",
    "android": "An Android phone, through adb",
    "osdp": "A door terminal, through OSDP",
    "corpus": "Recorded samples (rehearsals only)",
    "synthetic": "Synthetic prints (rehearsals only)",
    "simulated": "Simulated (rehearsals only)",
}
_MODALITIES = {
    "uru4500": "fingerprint",
    "nb1010": "fingerprint",
    "libfprint": "fingerprint",
    "synthetic": "fingerprint",
    "nbis": "fingerprint",
    "camera": "face",
    "dlib": "face",
    "microphone": "voice",
    "ge2e": "voice",
}


@dataclass(frozen=True)
class FoundDevice:
    role: str
    driver: str
    label: str
    settings: dict[str, str] = field(default_factory=dict)
    needs: list[str] = field(default_factory=list)


def fits(driver: str, modality: str) -> bool:
    return modality not in _MODALITIES.values() or _MODALITIES.get(driver, modality) == modality


def search() -> tuple[list[FoundDevice], str]:
    """What is plugged in, and any trouble. Native libraries search, so it has its own process."""
    try:
        listed, trouble = children.run(
            "muster_app", "devices", "list", "--json", timeout_s=_SEARCH_S
        )
        return [FoundDevice(**device) for device in json.loads(listed)], trouble
    except (MusterError, ValueError) as error:
        cause = error if isinstance(error, MusterError) else ""
        raise MusterError(
            f"The search for devices failed. Search again, or choose from the list. {cause}".strip()
        ) from error


def settings_of(role: catalogue.Role, driver: str) -> list[Parameter]:
    """The keyword parameters of the driver's constructor. One with no default gets None."""
    location = catalogue.find(role, driver)
    if location is None:
        return []
    built = loading.load_class(location)
    types = typing.get_type_hints(getattr_static(built, "__init__"))
    types["preset"] = typing.Literal[("", *PRESETS)]
    return [
        p.replace(annotation=types[name], default=None if p.default is p.empty else p.default)
        for name, p in signature(built).parameters.items()
        if p.kind is p.KEYWORD_ONLY
    ]
