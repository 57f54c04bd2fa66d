"""The child process that hosts one driver: `python -m muster_drivers.process.worker LOCATION`.

With `--exec PROGRAM...` it becomes that program instead, once it is tied to the station's life.
"""

import ctypes
import math
import os
import queue
import signal
import sys
import threading
import traceback
import typing
from typing import Any, BinaryIO

import msgspec

from muster_drivers.process import loading, wire
from muster_station import children
from muster_station.clock import Clock, VirtualClock
from muster_station.errors import BadSetting
from muster_station.ports import Context, Feedback

_PRESENTATIONS = ("enrol", "verify", "identify")
_BYTES = ("data", "reference", "make_reference", "compare_gallery")


class _Worker:
    def __init__(self, location: str, instructions: BinaryIO, reports: BinaryIO) -> None:
        self._location = location
        self._instructions = instructions
        self._reports = reports
        self._writing = threading.Lock()
        self._calls: queue.SimpleQueue[wire.Instruction] = queue.SimpleQueue()
        self._context = Context(emit=self._emit)
        self._driver: object = None
        self._port: type = object
        self._hints: dict[str, dict[str, Any]] = {}

    def serve(self) -> None:
        threading.Thread(target=self._listen, daemon=True).start()
        while True:
            self._send(self._answer(self._calls.get()))

    def _listen(self) -> None:
        current = None
        for line in self._instructions:
            instruction = msgspec.json.decode(line, type=wire.Instruction)
            if instruction.call:
                # Cleared here, so that a signal close behind its call is not lost.
                self._context.triggered.clear()
                self._context.cancelled.clear()
                current = instruction.id
                self._calls.put(instruction)
            elif instruction.id == current:
                context = self._context
                (context.triggered if instruction.signal == "trigger" else context.cancelled).set()
        os._exit(0)  # The station has gone, and the driver may be stuck.

    def _answer(self, instruction: wire.Instruction) -> wire.Report:
        try:
            if instruction.call == "start":
                return wire.Report(instruction.id, _raw(self._start(**instruction.args)))
            return self._perform(instruction)
        except Exception as error:
            for kind, known in wire.ERRORS.items():
                if isinstance(error, known):
                    return wire.Report(instruction.id, error=wire.Error(kind, str(error)))
            traceback.print_exc()
            message = f"{type(error).__name__}: {error}"
            return wire.Report(instruction.id, error=wire.Error("failure", message))

    def _start(
        self, protocol: int, role: Any, settings: dict[str, Any], virtual: bool
    ) -> wire.Greeting:
        if protocol != wire.PROTOCOL:
            raise BadSetting(f"This worker speaks protocol {wire.PROTOCOL}, not {protocol}.")
        old = self._context
        clock = VirtualClock() if virtual else Clock()
        self._context = Context(clock, self._emit, old.triggered, old.cancelled)
        self._port = wire.PORTS[role]
        self._driver = loading.build(loading.load_class(self._location), self._context, settings)
        offers = frozenset(name for name in wire.OPTIONAL if hasattr(self._driver, name))
        # A plug-in may use this name for something else, such as its latest scores.
        scores: Any = getattr(self._driver, "scores", None)
        declares = isinstance(scores, str) and scores in typing.get_args(wire.Scores)
        return wire.Greeting(wire.PROTOCOL, offers, scores if declares else None)

    def _perform(self, instruction: wire.Instruction) -> wire.Report:
        method = getattr(self._driver, instruction.call, None)
        if method is None and instruction.call == "close":
            return wire.Report(instruction.id)
        if method is None:
            raise NotImplementedError(f"{self._location} has no method '{instruction.call}'")
        if instruction.call not in self._hints:
            self._hints[instruction.call] = typing.get_type_hints(
                getattr(self._port, instruction.call, method)
            )
        hints = self._hints[instruction.call]
        args = [msgspec.convert(value, hints[name]) for name, value in instruction.args.items()]
        clock = self._context.clock
        began_s, skipped_s = clock.now_s(), clock.skipped_s
        result = method(*args)
        elapsed_s = clock.now_s() - began_s
        plain = msgspec.to_builtins(result, builtin_types=(bytes,), enc_hook=_plain)
        _vet(instruction.call, plain, finite=instruction.call in _PRESENTATIONS)
        return wire.Report(
            instruction.id, _raw(plain), None, elapsed_s, clock.skipped_s - skipped_s
        )

    def _emit(self, feedback: Feedback) -> None:
        self._send(wire.Report(feedback=feedback))

    def _send(self, report: wire.Report) -> None:
        with self._writing:
            try:
                self._reports.write(wire.line(report))
                self._reports.flush()
            except OSError:
                os._exit(0)


def _raw(result: object) -> msgspec.Raw:
    return msgspec.Raw(msgspec.json.encode(result))


def _vet(name: str, value: object, *, finite: bool) -> None:
    """JSON would hide these mistakes: text reads as base64, and NaN as a key left out."""
    if isinstance(value, str) and name in _BYTES:
        raise TypeError(f"'{name}' must be bytes, not text")
    if finite and isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"'{name}' is {value}")
    if isinstance(value, dict):
        for key, part in value.items():
            _vet(key, part, finite=finite)
    elif finite and isinstance(value, list | tuple):
        for part in value:
            _vet(name, part, finite=finite)


def _plain(value: Any) -> object:
    """Drivers often hand back NumPy numbers and arrays, which all have `tolist`."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"a {type(value).__name__} cannot be returned. Use bytes, text or numbers")
    return value.tolist()


def _die_with_station() -> None:
    """A closed pipe goes unnoticed while native code holds the interpreter; a signal does not."""
    if sys.platform == "linux":
        set_parent_death_signal = 1
        ctypes.CDLL(None).prctl(set_parent_death_signal, signal.SIGKILL)


def main(arguments: list[str]) -> None:
    _die_with_station()
    children.forbid_core_files()
    if arguments[0] == "--exec":
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and that is inherited.
        os.execvp(arguments[1], arguments[1:])
    # Vendor libraries print and read as they please, so the protocol gets private descriptors.
    instructions, reports = os.fdopen(os.dup(0), "rb"), children.private_output()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # The station reads the log as UTF-8, whatever the computer's code page.
    sys.stdout = sys.stderr = os.fdopen(2, "w", 1, "utf-8", "backslashreplace", closefd=False)
    _Worker(arguments[0], instructions, reports).serve()


if __name__ == "__main__":
    main(sys.argv[1:])
