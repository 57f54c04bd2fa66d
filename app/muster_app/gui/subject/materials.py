"""What the subject's screen needs from the disk for one visit."""

from dataclasses import dataclass, field
from pathlib import Path

from PySide6.QtCore import QSize, Qt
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
    read = {name: _picture(folder / name) for name in sorted(named)}
    return Materials(
        Wording(plan, folder, language),
        {name: picture for name, picture in read.items() if not picture.isNull()},
        tuple(name for name, picture in read.items() if picture.isNull()),
    )


def _picture(file: Path) -> QImage:
    """Rotated and scaled, since a photograph from a phone may be sideways and very large."""
    reader = QImageReader(str(file))
    reader.setAutoTransform(True)
    reader.setScaledSize(reader.size().scaled(_LARGEST, Qt.AspectRatioMode.KeepAspectRatio))
    return reader.read()
