"""Compares the samples in each folder of a corpus with each other, for the review.

These scores are in no result, and are not stored.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from muster_station.offline import rules
from muster_station.offline.engine import Progress
from muster_station.ports.offline import Gallery, MatcherOutput, MatcherPool, Probe
from muster_station.store.offline.records import StoredSample

_MOST_PEERS = 12
_STRANGERS = 12


@dataclass(frozen=True)
class PeerScores:
    subject: str
    files: list[str]
    peers: int
    """The first columns are of so many of the first files. The others are of other people."""
    rows: list[bytes]
    """For each file, its packed scores."""


def compare(
    items: Sequence[StoredSample],
    features: Mapping[str, MatcherOutput],
    pool: MatcherPool,
    progress: Progress,
) -> list[PeerScores]:
    own = defaultdict(list)
    for item in rules.validate(items, features)[0]:
        if features[item.key].data is not None:
            own[item.subject].append(item)
    peers = {subject: _spread(its) for subject, its in own.items()}
    jobs = ((item, ([features[item.key].data],)) for its in peers.values() for item in its)
    singles = {item: made.data for item, made in pool.each("make_reference", jobs) if made.data}
    peers = {subject: [item for item in its if item in singles] for subject, its in peers.items()}
    others = rules.shuffled((its[0] for its in peers.values() if its), 0, "strangers")[:_STRANGERS]
    probes = {s: [*its, *(i for i in own[s] if i not in its)] for s, its in peers.items() if its}

    def searches() -> Iterator[tuple[str, tuple[object, ...]]]:
        for subject, its in probes.items():
            among = [*peers[subject], *(item for item in others if item.subject != subject)]
            gallery = Gallery(f"peers/{its[0].key}", [singles[item] for item in among])
            yield subject, (gallery, [Probe(features[i.key].data or b"") for i in its])

    found: dict[str, PeerScores] = {}
    for subject, rows in pool.each("compare", searches()):
        files, scores = [item.label for item in probes[subject]], [row.scores for row in rows]
        found[subject] = PeerScores(subject, files, len(peers[subject]), scores)
        progress("Comparisons within folders", len(found), len(probes))
    return [found[subject] for subject in probes]


def _spread(items: list[StoredSample]) -> list[StoredSample]:
    count = min(len(items), _MOST_PEERS)
    return [items[n * len(items) // count] for n in range(count)]
