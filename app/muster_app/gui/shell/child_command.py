"""Runs one of Muster's commands for the window, in a process of its own."""

import subprocess
import sys

from muster_station.errors import MusterError


def run(*arguments: str, timeout_s: float | None = None, given: bytes = b"") -> tuple[str, str]:
    """Gives its results and its messages. If it fails, the error is its last message."""
    command = [sys.executable, "-X", "utf8", "-P", "-m", "muster_app", *arguments]
    try:
        done = subprocess.run(
            command, input=given, capture_output=True, timeout=timeout_s, check=True
        )
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
        last = _text(error.stderr or b"").rpartition("\n")[2]
        raise MusterError(last.removeprefix("Error: ")) from error
    return _text(done.stdout), _text(done.stderr)


def _text(printed: bytes) -> str:
    return printed.decode(errors="replace").strip()
