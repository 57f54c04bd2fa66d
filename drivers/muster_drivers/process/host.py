"""Starts drivers in supervised child processes, and stands in for them in the station."""

import contextlib
import math
import os
import shutil
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec

from muster_drivers import catalogue, suitability
from muster_drivers.catalogue import Role
from muster_drivers.process import wire
from muster_drivers.process.supervisor import START_S, Launch, Supervisor
from muster_drivers.sensors import plausible
from muster_station import children
from muster_station.clock import Clock
from muster_station.errors import BadSetting, EquipmentFault, MusterError, Unavailable
from muster_station.plan.score_rule import Direction
from muster_station.ports import (
    MOST_DPI,
    Answer,
    Capture,
    CaptureRequest,
    Features,
    Feedback,
    Identity,
    PlugInIdentity,
    Quantity,
    Reading,
    Request,
    Sample,
)
from muster_station.ports.monitor import Decision

T = TypeVar("T")

# A plug-in reads its own files in the computer's encoding, as it does outside Muster.
_WORKER = children.command("muster_drivers.process.worker", utf8=False)
ANSWER_S = 10.0
COMPARISON_S = 0.05
"""Allowed for each reference, so that a search of a large gallery is not a hang."""
_LONGEST_RECORDING_S = 120.0
_TESTED = ("system", "source", "matcher")


def built_in(role: Role, name: str, settings: Mapping[str, Any], folder: Path | None) -> Launch:
    location = catalogue.find(role, name)
    if location is None:
        known = ", ".join(catalogue.names(role))
        raise BadSetting(f"There is no {role} driver '{name}'. There are: {known}.")
    label = f"The {role} '{name.casefold()}'"
    return Launch(role, label, (*_WORKER, location), settings, folder, role == "matcher")


def python_plug_in(role: Role, location: str, settings: Mapping[str, Any], folder: Path) -> Launch:
    label = f"The {role} '{location}'"
    return Launch(role, label, (*_WORKER, location), settings, folder, role in _TESTED)


def program_plug_in(
    role: Role, command: Sequence[str], settings: Mapping[str, Any], folder: Path
) -> Launch:
    tie = (*_WORKER, "--exec") if sys.platform == "linux" else ()
    label = f"The {role} '{' '.join(command)}'"
    command = (*tie, _program(command[0], folder), *command[1:])
    return Launch(role, label, command, settings, folder, role in _TESTED, is_program=True)


def _program(name: str, folder: Path) -> str:
    """The file of exactly this name in the study, since that was approved. Else one on the PATH."""
    own = folder.absolute() / name
    if os.path.isfile(own):  # noqa: PTH113 (the method raises on an overlong name)
        if not os.access(own, os.X_OK):
            raise Unavailable(f"{own} is not executable. Use chmod +x, or name its interpreter.")
        return str(own)
    found = shutil.which(name) if Path(name).name == name else None
    if found is None:
        hint = ' Write each argument apart, as in ["node", "matcher.js"].' if " " in name else ""
        raise Unavailable(f"'{name}' is not a program in {folder} or on the PATH.{hint}")
    return found


class _Value(msgspec.Struct):
    quantity: Quantity
    value: float | None


class Remote:
    """A driver in a child process, with the methods of whichever port it implements.

    After a hang or a crash the next call starts a new process. `answer_s` is how long the driver
    may take beyond the time that a request gives the subject.
    """

    def __init__(
        self,
        launch: Launch,
        *,
        clock: Clock | None = None,
        emit: Callable[[Feedback], None] = lambda feedback: None,
        answer_s: float = ANSWER_S,
    ) -> None:
        self.supervisor = Supervisor(launch, clock or Clock(), emit)
        self.answer_s = answer_s
        self._identity: Identity | None = None
        self._digest = ""
        self.turn = threading.RLock()  # The room's log and a pre-flight check share a sensor.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.shut_down()

    def open(self) -> Identity:
        """Start and open the driver, unless it is open."""
        with self.turn:
            if self._identity is None or self.supervisor.pid is None:
                self._identity = None
                digest, earlier = self.supervisor.launch.approved_digests()
                if digest != self._digest:  # A running process has the code from before the edit.
                    self.supervisor.stop()
                    self._digest = digest
                self.supervisor.start()
                said = self.supervisor.call("open", {}, Identity, START_S)
                plug_in = PlugInIdentity(**asdict(said), digest=digest, earlier_digest=earlier)
                self._identity = plug_in if digest else said
            return self._identity

    def check_scores(self, planned: Direction) -> None:
        """Once it is open: refuse a plan that reads its scores the wrong way round."""
        label, declared = self.supervisor.launch.label, self.supervisor.scores
        if message := suitability.contradiction(label, declared, planned):
            raise BadSetting(message)

    def close(self) -> None:
        """Let go of the device, and keep the process for the next `open`."""
        with self.turn, contextlib.suppress(MusterError):
            self._identity = None
            if self.supervisor.pid is not None:
                self.supervisor.call("close", {}, object, self.answer_s)

    def shut_down(self) -> None:
        self.close()
        self.supervisor.stop()

    def call(self, name: str, returns: type[T], allowed_s: float = 0.0, /, **args: object) -> T:
        with self.turn:
            self.open()
            try:
                return self.supervisor.call(name, args, returns, allowed_s + self.answer_s)
            except EquipmentFault:
                self.close()
                raise

    def capture(self, request: CaptureRequest) -> Capture:
        capture = self.call("capture", Capture, request.timeout_s, request=request)
        self._check(capture.sample, capture.waited_s, capture.duration_s)
        return capture

    def is_parted(self) -> bool | None:
        answer = self.call("is_parted", object) if "is_parted" in self.supervisor.offers else None
        return answer if isinstance(answer, bool) else None

    def extract(self, sample: Sample) -> Features:
        return self.call("extract", Features, sample=sample)

    def make_reference(self, features: list[bytes]) -> bytes:
        return self.call("make_reference", bytes, features=features)

    def compare(self, probe: bytes, references: list[bytes]) -> list[float]:
        allowed_s = COMPARISON_S * len(references)
        scores = self.call("compare", list[float], allowed_s, probe=probe, references=references)
        if len(scores) != len(references) or not all(map(math.isfinite, scores)):
            raise self.supervisor.fail("did not give one finite score for each reference")
        return scores

    def enrol(self, request: Request) -> Answer:
        return self._present("enrol", request)

    def verify(self, request: Request) -> Answer:
        return self._present("verify", request)

    def identify(self, request: Request) -> Answer:
        return self._present("identify", request)

    def forget(self, handle: str) -> None:
        self.call("forget", object, handle=handle)

    def decisions(self) -> list[Decision]:
        decisions = self.call("decisions", list[Decision])
        self._check(None, 0.0, *(decision.ago_s for decision in decisions))
        return decisions

    def enrolments(self) -> int | None:
        count = self.call("enrolments", object)
        return count if isinstance(count, int) else None

    def read(self) -> Sequence[Reading]:
        """A plug-in's error value, which may be NaN or null, drops that one reading too."""
        given = self.call("read", list[_Value])
        if len({one.quantity for one in given}) < len(given):
            raise self.supervisor.fail("gave a quantity twice")
        values = {one.quantity: one.value for one in given if one.value is not None}
        return plausible.readings(values, "room sensor")

    def hear_digits(self, sample: Sample, count: int) -> str:
        return self.call("hear_digits", str, sample=sample, count=count)

    def play(self, sample: Sample) -> None:
        self.call("play", object, _LONGEST_RECORDING_S, sample=sample)

    def _present(self, name: str, request: Request) -> Answer:
        answer = self.call(name, Answer, request.timeout_s, request=request)
        self._check(answer.sample, answer.waited_s, answer.duration_s or 0.0)
        if name == "verify" and answer.reference == request.references[0].reference:
            return replace(answer, reference=None)  # Handed back unchanged, it has not adapted.
        return answer

    def _check(self, sample: Sample | None, *times_s: float) -> None:
        if min(times_s) < 0:
            raise self.supervisor.fail("reported a negative time")
        if max(times_s) > wire.LONGEST_S:
            raise self.supervisor.fail("reported a time of over 30 days. Times are in seconds")
        if sample is not None and not 0 <= (sample.dpi or 0) <= MOST_DPI:
            raise self.supervisor.fail(f"gave a sample whose dpi is not from 0 to {MOST_DPI:,}")


def start(
    role: Role,
    name: str,
    settings: Mapping[str, Any] | None = None,
    *,
    clock: Clock | None = None,
    emit: Callable[[Feedback], None] = lambda feedback: None,
) -> Remote:
    """One of Muster's own drivers, by name. Use it in a `with` block."""
    return Remote(built_in(role, name, settings or {}, None), clock=clock, emit=emit)
