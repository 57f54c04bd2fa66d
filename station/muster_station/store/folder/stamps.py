"""Stamps, by which the vault's files tell how far study.db had come when they were written.

The index and each subject's file hold one. So does vault/stamp.txt, which follows every commit
and needs no passphrase. A stamp names only committed rows, so it can lag but never run ahead.
"""

import os
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from muster_station.store.folder import layout


class Stamp(msgspec.Struct, frozen=True):
    study: str
    heads: tuple[str, ...]
    """Ids of rows. A study.db that has these has all that came before them too."""
    place: Mapping[str, str | int | None]
    """Which station this is. Only a repair or a split changes it."""

    @property
    def text(self) -> str:
        return msgspec.json.encode(self).decode()


def parse(text: str) -> Stamp:
    return msgspec.json.decode(text, type=Stamp)


def read(folder: Path) -> Stamp | None:
    """None if the file is missing, or was caught in the middle of a write."""
    with suppress(OSError, ValueError):
        line = (folder / layout.STAMP).read_bytes().partition(b"\n")[0]
        check, _, text = line.partition(b" ")
        if int(check, 16) == zlib.crc32(text):
            return parse(text.decode())
    return None


def write(folder: Path, stamp: Stamp) -> None:
    """In place and without waiting for the disk, since this stands before every next prompt."""
    text = stamp.text.encode()
    with open(os.open(folder / layout.STAMP, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:  # noqa: PTH123
        file.write(b"%08x %s\n" % (zlib.crc32(text), text))
        file.truncate()
