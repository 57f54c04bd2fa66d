"""Everything that 6.3 asks of one offline run."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from muster_analysis.offline.crossed import crossed_rate
from muster_analysis.offline.matrix import Matrix
from muster_analysis.offline.retries import best_of
from muster_analysis.offline.timings import timings
from muster_analysis.scores.evaluation import Comparisons, Evaluation, search_rates
from muster_analysis.stats.bootstrap import eer_interval
from muster_analysis.stats.det import det_curve
from muster_analysis.stats.identification import Searches
from muster_analysis.stats.inputs import Flags
from muster_analysis.stats.rates import Rate, rate
from muster_analysis.stats.summaries import Summary, summarise
from muster_analysis.study.anonymity import NOT_STATED, merged, too_few, uncounted
from muster_station.plan.model import Analysis
from muster_station.store.offline.records import OfflineRun, SampleRecord, Setup

BOOTSTRAP_UP_TO = 1_000_000
TARGET_FPIRS = (0.1, 0.01, 0.001)


@dataclass(frozen=True)
class OpenSetPoint:
    """Each probe also searches the gallery without its own reference, which gives the FPIR."""

    target: float
    threshold: float
    fpir: Rate
    fnir: Rate


@dataclass(frozen=True)
class Segment:
    """The probes of one group of people, against every reference."""

    field: str
    group: str
    subjects: int | None
    rates: dict[str, Rate | None]
    """None is masked, since it would give away the results of too few people."""


@dataclass(frozen=True, eq=False)
class RunMeasures:
    run: OfflineRun
    matrix: Matrix
    rates: dict[str, Rate]
    """fte and fta; with scores, rank_miss; with a threshold, those of verification and search."""
    evaluation: Evaluation | None
    """None unless there are both mated and non-mated scores."""
    open_set: list[OpenSetPoint]
    segments: list[Segment]
    timings: dict[str, Summary]
    elapsed_days: Summary
    enrolment_quality: Summary

    @property
    def setup(self) -> Setup:
        return self.run.layout.setup

    @property
    def removed(self) -> list[SampleRecord]:
        return [e for e in self.run.layout.entries if e.role in ("excluded", "at_source")]

    @property
    def at_source(self) -> tuple[int, int]:
        """Samples lost at source, and those plus the valid ones."""
        roles = Counter(entry.role for entry in self.run.layout.entries)
        return roles["at_source"], roles.total() - roles["excluded"]

    @property
    def failed_comparisons(self) -> int:
        """Those of a probe that had features, which gave no score or one outside its range."""
        matrix = self.matrix
        return int(matrix.acquired.sum()) * matrix.gallery - int(np.count_nonzero(matrix.scored))

    @property
    def restarts(self) -> int:
        layout = self.run.layout
        parts = (layout.people, layout.entries, self.run.searches)
        return sum(each.restarts for part in parts for each in part)

    @property
    def is_rehearsal(self) -> bool:
        return self.setup.simulated or self.setup.origin.rehearsal

    def as_json(self) -> dict[str, Any]:
        """What `muster scores` gives, and more."""
        setup, layout = self.setup, self.run.layout
        mated = int(np.count_nonzero(~np.isnan(self.matrix.mate_scores)))
        others = int(np.count_nonzero(self.matrix.scored)) - mated
        bare: dict[str, Any] = {"mated": mated, "non_mated": others}
        bare |= dict.fromkeys(("eer", "eer_hull", "at_fmr", "cmc"))
        lost, collected = self.at_source
        return (self.evaluation.as_json() if self.evaluation else bare) | {
            "run": self.run.id,
            "seal": self.run.seal,
            "rehearsal": self.is_rehearsal,
            "matcher": asdict(setup.matcher) | {"driver": setup.driver},
            "seed": setup.seed,
            **{name: found.as_json() for name, found in self.rates.items()},
            "failed_comparisons": self.failed_comparisons,
            "restarts": self.restarts,
            "open_set": [asdict(point) for point in self.open_set],
            "segments": [asdict(segment) for segment in self.segments],
            "timings_s": {name: found.as_json() for name, found in self.timings.items()},
            "elapsed_days": self.elapsed_days.as_json(),
            "corpus": {
                "name": setup.origin.name,
                "digest": setup.origin.digest,
                "subjects": dict(Counter(person.standing for person in layout.people)),
                "samples": dict(Counter(entry.role for entry in layout.entries)),
                "failure_at_source": lost / collected if collected else None,
                "removed": [
                    {"subject": e.subject, "sample": e.label, "as": e.role, "reason": e.reason}
                    for e in self.removed
                ],
                "passed_over": setup.origin.passed_over,
            },
        }


Runs = Mapping[str, RunMeasures]
"""By the name that each is shown under."""


def measure(run: OfflineRun, analysis: Analysis) -> RunMeasures:
    matrix, setup, level = Matrix.of(run), run.layout.setup, analysis.confidence
    searches = matrix.searches() if matrix.scored.any() else None
    counting = _Counting(run, matrix, searches, analysis)
    everyone = np.ones(len(matrix.people), bool)
    rates = counting.rates(everyone) | counting.transactions()
    segments = counting.segments(analysis.smallest_group)
    del counting  # Its tables are as large as the scores, which are sorted next.
    evaluation = _evaluate(matrix, searches, setup.threshold, rates, level)
    references = [entry for entry in run.layout.entries if entry.role == "reference"]
    enrolled_day = {entry.subject: entry.day for entry in references}
    days = [
        probe.day - day
        for probe in run.layout.probes
        if probe.day is not None and (day := enrolled_day.get(probe.subject)) is not None
    ]
    return RunMeasures(
        run,
        matrix,
        rates,
        evaluation,
        _open_set(searches, setup.rank, analysis) if searches and evaluation else [],
        segments,
        timings(run),
        summarise(days),
        summarise([entry.quality for entry in references if entry.quality is not None]),
    )


def with_retries(found: RunMeasures, analysis: Analysis) -> dict[int, dict[str, Rate]]:
    """FRR, FAR, GFRR and GFAR by the attempts allowed, from two up to the plan's limit.

    It ends where no enrolled person has probes enough for one transaction.
    """
    rates, limit = {}, found.setup.system_plan.recognition.attempts_per_transaction
    for attempts in range(2, limit + 1) if "frr" in found.rates else ():
        matrix = best_of(found.matrix, found.run.layout.probes, attempts)
        if not matrix.has_mate.any():
            break
        rates[attempts] = _Counting(found.run, matrix, None, analysis).transactions(attempts)
    return rates


class _Counting:
    def __init__(
        self, run: OfflineRun, matrix: Matrix, searches: Searches | None, analysis: Analysis
    ) -> None:
        self._run, self._matrix, self._searches = run, matrix, searches
        self._level, self._method = analysis.confidence, analysis.method
        self._rate = partial(rate, confidence=self._level, method=self._method)
        self._threshold = threshold = run.layout.setup.threshold
        standings = np.array([person.standing for person in matrix.people], str)
        self._failed: Flags = standings == "failed"
        self._tried: Flags = self._failed | (standings == "enrolled")
        if threshold is not None:
            self._missed = ~matrix.matches(matrix.mate_scores, threshold)
            self._false_matches = matrix.by_pair(matrix.matches(matrix.scores, threshold))
            self._compared = matrix.by_pair(matrix.scored)

    def rates(self, among: Flags) -> dict[str, Rate]:
        """FTE is over the people who had enough samples, and FTA over probes.

        FNMR and FMR are over comparisons with a score, and searches over probes with any.
        """
        matrix, level, threshold = self._matrix, self._level, self._threshold
        tried, probes = np.flatnonzero(self._tried & among), among[matrix.owners]
        found = {
            "fte": self._rate(self._failed[tried], tried),
            "fta": self._rate(~matrix.acquired[probes], matrix.owners[probes]),
        }
        if threshold is not None:
            owners = matrix.owners[matrix.has_mate]
            use = among[owners] & ~np.isnan(matrix.mate_scores)
            found["fnmr"] = self._rate(self._missed[use], owners[use])
            counts = self._false_matches, self._compared
            errors, trials = counts if among.all() else (c * among[:, None] for c in counts)
            found["fmr"] = crossed_rate(errors, trials, level, self._method)
        if (searches := self._searches) is not None:
            use, rank = among[searches.subjects], self._run.layout.setup.rank
            arrays = {k: v[use] for k, v in vars(searches).items() if k != "distance"}
            searches = replace(searches, **arrays)
            found["rank_miss"] = searches.fnir(None, rank, level, method=self._method)
            if threshold is not None:
                found |= search_rates(searches, threshold, level, self._method)
                found["fnir_at_rank"] = searches.fnir(threshold, rank, level, method=self._method)
        return found

    def transactions(self, attempts: int = 1) -> dict[str, Rate]:
        """A transaction is one row, of `attempts` probes, against one reference, scored or not.

        For GFRR and GFAR, whoever failed to enrol has the reference and the probes that they would
        have had, and each of those transactions is a rejection.
        """
        if self._threshold is None:
            return {}
        matrix, level, layout = self._matrix, self._level, self._run.layout
        people, owners = np.arange(len(matrix.people)), matrix.owners[matrix.has_mate]
        probes = np.bincount(matrix.owners, minlength=people.size).astype(np.int32)
        valid = Counter(
            e.subject for e in layout.entries if e.role in ("probe", "enrolment", "reference")
        )
        barred = np.array([valid[p.subject] - layout.setup.least_samples for p in matrix.people])
        barred //= attempts
        genuine = np.where(self._failed, np.maximum(barred, 1), probes * self._tried)
        rejected = np.where(self._failed, genuine, np.bincount(owners, self._missed, people.size))
        found = {
            "frr": self._rate(self._missed, owners),
            "gfrr": self._rate(rejected, people, trials=genuine),
        }
        for name, targets in (("far", matrix.gallery), ("gfar", int(self._tried.sum()))):
            if name == "gfar" and targets == matrix.gallery:
                found[name] = found["far"]
                continue
            trials = np.repeat(probes[:, None], targets, 1)
            np.fill_diagonal(trials, 0)
            errors = np.pad(self._false_matches, ((0, 0), (0, targets - matrix.gallery)))
            found[name] = crossed_rate(errors, trials, level, self._method)
        return found

    def segments(self, smallest: int) -> list[Segment]:
        """Groups of fewer than `smallest` people are merged, and rates of so few are masked."""
        people, found = self._matrix.people, []
        for field in sorted({field for person in people for field in person.groups}):
            own = [person.groups.get(field, NOT_STATED) for person in people]
            in_order = sorted(own, key=lambda group: (not group.startswith("under "), group))
            labels = merged(Counter(in_order), smallest)
            groups = np.array([labels[group] for group in own])
            sizes = dict(sorted(Counter(groups.tolist()).items()))
            rates = {group: self.rates(groups == group) for group in sizes}
            masked = self._masked(groups, rates, smallest)
            for group, size in sizes.items():
                shown = {k: None if group in masked[k] else r for k, r in rates[group].items()}
                people_in = None if group in uncounted(sizes, smallest) else size
                found.append(Segment(field, group, people_in, shown))
        return found

    def _masked(
        self, groups: NDArray[np.str_], rates: dict[str, dict[str, Rate]], smallest: int
    ) -> dict[str, list[str]]:
        """By rate. An FMR rests on those who probed, though its subjects include the targets."""
        behind: dict[str, Counter[str]] = defaultdict(Counter)
        for group, own in rates.items():
            for key, found in own.items():
                behind[key][group] = found.subjects
        if "fmr" in behind:
            behind["fmr"] = Counter(groups[self._compared.any(1)].tolist())
        return {key: too_few(sizes, smallest) for key, sizes in behind.items()}


def _evaluate(
    matrix: Matrix,
    searches: Searches | None,
    threshold: float | None,
    rates: dict[str, Rate],
    level: float,
) -> Evaluation | None:
    has_score, others = ~np.isnan(matrix.mate_scores), matrix.scored & ~matrix.mated
    if not (has_score.any() and others.any()):
        return None
    mated, non_mated = matrix.mate_scores[has_score], matrix.scores[others]
    curve, interval = det_curve(mated, non_mated, distance=matrix.distance), None
    if non_mated.size <= BOOTSTRAP_UP_TO:
        interval = eer_interval(*matrix.listed(), level, distance=matrix.distance)
    # The matrix is never spread into a list, so `subjects` only says that they are known.
    listed = Comparisons(
        matrix.scores.ravel(), matrix.mated.ravel(), matrix.owners, distance=matrix.distance
    )
    shown = ("fmr", "fnmr", "far", "frr", "fnir", "fnir_rank_1", "fpir", "fpir_mates_removed")
    at_threshold = {name: rates[name] for name in shown if name in rates}
    return Evaluation(listed, curve, interval, searches, threshold, at_threshold)


def _open_set(searches: Searches, rank: int, analysis: Analysis) -> list[OpenSetPoint]:
    """The most lenient threshold for each target FPIR that there are enough searches to measure."""
    mates, tops = (s[~np.isnan(s)] for s in (searches.mate_scores, searches.top_non_mated))
    curve, points = det_curve(mates, tops, distance=searches.distance), []
    level, method = analysis.confidence, analysis.method
    for target in TARGET_FPIRS:
        threshold = curve.rounded(curve.at_fmr(target).threshold)
        if target * tops.size >= 1 and np.isfinite(threshold):
            fpir = searches.fpir(threshold, level, remove_mates=True, method=method)
            fnir = searches.fnir(threshold, rank, level, method=method)
            points.append(OpenSetPoint(target, threshold, fpir, fnir))
    return points
