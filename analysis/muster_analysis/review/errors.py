"""The samples behind each error count of an offline run."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from muster_analysis.offline.matrix import Matrix
from muster_station.store.offline.records import OfflineRun


class Error(NamedTuple):
    subject: str
    label: str
    target: str


def behind(run: OfflineRun, key: str) -> Iterator[Error]:
    """`key` is one of `RunMeasures.rates`. A failure to enrol is shown by its first sample."""
    layout, matrix = run.layout, Matrix.of(run)
    probes, gallery, setup = layout.probes, layout.gallery, layout.setup
    if key in ("fte", "gfrr"):
        firsts = {e.subject: e.label for e in reversed(layout.entries) if not e.is_left_out}
        failed = (person.subject for person in layout.people if person.standing == "failed")
        yield from (Error(subject, firsts[subject], subject) for subject in failed)
    if key == "fta":
        yield from (Error(p.subject, p.label, p.subject) for p in probes if p.reason)
    if key in ("fte", "fta") or not gallery:
        return
    sign = -1 if setup.distance else 1
    limit = np.inf if setup.threshold is None else sign * setup.threshold
    for probe, owner, row in zip(probes, matrix.owners, matrix.scores, strict=True):
        scores, has_mate = np.where(np.isnan(row), -np.inf, sign * row), owner < len(gallery)
        is_searched, mate = np.isfinite(scores).any(), scores[owner] if has_mate else -np.inf
        scores[owner : owner + 1] = -np.inf
        is_beyond = np.count_nonzero(scores >= mate) >= setup.rank or mate == -np.inf
        of_mate = {
            "fnmr": -np.inf < mate < limit,
            "frr": mate < limit,
            "gfrr": mate < limit,
            "rank_miss": is_searched and is_beyond,
            "fnir_at_rank": is_searched and (is_beyond or mate < limit),
        }
        if has_mate and of_mate.get(key):
            yield Error(probe.subject, probe.label, probe.subject)
        matched = np.flatnonzero(scores >= limit)
        if key in ("fmr", "far", "gfar"):
            yield from (Error(probe.subject, probe.label, gallery[at]) for at in matched)
        elif matched.size and (key == "fpir_mates_removed" or (key == "fpir" and not has_mate)):
            yield Error(probe.subject, probe.label, gallery[int(scores.argmax())])
