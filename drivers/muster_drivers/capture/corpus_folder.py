"""A corpus on disk, `FOLDER/<subject>/<sample>`: what it holds, and each file as a sample."""

import io
import re
import warnings
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from muster_drivers.encoding import encode_audio, encode_image
from muster_station.errors import MusterError
from muster_station.ports import Sample
from muster_station.user_files.litter import is_litter

Media = Literal["image", "audio"]

MOST_BYTES = 200_000_000
MOST_PIXELS = 64_000_000
MOST_AUDIO_S = 600
MOST_AUDIO_VALUES = MOST_AUDIO_S * 96_000 * 2

_SUFFIXES: dict[Media, str] = {
    "image": "png jpg jpeg jpe jfif jp2 tif tiff bmp pgm ppm pbm pnm webp gif avif ras",
    "audio": "wav wave flac ogg oga opus mp3 aif aiff aifc au snd caf w64 rf64 sph nist",
}
_MEDIA = {f".{end}": media for media, ends in _SUFFIXES.items() for end in ends.split()}


class UnreadableSample(MusterError):
    """One file of a corpus is corrupt, empty or too large. The others can still be used."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{path} {reason}. Replace the file, or take it out of the corpus.")
        self.path = path
        self.reason = reason


@dataclass(frozen=True, slots=True)
class Corpus:
    """Everything is in natural order, so `2.png` comes before `10.png`."""

    media: Media
    subjects: dict[str, tuple[Path, ...]]
    passed_over: tuple[Path, ...]
    """Stray files and folders, and subject folders without a sample."""


def list_corpus(folder: Path, media: Media | None = None) -> Corpus:
    """List the samples by name, opening none. `media` defaults to the commoner kind."""
    if not folder.is_dir():
        raise MusterError(f"The corpus {folder} is not a folder. Check the path.")
    held = {
        entry: _entries(entry) if entry.is_dir() and not _hidden(entry) else []
        for entry in _entries(folder)
    }
    kinds = {path: _media_of(path) for paths in held.values() for path in paths}
    counts = Counter(kinds.values())
    media = media or ("audio" if counts["audio"] > counts["image"] else "image")
    if not counts[media]:
        raise MusterError(
            f"The corpus {folder} has no {media + ' ' if any(counts) else ''}samples. It needs one "
            "folder for each subject, holding that subject's files: PNG, JPEG, TIFF, BMP or PGM "
            "images, or WAV or FLAC audio."
        )
    subjects, passed_over = {}, []
    for entry, paths in held.items():
        if samples := tuple(path for path in paths if kinds[path] == media):
            subjects[entry.name] = samples
        passed_over += [path for path in paths if kinds[path] != media] if paths else [entry]
    return Corpus(media, subjects, tuple(passed_over))


def load_sample(path: Path, dpi: int | None = None) -> Sample:
    """The file's pixels (8 bits, upright) or audio (16 bits), and none of its metadata."""
    return decode_file(path, read_file(path), dpi)


def read_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            too_large = path.stat().st_size > MOST_BYTES
            data = b"" if too_large else file.read()
    except OSError as error:
        raise UnreadableSample(path, f"cannot be read ({error.strerror})") from error
    if too_large:
        raise UnreadableSample(path, f"is larger than {MOST_BYTES // 1_000_000} MB")
    if not data:
        raise UnreadableSample(path, "is empty")
    return data


def decode_file(path: Path, data: bytes, dpi: int | None = None) -> Sample:
    """Only the name of `path` is used, so the file may be on another machine."""
    is_audio = _MEDIA.get(path.suffix.lower()) == "audio"
    return _audio(path, data) if is_audio else _image(path, data, dpi)


def _entries(folder: Path) -> list[Path]:
    return sorted((path for path in folder.iterdir() if not is_litter(path.name)), key=_natural)


def _natural(path: Path) -> tuple[list[int | str], str]:
    parts = re.split(r"([0-9]+)", path.name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name


def _hidden(path: Path) -> bool:
    return path.name.startswith(".")


def _media_of(path: Path) -> Media | None:
    return _MEDIA.get(path.suffix.lower()) if path.is_file() and not _hidden(path) else None


def _image(path: Path, data: bytes, dpi: int | None) -> Sample:
    import cv2

    pixels = cv2.imdecode(np.frombuffer(_vetted(path, data), np.uint8), cv2.IMREAD_ANYCOLOR)
    if pixels is None:
        raise UnreadableSample(path, "is damaged, or is not an image")
    return encode_image(np.asarray(pixels, np.uint8), dpi)


def _vetted(path: Path, data: bytes) -> bytes:
    """What OpenCV cannot do: check the size before decoding, and show transparency as white."""
    from PIL import Image, ImageOps

    too_large = UnreadableSample(path, f"has more than {MOST_PIXELS // 1_000_000} million pixels")
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data)) as image:
            if image.width * image.height > MOST_PIXELS:
                raise too_large
            if not image.has_transparency_data:
                return data
            # Some scanners save a print as black ink on nothing.
            ink = ImageOps.exif_transpose(image).convert("RGBA")
            page, flat = Image.new("RGBA", ink.size, "white"), io.BytesIO()
            Image.alpha_composite(page, ink).convert("RGB").save(flat, "BMP")
            return flat.getvalue()
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError, SyntaxError) as error:
        raise UnreadableSample(path, "is damaged, or is not an image") from error


def _audio(path: Path, data: bytes) -> Sample:
    import soundfile

    try:
        with soundfile.SoundFile(io.BytesIO(data)) as file:
            rate = file.samplerate
            if file.frames > MOST_AUDIO_S * rate:
                raise UnreadableSample(path, f"is longer than {MOST_AUDIO_S // 60} minutes")
            if file.frames * file.channels > MOST_AUDIO_VALUES:
                raise UnreadableSample(path, "has too many channels, or too high a rate")
            # Asked for integers, libsndfile does not scale a floating-point file: it gives silence.
            wave = file.read(file.frames, dtype="float32")
        if not wave.size or not np.isfinite(wave).all():
            raise UnreadableSample(path, "holds no audio")
        return encode_audio(np.rint(wave * 32768).clip(-32768, 32767).astype(np.int16), rate)
    except soundfile.SoundFileError as error:
        raise UnreadableSample(path, "is damaged, or is not audio") from error
