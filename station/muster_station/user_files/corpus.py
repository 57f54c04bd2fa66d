"""A corpus on disk, `FOLDER/<subject>/<sample>`: what it holds, and each file's bytes."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from muster_station.errors import MusterError
from muster_station.user_files.litter import is_litter

Media = Literal["image", "audio"]

MOST_BYTES = 200_000_000

_SUFFIXES: dict[Media, str] = {
    "image": "png jpg jpeg jpe jfif jp2 tif tiff bmp pgm ppm pbm pnm webp gif avif ras",
    "audio": "wav wave flac ogg oga opus mp3 aif aiff aifc au snd caf w64 rf64 sph nist",
}
MEDIA = {f".{end}": media for media, ends in _SUFFIXES.items() for end in ends.split()}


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


def read_file(path: Path) -> bytes:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise UnreadableSample(path, f"is larger than {MOST_BYTES // 1_000_000} MB")
        data = path.read_bytes()
    except OSError as error:
        raise UnreadableSample(path, f"cannot be read ({error.strerror})") from error
    if not data:
        raise UnreadableSample(path, "is empty")
    return data


def _entries(folder: Path) -> list[Path]:
    return sorted((path for path in folder.iterdir() if not is_litter(path.name)), key=_natural)


def _natural(path: Path) -> tuple[list[int | str], str]:
    parts = re.split(r"([0-9]+)", path.name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name


def _hidden(path: Path) -> bool:
    return path.name.startswith(".")


def _media_of(path: Path) -> Media | None:
    return MEDIA.get(path.suffix.lower()) if path.is_file() and not _hidden(path) else None
