"""The one way to start a child process, and what such a child does first."""

import os
import subprocess
import sys
from collections.abc import Sequence
from typing import Any, BinaryIO

from muster_station.errors import MusterError

if sys.platform != "win32":
    import resource


class ChildFailed(MusterError):
    """Its message is the last line of the child's standard error, and may be empty."""


def command(module: str, *arguments: str, utf8: bool = True) -> list[str]:
    """Runs a module in this Python. -P keeps the working folder's files off the import path."""
    options = ["-X", "utf8"] if utf8 else []
    return [sys.executable, "-P", *options, "-m", module, *arguments]


def start(program: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    """The child gets no passphrase from the environment, and no console window on Windows."""
    environment = {name: value for name, value in os.environ.items() if "PASSPHRASE" not in name}
    no_window = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    return subprocess.Popen(program, env=environment, creationflags=no_window, **options)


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
