"""From a system's answer to a match or a non-match, and the checks that an answer must pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from muster_station.plan.score_rule import ScoreRule
from muster_station.ports import Answer, Candidate, Request

Method = Literal["enrol", "verify", "identify"]

_OUTCOMES: dict[Method, tuple[str, ...]] = {
    "enrol": ("not_acquired", "acquired", "enrolled", "refused"),
    "verify": ("not_acquired", "compared"),
    "identify": ("not_acquired", "compared"),
}


def fault_in(answer: Answer, method: Method, request: Request, rule: ScoreRule) -> str | None:
    """Why this answer cannot be recorded as a result, if it cannot."""
    if answer.outcome not in _OUTCOMES[method]:
        return f"'{method}' cannot answer '{answer.outcome}'."
    if answer.outcome == "acquired" and request.collected + 1 >= request.needed:
        return f"'enrol' asked for more than the {request.needed} sample(s) in the plan."
    if answer.outcome != "compared" or (answer.attack_detected and answer.score is None):
        return None
    if method == "identify":
        return _fault_in_candidates(answer.candidates, request, rule)
    if answer.score is None and rule.threshold is not None:
        return "'verify' gave no score, or one that is not a number, but the plan has a threshold."
    if answer.accepted is None and rule.threshold is None:
        return "'verify' gave no decision, and the plan has no threshold."
    return None if answer.score is None else rule.fault_in(answer.score)


def _fault_in_candidates(
    candidates: Sequence[Candidate], request: Request, rule: ScoreRule
) -> str | None:
    handles = {candidate.handle for candidate in candidates}
    if len(handles) < len(candidates):
        return "'identify' listed a candidate twice."
    if not handles <= {enrolled.handle for enrolled in request.references}:
        return "'identify' listed a handle that is not in the gallery."
    scores = [candidate.score for candidate in candidates if candidate.score is not None]
    if len(scores) < len(candidates) and (scores or rule.threshold is not None):
        return "'identify' gave a candidate no score, or one that is not a number."
    if any(map(rule.better, scores[1:], scores)):
        return "'identify' did not list its candidates best first."
    return next(filter(None, map(rule.fault_in, scores)), None)


def verified(answer: Answer, rule: ScoreRule) -> bool:
    """The plan's threshold decides where there is one, and otherwise the system does."""
    if rule.threshold is None or answer.score is None:
        return bool(answer.accepted)
    return rule.matches(answer.score)


@dataclass(frozen=True)
class SearchResult:
    returned: bool
    """Some candidate reached the threshold."""
    mate_rank: int | None
    """Where the mate stands in the list, whatever its score. Ties count against the mate."""
    mate_score: float | None
    top_score: float | None
    found: bool
    """The mate reached the threshold within the plan's rank."""


def searched(
    candidates: Sequence[Candidate], mate: str | None, rule: ScoreRule, rank: int
) -> SearchResult:
    def passes(candidate: Candidate) -> bool:
        return candidate.score is None or rule.matches(candidate.score)

    returned = bool(candidates) and passes(candidates[0])
    top_score = candidates[0].score if candidates else None
    for place, candidate in enumerate(candidates, 1):
        if candidate.handle == mate:
            if candidate.score is not None:
                place += sum(other.score == candidate.score for other in candidates[place:])
            found = passes(candidate) and place <= rank
            return SearchResult(returned, place, candidate.score, top_score, found)
    return SearchResult(returned, None, None, top_score, False)
