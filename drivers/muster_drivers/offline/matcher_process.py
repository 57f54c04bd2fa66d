"""One matcher process, and the three kinds of job that it is given.

A call that crashes or hangs is made again in a new process, in smaller parts if it has any. Only
a sample or a comparison that fails twice is lost.
"""

import hashlib
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from muster_drivers.capture.sample_files import decode_file
from muster_drivers.process import wire
from muster_drivers.process.host import COMPARISON_S, Remote
from muster_station.errors import MusterError, SystemFailure
from muster_station.plan.score_rule import ScoreRule
from muster_station.ports import MOST_BINS, Features, Sample
from muster_station.ports.offline import (
    CRASHED,
    HUNG,
    Gallery,
    MatcherInfo,
    MatcherOutput,
    Probe,
    SampleFile,
    ScoreRow,
    SearchCost,
    TimedComparison,
)
from muster_station.user_files.corpus import UnreadableSample

T = TypeVar("T")

_SCORE = np.dtype("<f8")
# Seconds for each comparison of a batch. A batch that overruns is tried again probe by probe.
_SLOWEST_BATCHED_S = 1e-4


@dataclass(frozen=True)
class _Call(Generic[T]):
    result: T | None
    seconds: float
    reason: str = ""
    restarts: int = 0
    failure: str = ""


class MatcherProcess:
    def __init__(self, matcher: Remote, rule: ScoreRule) -> None:
        self._matcher = matcher
        self._rule = rule
        self._holds: tuple[int | None, str] | None = None
        self._gallery_s: float | None = None
        self._closed = False

    def open(self) -> MatcherInfo:
        if self._closed:
            raise MusterError("The run was stopped.")
        identity, offers = self._matcher.open(), self._matcher.supervisor.offers
        self._matcher.check_scores(self._rule.direction)
        optional = ("extract_probe" in offers, "extract_with_metadata" in offers)
        return MatcherInfo(identity, offers >= wire.BATCH, *optional)

    def retire(self) -> None:
        """Between calls: let the matcher release what it holds, such as a licence."""
        self._matcher.shut_down()

    def close(self) -> None:
        """From any thread. A call in progress ends at once."""
        self._closed = True
        self._matcher.supervisor.stop()

    def extract_probe(self, stored: SampleFile | Sample) -> MatcherOutput:
        return self.extract(stored, "extract_probe")

    def extract_with_metadata(
        self, stored: SampleFile | Sample, metadata: dict[str, str]
    ) -> MatcherOutput:
        return self.extract(stored, "extract_with_metadata", metadata=metadata)

    def extract(
        self, stored: SampleFile | Sample, method: str = "extract", **more: object
    ) -> MatcherOutput:
        try:
            sample = stored if isinstance(stored, Sample) else _decoded(stored)
        except UnreadableSample as error:
            return MatcherOutput(None, reason=error.reason)
        content = hashlib.sha256(sample.data).hexdigest()
        call = self._call(lambda: self._features(method, sample=sample, **more), tries=2)
        if (found := call.result) is None:
            return MatcherOutput(
                None, call.seconds, call.reason, None, content, call.restarts, call.failure
            )
        reason = (found.stage or "extraction") if found.data is None else ""
        about = call.seconds, reason, found.quality, content, call.restarts
        return MatcherOutput(found.data, *about, "", found.bins, found.attack_detected)

    def _features(self, method: str, **arguments: object) -> Features:
        found = self._matcher.call(method, Features, **arguments)
        if not all(0 <= number < MOST_BINS for number in found.bins):
            raise self._matcher.supervisor.fail(f"gave a bin outside 0 to {MOST_BINS - 1:,}")
        return found

    def make_reference(self, features: list[bytes]) -> MatcherOutput:
        call = self._call(lambda: self._matcher.make_reference(features), tries=2)
        return MatcherOutput(
            call.result, call.seconds, call.reason, None, "", call.restarts, call.failure
        )

    def compare(self, gallery: Gallery, probes: Sequence[Probe]) -> list[ScoreRow]:
        if len(probes) > 1 and self.open().batch:
            call = self._search(gallery, probes, _SLOWEST_BATCHED_S)
            if call.result is not None:
                share_s = call.seconds / len(probes)
                rows = zip(probes, call.result, strict=True)
                return [self._row(gallery, probe, _Call(row, share_s)) for probe, row in rows]
        return [self._row(gallery, probe, self._whole(gallery, probe)) for probe in probes]

    def _whole(self, gallery: Gallery, probe: Probe) -> _Call[Any]:
        """Score one probe in one call. A matcher without batches skips those timed alone (NaN)."""
        if self.open().batch:
            call = self._search(gallery, [probe], COMPARISON_S)
            return call if call.result is None else _Call(call.result[0], call.seconds)
        row = np.full(len(gallery.references), math.nan, _SCORE)
        rest = [column for column in range(row.size) if column not in probe.alone]
        if not rest:
            return _Call(row, 0.0)
        references = [gallery.references[column] for column in rest]
        call = self._call(lambda: self._matcher.compare(probe.features, references))
        if call.result is None:
            return call
        row[rest] = call.result
        return _Call(row, call.seconds)

    def _row(self, gallery: Gallery, probe: Probe, whole: _Call[Any]) -> ScoreRow:
        failed, count = whole.result is None, len(gallery.references)
        row = np.full(count, math.nan, _SCORE) if failed else np.asarray(whole.result, _SCORE)
        seconds, restarts, singles = 0.0 if failed else whole.seconds, whole.restarts, []
        failure = whole.failure
        for column in range(count) if failed else probe.alone:
            call = self._pair(probe, gallery.references[column], 1 if failed else 2)
            score = math.nan if call.result is None else call.result[0]
            restarts, failure = restarts + call.restarts, call.failure or failure
            if math.isnan(row[column]):
                row[column], seconds = score, seconds + call.seconds
            if column in probe.alone or call.result is None:
                agrees = call.result is None or math.isclose(row[column], score, rel_tol=1e-6)
                mated = column == probe.mate
                singles.append(TimedComparison(mated, call.seconds, call.result is None, agrees))
        failure = failure if np.isnan(row).all() else ""
        row[~(np.isfinite(row) & (row >= self._rule.least) & (row <= self._rule.most))] = math.nan
        gallery_s, self._gallery_s = self._gallery_s, None
        return ScoreRow(
            SearchCost(seconds, restarts, tuple(singles), gallery_s), row.tobytes(), failure
        )

    def _pair(self, probe: Probe, reference: bytes, tries: int) -> _Call[list[float]]:
        return self._call(lambda: self._matcher.compare(probe.features, [reference]), tries)

    def _search(self, gallery: Gallery, probes: Sequence[Probe], each_s: float) -> _Call[Any]:
        matcher, count = self._matcher, len(gallery.references)

        def search() -> Any:
            if self._holds != (matcher.supervisor.pid, gallery.token):
                allowed_s = COMPARISON_S * count
                matcher.call("set_gallery", object, allowed_s, references=gallery.references)
                self._holds = matcher.supervisor.pid, gallery.token
                self._gallery_s = matcher.supervisor.elapsed_s
            features, allowed_s = [probe.features for probe in probes], each_s * count * len(probes)
            packed = matcher.call("compare_gallery", bytes, allowed_s, probes=features)
            if len(packed) != _SCORE.itemsize * count * len(probes):
                raise matcher.supervisor.fail("did not give one score for each comparison")
            return np.frombuffer(packed, _SCORE).reshape(len(probes), count).copy()

        return self._call(search)

    def _call(self, work: Callable[[], T], tries: int = 1) -> _Call[T]:
        for restarts in range(tries):
            self.open()  # A matcher that cannot start ends the run: no sample is to blame.
            began_s = time.perf_counter()
            try:
                return _Call(work(), self._matcher.supervisor.elapsed_s, restarts=restarts)
            except SystemFailure as failure:
                seconds, last = time.perf_counter() - began_s, failure
        return _Call(None, seconds, HUNG if last.hung else CRASHED, tries, str(last))


def _decoded(file: SampleFile) -> Sample:
    return decode_file(Path(f"sample{file.suffix}"), file.data, file.dpi)
