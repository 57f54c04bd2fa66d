"""One presentation: a system's answer, and what the plan's rules make of it."""

from dataclasses import dataclass, field, replace
from typing import Literal

from muster_station.errors import SystemFailure
from muster_station.plan.systems import SystemPlan
from muster_station.ports import Answer, Request, Stage
from muster_station.protocol import decision

Outcome = Literal[
    "match",
    "non_match",
    "acquired",
    "enrolled",
    "refused",
    "not_acquired",
    "not_detected",
    "timed_out",
    "system_failure",
    "attack_detected",
]
"""`not_detected` means that the operator said that the device missed a presentation."""

NEAR_IDENTICAL = "near_identical"
"""The flag of a sample that hardly differs from the one before it."""
READ_FROM_DEVICE, KEYED_BY_OPERATOR = "read_from_device", "keyed_by_operator"
"""On a system with a monitor, one of these flags says who gave the outcome."""
NAMED_ANOTHER_USER = "named_another_user"

# A device that gives up a moment before its timeout has still timed out.
_TIMER_SLACK_S = 0.05


@dataclass(frozen=True)
class Presented:
    """A judged presentation. The state machine, the screens and the store all read it."""

    outcome: Outcome
    waited_s: float = 0.0
    duration_s: float | None = 0.0
    """None if nothing was presented."""
    stage: Stage | None = None
    answer: Answer = field(default=Answer("not_acquired"), compare=False)
    failure: SystemFailure | None = None
    search: decision.SearchResult | None = None
    gallery_size: int | None = None

    @property
    def spent_s(self) -> float:
        return self.waited_s + (self.duration_s or 0.0)

    @property
    def compared(self) -> bool:
        return self.outcome in ("match", "non_match")

    @property
    def final(self) -> bool:
        """A search named someone. Even if wrongly, the system would ask for no further attempt."""
        return self.search is not None and self.search.returned

    @property
    def saw_nothing(self) -> bool:
        """Nothing was presented, so a cancel may have ended the wait. False after a crash."""
        unseen = self.answer.stage == "detection" and self.answer.sample is None
        return unseen and (self.failure is None or self.failure.hung)

    def flagged(self, flag: str) -> "Presented":
        return replace(self, answer=replace(self.answer, flags=(flag, *self.answer.flags)))


def judge(
    answer: Answer, method: decision.Method, request: Request, system: SystemPlan, mate: str | None
) -> Presented:
    """The answer must have passed `decision.fault_in`.

    In a search, `mate` is the subject's own handle, or None for an outsider.
    """
    if answer.attack_detected or answer.stage == "attack_check":
        kept = (
            answer
            if system.scores != "none" and method == "verify"
            else replace(answer, score=None)
        )
        return _timed("attack_detected", kept, "attack_check")
    if answer.outcome == "not_acquired":
        spent_s = answer.waited_s + (answer.duration_s or 0.0)
        gave_up = answer.sample is None and spent_s >= request.timeout_s - _TIMER_SLACK_S
        return _timed("timed_out" if gave_up else "not_acquired", answer, answer.stage or "quality")
    if answer.outcome != "compared":
        return _timed(answer.outcome, answer)
    if method == "verify":
        matched = decision.verified(answer, system.rule)
        if system.scores == "none":  # A score with no declared direction means nothing.
            answer = replace(answer, score=None)
        return _timed("match" if matched else "non_match", answer)
    search = decision.searched(answer.candidates, mate, system.rule, system.identification.rank)
    matched = search.returned if mate is None else search.found
    presented = _timed("match" if matched else "non_match", answer)
    return replace(presented, search=search, gallery_size=len(request.references))


def failed(so_far: Answer, failure: SystemFailure) -> Presented:
    stage: Stage = "timeout" if failure.hung else so_far.stage or "comparison"
    return replace(_timed("system_failure", so_far, stage), failure=failure)


def _timed(outcome: Outcome, answer: Answer, stage: Stage | None = None) -> Presented:
    nothing = stage == "detection" and answer.sample is None and not answer.duration_s
    return Presented(
        outcome, answer.waited_s, None if nothing else answer.duration_s, stage, answer
    )
