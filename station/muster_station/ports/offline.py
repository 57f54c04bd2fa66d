"""How the offline engine reaches matchers: the jobs that it hands out, and their results."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeVar

from muster_station.ports import Identity

K = TypeVar("K")

JobKind = Literal["extract", "extract_probe", "extract_with_metadata", "make_reference", "compare"]
"""The first three take a `Sample` or a `SampleFile`, the third with its metadata, and the fourth a
list of features. Each gives a `MatcherOutput`. `compare` takes a `Gallery` and a list of `Probe`,
and gives a `ScoreRow` for each.
"""

CRASHED, HUNG = "crashed", "hung"


@dataclass(frozen=True, slots=True)
class SampleFile:
    """A corpus's file, still encoded. Only the suffix of its name leaves the station."""

    data: bytes
    suffix: str
    dpi: int | None


@dataclass(frozen=True, slots=True)
class Probe:
    features: bytes
    alone: tuple[int, ...] = ()
    """The references that it is also compared with singly, to time those comparisons."""
    mate: int | None = None
    """The mated reference, so that those times can be labelled. The matcher is never told."""


@dataclass(frozen=True)
class MatcherInfo:
    identity: Identity
    batch: bool
    quick_probes: bool
    """It can extract features without rating their quality."""
    takes_metadata: bool
    plug_in_digests: tuple[str, ...] = ()
    """The SHA-256 of each of a plug-in's files."""


@dataclass(frozen=True)
class Gallery:
    token: str
    references: list[bytes]


@dataclass(frozen=True, slots=True)
class MatcherOutput:
    """Features or a reference. With no `data`, `reason` says why."""

    data: bytes | None
    seconds: float = 0.0
    reason: str = ""
    quality: float | None = None
    content: str = ""
    """The digest of a sample's pixels or audio. It is empty if they could not be read."""
    restarts: int = 0
    """How often the matcher crashed or hung over it."""
    failure: str = ""
    """What the matcher did, if that is why there is no data. It is never stored."""
    bins: tuple[int, ...] = ()
    attack_detected: bool | None = None

    @property
    def was_seen(self) -> bool:
        """False for a file that never reached the matcher."""
        return bool(self.content or self.failure or self.data is not None)


@dataclass(frozen=True, slots=True)
class TimedComparison:
    """One comparison that was made by itself, to be timed."""

    mated: bool
    seconds: float
    failed: bool = False
    agrees: bool = True
    """Its score is the one that the search of the whole gallery gave."""


@dataclass(frozen=True, slots=True)
class SearchCost:
    """The cost of one probe's comparisons."""

    seconds: float
    restarts: int = 0
    singles: tuple[TimedComparison, ...] = ()
    gallery_s: float | None = None
    """The time taken to finalise the gallery, if that came just before."""


@dataclass(frozen=True, slots=True)
class ScoreRow:
    """One probe's packed scores, and what they cost."""

    search: SearchCost
    scores: bytes
    failure: str = ""
    """What the matcher did, if it crashed or hung on every reference."""


class MatcherPool(Protocol):
    """Copies of one matcher, on this machine or a cluster."""

    workers: int
    is_cluster: bool

    def matcher(self) -> MatcherInfo:
        """The matcher's identity and abilities, from the first copy to start. All must agree."""

    def share(self, value: object) -> object:
        """A stand-in for a large argument that many jobs have, so that it travels once."""

    def each(
        self, kind: JobKind, jobs: Iterable[tuple[K, tuple[object, ...]]]
    ) -> Iterator[tuple[K, Any]]:
        """Takes each job's key and arguments. Gives each key with its result, as they finish."""
