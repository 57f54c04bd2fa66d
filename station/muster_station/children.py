"""The one way to start a child process, and what such a child does first."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from muster_station.errors import MusterError

if sys.platform == "win32":
    from muster_station import windows
else:
    import resource


class ChildFailed(MusterError):
    """Its message is the last line of the child's standard error, and may be empty."""


def command(module: str, *arguments: str, utf8: bool = True) -> list[str]:
    """Runs a module in this Python. -P keeps the working folder's files off the import path."""
    options = ["-X", "utf8"] if utf8 else []
    python = Path(sys.executable)
    # A child of pythonw.exe has no hidden console to share, so its own children would open one.
    python = python.with_name(python.name.replace("pythonw.exe", "python.exe"))
    return [str(python), "-P", *options, "-m", module, *arguments]


def start(program: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    """The child gets no passphrase from the environment.

    On Windows it has no console window, and neither it nor its children outlive this process.
    """
    environment = {name: value for name, value in os.environ.items() if "PASSPHRASE" not in name}
    if sys.platform == "win32":
        return windows.JobProcess(program, env=environment, **options)
    return subprocess.Popen(program, env=environment, **options)


class Family:
    """A child and whatever it starts. They all end with `kill`, or when this process dies."""

    def __init__(self, program: Sequence[str], **options: Any) -> None:
        self.child = start(program, start_new_session=True, **options)
        if sys.platform != "win32":
            # Its input closes however this process ends. On Windows the child's job does this.
            guard = ("/bin/sh", "-c", 'read _; kill -s KILL -- "-$0"', str(self.child.pid))
            self._guard = start(guard, stdin=subprocess.PIPE, start_new_session=True)

    def kill(self) -> None:
        """Call it once only: later the child's id may be another program's."""
        if sys.platform == "win32":
            self.child.kill()
        else:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.child.pid, signal.SIGKILL)
            with self._guard:
                self._guard.kill()


def run(
    module: str, *arguments: str, given: bytes = b"", timeout_s: float | None = None
) -> tuple[bytes, str]:
    """Runs a module to its end with `given` as its input. Returns its output and its messages."""
    pipe = subprocess.PIPE
    with start(command(module, *arguments), stdin=pipe, stdout=pipe, stderr=pipe) as process:
        try:
            output, printed = process.communicate(given, timeout_s)
        except subprocess.TimeoutExpired as error:
            raise ChildFailed("") from error
        finally:
            process.kill()
    messages = printed.decode(errors="replace").strip()
    if process.returncode:
        raise ChildFailed(messages.rpartition("\n")[2].removeprefix("Error: "))
    return output, messages


def private_output() -> BinaryIO:
    """In a child: its standard output. Whatever libraries print goes to standard error instead."""
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return output


def forbid_core_files() -> None:
    """In a child: a crash must not leave names or samples on the disk."""
    if sys.platform != "win32":
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
