"""Paired comparisons of matchers, or versions of one, that ran on the same samples."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from muster_analysis.offline.measures import RunMeasures, Runs
from muster_analysis.stats.comparisons import Difference, compare_systems
from muster_analysis.stats.inputs import Ints
from muster_analysis.stats.rates import Trials
from muster_station.plan.model import Analysis

MOST_IMPOSTOR_TRIALS = 1_000_000
NAMES = {
    "frr": "FRR, each at its own threshold",
    "far": "FAR, each at its own threshold",
    "frr_at_fmr": "FRR where FMR is at most 1%",
    "rank_miss": "Mate not first, or probe not acquired",
}
_COMMON_FMR = 0.01


@dataclass(frozen=True)
class Paired:
    first: str
    second: str
    measure: str
    difference: Difference

    def as_json(self) -> dict[str, Any]:
        return {"systems": [self.first, self.second], "measure": self.measure} | (
            self.difference.as_json()
        )


def named(runs: Sequence[RunMeasures]) -> dict[str, RunMeasures]:
    """By the system's name, with whatever it takes to tell that system's runs apart."""
    by_system = defaultdict(list)
    for found in runs:
        by_system[found.setup.system].append(found)
    labelled = {}
    for system, own in by_system.items():
        parts = [[each.setup.origin.name, each.setup.matcher.firmware] for each in own]
        telling = [index for index in (0, 1) if len({part[index] for part in parts}) > 1]
        details = [", ".join(part[index] for index in telling if part[index]) for part in parts]
        counts = Counter(details)
        for each, detail in zip(own, details, strict=True):
            if counts[detail] > 1:
                detail = ", ".join(filter(None, (detail, f"run {each.run.id[:6]}")))
            labelled[f"{system} ({detail})" if detail else system] = each
    return labelled


def compare(runs: Runs, analysis: Analysis) -> list[Paired]:
    """Each measure's pairs are corrected together for multiple tests."""
    by_samples: dict[str, dict[str, RunMeasures]] = defaultdict(dict)
    for name, found in runs.items():
        if found.evaluation is not None:
            by_samples[found.setup.origin.digest][name] = found
    return [p for alike in by_samples.values() if len(alike) > 1 for p in _pairs(alike, analysis)]


def _pairs(runs: Runs, analysis: Analysis) -> Iterator[Paired]:
    subjects = sorted({p.subject for found in runs.values() for p in found.matrix.people})
    numbers = {subject: number for number, subject in enumerate(subjects)}
    for measure, trials_of in _TRIALS.items():
        systems = {}
        for name, found in runs.items():
            people = np.array([numbers[person.subject] for person in found.matrix.people])
            if (trials := trials_of(found, people)) is not None:
                systems[name] = trials
        compared = compare_systems(systems, analysis.confidence, method=analysis.method)
        for (first, second), difference in compared.items():
            yield Paired(first, second, measure, difference)


def _rejections(found: RunMeasures, people: Ints, threshold: float | None) -> Trials | None:
    if threshold is None:
        return None
    matrix = found.matrix
    rejected = ~matrix.matches(matrix.mate_scores, threshold)
    return Trials(rejected, people[matrix.owners[matrix.has_mate]])


def _at_common_fmr(found: RunMeasures, people: Ints) -> Trials | None:
    assert found.evaluation is not None
    curve = found.evaluation.curve
    enough = curve.non_mated * _COMMON_FMR >= 1
    return _rejections(found, people, curve.at_fmr(_COMMON_FMR).threshold if enough else None)


def _acceptances(found: RunMeasures, people: Ints) -> Trials | None:
    """Of a large run, the first probes. Their order is shuffled, so they are a fair sample."""
    matrix, threshold = found.matrix, found.setup.threshold
    if threshold is None:
        return None
    probes, targets = np.nonzero(~matrix.mated[: MOST_IMPOSTOR_TRIALS // matrix.gallery])
    accepted = matrix.matches(matrix.scores[probes, targets], threshold)
    return Trials(accepted, people[matrix.owners[probes]], people[targets])


def _misses(found: RunMeasures, people: Ints) -> Trials:
    assert found.evaluation is not None and found.evaluation.searches is not None
    matrix, first = found.matrix, np.zeros(found.matrix.owners.size, bool)
    first[matrix.scored.any(1)] = found.evaluation.searches.ranks == 1
    return Trials(~first[matrix.has_mate], people[matrix.owners[matrix.has_mate]])


_TRIALS: dict[str, Callable[[RunMeasures, Ints], Trials | None]] = {
    "frr": lambda found, people: _rejections(found, people, found.setup.threshold),
    "far": _acceptances,
    "frr_at_fmr": _at_common_fmr,
    "rank_miss": _misses,
}
