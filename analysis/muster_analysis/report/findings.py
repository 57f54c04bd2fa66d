"""How one piece of evidence, or one row of the checklist, stands."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

State = Literal["open", "withheld", "unknown", "met", "not applicable"]
STATES: tuple[State, ...] = ("open", "withheld", "unknown", "met", "not applicable")
"""Where findings are combined, the earlier state wins."""
Basis = Literal["data", "lab", "lab and data", "muster"]
"""What a row rests on: a test of the data, the lab's word, both, or how Muster works."""


@dataclass(frozen=True)
class Anchor:
    """A heading of the report."""

    id: str
    number: str


@dataclass(frozen=True)
class Finding:
    state: State
    reason: str = ""
    place: Anchor | None = None
    parts: tuple[str, ...] = ()
    """The single reasons, where several were combined."""
    basis: Basis | None = None
    """Of a whole row."""

    @property
    def reasons(self) -> tuple[str, ...]:
        return self.parts or (self.reason,)


def combined(findings: Sequence[Finding]) -> Finding:
    state = min((finding.state for finding in findings), key=STATES.index)
    deciding = [finding for finding in findings if finding.state == state]
    reasons = tuple(dict.fromkeys(r for finding in deciding for r in finding.reasons if r))
    place = next((finding.place for finding in deciding if finding.place), None)
    return Finding(state, " ".join(reasons), place, reasons)
