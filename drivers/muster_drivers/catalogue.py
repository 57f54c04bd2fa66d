"""The drivers that ship with Muster, by the names that plans and commands use."""

from dataclasses import dataclass
from typing import Literal

Role = Literal["source", "matcher", "system", "sensor", "transcriber", "player"]


@dataclass(frozen=True, slots=True)
class Entry:
    role: Role
    name: str
    location: str
    """`module:Class`, below `muster_drivers`."""


ENTRIES = (
    Entry("source", "uru4500", "capture.fingerprint.uru4500:Uru4500"),
    Entry("source", "nb1010", "capture.fingerprint.nb1010:Nb1010"),
    Entry("source", "libfprint", "capture.fingerprint.libfprint:Libfprint"),
    Entry("source", "camera", "capture.face.camera:Camera"),
    Entry("source", "microphone", "capture.audio.microphone:Microphone"),
    Entry("source", "corpus", "capture.corpus:CorpusSource"),
    Entry("source", "synthetic", "capture.fingerprint.synthetic:SyntheticPrints"),
    Entry("source", "simulated", "capture.simulated:SimulatedSource"),
    Entry("matcher", "nbis", "matchers.nbis:Nbis"),
    Entry("matcher", "dlib", "matchers.dlib:DlibFaces"),
    Entry("matcher", "ge2e", "matchers.ge2e:Ge2e"),
    Entry("matcher", "simulated", "matchers.simulated:SimulatedMatcher"),
    Entry("sensor", "omron-2jcie", "sensors.omron:Omron2jcie"),
    Entry("sensor", "modbus", "sensors.modbus:Modbus"),
    Entry("sensor", "lines", "sensors.lines:Lines"),
    Entry("sensor", "simulated", "sensors.simulated:SimulatedRoom"),
    Entry("transcriber", "pocketsphinx", "matchers.digits:SpokenDigits"),
    Entry("player", "speaker", "capture.audio.speaker:Speaker"),
)


def find(role: Role, name: str) -> Entry | None:
    return next((e for e in ENTRIES if e.role == role and e.name == name.casefold()), None)


def names(role: Role) -> list[str]:
    return [entry.name for entry in ENTRIES if entry.role == role]
