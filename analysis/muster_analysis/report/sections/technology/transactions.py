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
        note="These rates are counted, not modelled. A transaction takes one probe of the same "
        "person for each attempt, and is accepted if any matches. Its probes come from one day, in "
        "the order of capture; undated probes are shuffled. Probes left over are unused. A real "
        "retry follows a failure at once, and may fail more often than these.",
    )
    out.here("several_attempts")
