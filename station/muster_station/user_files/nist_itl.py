"""The finger images in an ANSI/NIST-ITL file. Its other records, which may name a person, stay."""

import struct
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import nistitl

SUFFIXES = {".an2", ".an2k", ".eft", ".ebts", ".nst", ".nist"}
_FINGERS = ("thumb", "index", "middle", "ring", "little")
_POSITIONS = {
    **dict(enumerate((f"{side} {f}" for side in ("right", "left") for f in _FINGERS), 1)),
    11: "right thumb",
    12: "left thumb",
    13: "right four fingers",
    14: "left four fingers",
    15: "both thumbs",
}
_CODINGS = ("NONE", "WSQ", "JPEGB", "JPEGL", "JP2", "JP2L", "PNG")
"""In the order of their numbers in a Type-4 record."""
_ENDINGS = {"NONE": "pgm", "WSQ": "wsq", "JPEGB": "jpg", "JP2": "jp2", "JP2L": "jp2", "PNG": "png"}
_TYPE_4 = struct.Struct(">xB5xBHHB")
"""Finger position, whether the resolution is the scanner's own, width, height and coding."""
_FAULTS = (
    nistitl.NistException, struct.error, ValueError, LookupError, TypeError, AttributeError
)  # fmt: skip


class FingerImage(NamedTuple):
    position: str
    dpi: int | None
    data: bytes
    """An image file of its own."""


def is_one(path: Path) -> bool:
    """NIST's audio files may end in .nist too."""
    if path.suffix.lower() != ".nist":
        return path.suffix.lower() in SUFFIXES
    try:
        with path.open("rb") as file:
            return file.read(2) == b"1."
    except OSError:
        return False


@lru_cache(maxsize=1)
def images(data: bytes) -> dict[str, FingerImage]:
    """Those of Type-4 and Type-14 records, under names such as "2.wsq". Damage is a ValueError."""
    message, found = nistitl.Message(), {}
    try:
        message.parse(data)
        for number, record in enumerate((r for r in message if r.type in (4, 14)), 1):
            coding, position, size, dpi, image = _fields(record, message[0])
            if coding == "NONE":
                image = b"P5 %d %d 255\n" % size + image
            name = _POSITIONS.get(position, f"position {position}" if position else "")
            if image:  # A missing finger has a record and no image.
                found[f"{number}.{_ENDINGS.get(coding, 'raw')}"] = FingerImage(name, dpi, image)
    except _FAULTS as error:
        raise ValueError(error) from error
    return found


def _fields(record: Any, first: Any) -> tuple[str, int, tuple[int, int], int | None, bytes]:
    if record.type == 4:
        position, is_native, width, height, coding = _TYPE_4.unpack_from(record.value)
        per_mm = first[12].value if is_native else 19.69
        image = record.value[_TYPE_4.size :]
        return _CODINGS[coding], position, (width, height), round(float(per_mm) * 25.4), image
    if record[999] is None:
        return "", 0, (0, 0), None, b""
    width, height, unit, across, down = (int(record[tag].value) for tag in range(6, 11))
    dpi = round(across * (2.54 if unit == 2 else 1)) if unit and across == down else None
    position = record[13].value
    while isinstance(position, list):  # The likeliest comes first.
        position = position[0]
    coding = str(record[11].value).upper().removesuffix("20")
    if coding == "NONE" and int(record[12].value) != 8:
        coding = ""
    return coding, int(position), (width, height), dpi, record[999].value
