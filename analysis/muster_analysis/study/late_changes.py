"""What was decided about a claim only after its system had given outcomes."""

from collections.abc import Iterator

from muster_analysis.stats.wording import percent
from muster_analysis.study.frames import Frames
from muster_analysis.study.rows import RUN, VOID
from muster_station.plan.model import Analysis, Claim, Plan


def late_changes(claim: Claim, frames: Frames) -> tuple[str, ...]:
    """How the plan in force differs from the one under which the system's first outcome came.

    Plan versions tell the order, since a computer's clock can be set back.
    """
    versions = frames.transactions.filter(RUN | VOID, system=claim.system)["plan_version"]
    if versions.is_empty():
        return ()
    first = frames.plans[min(versions.unique())]
    changes = list(_of_claim(claim, first, frames.plan))
    if claim.method == "interval":
        changes += _of_interval(first.analysis, frames.plan.analysis)
    return tuple(changes)


def _of_claim(claim: Claim, first: Plan, now: Plan) -> Iterator[str]:
    if claim in first.claims:
        return
    replaced = [
        old
        for old in first.claims
        if (old.system, old.measure) == (claim.system, claim.measure) and old not in now.claims
    ]
    if len(replaced) != 1:
        yield "the claim was added"
        return
    yield from _differences(_terms(replaced[0]), _terms(claim))


def _of_interval(first: Analysis, now: Analysis) -> Iterator[str]:
    was, is_now = (
        {
            "the confidence level": percent(analysis.confidence, 6),
            "the number of sides": str(analysis.sides),
            "the interval's method": f'"{analysis.method}"',
        }
        for analysis in (first, now)
    )
    return _differences(was, is_now)


def _terms(claim: Claim) -> dict[str, str]:
    return {
        "the claim's limit": percent(claim.below, 12),
        "the claim's method": f'"{claim.method}"',
        "the claim's good rate": percent(claim.good, 12) if claim.good else "none",
        "the claim's alpha": percent(claim.alpha, 12),
        "the claim's beta": percent(claim.beta, 12),
    }


def _differences(was: dict[str, str], now: dict[str, str]) -> Iterator[str]:
    return (
        f"{name} was changed from {was[name]} to {now[name]}"
        for name in was
        if was[name] != now[name]
    )
