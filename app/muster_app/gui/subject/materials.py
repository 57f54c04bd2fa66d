"""What the subject's screen needs from the disk for one visit."""

from dataclasses import dataclass, field
from pathlib import Path

from PySide6.QtCore import QBuffer, QSize, Qt
from PySide6.QtGui import QImage, QImageReader

from muster_station.plan.model import Plan
from muster_station.plan.wording import Wording

_LARGEST = QSize(1920, 1080)


@dataclass(frozen=True)
class Materials:
    say: Wording
    pictures: dict[str, QImage] = field(default_factory=dict)
    unreadable: tuple[str, ...] = ()


def load(plan: Plan, folder: Path, language: str) -> Materials:
    named = {system.picture for system in plan.systems.values() if system.picture}
    read = {name: _picture(QImageReader(str(folder / name))) for name in sorted(named)}
    return _materials(Wording(plan, folder, language), read)


def of_data(say: Wording, pictures: dict[str, bytes]) -> Materials:
    """For a post, which is sent the pictures' bytes."""
    read = {}
    for name, data in pictures.items():
        buffer = QBuffer()
        buffer.setData(data)
        read[name] = _picture(QImageReader(buffer))
    return _materials(say, read)


def _materials(say: Wording, read: dict[str, QImage]) -> Materials:
    return Materials(
        say,
        {name: picture for name, picture in read.items() if not picture.isNull()},
        tuple(name for name, picture in read.items() if picture.isNull()),
    )


def _picture(reader: QImageReader) -> QImage:
    """Rotated and scaled, since a photograph from a phone may be sideways and very large."""
    reader.setAutoTransform(True)
    reader.setScaledSize(reader.size().scaled(_LARGEST, Qt.AspectRatioMode.KeepAspectRatio))
    return reader.read()
