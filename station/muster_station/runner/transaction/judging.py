"""From what a system answered to the rows that record one presentation."""

from dataclasses import dataclass, replace

from muster_station.errors import SystemFailure
from muster_station.plan.systems import SystemPlan
from muster_station.ports import Answer, Request, Stage
from muster_station.protocol import decision
from muster_station.protocol.transaction import AttemptEnd, Outcome, Presented
from muster_station.runner.equipment import Taken
from muster_station.store.records.transactions import AttemptResult

# A device that gives up a moment before its timeout has still timed out.
_TIMER_SLACK_S = 0.05


@dataclass(frozen=True)
class Judged:
    presented: Presented
    answer: Answer
    failure: SystemFailure | None = None
    search: decision.Search | None = None
    gallery_size: int | None = None

    @property
    def saw_nothing(self) -> bool:
        """No presentation began, so a cancel may be what ended it. A crash is never excused."""
        unseen = self.answer.stage == "detection" and self.answer.sample is None
        return unseen and (self.failure is None or self.failure.hung)

    def result(self, end: AttemptEnd, *, timed: bool) -> AttemptResult:
        duration_s = end.duration_s if timed else None
        result = AttemptResult(
            end.outcome, end.reason, end.stage, quality=self.answer.quality, duration_s=duration_s
        )
        if end.outcome not in ("match", "non_match"):
            return result
        answer, search = self.answer, self.search
        if search is None:
            adapted = answer.adapted or answer.reference is not None
            return replace(
                result, score=answer.score, system_accepted=answer.accepted, adapted=adapted
            )
        return replace(
            result,
            score=search.mate_score,
            top_score=search.top_score,
            mate_rank=search.mate_rank,
            gallery_size=self.gallery_size,
        )


def judge(
    taken: Taken, method: decision.Method, request: Request, system: SystemPlan, mate: str | None
) -> Judged:
    """In a search, `mate` is the subject's own handle, or None for an outsider."""
    answer, failure = taken.answer, taken.failure
    if failure is None and (fault := decision.fault_in(answer, method, request, system.rule)):
        failure = SystemFailure(fault, log=taken.log)
    if failure is not None:
        stage: Stage = "timeout" if failure.hung else answer.stage or "comparison"
        return Judged(_presented("system_failure", answer, stage), answer, failure)
    if answer.outcome == "not_acquired":
        spent_s = answer.waited_s + (answer.duration_s or 0.0)
        gave_up = answer.sample is None and spent_s >= request.timeout_s - _TIMER_SLACK_S
        outcome: Outcome = "timed_out" if gave_up else "not_acquired"
        return Judged(_presented(outcome, answer, answer.stage or "quality"), answer)
    if answer.outcome != "compared":
        return Judged(_presented(answer.outcome, answer), answer)
    if method == "verify":
        matched = decision.verified(answer, system.rule)
        if system.scores == "none":  # A score with no declared direction means nothing.
            answer = replace(answer, score=None)
        return Judged(_presented("match" if matched else "non_match", answer), answer)
    search = decision.searched(answer.candidates, mate, system.rule, system.identification.rank)
    matched = search.returned if mate is None else search.found
    presented = _presented("match" if matched else "non_match", answer)
    # A system that names the wrong person has still decided, and would ask for no further attempt.
    presented = replace(presented, final=search.returned)
    return Judged(presented, answer, None, search, len(request.references))


def _presented(outcome: Outcome, answer: Answer, stage: Stage | None = None) -> Presented:
    nothing = stage == "detection" and answer.sample is None and not answer.duration_s
    return Presented(outcome, answer.waited_s, None if nothing else answer.duration_s, stage)
