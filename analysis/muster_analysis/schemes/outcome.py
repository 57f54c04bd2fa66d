"""What judging one criterion gives."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from muster_analysis.stats.rates import Rate

Verdict = Literal["pass", "fail", "undecided"]


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict = "undecided"
    value: float | None = None
    """What is held against the limit. None is unknown, or masked."""
    rate: Rate | None = None
    """The counts behind it."""
    of: str = ""
    """The worst group or species, which the value is of."""
    needed: str = ""
    """What is still to be done. It tells nothing of outcomes, so a blind study may show it."""
    remark: str = ""
    masked: bool = False


def overall(verdicts: Iterable[Verdict]) -> Verdict:
    """Nothing to judge is no pass."""
    found = set(verdicts)
    return "fail" if "fail" in found else "pass" if found == {"pass"} else "undecided"
