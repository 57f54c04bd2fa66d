"""The worker protocol: one JSON object a line, with bytes in base64. See docs/plug-ins.md."""

import dataclasses
from typing import Annotated, Any, Literal, TypeVar

import msgspec

from muster_drivers.catalogue import Role
from muster_station import ports
from muster_station.errors import BadSetting, EquipmentFault, Exhausted, MusterError, Unavailable
from muster_station.ports.monitor import Monitor

T = TypeVar("T")

PROTOCOL = 1
LONGEST_MESSAGE = 64 * 2**20
LONGEST_S = 30 * 86_400
"""Beyond any time limit that a plan can set."""

BATCH = frozenset({"set_gallery", "compare_gallery"})
OPTIONAL = BATCH | {"extract_probe", "extract_with_metadata", "is_parted"}
"""Calls that are made only to a worker that offers them in its reply to `start`."""

PORTS: dict[Role, type] = {
    "source": ports.Source,
    "matcher": ports.OfflineMatcher,
    "system": ports.System,
    "monitor": Monitor,
    "sensor": ports.Sensor,
    "transcriber": ports.Transcriber,
    "player": ports.Player,
}

_Seconds = Annotated[float, msgspec.Meta(ge=0, le=LONGEST_S)]
Scores = Literal["similarity", "distance"]
Signal = Literal["trigger", "cancel"]
ErrorKind = Literal["unavailable", "equipment", "setting", "exhausted", "failure"]
# Subclasses come first, since the worker takes the first that fits.
ERRORS: dict[ErrorKind, type[MusterError]] = {
    "unavailable": Unavailable,
    "equipment": EquipmentFault,
    "setting": BadSetting,
    "exhausted": Exhausted,
}


class Instruction(msgspec.Struct, omit_defaults=True):
    """From the station: a call, or a signal about the call with this id."""

    id: int
    call: str = ""
    args: dict[str, Any] = {}
    signal: Signal | None = None


class Greeting(msgspec.Struct):
    """The result of `start`."""

    protocol: int
    offers: frozenset[str] = frozenset()
    scores: Scores | None = None
    """Whether a higher or a lower score is more alike, if the driver says."""


class Error(msgspec.Struct):
    kind: ErrorKind
    message: str


class Report(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """From the worker: the reply to the call with this id, or feedback."""

    id: int | None = None
    result: msgspec.Raw = msgspec.Raw(b"null")
    error: Error | None = None
    elapsed_s: _Seconds | None = None
    skipped_s: _Seconds = 0.0
    feedback: ports.Feedback | None = None


def line(message: Instruction | Report) -> bytes:
    return msgspec.json.encode(message) + b"\n"


def read_result(result: msgspec.Raw, kind: type[T]) -> tuple[T, set[str]]:
    """The value, and those of its keys that the protocol does not have.

    A null is the same as a key left out, since languages differ in which they write for nothing.
    """
    if not dataclasses.is_dataclass(kind):
        return msgspec.json.decode(result, type=kind), set()
    given = msgspec.json.decode(result, type=dict[str, Any])
    known = {
        field.name: value
        for field in dataclasses.fields(kind)
        if (value := given.pop(field.name, None)) is not None
        or field.default is dataclasses.MISSING
    }
    return msgspec.convert(known, kind), set(given)
