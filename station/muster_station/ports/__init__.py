"""What a System, a Source, a Matcher and a Sensor are.

A driver is a class whose annotated parameters are its settings, filled from the plan, and
optionally `context`. Building it touches no device: `open` does, and may be called again after
`close` or a fault. Drivers run in child processes, so every value here travels as JSON, and this
module imports nothing heavy.

A rejection or an unusable sample is a result, and is returned. Broken lab equipment is a fault,
and is raised as `EquipmentFault`.
"""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from muster_station.clock import Clock

Stage = Literal["detection", "quality", "extraction", "comparison", "timeout", "attack_check"]
"""The point at which a presentation failed to give a usable sample (7.3.3)."""

ClockStart = Literal[
    "finger_on", "face_detected", "speech_start", "operator_key", "countdown", "system", "prompt"
]
"""The event taken as the start of a presentation."""

Quantity = Literal["temperature", "humidity", "illuminance", "sound_level"]
UNITS: dict[Quantity, str] = {
    "temperature": "degC",
    "humidity": "%",
    "illuminance": "lx",
    "sound_level": "dB",
}
RANGES: dict[Quantity, tuple[float, float]] = {
    "temperature": (-60, 80),
    "humidity": (0, 100),
    "illuminance": (0, 200_000),
    "sound_level": (1, 160),
}
"""Wider than any place where people are tested. A value outside is no reading."""
HOTTEST_ROOM_C = 50
"""A higher temperature is questioned, since it is more likely in Fahrenheit."""
MOST_DPI = 100_000
MOST_BINS = 100_000


def with_signs(text: str) -> str:
    """Units as people read them. Those that are stored stay ASCII."""
    return text.replace("degC", "°C")


@dataclass(frozen=True, slots=True)
class Identity:
    """What a device or an algorithm says it is. A change starts a new configuration period.

    It holds nothing that moves when a cable does, such as a port or an index.
    """

    make: str = ""
    model: str = ""
    serial: str = ""
    firmware: str = ""


@dataclass(frozen=True, slots=True)
class PlugInIdentity(Identity):
    """The station adds the digest of a plug-in's files, since an edit may keep its version."""

    digest: str = ""
    earlier_digest: str = field(default="", compare=False)
    """What was last approved before digests were recorded, if this computer shows an edit since."""


@dataclass(frozen=True, slots=True)
class Sample:
    """One losslessly encoded sample without metadata: `image/png` or `audio/flac`."""

    data: bytes
    media_type: str
    dpi: int | None = None

    @property
    def lacks_dpi(self) -> bool:
        """It is an image of unknown resolution. A screen's 72 or 96 dpi is none."""
        return self.media_type.startswith("image/") and (self.dpi or 0) < 100


@dataclass(frozen=True, slots=True)
class Feedback:
    """Something to show while a device works. It is never stored.

    `preview` carries a JPEG or PNG `image`; `level` a `value` in dBFS; `countdown` a `value` in
    seconds. `presented` marks the start of a presentation, and `lift` asks for it to end.
    """

    kind: Literal["preview", "level", "countdown", "presented", "lift"]
    image: bytes | None = None
    value: float | None = None


@dataclass(frozen=True, slots=True)
class Context:
    """A driver's line to the station. Both events are cleared before each call."""

    clock: Clock = field(default_factory=Clock)
    emit: Callable[[Feedback], None] = lambda feedback: None
    triggered: threading.Event = field(default_factory=threading.Event)
    """Set when the operator presses the capture key."""
    cancelled: threading.Event = field(default_factory=threading.Event)
    """Set when the station wants the call in progress to return at once."""


class Driver(Protocol):
    def open(self) -> Identity:
        """Claim the device or load the models. After a fault, find the same device again."""

    def close(self) -> None:
        """Let go of the device. Safe to call twice, and after a fault."""


@dataclass(frozen=True, slots=True)
class StandIn:
    """Who a replayed or simulated source plays. No other driver is told."""

    person: str
    seed: int
    """Differs for every presentation."""
    spent: tuple[str, ...] = ()
    """SHA-256 digests, in hex, of the samples that must not be presented now."""
    instance: str = ""
    """Which finger or eye, if the plan tests several."""
    levels: dict[str, str] = field(default_factory=dict)
    """The level of each planned condition."""
    species: str = ""
    """In an attack, the species of the artefact, which was made from `person`."""


@dataclass(frozen=True, slots=True)
class CaptureRequest:
    """Sent once the prompt shows. Nothing sensed before it may be returned."""

    timeout_s: float
    stand_in: StandIn | None = None


@dataclass(frozen=True, slots=True)
class Capture:
    """One presentation, timed next to the device. With no sample, `stage` says why.

    `waited_s` runs from the request to `clock_start`, and `duration_s` from there until the
    device had the sample. Neither includes the driver's own decoding and encoding.
    """

    sample: Sample | None
    waited_s: float
    duration_s: float
    clock_start: ClockStart
    stage: Stage | None = None
    flags: tuple[str, ...] = ()
    """Short words for what is odd about the sample, such as `clipped` or `silent`."""
    attack_detected: bool | None = None
    """As in `Answer`."""


class Source(Driver, Protocol):
    def capture(self, request: CaptureRequest) -> Capture:
        """Wait for one presentation. On a timeout or a cancel, return no sample at `detection`."""


class Watchful(Protocol):
    """A source or a system may also have this. Without it, the operator is asked."""

    def is_parted(self) -> bool | None:
        """Whether the last presentation has ended: the finger has lifted, or the face has gone.

        None if the device cannot tell. It is asked again and again, so it should answer at once.
        """


@dataclass(frozen=True, slots=True)
class Features:
    """What a matcher made of a sample. With no `data`, `stage` says why."""

    data: bytes | None
    quality: float | None = None
    stage: Stage | None = None
    bins: tuple[int, ...] = ()
    """For a matcher that searches only part of its gallery: the bins that this sample falls in."""
    attack_detected: bool | None = None
    """As in `Answer`."""


class Matcher(Driver, Protocol):
    def extract(self, sample: Sample) -> Features: ...

    def make_reference(self, features: list[bytes]) -> bytes:
        """Make one reference from the features of one person's enrolment samples."""

    def compare(self, probe: bytes, references: list[bytes]) -> list[float]:
        """Score one probe's features against each reference, in order."""


class BatchMatcher(Matcher, Protocol):
    """A matcher that also has both of these is used through them in offline evaluation."""

    def set_gallery(self, references: list[bytes]) -> None:
        """Keep these references, in place of any earlier ones, and prepare to search them."""

    def compare_gallery(self, probes: list[bytes]) -> bytes:
        """Little-endian 64-bit floats: each probe's score against each reference, probe by probe.

        A score may depend on the gallery, but not on the other probes.
        """


class OfflineMatcher(BatchMatcher, Protocol):
    """Everything that a matcher may offer. Each addition is optional."""

    def extract_probe(self, sample: Sample) -> Features:
        """As `extract`, with the same scores and refusals, but it may leave out the quality."""

    def extract_with_metadata(self, sample: Sample, metadata: dict[str, str]) -> Features:
        """As `extract`, with the person's group in each field that the plan allows (6.2.5)."""


@dataclass(frozen=True, slots=True)
class Enrolled:
    """A reference under its opaque handle. `reference` is None if the system keeps it itself."""

    handle: str
    reference: bytes | None = None


@dataclass(frozen=True, slots=True)
class Request:
    """Asks a system to take one presentation. It never says who presents, or why."""

    timeout_s: float
    references: tuple[Enrolled, ...]
    """The new handle in `enrol`, the claimed one in `verify`, and the gallery in `identify`."""
    level: str = ""
    """The verification level's name, where a transaction has several."""
    challenge: str = ""
    """Random digits that the subject was asked to say."""
    collected: int = 0
    """In `enrol`, the usable samples so far. At 0 the system starts afresh."""
    needed: int = 1
    """In `enrol`, the usable samples that make a reference."""


@dataclass(frozen=True, slots=True)
class Candidate:
    handle: str
    score: float | None = None


@dataclass(frozen=True, slots=True)
class Answer:
    """What a system made of one presentation.

    `enrol` answers `acquired` (more samples are needed), `enrolled` or `refused`. `verify` answers
    `compared` with a score, a decision or both; `identify` answers `compared` with candidates,
    best first. Any of them may answer `not_acquired`, with a stage.
    """

    outcome: Literal["not_acquired", "acquired", "enrolled", "refused", "compared"]
    stage: Stage | None = None
    score: float | None = None
    accepted: bool | None = None
    candidates: tuple[Candidate, ...] = ()
    quality: float | None = None
    reference: bytes | None = None
    """The new reference after `enrol`; after `verify`, an adapted one (7.1.3.3)."""
    adapted: bool = False
    sample: Sample | None = None
    waited_s: float = 0.0
    duration_s: float | None = None
    """From `clock_start` to the answer. Left out, the call is timed from the prompt."""
    clock_start: ClockStart = "prompt"
    flags: tuple[str, ...] = ()
    attack_detected: bool | None = None
    """Whether it took the presentation for an attack. Left out, it has no say on that.

    If true, the attempt is refused whatever the outcome. A score that comes with it is kept.
    """


class System(Driver, Protocol):
    """A whole product under test. Each call takes one presentation."""

    def enrol(self, request: Request) -> Answer: ...

    def verify(self, request: Request) -> Answer: ...

    def identify(self, request: Request) -> Answer: ...

    def forget(self, handle: str) -> None:
        """Delete what the system holds under this handle. An unknown handle is no error."""


@dataclass(frozen=True, slots=True)
class Reading:
    """One value, in the unit that `UNITS` gives for its quantity."""

    quantity: Quantity
    value: float


class Sensor(Driver, Protocol):
    def read(self) -> Sequence[Reading]:
        """Fresh readings, within a few seconds. Raise `EquipmentFault` rather than guess."""


class Transcriber(Driver, Protocol):
    def hear_digits(self, sample: Sample, count: int) -> str:
        """The `count` digits that were most likely spoken, or "" if none were heard."""


class Player(Driver, Protocol):
    def play(self, sample: Sample) -> None:
        """Play a recording to its end, or until cancelled."""
