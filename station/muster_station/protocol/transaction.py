"""The rules of one transaction (7.1.3), as a pure state machine.

A transaction holds verification levels, a level holds attempts, and an attempt holds
presentations. `advance` takes one presentation, and says what ended with it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, get_args

from muster_station.plan.systems import Combine, Effort, SystemPlan
from muster_station.ports import Stage
from muster_station.protocol.presentation import Presented

AttemptOutcome = Literal["match", "non_match", "enrolled", "refused", "not_acquired"]
_SUCCESSES = ("match", "enrolled")


@dataclass(frozen=True)
class Rules:
    effort: Effort
    least_attempts: int = 1
    levels: int = 1
    combine: Combine = "all"

    @staticmethod
    def of(system: SystemPlan, *, enrolling: bool, hide_outcome: bool = False) -> "Rules":
        if enrolling:
            return Rules(system.enrolment)
        effort = system.recognition
        least = effort.attempts_per_transaction if hide_outcome else effort.least_attempts
        return Rules(effort, least, len(system.levels), system.voice.combine)


@dataclass(frozen=True)
class Span:
    """Time as the devices stamped it, so none of the station's own delay is in it."""

    spent_s: float = 0.0
    """From the first prompt. The limits apply to this."""
    measured_s: float | None = None
    """From the first presentation. This is the recorded duration."""

    def plus(self, presented: Presented) -> "Span":
        if self.measured_s is None:
            return Span(self.spent_s + presented.spent_s, presented.duration_s)
        return Span(self.spent_s + presented.spent_s, self.measured_s + presented.spent_s)


@dataclass(frozen=True)
class State:
    """The presentation that comes next. Levels, attempts and presentations count from 1."""

    level: int = 1
    attempt: int = 1
    presentation: int = 1
    collected: int = 0
    attempt_span: Span = Span()
    span: Span = Span()
    """Leaves out attempts after a level's decision."""
    outcomes: tuple[tuple[AttemptOutcome, ...], ...] = ((),)
    """For each level so far, its attempts up to its decision."""
    after_decision: bool = False
    detected: bool = False
    """The system has refused an attempt as an attack."""
    spent_after_decision_s: float = 0.0
    """Time spent in this level since its decision. It is in no recorded duration. It still runs
    down the time left, which would otherwise give a hidden outcome away."""


@dataclass(frozen=True)
class AttemptResult:
    """The row that ends an attempt."""

    outcome: str
    reason: str
    stage: str | None = None
    duration_s: float | None = None
    quality: float | None = None
    score: float | None = None
    system_accepted: bool | None = None
    adapted: bool | None = None
    gallery_size: int | None = None
    mate_rank: int | None = None
    top_score: float | None = None
    attack_detected: bool | None = None


@dataclass(frozen=True)
class TransactionResult:
    disposition: Literal["decided", "undecided"]
    accepted: bool
    reason: str
    duration_s: float | None


@dataclass(frozen=True)
class Transition:
    state: State
    attempt_end: AttemptResult | None = None
    verdict: TransactionResult | None = None


def time_left_s(rules: Rules, state: State) -> float:
    """How long the next presentation may take."""
    effort = rules.effort
    return min(
        effort.presentation_s.most,
        effort.attempt_s.most - state.attempt_span.spent_s,
        effort.transaction_s.most - state.span.spent_s - state.spent_after_decision_s,
    )


def within_time(rules: Rules, state: State, presented: Presented) -> Presented:
    """A result that came after a time limit is a timeout, whatever it says."""
    late = presented.spent_s > time_left_s(rules, state)
    if late and presented.outcome != "system_failure":
        stage: Stage = "detection" if presented.duration_s is None else "timeout"
        return replace(presented, outcome="timed_out", stage=stage)
    return presented


def advance(rules: Rules, state: State, presented: Presented) -> Transition:
    counted = not state.after_decision
    state = replace(
        state,
        collected=state.collected + (presented.outcome == "acquired"),
        attempt_span=state.attempt_span.plus(presented),
        span=state.span.plus(presented) if counted else state.span,
        spent_after_decision_s=0.0 if counted else state.spent_after_decision_s + presented.spent_s,
    )
    reason = _why_attempt_ends(rules, state, presented)
    if reason is None:
        return Transition(replace(state, presentation=state.presentation + 1))
    outcome = as_outcome(presented.outcome)
    ended = _attempt_result(presented, reason, state.attempt_span.measured_s)
    if counted:
        outcomes = (*state.outcomes[:-1], (*state.outcomes[-1], outcome))
        decided = outcome in _SUCCESSES or (presented.final and outcome == "non_match")
        detected = state.detected or reason == "attack_detected"
        state = replace(state, outcomes=outcomes, after_decision=decided, detected=detected)
    if reason == "system_failure" and counted:
        return Transition(state, ended, conclude(rules, state, reason))
    return _after_attempt(rules, state, ended)


def _why_attempt_ends(rules: Rules, state: State, presented: Presented) -> str | None:
    if as_outcome(presented.outcome) != "not_acquired":
        return "result"
    if presented.outcome in ("system_failure", "attack_detected"):
        return presented.outcome
    if presented.outcome == "timed_out" or time_left_s(rules, state) <= 0:
        return "time_limit"
    if state.presentation >= rules.effort.presentations_per_attempt:
        return "presentation_limit"
    return None


def _attempt_result(last: Presented, reason: str, duration_s: float | None) -> AttemptResult:
    outcome, answer, search = as_outcome(last.outcome), last.answer, last.search
    stage = (last.stage or "quality") if outcome == "not_acquired" else None
    result = partial(AttemptResult, outcome, reason, stage, duration_s, answer.quality)
    if last.outcome == "attack_detected":
        return result(answer.score, attack_detected=True)
    if not last.compared:
        return result()
    result = partial(result, attack_detected=answer.attack_detected)
    if search is None:
        return result(answer.score, answer.accepted, answer.adapted or answer.reference is not None)
    return result(
        score=search.mate_score,
        gallery_size=last.gallery_size,
        mate_rank=search.mate_rank,
        top_score=search.top_score,
    )


def _after_attempt(rules: Rules, state: State, ended: AttemptResult) -> Transition:
    fresh = replace(state, presentation=1, collected=0, attempt_span=Span())
    wanted = rules.least_attempts if state.after_decision else rules.effort.attempts_per_transaction
    more_attempts = state.attempt < wanted and ended.reason != "system_failure"
    if more_attempts and time_left_s(rules, fresh) > 0:
        return Transition(replace(fresh, attempt=state.attempt + 1), ended)
    if state.level == rules.levels and (state.after_decision or not more_attempts):
        reason = "result" if state.after_decision else "attempt_limit"
        return Transition(state, ended, conclude(rules, state, reason))
    # Every level is run, whatever the others gave, so that no level's rate is censored.
    outcomes = (*state.outcomes, ())
    following = State(state.level + 1, span=state.span, outcomes=outcomes, detected=state.detected)
    if time_left_s(rules, following) > 0:
        return Transition(following, ended)
    return Transition(state, ended, conclude(rules, state, "time_limit"))


def conclude(rules: Rules, state: State, reason: str) -> TransactionResult:
    """The verdict on the attempts made so far."""
    accepted = combined(rules.combine, sum(map(succeeded, state.outcomes)), rules.levels)
    refused = state.detected or any(
        outcome in ("non_match", "refused")
        for level in state.outcomes
        if not succeeded(level)
        for outcome in level
    )
    decided = accepted or (refused and reason != "system_failure")
    return TransactionResult(
        "decided" if decided else "undecided",
        accepted,
        "result" if accepted else reason,
        state.span.measured_s,
    )


def as_outcome(outcome: str) -> AttemptOutcome:
    """The outcome of an attempt whose last presentation had this outcome."""
    return next((known for known in get_args(AttemptOutcome) if known == outcome), "not_acquired")


def succeeded(outcomes: Sequence[str]) -> bool:
    return any(outcome in _SUCCESSES for outcome in outcomes)


def combined(rule: Combine, matched: int, levels: int) -> bool:
    return matched >= {"all": levels, "any": 1, "majority": levels // 2 + 1}[rule]
