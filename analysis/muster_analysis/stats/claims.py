"""Claims such as "FAR is below 1%", judged by the rate's interval."""

from dataclasses import asdict, dataclass
from typing import Any

from numpy.typing import ArrayLike

from muster_analysis.stats.binomial import Verdict
from muster_analysis.stats.inputs import probability
from muster_analysis.stats.intervals.methods import DEFAULT
from muster_analysis.stats.rates import Rate, checked, with_both_limits
from muster_analysis.stats.wording import counted, percent, span


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    limit: float
    rate: Rate
    sentence: str
    """What was shown, and what was not."""

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def judge_claim(
    limit: float,
    errors: ArrayLike,
    subjects: ArrayLike,
    targets: ArrayLike | None = None,
    confidence: float = 0.95,
    *,
    sides: int = 2,
    measure: str = "the rate",
    method: str = DEFAULT,
) -> Judgement:
    """Supported if the upper limit is at most `limit`; rejected if the lower one is above it.

    The crew's size must be fixed beforehand. To stop as soon as the answer is known, use
    `sequential_test`.
    """
    probability("The claimed limit", limit)
    rate = with_both_limits(*checked(errors, subjects, targets), confidence, sides, method)
    if rate.low is None or rate.high is None:
        text = f"Undecided: no trials show whether {measure} is below {percent(limit, 6)}."
        return Judgement(Verdict.UNDECIDED, limit, rate, text)
    verdict = Verdict.of(rate.low, rate.high, limit)
    return Judgement(verdict, limit, rate.for_sides(), _sentence(verdict, limit, rate, measure))


def _sentence(verdict: Verdict, limit: float, rate: Rate, measure: str) -> str:
    claimed = percent(limit, 6)
    level = f"{percent(rate.confidence, 6)} confidence ({('one', 'two')[rate.sides - 1]}-sided)"
    evidence = (
        f"{counted(rate.errors, 'error')} in {counted(rate.trials, 'trial')} "
        f"from {counted(rate.subjects, 'subject')}"
    )
    if verdict is Verdict.SUPPORTED:
        return (
            f"Supported: {measure} is below {claimed}, at {level}. "
            f"With {evidence}, the upper limit is {_apart(rate.high, limit)}."
        )
    if verdict is Verdict.REJECTED:
        return (
            f"Rejected: {measure} is above {claimed}, at {level}. "
            f"With {evidence}, the lower limit is {_apart(rate.low, limit)}."
        )
    low = span(rate.low or 0, rate.high or 1)[0]
    low = low if low.startswith("under") else _apart(rate.low, limit)
    return (
        f"Undecided: {measure} is shown neither below nor above {claimed}, at {level}. "
        f"With {evidence}, the limits are {low} and {_apart(rate.high, limit)}."
    )


def _apart(value: float | None, limit: float) -> str:
    """With enough digits that it does not read as the claimed limit itself."""
    digits = next((d for d in range(3, 9) if percent(value, d) != percent(limit, d)), 3)
    return percent(value, digits)
