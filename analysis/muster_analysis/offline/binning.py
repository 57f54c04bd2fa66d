"""Binning error and penetration, from the bins that a matcher reports (6.3.4 d)."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache

from muster_analysis.stats.rates import Rate, rate
from muster_analysis.stats.summaries import Summary, summarise
from muster_station.plan.model import Analysis
from muster_station.store.offline.records import RunLayout


@dataclass(frozen=True)
class Binning:
    error: Rate
    """Mated searches that do not reach their mate."""
    penetration: Summary
    """For each search, the share of the gallery that it reaches."""


def is_binned(layout: RunLayout) -> bool:
    return any(entry.bins for entry in layout.entries)


def binning(layout: RunLayout, analysis: Analysis) -> Binning:
    """A search reaches each reference that has a sample in one of the probe's bins.

    A sample with no bin is in every bin. A probe without features makes no search.
    """
    gallery, members, everywhere = set(layout.gallery), defaultdict(set), set()
    for sample in (entry for entry in layout.entries if entry.role == "reference"):
        for number in sample.bins or ():
            members[number].add(sample.subject)
        if not sample.bins:
            everywhere.add(sample.subject)

    @cache
    def reached(bins: tuple[int, ...]) -> set[str]:
        return everywhere.union(*(members[number] for number in bins)) if bins else gallery

    probes = [probe for probe in layout.probes if gallery and not probe.reason]
    searches = [(probe.subject, reached(probe.bins or ())) for probe in probes]
    mated = [(who, found) for who, found in searches if who in gallery]
    missed, owners = [who not in found for who, found in mated], [who for who, _ in mated]
    return Binning(
        rate(missed, owners, None, analysis.confidence, method=analysis.method),
        summarise([len(found) / len(gallery) for _, found in searches]),
    )
