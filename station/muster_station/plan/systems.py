"""The part of a plan that describes one system under test."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from muster_station.plan.crew import FieldName
from muster_station.plan.declarations import SystemDeclarations
from muster_station.plan.modalities import MODALITIES, ModalityName
from muster_station.plan.score_rule import Direction, ScoreRule
from muster_station.plan.values import Count, Limit, Name, Range, Seconds, Section, Text

Mode = Literal["verification", "closed_set", "open_set"]
Utterance = Literal["id", "name", "phrase", "digits"]
Combine = Literal["all", "any", "majority"]


class DriverPlan(Section):
    """One driver: Muster's own, a Python class, or a program."""

    driver: str = ""
    """The name of one of Muster's own drivers."""
    python: str = ""
    """A plug-in class, as "file.py:Class" or "package.module:Class"."""
    command: tuple[str, ...] = ()
    """A plug-in program and its arguments. It runs in the study's folder."""
    settings: dict[str, Any] = {}
    """The driver's own settings."""
    files: tuple[str, ...] = ()
    """Further files that a plug-in reads, such as its model. They are watched like its code."""

    @model_validator(mode="before")
    @classmethod
    def _by_name(cls, value: Any) -> Any:
        return {"driver": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(map(bool, (self.driver, self.python, self.command))) != 1:
            raise ValueError("Give exactly one of 'driver', 'python' and 'command'.")
        if self.python and ":" not in self.python:
            raise ValueError('Write \'python\' as "file.py:Class" or "package.module:Class".')
        if self.files and self.driver:
            raise ValueError("Only a plug-in has 'files'. Remove it.")
        return self

    @property
    def is_plug_in(self) -> bool:
        return not self.driver

    @property
    def stands_in(self) -> bool:
        """It plays a person or a device, so a live study refuses it."""
        return self.is_named("corpus", "simulated", "synthetic")

    @property
    def waits_for_key(self) -> bool:
        return self.is_named("camera") and str(self.settings.get("trigger", "key")).lower() == "key"

    def is_named(self, *names: str) -> bool:
        return self.driver.casefold() in names


class Duration(Section):
    least: Seconds = 0.0
    """The station waits this long before it moves on. The wait is in no measured duration."""
    most: Annotated[float, Field(gt=0, le=86_400)]
    """A result that takes longer is a timeout."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.least > self.most:
            raise ValueError("'least' is above 'most'. Swap them.")
        return self


class Effort(Section):
    """The limits of 7.1.3 that enrolment and recognition share."""

    presentations_per_attempt: Limit = 3
    """Presentations before an attempt with no usable sample fails."""
    attempts_per_transaction: Limit = 3
    """Attempts before the transaction fails."""
    presentation_s: Duration = Field(default_factory=lambda: Duration(most=15))
    """Time for one presentation, from its prompt."""
    attempt_s: Duration = Field(default_factory=lambda: Duration(most=120))
    """Time for one attempt."""
    transaction_s: Duration = Field(default_factory=lambda: Duration(most=360))
    """Time for one transaction."""


class EnrolmentEffort(Effort):
    samples: Limit = 1
    """Usable samples that make a reference, for each verification level."""
    transactions: Limit = 2
    """Transactions before the subject has failed to enrol."""


class RecognitionEffort(Effort):
    least_attempts: Limit = 1
    """Attempts made even after a match. Those after the decision are in no rate."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.least_attempts > self.attempts_per_transaction:
            raise ValueError("'least_attempts' is above 'attempts_per_transaction'. Lower it.")
        return self


class Voice(Section):
    """What is spoken, in Tacke and Wolf's protocol."""

    levels: Annotated[tuple[Utterance, ...], Field(min_length=1, max_length=8)] = ("phrase",)
    """The verification levels of one transaction: "id", "name", "phrase" or random "digits"."""
    combine: Combine = "all"
    """How many levels must match: "all", "any" or a "majority"."""
    digits: Annotated[int, Field(ge=2, le=12)] = 6
    """The length of a digit challenge."""
    check_digits: bool = True
    """Check that prompted digits were spoken, and ask the operator if not."""
    plays: Limit = 2
    """How often a trained impostor hears each of the target's recordings."""
    speaker: DriverPlan = Field(default_factory=lambda: DriverPlan(driver="speaker"))
    """The loudspeaker for training and replay."""


class Identification(Section):
    candidates: Annotated[int, Field(ge=1, le=1000)] = 10
    """How much of each candidate list is stored."""
    rank: Annotated[int, Field(ge=1, le=1000)] = 1
    """A mated search succeeds if the mate is at this rank or better."""
    outsiders: Annotated[float, Field(gt=0, lt=1)] = 0.25
    """In an open set, the share of the crew that is never enrolled."""


class Training(Section):
    script: Text = ""
    """Shown to the subject just before the first use of the system."""
    origin: str = "lab"
    """Who wrote the script, such as the lab or the supplier."""
    practice: Count = 0
    """Practice transactions after the script. They are in no result."""


class SystemPlan(Section):
    """A source with a matcher, a whole `system`, or a closed device that the operator keys."""

    modality: ModalityName
    """What the system senses. Consent is asked per modality."""
    mode: Mode = "verification"
    """Verification, or identification in a "closed_set" or an "open_set"."""
    source: DriverPlan | None = None
    """The capture device."""
    matcher: DriverPlan | None = None
    """The matcher for the source's samples."""
    system: DriverPlan | None = None
    """A plug-in that does its own capture and comparison."""
    keyed: bool = False
    """The operator marks each presentation and keys its outcome."""
    handsets: Annotated[tuple[Name, ...], Field(max_length=500)] = ()
    """For a keyed product that holds one person at a time, such as a phone: each one's label."""
    monitor: DriverPlan | None = None
    """Reads a keyed device's outcomes, where it reports them: "android" or "osdp"."""
    report_s: Annotated[float, Field(gt=0, le=600)] = 3.0
    """The longest that the device takes to report a decision to its monitor."""
    scores: Direction = "similarity"
    """"similarity" (higher is more alike), "distance" (lower is), or "none"."""
    threshold: float | None = None
    """A score equal to it is a match. Left out, the system's own decision counts."""
    score_range: Range = Field(default_factory=Range)
    """A score outside it is the system's failure."""
    least_quality: float | None = None
    """A sample of lower quality, as the matcher judges it, is not acquired."""
    metadata: tuple[FieldName, ...] = ()
    """Offline: the fields of `crew.fields` that the matcher gets with each sample (6.2.5)."""
    answer_s: Annotated[float, Field(gt=0, le=600)] = 10.0
    """How long the system may work before it is taken to have hung."""
    cool_down_s: Seconds = 0.0
    """A wait after each transaction that is not accepted, for a device that locks out."""
    separate_presentations: bool = True
    """The subject lifts, looks away or steps back before each further presentation."""
    adapts: Literal["no", "yes", "unknown"] = "no"
    """Whether references adapt with use (7.1.3.3)."""
    characteristics: tuple[Name, ...] = ()
    """What is presented, with its fallbacks in order, such as right and then left index finger."""
    instances: Annotated[tuple[Name, ...], Field(max_length=10)] = ()
    """In place of that: several that are all tested, each with its own reference."""
    picture: str = ""
    """An image in the study's folder that shows the subject what to do."""
    enrolment: EnrolmentEffort = Field(default_factory=EnrolmentEffort)
    recognition: RecognitionEffort = Field(default_factory=RecognitionEffort)
    voice: Voice = Field(default_factory=Voice)
    identification: Identification = Field(default_factory=Identification)
    training: Training = Field(default_factory=Training)
    declarations: SystemDeclarations = Field(default_factory=SystemDeclarations)
    """What the report says of this system."""

    @property
    def has_words(self) -> bool:
        return MODALITIES[self.modality].has_words

    @property
    def uses_nbis(self) -> bool:
        return self.matcher is not None and self.matcher.is_named("nbis")

    @property
    def levels(self) -> tuple[str, ...]:
        """The names of the verification levels. Only speech has more than one."""
        return self.voice.levels if self.has_words else ("",)

    @property
    def enrolment_samples(self) -> int:
        """The usable samples that make a reference, over all levels."""
        return self.enrolment.samples * len(self.levels)

    @property
    def rule(self) -> ScoreRule:
        least, most = self.score_range.least, self.score_range.most
        return ScoreRule(
            self.scores,
            None if self.mode == "closed_set" else self.threshold,
            -math.inf if least is None else least,
            math.inf if most is None else most,
        )

    @property
    def planted_by(self) -> set[str]:
        """The conditions and demographic fields by which its simulated drivers' rates differ."""
        simulated = (d.settings for d in self.drivers.values() if d.is_named("simulated"))
        effects = (one[key] for one in simulated for key in one if key.endswith("_under"))
        return {name for effect in effects if isinstance(effect, dict) for name in effect}

    @property
    def corpus_dpi(self) -> dict[str, Any]:
        """The settings that give a corpus its resolution. A file's own goes before a reader's."""
        settings = self.source.settings if self.source else {}
        if self.source and self.source.is_named("corpus"):
            return {key: settings[key] for key in ("dpi", "default_dpi") if key in settings}
        return {"default_dpi": settings["dpi"]} if "dpi" in settings else {}

    @property
    def drivers(self) -> dict[Literal["source", "matcher", "system"], DriverPlan]:
        found: dict[Literal["source", "matcher", "system"], DriverPlan | None] = {
            "source": self.source,
            "matcher": self.matcher,
            "system": self.system,
        }
        return {role: driver for role, driver in found.items() if driver}
