"""One child process, with threads on its pipes so that the station never blocks on it."""

import collections
import contextlib
import queue
import subprocess
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import IO, cast

from muster_drivers.process.wire import LONGEST_MESSAGE
from muster_station import children
from muster_station.errors import Unavailable

_LOG_CHUNKS = 200
_LOG_CHUNK_BYTES = 1000


class Child:
    """Calls `on_line` with each line that the child prints, and `on_end` with why it stopped."""

    def __init__(
        self,
        command: Sequence[str],
        folder: Path | None,
        on_line: Callable[[bytes], None],
        on_end: Callable[[str], None],
    ) -> None:
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._log: collections.deque[bytes] = collections.deque(maxlen=_LOG_CHUNKS)
        self._ended = False
        started: Future[children.Family] = Future()
        self._threads = [_thread(self._start_and_write, command, folder, started)]
        try:
            self._family = started.result()
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise Unavailable(f"{command[0]} cannot be started: {cause}.") from error
        self._process = self._family.child
        self._threads += [_thread(self._read, on_line, on_end), _thread(self._keep_log)]

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def log(self) -> str:
        """The end of what the child wrote to its standard error."""
        return b"".join(list(self._log)).decode(errors="replace")

    def send(self, line: bytes) -> None:
        self._outbox.put(line)

    def kill(self) -> None:
        """End the child and whatever it started."""
        self._end_all()
        self._process.wait()
        self._outbox.put(None)
        for thread in self._threads:
            thread.join(timeout=1)

    def _end_all(self) -> None:
        if not self._ended:
            self._ended = True
            self._family.kill()

    def _start_and_write(
        self, command: Sequence[str], folder: Path | None, started: Future[children.Family]
    ) -> None:
        # Linux ties a child's life to the thread that started it, so this one stays to the end.
        pipe = subprocess.PIPE
        try:
            family = children.Family(command, stdin=pipe, stdout=pipe, stderr=pipe, cwd=folder)
        except Exception as error:
            started.set_exception(error)
            return
        started.set_result(family)
        with contextlib.suppress(OSError), cast(IO[bytes], family.child.stdin) as stdin:
            while (line := self._outbox.get()) is not None:
                stdin.write(line)
                stdin.flush()

    def _read(self, on_line: Callable[[bytes], None], on_end: Callable[[str], None]) -> None:
        with cast(IO[bytes], self._process.stdout) as stdout:
            while line := stdout.readline(LONGEST_MESSAGE + 1):
                if len(line) > LONGEST_MESSAGE:
                    on_end(f"sent a message of over {LONGEST_MESSAGE // 2**20} MiB")
                    return
                on_line(line)
        try:
            cause = f"died (exit status {self._process.wait(timeout=1)})"
        except subprocess.TimeoutExpired:
            cause = "closed its output"
        self._end_all()
        on_end(cause)

    def _keep_log(self) -> None:
        with cast(IO[bytes], self._process.stderr) as stderr:
            while chunk := stderr.readline(_LOG_CHUNK_BYTES):
                self._log.append(chunk)


def _thread(target: Callable[..., None], *args: object) -> threading.Thread:
    thread = threading.Thread(target=target, args=args, daemon=True, name="muster-driver-pipe")
    thread.start()
    return thread
