"""The two kinds of system that drivers make: a source with a matcher, and a whole product."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, cast

from muster_drivers import suitability
from muster_drivers.process.host import Remote
from muster_station.errors import BadSetting, SystemFailure
from muster_station.plan.modalities import modality_named
from muster_station.plan.systems import SystemPlan
from muster_station.ports import (
    Answer,
    Candidate,
    CaptureRequest,
    Feedback,
    Identity,
    Request,
    Sample,
    StandIn,
)
from muster_station.protocol.decision import Method
from muster_station.runner.equipment import FailedPresentation

Starter = Callable[[Callable[[Feedback], None]], dict[str, Remote]]


class _DriverRig:
    """`start` makes the drivers, by role, with the function that takes their feedback."""

    _device: str

    def __init__(
        self,
        plan: SystemPlan,
        start: Starter,
        emit: Callable[[Feedback], None],
        corpus_people: Sequence[str] | None = None,
    ) -> None:
        self.plan = plan
        self.corpus_people = corpus_people
        self.presenting = False
        self._emit = emit
        self.drivers = start(self._on_feedback)

    @property
    def log(self) -> str:
        return self.drivers.get("matcher", self.drivers[self._device]).supervisor.log

    def open(self) -> dict[str, Identity]:
        if faults := list(suitability.system_faults(self.plan)):
            raise BadSetting(" ".join(fault.message for fault in faults))
        parts = {role: driver.open() for role, driver in self.drivers.items()}
        self.drivers.get("matcher", self.drivers[self._device]).check_scores(self.plan.scores)
        return parts

    def close(self) -> None:
        """A matcher stays open: it sees nobody, and its models are slow to load."""
        self.drivers[self._device].close()

    def shut_down(self) -> None:
        for driver in self.drivers.values():
            driver.shut_down()

    def arm(self) -> None:
        self.presenting = False
        self.drivers[self._device].supervisor.arm()

    def is_parted(self) -> bool | None:
        return self.drivers[self._device].is_parted()

    def trigger(self) -> None:
        self.drivers[self._device].supervisor.signal("trigger")

    def cancel(self) -> None:
        self.drivers[self._device].supervisor.signal("cancel")

    def take_incidents(self) -> list[SystemFailure]:
        return [i for driver in self.drivers.values() for i in driver.supervisor.take_incidents()]

    def _on_feedback(self, feedback: Feedback) -> None:
        self.presenting |= feedback.kind == "presented"
        self._emit(feedback)


class WholeRig(_DriverRig):
    """A product that does its own capture and comparison."""

    _device = "system"
    _cancelled = False

    def arm(self) -> None:
        self._cancelled = False
        super().arm()

    def cancel(self) -> None:
        """A presentation that has begun is left to end: a cancel could hide a hang or a result."""
        if not self.presenting:
            self._cancelled = True
            super().cancel()

    def take(self, method: Method, request: Request, stand_in: StandIn | None) -> Answer:
        system = self.drivers["system"]
        try:
            answer: Answer = getattr(system, method)(request)
        except SystemFailure as failure:
            so_far = Answer("not_acquired", "detection" if self._cancelled else None)
            raise FailedPresentation(failure, so_far) from failure
        if answer.duration_s is None:
            duration_s = max(system.supervisor.elapsed_s - answer.waited_s, 0.0)
            answer = replace(answer, duration_s=duration_s)
        if answer.waited_s and answer.clock_start == "prompt" and answer.stage != "detection":
            answer = replace(answer, clock_start="system")
        return answer

    def forget(self, handle: str) -> None:
        self.drivers["system"].forget(handle)


class PairedRig(_DriverRig):
    """A source and a matcher, each in its own process, so that a crash says whose it was.

    A duration is the source's own time plus the matcher's, each stamped in its process. The time
    that the sample spends between them is the station's, and is left out.
    """

    _device = "source"
    _collected: tuple[bytes, ...] = ()
    _so_far: Answer

    def take(self, method: Method, request: Request, stand_in: StandIn | None) -> Answer:
        self._so_far = Answer("not_acquired", "detection")
        try:
            capture = self.drivers["source"].capture(CaptureRequest(request.timeout_s, stand_in))
            self._so_far = Answer(
                "not_acquired",
                capture.stage,
                sample=capture.sample,
                waited_s=capture.waited_s,
                duration_s=capture.duration_s,
                clock_start=capture.clock_start,
                flags=(*capture.flags, *self._doubts(capture.sample)),
                attack_detected=capture.attack_detected,
            )
            if capture.sample is not None and capture.stage is None:
                self._match(method, request, capture.sample)
        except SystemFailure as failure:
            raise FailedPresentation(failure, self._so_far) from failure
        return self._so_far

    def forget(self, handle: str) -> None:
        pass

    def _doubts(self, sample: Sample | None) -> tuple[str, ...]:
        needed = modality_named(self.plan.modality).has_scale
        return ("dpi_unknown",) if needed and sample and sample.lacks_dpi else ()

    def _match(self, method: Method, request: Request, sample: Sample) -> None:
        matcher, least = self.drivers["matcher"], self.plan.least_quality
        self._so_far = replace(self._so_far, stage="extraction")
        features = matcher.extract(sample)
        self._after_call(quality=features.quality, stage=features.stage or "extraction")
        if features.attack_detected is not None and not self._so_far.attack_detected:
            self._so_far = replace(self._so_far, attack_detected=features.attack_detected)
        if features.data is None:
            return
        if least is not None and features.quality is not None and features.quality < least:
            self._so_far = replace(self._so_far, stage="quality")
        elif method == "enrol":
            self._enrol(request, features.data)
        else:
            self._so_far = replace(self._so_far, stage="comparison")
            self._compare(method, request, features.data)

    def _enrol(self, request: Request, features: bytes) -> None:
        self._collected = (*self._collected[: request.collected], features)
        if len(self._collected) < request.needed:
            self._so_far = replace(self._so_far, outcome="acquired", stage=None)
        else:
            reference = self.drivers["matcher"].make_reference(list(self._collected))
            self._after_call(outcome="enrolled", stage=None, reference=reference)

    def _compare(self, method: Method, request: Request, probe: bytes) -> None:
        references = [cast(bytes, enrolled.reference) for enrolled in request.references]
        scores = self.drivers["matcher"].compare(probe, references)
        if method == "verify":
            self._after_call(outcome="compared", stage=None, score=scores[0])
            return
        ranked = sorted(
            zip(scores, request.references, strict=True),
            key=lambda pair: pair[0],
            reverse=self.plan.scores != "distance",
        )
        candidates = tuple(Candidate(enrolled.handle, score) for score, enrolled in ranked)
        self._after_call(outcome="compared", stage=None, candidates=candidates)

    def _after_call(self, **found: Any) -> None:
        duration_s = (self._so_far.duration_s or 0.0) + self.drivers["matcher"].supervisor.elapsed_s
        self._so_far = replace(self._so_far, duration_s=duration_s, **found)
