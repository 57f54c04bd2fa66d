"""Calls a worker with a deadline, and replaces it when it hangs, dies or talks nonsense."""

import functools
import queue
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from muster_drivers.catalogue import Role
from muster_drivers.process import wire
from muster_drivers.process.child import Child
from muster_station.clock import Clock, VirtualClock
from muster_station.errors import EquipmentFault, MusterError, SystemFailure, Unavailable
from muster_station.ports import Feedback

T = TypeVar("T")

START_S = 60.0
_CANCEL_S = 2.0
_MOST_INCIDENTS = 20
_UNINTERRUPTED = ("start", "open", "close", "forget", "is_parted")


@dataclass(frozen=True)
class Launch:
    """How to start one driver."""

    role: Role
    label: str
    command: tuple[str, ...]
    settings: Mapping[str, Any] = field(default_factory=dict)
    folder: Path | None = None
    tested: bool = False
    """It is part of a system under test, so its hang or crash counts against that system."""
    is_program: bool = False
    """It speaks the protocol itself, and not through Muster's worker."""
    approved_digests: Callable[[], tuple[str, str]] = lambda: ("", "")
    """Gives those of a `PlugInIdentity`, or raises if the plug-in is not approved as it is now."""


@dataclass(frozen=True)
class _Broken:
    cause: str


_Inbox = queue.SimpleQueue[wire.Report | _Broken | int]


class Supervisor:
    """One thread makes the calls. Any thread may `signal` the call in progress."""

    def __init__(self, launch: Launch, clock: Clock, emit: Callable[[Feedback], None]) -> None:
        self.launch = launch
        self.elapsed_s = 0.0
        """How long the last call took, as timed in the worker if it says."""
        self.offers: frozenset[str] = frozenset()
        """The optional calls that the worker said it has."""
        self.scores: wire.Scores | None = None
        """How the worker said that its scores are read."""
        self.unread: set[str] = set()
        """The keys of the last result that the protocol does not have."""
        self._clock = clock
        self._emit = emit
        self._child: Child | None = None
        self._last_log = ""
        self._inbox = _Inbox()
        self._id = 0
        self._awaited: int | None = None
        self._takes_signals = False
        self._signalling = threading.RLock()
        self._held: list[wire.Signal] | None = None
        self._ended = threading.Event()
        self._incidents: list[SystemFailure] = []

    @property
    def pid(self) -> int | None:
        """The worker's process id, while it is alive."""
        return None if self._child is None or self._ended.is_set() else self._child.pid

    @property
    def log(self) -> str:
        """The end of what the worker has printed. With none running, that of the last to fail."""
        child = self._child
        return child.log if child else self._last_log

    def start(self) -> None:
        if self.pid is not None:
            return
        if self._child is not None:
            self._note("stopped between calls")
            self.stop()
        self._inbox, self._ended = _Inbox(), threading.Event()
        launch = self.launch
        self._child = Child(
            launch.command,
            launch.folder,
            functools.partial(self._on_line, self._inbox),
            functools.partial(self._on_end, self._inbox, self._ended),
        )
        arguments = {
            "protocol": wire.PROTOCOL,
            "role": launch.role,
            "settings": dict(launch.settings),
            "virtual": isinstance(self._clock, VirtualClock),
        }
        try:
            greeting = self.call("start", arguments, wire.Greeting, START_S)
            self.offers, self.scores = greeting.offers, greeting.scores
            if greeting.protocol != wire.PROTOCOL:
                raise Unavailable(f"{launch.label} does not speak protocol {wire.PROTOCOL}.")
        except MusterError:
            self.stop()
            raise

    def stop(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            child.kill()

    def call(self, name: str, args: Mapping[str, object], returns: type[T], deadline_s: float) -> T:
        assert self._child is not None, "start() comes first"
        self._id += 1
        line = wire.line(wire.Instruction(self._id, name, dict(args)))
        began_s = time.perf_counter()
        with self._signalling:
            self._awaited, self._takes_signals = self._id, name not in _UNINTERRUPTED
            self._child.send(line)
            if self._takes_signals:
                held, self._held = self._held, None
                for signal in held or ():
                    self.signal(signal)
        try:
            report = self._await(name, began_s, deadline_s)
        finally:
            self._awaited = None
        waited_s = time.perf_counter() - began_s + report.skipped_s
        self.elapsed_s = waited_s if report.elapsed_s is None else report.elapsed_s
        self._clock.sleep(min(report.skipped_s, deadline_s))
        if report.skipped_s > deadline_s:
            raise self._hung(name, deadline_s)
        if report.error is not None:
            raise self._raised(name, report.error)
        try:
            result, self.unread = wire.read_result(report.result, returns)
        except msgspec.DecodeError as error:
            raise self.fail(f"gave a wrong answer to '{name}': {error}") from error
        return result

    def arm(self) -> None:
        """Hold signals for the next call, since a key can come between a prompt and its call."""
        self._held = []

    def signal(self, signal: wire.Signal) -> None:
        """Tell the call in progress. A worker that takes no notice of a cancel is ended."""
        with self._signalling:
            child, awaited = self._child, self._awaited
            if child is not None and awaited is not None and self._takes_signals:
                child.send(wire.line(wire.Instruction(awaited, signal=signal)))
                if signal == "cancel":
                    self._inbox.put(awaited)
            elif self._held is not None:
                self._held.append(signal)

    def fail(self, cause: str, *, hung: bool = False) -> MusterError:
        """End the worker, and give the error that says whose failure it was."""
        child = self._child
        self.stop()
        self._last_log = child.log if child else ""
        message = f"{self.launch.label} {cause}"
        if self.launch.tested:
            return SystemFailure(message, hung=hung, log=self._last_log)
        return EquipmentFault(f"{message}. Check the device and its cable, then try again.")

    def take_incidents(self) -> list[SystemFailure]:
        """Misbehaviour that spoiled no call, such as a second answer."""
        incidents, self._incidents = self._incidents, []
        return incidents if self.launch.tested else []

    def _await(self, name: str, began_s: float, deadline_s: float) -> wire.Report:
        until_s = began_s + deadline_s
        while True:
            try:
                item = self._inbox.get(timeout=max(until_s - time.perf_counter(), 0))
            except queue.Empty:
                raise self._hung(name, until_s - began_s) from None
            if isinstance(item, _Broken):
                raise self.fail(f"{item.cause} in '{name}'")
            if isinstance(item, wire.Report):
                return item
            if item == self._id:  # This call was cancelled.
                until_s = min(until_s, time.perf_counter() + _CANCEL_S)

    def _raised(self, name: str, error: wire.Error) -> MusterError:
        # A product that could claim to be out of samples could take trials out of its rates.
        if error.kind == "failure" or (error.kind == "exhausted" and self.launch.tested):
            return self.fail(f"failed in '{name}': {error.message}")
        return wire.ERRORS[error.kind](error.message)

    def _hung(self, name: str, deadline_s: float) -> MusterError:
        self.elapsed_s = deadline_s
        cause = f"gave no answer to '{name}' within {deadline_s:.3g} s"
        if name == "start" and self.launch.is_program:
            cause += ". It must end each reply with a newline, and flush its output"
        return self.fail(cause, hung=True)

    def _on_line(self, inbox: _Inbox, line: bytes) -> None:
        if not line.strip():
            return
        try:
            report = msgspec.json.decode(line, type=wire.Report)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            cause = f"printed a line that is not the protocol ({error}): {line[:80]!r}"
            if self._awaited is None:
                self._note(cause)
            else:
                inbox.put(_Broken(cause))
            return
        if report.feedback is not None:
            self._emit(report.feedback)
        elif report.id is not None and report.id == self._awaited:
            self._awaited = None
            inbox.put(report)
        else:
            self._note(f"answered call {report.id} twice or unasked; that answer was discarded")

    @staticmethod
    def _on_end(inbox: _Inbox, ended: threading.Event, cause: str) -> None:
        ended.set()
        inbox.put(_Broken(cause))

    def _note(self, cause: str) -> None:
        if len(self._incidents) < _MOST_INCIDENTS:
            self._incidents.append(SystemFailure(f"{self.launch.label} {cause}", log=self.log))
