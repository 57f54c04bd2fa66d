"""Opens a scratch study in a window, and deletes it when that closes.

Its vault's key is random, and comes through the standard input.
"""

import shutil
import subprocess
import sys
from pathlib import Path

from muster_app.gui.shell.launch import launch
from muster_app.operations import passphrase
from muster_app.operations.rehearsing import scratch
from muster_station import children


def show(folder: Path, key: bytes) -> None:
    """In a process of its own, so that nothing in it can reach the real study's window."""
    command = children.command(__name__, str(folder), utf8=False)
    pipe = children.start(command, stdin=subprocess.PIPE).stdin
    assert pipe is not None
    with pipe:
        pipe.write(key)


def _open_then_delete(folder: Path) -> None:
    try:
        passphrase.hold_in_memory(folder, *passphrase.from_parent(sys.stdin.buffer.readline()))
        launch(folder)
    finally:
        if folder.name.startswith(scratch.PREFIX):
            shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _open_then_delete(Path(sys.argv[1]))
