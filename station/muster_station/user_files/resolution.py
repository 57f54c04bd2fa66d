"""The resolution at which a corpus's images were scanned."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from PIL import ExifTags, Image

from muster_station.user_files.corpus import MEDIA, UnreadableSample, read_file, record_at

ASSUMED_DPI = 500
"""What a fingerprint of unknown resolution is taken to have. Most readers and corpora have it."""
FACT = "Resolution of the images"

# Programs and cameras write 72, 96 or 180 dpi into pictures that were never scanned.
_LEAST_DPI, _MOST_DPI = 200, 10_000
_MOST_LISTED = 5
_UNREADABLE = (
    OSError, ValueError, TypeError, SyntaxError, Image.DecompressionBombError, UnreadableSample
)  # fmt: skip
_WSQ_COMMENT = re.compile(rb"NIST_COM[\s -~]*?\nPPI (\d{1,5})")


def of_file(path: Path, dpi: int | None = None, default_dpi: int | None = None) -> int | None:
    """`dpi` if it is given, else what the file states, else `default_dpi`."""
    return dpi or _stated(path) or default_dpi


def describe(dpis: Iterable[int | None], *, for_nbis: bool) -> str:
    """How many images have each resolution."""
    counts = Counter(dpis)
    unknown = counts.pop(None, 0)
    parts = [f"{count:,} at {dpi:,} dpi" for dpi, count in sorted(counts.items())]
    if len(parts) > _MOST_LISTED:
        known = sorted(filter(None, counts))
        parts = [f"{counts.total():,} at {known[0]:,} to {known[-1]:,} dpi"]
    if unknown:
        assumed = f", which nbis takes to be {ASSUMED_DPI} dpi" if for_nbis else ""
        parts.append(f"{unknown:,} unknown{assumed}")
    return f"{'; '.join(parts)}."


def notice(system: str, described: str) -> str:
    return f"{system}: {FACT}: {described} If that is wrong, see `dpi` in docs/matchers.md."


def _stated(path: Path) -> int | None:
    if MEDIA.get(path.suffix.lower()) != "image":
        return None
    try:
        across, down = _across_and_down(path)
    except _UNREADABLE:
        return None  # Whoever decodes the file says what is wrong with it.
    is_square = abs(across - down) <= 0.02 * across
    return round(across) if is_square and _LEAST_DPI <= across + 0.5 <= _MOST_DPI else None


def _across_and_down(path: Path) -> tuple[float, float]:
    if record := record_at(path):
        return record.dpi or 0, record.dpi or 0
    if path.suffix.lower() == ".wsq":
        stated = _WSQ_COMMENT.search(read_file(path)[:2000])
        return (int(stated[1]), int(stated[1])) if stated else (0, 0)
    with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
        across, down = map(float, image.info.get("dpi", (0, 0)))
        if image.format in ("JPEG", "MPO") and not image.info.get("jfif_unit"):
            down *= _exif_aspect(image.getexif())
    return across, down


def _exif_aspect(exif: Image.Exif) -> float:
    """Pillow gives a JPEG's EXIF resolution across for both ways."""
    across = float(exif.get(ExifTags.Base.XResolution, 0))
    return float(exif.get(ExifTags.Base.YResolution, across)) / across if across else 1.0
