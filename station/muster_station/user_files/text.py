"""A user's file as text."""

import io
from pathlib import Path

from charset_normalizer import from_bytes

from muster_station.errors import MusterError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def decode(data: bytes, path: Path) -> str:
    """Reads UTF-8, UTF-16 or Windows-1252, with any kind of line end."""
    # These options turn off judging by looks, which takes UTF-8 with few accents for cp1252.
    match = from_bytes(data, cp_isolation=_ENCODINGS, threshold=100, steps=1, chunk_size=1).best()
    if match is None or "\0" in str(match):
        raise MusterError(f"{path} cannot be read as text. Save it again as UTF-8.")
    return io.StringIO(str(match), newline=None).read()
