"""A run's scores as a matrix, and its errors counted by person."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from muster_analysis.offline.crossed import Counts
from muster_analysis.stats.identification import Searches, searches_from_matrix
from muster_analysis.stats.inputs import Flags, Floats, Ints
from muster_station.store.offline.records import OfflineRun, SubjectRecord

_SCORES_AT_ONCE = 2**19


@dataclass(frozen=True, eq=False)
class Matrix:
    """People are numbered: the enrolled in gallery order, then those who failed, then the rest."""

    people: list[SubjectRecord]
    scores: Floats
    """A row for each probe and a column for each reference. NaN is no score."""
    owners: Ints
    acquired: Flags
    """Whether each probe gave features."""
    distance: bool

    @classmethod
    def of(cls, run: OfflineRun) -> "Matrix":
        layout, order = run.layout, ("enrolled", "failed", "outsider", "too_few")
        people = sorted(layout.people, key=lambda person: order.index(person.standing))
        numbers, probes = {p.subject: n for n, p in enumerate(people)}, layout.probes
        return cls(
            people,
            np.frombuffer(run.scores, "<f8").reshape(len(probes), len(layout.gallery)),
            np.array([numbers[probe.subject] for probe in probes], np.intp),
            np.array([not probe.reason for probe in probes], bool),
            layout.setup.distance,
        )

    @property
    def gallery(self) -> int:
        return int(self.scores.shape[1])

    @cached_property
    def mated(self) -> Flags:
        return np.asarray(self.owners[:, None] == np.arange(self.gallery))

    @cached_property
    def has_mate(self) -> Flags:
        return self.owners < self.gallery

    @cached_property
    def mate_scores(self) -> Floats:
        """For the probes that have a mate."""
        return np.asarray(self.scores[self.has_mate, self.owners[self.has_mate]])

    @cached_property
    def scored(self) -> Flags:
        return ~np.isnan(self.scores)

    def matches(self, scores: Floats, threshold: float) -> Flags:
        return scores <= threshold if self.distance else scores >= threshold

    def listed(self) -> tuple[Floats, Floats, Ints, Ints, Ints]:
        """Mated and non-mated scores, the people behind the first, and both behind the second."""
        has_score = ~np.isnan(self.mate_scores)
        probes, targets = np.nonzero(self.scored & ~self.mated)
        mated, owners = self.mate_scores[has_score], self.owners[self.has_mate][has_score]
        return mated, self.scores[probes, targets], owners, self.owners[probes], targets

    def by_pair(self, flags: Flags) -> Counts:
        """How many non-mated comparisons are flagged, by presenter and by reference."""
        counts = np.zeros((len(self.people), self.gallery), np.int32)
        for owner, row in zip(self.owners, flags, strict=True):
            counts[owner] += row
        np.fill_diagonal(counts, 0)
        return counts

    def searches(self) -> Searches:
        """A few rows at a time, so that no list is as long as the matrix."""
        step, columns = max(_SCORES_AT_ONCE // self.gallery, 1), np.arange(self.gallery)
        parts = []
        for start in range(0, self.owners.size, step):
            rows = slice(start, start + step)
            part = searches_from_matrix(
                self.scores[rows], self.owners[rows], columns, distance=self.distance
            )
            parts.append(replace(part, subjects=self.owners[rows][self.scored[rows].any(1)]))
        names = [field.name for field in fields(Searches) if field.name != "distance"]
        joined = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        return Searches(**joined, distance=self.distance)
