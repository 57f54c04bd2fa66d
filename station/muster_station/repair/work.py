"""A repair that is under way: where it builds, and what it has done and not found so far."""

from dataclasses import dataclass, field
from pathlib import Path

from muster_station.repair.places import Places
from muster_station.store.db.audit import Extent


@dataclass
class RepairWork:
    places: Places
    draft: Path
    """Laid out as a study. Its files take the place of the study's when the repair is complete."""
    done: list[str] = field(default_factory=list)
    losses: list[str] = field(default_factory=list)
    kinds_lost: set[str] = field(default_factory=set)
    """The same for study.db, where they must name nobody."""
    replaced: set[Path] = field(default_factory=set)
    """The study's files that go, by their paths from its folder."""
    joined: tuple[Extent, ...] = ()
    """If study.db was put together from two versions, what each of them had."""

    @property
    def folder(self) -> Path:
        return self.places.study

    def lose(self, kind: str, what: str = "") -> None:
        self.kinds_lost.add(kind)
        self.losses.append(what or kind)
