"""A user's file as text."""

import codecs
import io
from pathlib import Path
from typing import NamedTuple

from charset_normalizer import from_bytes

from muster_station.errors import MusterError

USUAL_CODE_PAGE = "cp1252"
CODE_PAGES = {
    "cp1252": "Western European (Windows-1252)",
    "cp1250": "Central European (Windows-1250)",
    "cp1251": "Cyrillic (Windows-1251)",
    "mac-roman": "Western European (Mac Roman)",
    "cp1253": "Greek (Windows-1253)",
    "cp1254": "Turkish (Windows-1254)",
    "cp1255": "Hebrew (Windows-1255)",
    "cp1256": "Arabic (Windows-1256)",
    "cp1257": "Baltic (Windows-1257)",
    "cp874": "Thai (Windows-874)",
    "cp932": "Japanese (Shift JIS)",
    "cp949": "Korean (Windows-949)",
    "gbk": "Simplified Chinese (GBK)",
    "cp950": "Traditional Chinese (Big5)",
    "cp850": "Western European (DOS 850)",
}
"""Those that are offered. Any other that Python knows may be named."""
_UNICODE = ["utf_8", "utf_16"]


class NotText(MusterError):
    pass


class Decoded(NamedTuple):
    text: str
    code_page: str
    """Empty if the file is Unicode."""


def decode(data: bytes, path: Path) -> str:
    """Reads UTF-8, UTF-16 or Windows-1252, with any kind of line end."""
    return decode_as(data, path, USUAL_CODE_PAGE).text


def decode_as(data: bytes, path: Path, code_page: str) -> Decoded:
    """The code page is used only if the file is not Unicode."""
    # These options turn off judging by looks, which takes UTF-8 with few accents for cp1252.
    allowed = [*_UNICODE, code_page]
    match = from_bytes(data, cp_isolation=allowed, threshold=100, steps=1, chunk_size=1).best()
    if match is None or "\0" in str(match):
        raise NotText(f"{path} cannot be read as text. Save it again as UTF-8.")
    text = io.StringIO(str(match), newline=None).read()
    return Decoded(text, "" if match.encoding in _UNICODE else code_page)


def code_page_named(name: str) -> str:
    """Python's own name for it: "Windows-1250" gives "cp1250"."""
    try:
        "a".encode(name := "mac-roman" if name.casefold() == "mac" else name)
    except (LookupError, ValueError):
        known = ", ".join(CODE_PAGES)
        raise MusterError(f"'{name}' is not an encoding. The usual ones: {known}.") from None
    return codecs.lookup(name).name
