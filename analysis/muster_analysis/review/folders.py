"""Finds the samples in a corpus's folder that are not of the same person as the rest.

A corpus has no visits, and its reference may be the very sample that is wrong. So a folder's
samples are compared with each other. A poor sample still resembles some of them.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.cluster.hierarchy import linkage, to_tree

from muster_analysis.review import pairs
from muster_analysis.review.comparisons import Comparisons
from muster_analysis.review.scale import Scale
from muster_analysis.review.suspects import Kind, Suspect, ranked
from muster_analysis.stats.inputs import Floats

_CLEAR = 2.0
_MOST_SPLITS = 4


@dataclass(frozen=True, eq=False)
class Folder:
    """One subject's usable samples. Higher scores are more alike, and NaN is none."""

    subject: str
    files: Sequence[str]
    enrolled: frozenset[str]
    """The files that make its reference."""
    peers: Floats
    """A row for each file, and a column for each of the first few."""
    strangers: Floats
    """Each file against a few samples of other people."""


def suspects(system: str, folders: Sequence[Folder], run: Comparisons) -> list[Suspect]:
    """`run` has every probe against every reference, and tells who a stranger may be."""
    found: list[Suspect] = []
    mated = _scored([_apart(folder.peers) for folder in folders])
    if scale := Scale.fit(mated, _scored([folder.strangers for folder in folders])):
        for folder in folders:
            found += _of_folder(system, folder, scale, run)
    rest, enrolled = run.rows, {folder.subject: folder.enrolled for folder in folders}
    for each in found:
        is_odd = (pl.col("subject") == each.subjects[0]) & pl.col("trial").is_in(each.trials)
        spoilt = bool(enrolled[each.subjects[0]].intersection(each.trials))
        rest = rest.filter(~is_odd, ~(spoilt & (pl.col("target") == each.subjects[0])))
    found = ranked([*found, *pairs.same_people(run, rest, 0)])
    # A corpus with clear errors is likely to have faint ones too, and a clean one is not.
    return found[: 2 * sum(each.strength > _CLEAR for each in found)]


def _of_folder(system: str, folder: Folder, scale: Scale, run: Comparisons) -> Iterator[Suspect]:
    """One suspect for each other person who is found, and one for all who are not known."""
    groups: dict[tuple[tuple[str, ...], bool], tuple[list[str], float]] = {}
    for rows, against in _outliers(scale.level(_apart(folder.peers)), scale):
        files = [folder.files[row] for row in rows]
        probes = run.rows.filter(pl.col("trial").is_in(files), subject=folder.subject)
        other, more = pairs.resembled(run, probes)
        key = other, against + more > _CLEAR
        earlier, strength = groups.get(key, ([], 0.0))
        groups[key] = earlier + files, max(strength, against + more)
    for (other, _), (files, strength) in groups.items():
        kind: Kind = "bad_enrolment" if folder.enrolled.issuperset(files) else "wrong_person"
        yield Suspect(kind, (folder.subject, *other), (system,), strength, tuple(sorted(files)))


def _outliers(levels: Floats, scale: Scale) -> Iterator[tuple[list[int], float]]:
    """Groups of rows that stand apart, each with the evidence that it is a stranger's."""
    count = levels.shape[1]
    square = np.nan_to_num(levels[:count], nan=scale.mated / 2)
    square = (square + square.T) / 2
    if count < 2:
        return
    distances = (square.max() - square)[np.triu_indices(count, 1)]
    rest, trusted = to_tree(linkage(distances, "average")), list(range(count))
    for _ in range(_MOST_SPLITS):
        if rest.is_leaf():
            break
        parts = filter(None, (rest.left, rest.right))
        odd, rest = sorted(parts, key=lambda part: (part.count, -min(part.pre_order())))
        rows, others = odd.pre_order(), rest.pre_order()
        across = square[np.ix_(rows, others)]
        against = float(scale.evidence(across.mean(), across.size, _within(square, others)))
        if len(rows) > 1 and _within(square, rows) > scale.mated / 2:
            against += math.log(len(rows))  # Poor samples would not match each other.
        if against > 0:
            trusted = [row for row in trusted if row not in rows]
            yield rows, against
    usual = _within(square, trusted)
    further = np.nan_to_num(levels[count:, trusted], nan=scale.mated / 2).mean(1)
    # A large folder has more chances of one very poor sample.
    against_each = scale.evidence(further, len(trusted), usual) - math.log(len(levels) / count)
    yield from (([count + n], float(e)) for n, e in enumerate(against_each) if e > 0)


def _within(square: Floats, rows: list[int]) -> float:
    inner = square[np.ix_(rows, rows)][np.triu_indices(len(rows), 1)]
    return float(inner.mean()) if inner.size else math.inf


def _apart(peers: Floats) -> Floats:
    """Without each sample's score against itself."""
    return np.where(np.eye(len(peers), peers.shape[1]) > 0, np.nan, peers)


def _scored(parts: Sequence[Floats]) -> Floats:
    scores = np.concatenate([np.empty(0), *(part.ravel() for part in parts)])
    return np.asarray(scores[~np.isnan(scores)])
