"""Transactions of several attempts (6.3.5.3)."""

from muster_analysis.offline.measures import Runs, with_retries
from muster_analysis.presentation import cells
from muster_analysis.presentation.offline_text import RATE_NAMES
from muster_analysis.report.writer import Writer

_KEYS = ("frr", "far", "gfrr", "gfar")


def write(out: Writer, runs: Runs) -> None:
    retried = {name: with_retries(found, out.plan.analysis) for name, found in runs.items()}
    out.table(
        "Errors of transactions, by the attempts allowed",
        ["System", "Attempts", *(RATE_NAMES[key] for key in _KEYS)],
        (
            [cells.lead(name, index), attempts, *(cells.rate(rates[key]) for key in _KEYS)]
            for name, several in retried.items()
            if several
            for index, (attempts, rates) in enumerate(({1: runs[name].rates} | several).items())
        ),
        note="These are counted, by no formula. A transaction takes that many of one person's "
        "probes, and is accepted if any matches. They are of one day and in the order of capture, "
        "or without dates in a shuffled order. Probes left over are unused. A real retry follows a "
        "failure at once, and may fail more often than these.",
    )
    out.here("several_attempts")
