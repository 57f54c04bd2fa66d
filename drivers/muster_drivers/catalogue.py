"""The drivers that ship with Muster, by the names that plans and commands use."""

from typing import Literal

Role = Literal["source", "matcher", "system", "monitor", "sensor", "transcriber", "player"]

DRIVERS: dict[Role, dict[str, str]] = {
    "source": {
        "uru4500": "capture.fingerprint.uru4500:Uru4500",
        "nb1010": "capture.fingerprint.nb1010:Nb1010",
        "libfprint": "capture.fingerprint.libfprint:Libfprint",
        "camera": "capture.face.camera:Camera",
        "microphone": "capture.audio.microphone:Microphone",
        "corpus": "capture.corpus:CorpusSource",
        "synthetic": "capture.fingerprint.synthetic:SyntheticPrints",
        "simulated": "capture.simulated:SimulatedSource",
    },
    "matcher": {
        "nbis": "matchers.nbis:Nbis",
        "dlib": "matchers.dlib:DlibFaces",
        "ge2e": "matchers.ge2e:Ge2e",
        "simulated": "matchers.simulated:SimulatedMatcher",
    },
    "monitor": {
        "android": "monitors.android:AndroidPhone",
        "osdp": "monitors.osdp_terminal:OsdpTerminal",
    },
    "sensor": {
        "omron-2jcie": "sensors.omron:Omron2jcie",
        "modbus": "sensors.modbus:Modbus",
        "lines": "sensors.lines:Lines",
        "simulated": "sensors.simulated:SimulatedRoom",
    },
    "transcriber": {"pocketsphinx": "matchers.digits:SpokenDigits"},
    "player": {"speaker": "capture.audio.speaker:Speaker"},
}
"""Each is `module:Class`, below `muster_drivers`."""


def find(role: Role, name: str) -> str | None:
    """The driver's class, as `module:Class`."""
    location = DRIVERS.get(role, {}).get(name.casefold())
    return f"muster_drivers.{location}" if location else None


def names(role: Role) -> list[str]:
    return list(DRIVERS.get(role, {}))
