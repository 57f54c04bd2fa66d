"""The values that an offline run is made from, and those that it leaves."""

import json
from dataclasses import dataclass, field
from typing import Literal

from msgspec import UNSET, UnsetType

from muster_station.plan.systems import Mode, SystemPlan
from muster_station.ports import Identity
from muster_station.ports.offline import SearchCost

SCORE_BYTES = 8
"""A score is a little-endian 64-bit float, and NaN where the matcher gave none."""

Role = Literal["reference", "enrolment", "probe", "excluded", "at_source"]
"""An `enrolment` sample was offered for enrolment and was unusable. An `excluded` one was removed
by validation (6.2.9), and one lost `at_source` never held a signal (6.2.11)."""
Standing = Literal["enrolled", "failed", "outsider", "too_few"]
"""With `too_few`, the collection holds fewer samples than a reference needs."""


@dataclass(frozen=True, slots=True)
class StoredSample:
    """One stored sample."""

    subject: str
    label: str
    """Its file's name, or its presentation's id."""
    key: str
    """The SHA-256 of its stored bytes."""
    day: float | None = None
    """When it was captured, in days after the subject's first sample."""
    dpi: int | None = None
    """A corpus's image's resolution. A sample in the vault carries its own."""


@dataclass(frozen=True, slots=True)
class SampleRecord:
    """What became of one sample. In a stored run, a corpus's names are aliases."""

    subject: str
    label: str
    role: Role
    reason: str = ""
    """Why it was removed, or why it gave no features."""
    quality: float | None = None
    seconds: float | None = None
    """The time taken to extract its features."""
    day: float | None = None
    restarts: int = 0
    bins: tuple[int, ...] | UnsetType = UNSET
    """Unset unless the matcher gave any. It is then not stored, so older runs keep their seals."""

    @property
    def is_left_out(self) -> bool:
        return self.role in ("excluded", "at_source")


@dataclass(frozen=True, slots=True)
class SubjectRecord:
    subject: str
    standing: Standing
    seconds: float | None = None
    """The time taken to enrol or to fail, with the extraction from each sample offered."""
    groups: dict[str, str] = field(default_factory=dict)
    """By demographic field."""
    restarts: int = 0


@dataclass(frozen=True)
class Origin:
    """Where a run's samples came from."""

    name: str
    kind: Literal["study", "export", "folder"]
    place: str
    """Stands for the folder, or for the system that captured them."""
    digest: str
    """Equal for two runs on the same samples."""
    own: bool = False
    """The subjects are this study's, under their pseudonyms, so erasure reaches them."""
    rehearsal: bool = False
    passed_over: tuple[str, ...] = ()
    facts: dict[str, str] = field(default_factory=dict)
    """What is known of how they were collected."""
    exported_from: tuple[str, str] | UnsetType = UNSET
    """As in the manifest, for this study's own export. Unset, it leaves older runs' seals alone."""


@dataclass(frozen=True)
class Collection:
    """Each subject's items are in the order in which enrolment is offered them."""

    origin: Origin
    items: list[StoredSample]
    removed: list[SampleRecord]
    groups: dict[str, dict[str, str]] = field(default_factory=dict)
    levels: int = 1
    """The verification levels that a reference covers."""
    outsiders: frozenset[str] | None = None
    """Who is kept out of an open set, where that is already settled."""
    dpi: int | None = None
    """The resolution that the plan or the manifest gives the whole corpus."""
    voided: frozenset[StoredSample] = frozenset()
    """A corpus's items that the review has voided. They stay listed, so that aliases stay."""


@dataclass(frozen=True)
class Setup:
    """What was run on what, and under which rules."""

    system: str
    modality: str
    mode: Mode
    distance: bool
    threshold: float | None
    rank: int
    driver: str
    matcher: Identity
    maker: str
    """Stands for the matcher's version, code and settings."""
    batch: bool
    least_samples: int
    most_samples: int
    least_quality: float | None
    seed: int
    origin: Origin
    simulated: bool
    planned: str
    """The system's part of the plan as JSON, without its source."""
    erased_people: int = 0
    erased_samples: int = 0
    """These two count what was erased from the run after it was made."""

    @property
    def system_plan(self) -> SystemPlan:
        return SystemPlan.model_validate(json.loads(self.planned))


@dataclass(frozen=True)
class RunLayout:
    """Enrolled people are in gallery order, and probes in the order of their rows of scores."""

    setup: Setup
    people: list[SubjectRecord]
    entries: list[SampleRecord]

    @property
    def gallery(self) -> list[str]:
        return [person.subject for person in self.people if person.standing == "enrolled"]

    @property
    def probes(self) -> list[SampleRecord]:
        return [entry for entry in self.entries if entry.role == "probe"]


@dataclass(frozen=True)
class Sitting:
    """One stretch of work on a run. A resumed run has several."""

    at: str
    workers: int
    cluster: bool
    host: dict[str, object]


@dataclass(frozen=True, eq=False)
class OfflineRun:
    """A finished run."""

    id: str
    layout: RunLayout
    scores: bytearray
    """A row for each probe, with a score for each reference."""
    searches: list[SearchCost]
    sittings: list[Sitting]
    seal: str
    """The SHA-256 of all the above."""
