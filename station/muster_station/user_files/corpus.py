"""A corpus on disk: whose samples it holds, and each file's bytes.

An ANSI/NIST-ITL file counts as a folder of its finger images, with paths such as `card.an2/1.wsq`.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

from muster_station.errors import MusterError
from muster_station.user_files import corpus_layouts, nist_itl
from muster_station.user_files.corpus_layouts import Layout
from muster_station.user_files.litter import is_litter

Media = Literal["image", "audio"]

MOST_BYTES = 200_000_000
MOST_FILES = 2_000_000
OTHER_CHARACTERISTIC = "is of another finger or eye than the person's samples that are used"

_SUFFIXES: dict[Media, str] = {
    "image": "png jpg jpeg jpe jfif jp2 tif tiff bmp pgm ppm pbm pnm webp gif avif ras wsq",
    "audio": "wav wave flac ogg oga opus mp3 aif aiff aifc au snd caf w64 rf64 sph nist",
}
MEDIA = {f".{end}": media for media, ends in _SUFFIXES.items() for end in ends.split()}
_NOT_READ = {
    "AAC audio": "m4a aac",
    "Windows Media audio": "wma",
    "AMR audio": "amr",
    "Shorten audio": "shn wv1 wv2",
    "video": "mp4 avi mov mkv webm mpg 3gp",
    "HEIF images": "heic heif",
    "JPEG XL images": "jxl",
    "lossless JPEG images": "jpl ljpg",
    "a camera's raw images": "cr2 cr3 nef arw dng",
    "DICOM images": "dcm",
    "raw data": "raw pcm gray",
    "ISO/IEC 19794 records": "iso ist fir fmr iir",
    "minutiae": "xyt min",
    "archives": "zip tar gz tgz bz2 7z rar",
}
_FORMATS = {f".{end}": name for name, ends in _NOT_READ.items() for end in ends.split()}


class UnreadableSample(MusterError):
    """One file of a corpus is corrupt, empty or too large. The others can still be used."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{path} {reason}. Replace the file, or take it out of the corpus.")
        self.path = path
        self.reason = reason


@dataclass(frozen=True, slots=True)
class Corpus:
    """Everything is in natural order, so `2.png` comes before `10.png`."""

    folder: Path
    media: Media
    layout: Layout
    subjects: dict[str, tuple[Path, ...]]
    """Each person's samples. They are all of one finger or eye."""
    passed_over: tuple[Path, ...]
    """Stray files, and folders that are hidden or empty."""
    respelled: dict[str, str] = field(default_factory=dict)
    """Further spellings of people's names, each with the one that is used."""
    others: dict[str, tuple[Path, ...]] = field(default_factory=dict)
    """Each person's samples of further fingers or eyes: neither mates nor impostors."""
    characteristics: dict[Path, str] = field(default_factory=dict)
    """The finger or eye, for each sample whose path or record names it."""

    def label(self, subject: str, path: Path) -> str:
        """What tells a sample from the person's others."""
        below = path.parts[len(self.folder.parts) :]
        return "/".join(below[1:] if below[0] == subject and len(below) > 1 else below)

    @property
    def summary(self) -> str:
        """How it was understood. It is shown before anything long is begun."""
        people, samples = len(self.subjects), sum(map(len, self.subjects.values()))
        said = [
            f"Found {people:,} {'person' if people == 1 else 'people'} and {samples:,} "
            f"sample{'' if samples == 1 else 's'} in {self.folder} ({self.layout.description})."
        ]
        if people == 1:
            said.append("If they are several people's, give the folder below, or --subject-from.")
        if self.respelled:
            example = " and ".join(min(self.respelled.items()))
            said.append(f"Names such as {example} are taken for one person.")
        if others := sum(map(len, self.others.values())):
            said.append(f"One finger or eye of each is used, which leaves out {others:,} more.")
        if unfit := sum(MEDIA.get(p.suffix.lower()) == self.media for p in self.passed_over):
            said.append(f"Passed over, since their paths do not fit: {unfit:,}.")
        return " ".join([*said, _formats_not_read(self.passed_over)]).strip()


class Location(NamedTuple):
    folder: Path
    subject_from: str = ""
    """A regular expression whose group is the person's part of a path. Else `LAYOUTS` decide."""

    @classmethod
    def of_source(cls, settings: Mapping[str, Any], base: Path) -> "Location":
        """From the settings of a plan's `corpus` source."""
        folder = base / Path(str(settings.get("folder", ""))).expanduser()
        return cls(folder, str(settings.get("subject_from", "")))

    def listed(self, media: Media | None = None) -> Corpus:
        return list_corpus(self.folder, media, self.subject_from)


def list_corpus(folder: Path, media: Media | None = None, subject_from: str = "") -> Corpus:
    """List the samples by name, decoding none. `media` defaults to the commoner kind."""
    if not folder.is_dir():
        raise MusterError(f"The corpus {folder} is not a folder. Check the path.")
    given = corpus_layouts.given(subject_from) if subject_from else None
    kinds = dict(islice(_walk(folder, "", frozenset()), MOST_FILES + 1))
    if len(kinds) > MOST_FILES:
        raise MusterError(f"{folder} has over {MOST_FILES:,} files, the limit for a corpus.")
    counts = Counter(kinds.values())
    media = media or ("audio" if counts["audio"] > counts["image"] else "image")
    names = [name for name, kind in kinds.items() if kind == media]
    if not names:
        raise MusterError(
            f"The corpus {folder} has no {media + ' ' if any(counts) else ''}samples. It needs "
            "PNG, JPEG, TIFF, BMP, PGM, WSQ or ANSI/NIST-ITL images, or WAV or FLAC audio. "
            f"{_formats_not_read(map(Path, kinds))}".strip()
        )
    layout = given or corpus_layouts.recognise(folder, names, is_audio=media == "audio")
    owners = layout.owners(names)
    if not owners:
        raise MusterError(
            f"'{subject_from}' fits no path in {folder}, such as {names[0]}. Mend it: "
            f"{corpus_layouts.advice(names)}"
        )
    held: dict[str, dict[Path, str]] = defaultdict(dict)
    respelled = corpus_layouts.respellings(owners.values())
    for name, owner in owners.items():
        subject = respelled.get(owner.subject, owner.subject)
        for path, position in _samples_in(folder / name).items():
            held[subject][path] = position or owner.characteristic
    strays = (n for n in kinds if n not in owners and not n.lower().endswith(layout.companions))
    corpus = Corpus(folder, media, layout, {}, tuple(folder / n for n in strays), respelled)
    for subject in sorted(held, key=_natural):
        _file(corpus, subject, held[subject])
    return corpus


def read_file(path: Path) -> bytes:
    if record := record_at(path):
        if path.suffix not in MEDIA:
            raise UnreadableSample(path, "is lossless JPEG or deep raw data, which is not read")
        return record.data
    data = _bytes(path)
    if nist_itl.is_one(path) and not _records(path):
        raise UnreadableSample(path, "has no finger image of Type 4 or 14, the ones that are read")
    return data


def record_at(path: Path) -> nist_itl.FingerImage | None:
    """The finger image, if the path leads into an ANSI/NIST-ITL file."""
    if path.parent.suffix.lower() in nist_itl.SUFFIXES and path.parent.is_file():
        return _records(path.parent).get(path.name)
    return None


def _bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise UnreadableSample(path, f"is larger than {MOST_BYTES // 1_000_000} MB")
        data = path.read_bytes()
    except OSError as error:
        raise UnreadableSample(path, f"cannot be read ({error.strerror})") from error
    if not data:
        raise UnreadableSample(path, "is empty")
    return data


def _records(path: Path) -> dict[str, nist_itl.FingerImage]:
    try:
        return nist_itl.images(_bytes(path))
    except ValueError as error:
        raise UnreadableSample(path, "is damaged, or is not an ANSI/NIST-ITL file") from error


def _samples_in(path: Path) -> dict[Path, str]:
    """Each with its finger, if known. A faulty file stays, and reading it names the fault."""
    with suppress(UnreadableSample):
        if nist_itl.is_one(path) and (records := _records(path)):
            return {path / name: record.position for name, record in records.items()}
    return {path: ""}


def _file(corpus: Corpus, subject: str, samples: Mapping[Path, str]) -> None:
    """The person is known by the finger or eye with the most samples, or else by the first."""
    readable = {
        path: part for path, part in samples.items() if path.suffix.lower() not in nist_itl.SUFFIXES
    }
    used = [part for part, _ in Counter(readable.values()).most_common(1)]
    others = dict.fromkeys(path for path, part in readable.items() if part not in used)
    corpus.subjects[subject] = tuple(path for path in samples if path not in others)
    if others:
        corpus.others[subject] = tuple(others)
    corpus.characteristics.update((path, part) for path, part in samples.items() if part)


def _walk(folder: Path, lead: str, above: frozenset[Path]) -> Iterator[tuple[str, Media | None]]:
    """Each file's path below the corpus, and its kind. A link back up is not followed."""
    real, entries = folder.resolve(), []
    with suppress(PermissionError), os.scandir(folder) as found:
        entries = [entry for entry in found if not is_litter(entry.name)]
    if real in above or not entries:
        yield lead.rstrip("/"), None
        return
    for entry in sorted(entries, key=lambda each: _natural(each.name)):
        if entry.name.startswith("."):
            yield lead + entry.name, None
        elif os.path.isdir(entry):  # noqa: PTH112
            yield from _walk(Path(entry), f"{lead}{entry.name}/", above | {real})
        else:
            yield lead + entry.name, _media_of(Path(entry))


def _media_of(path: Path) -> Media | None:
    if not path.is_file():
        return None
    return "image" if nist_itl.is_one(path) else MEDIA.get(path.suffix.lower())


def _formats_not_read(paths: Iterable[Path]) -> str:
    counts = Counter(end for path in paths if (end := path.suffix.lower()) in _FORMATS)
    named = [f"{_FORMATS[end]} ({count:,} {end})" for end, count in counts.most_common()]
    return f"Muster does not read {', '.join(named)}. Convert or unpack them." if named else ""


def _natural(name: str) -> tuple[list[int | str], str]:
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name
