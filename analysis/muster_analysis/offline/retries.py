"""Transactions of several attempts, put together from a run's single probes (6.3.5.3)."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from muster_analysis.offline.matrix import Matrix
from muster_station.store.offline.records import SampleRecord


def best_of(matrix: Matrix, probes: Sequence[SampleRecord], attempts: int) -> Matrix:
    """A row for each transaction, with its best score against each reference.

    A transaction takes one person's probes in turn: those of one day in the order of capture, or
    without dates in the run's shuffled order. Probes left over are unused, since a transaction
    with fewer attempts would fail more often.
    """
    sittings = defaultdict(list)
    for row, probe in sorted(enumerate(probes), key=lambda pair: pair[1].day or 0):
        sittings[probe.subject, round(probe.day or 0)].append(row)
    used = [row for own in sittings.values() for row in own[: len(own) - len(own) % attempts]]
    rows = np.array(used, np.intp).reshape(-1, attempts)
    better = np.fmin if matrix.distance else np.fmax
    return replace(
        matrix,
        scores=reduce(better, (matrix.scores[turn] for turn in rows.T)),
        owners=matrix.owners[rows[:, 0]],
        acquired=np.asarray(matrix.acquired[rows].any(1)),
    )
