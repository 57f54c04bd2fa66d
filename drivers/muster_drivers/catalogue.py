"""The drivers that ship with Muster, by the names that plans and commands use."""

from dataclasses import dataclass
from typing import Literal

Role = Literal["source", "matcher", "system", "sensor", "transcriber", "player"]


@dataclass(frozen=True, slots=True)
class BuiltInDriver:
    role: Role
    name: str
    location: str
    """`module:Class`, below `muster_drivers`."""


ENTRIES = (
    BuiltInDriver("source", "uru4500", "capture.fingerprint.uru4500:Uru4500"),
    BuiltInDriver("source", "nb1010", "capture.fingerprint.nb1010:Nb1010"),
    BuiltInDriver("source", "libfprint", "capture.fingerprint.libfprint:Libfprint"),
    BuiltInDriver("source", "camera", "capture.face.camera:Camera"),
    BuiltInDriver("source", "microphone", "capture.audio.microphone:Microphone"),
    BuiltInDriver("source", "corpus", "capture.corpus:CorpusSource"),
    BuiltInDriver("source", "synthetic", "capture.fingerprint.synthetic:SyntheticPrints"),
    BuiltInDriver("source", "simulated", "capture.simulated:SimulatedSource"),
    BuiltInDriver("matcher", "nbis", "matchers.nbis:Nbis"),
    BuiltInDriver("matcher", "dlib", "matchers.dlib:DlibFaces"),
    BuiltInDriver("matcher", "ge2e", "matchers.ge2e:Ge2e"),
    BuiltInDriver("matcher", "simulated", "matchers.simulated:SimulatedMatcher"),
    BuiltInDriver("sensor", "omron-2jcie", "sensors.omron:Omron2jcie"),
    BuiltInDriver("sensor", "modbus", "sensors.modbus:Modbus"),
    BuiltInDriver("sensor", "lines", "sensors.lines:Lines"),
    BuiltInDriver("sensor", "simulated", "sensors.simulated:SimulatedRoom"),
    BuiltInDriver("transcriber", "pocketsphinx", "matchers.digits:SpokenDigits"),
    BuiltInDriver("player", "speaker", "capture.audio.speaker:Speaker"),
)


def find(role: Role, name: str) -> BuiltInDriver | None:
    return next((e for e in ENTRIES if e.role == role and e.name == name.casefold()), None)


def names(role: Role) -> list[str]:
    return [entry.name for entry in ENTRIES if entry.role == role]
