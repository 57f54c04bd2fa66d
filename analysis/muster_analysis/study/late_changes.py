"""What was decided about a claim only after its system had given outcomes."""

from collections.abc import Iterator

from muster_analysis.stats.wording import percent
from muster_analysis.study.conduct.progress import progress
from muster_analysis.study.frames import Frames
from muster_analysis.study.rows import RUN, VOID
from muster_station.plan.conditions import narrowed
from muster_station.plan.model import Analysis, Claim, Plan


def late_changes(claim: Claim, frames: Frames) -> tuple[str, ...]:
    """How the plan in force differs from the one under which the system's first outcome came."""
    if not (plans := _since_outcomes(claim.system, frames)):
        return ()
    first, now = plans[0], frames.plan
    changes = list(_of_claim(claim, first, now))
    # A sequential test keeps its risks whenever the lab stops, and an interval does not.
    if claim.method == "interval":
        changes += _of_interval(first.analysis, now.analysis)
        changes += of_crew(first, frames)
        if claim.measure != "fte":
            changes += of_transactions(claim.system, first, now)
    if claim not in now.claims:
        changes.append("the claim was withdrawn")
    return tuple(changes)


def withdrawn_claims(frames: Frames) -> Iterator[Claim]:
    """Those deleted once their system had outcomes, unless a claim in force tells of the change."""
    now = frames.plan
    for claim in dict.fromkeys(claim for plan in frames.plans.values() for claim in plan.claims):
        plans = [] if claim in now.claims else _since_outcomes(claim.system, frames)
        if any(claim in plan.claims for plan in plans) and not any(
            _replaced(new, plans[0], now) == claim for new in now.claims
        ):
            yield claim


def _since_outcomes(system: str, frames: Frames) -> list[Plan]:
    """Plan versions tell the order, since a computer's clock can be set back."""
    versions = frames.transactions.filter(RUN | VOID, system=system)["plan_version"].unique()
    return [plan for version, plan in frames.plans.items() if (versions <= version).any()]


def _replaced(claim: Claim, first: Plan, now: Plan) -> Claim | None:
    """The one claim of the first plan whose place this one has taken."""
    gone = [
        old
        for old in first.claims
        if (old.system, old.measure) == (claim.system, claim.measure) and old not in now.claims
    ]
    return gone[0] if len(gone) == 1 and claim not in first.claims else None


def _of_claim(claim: Claim, first: Plan, now: Plan) -> Iterator[str]:
    if old := _replaced(claim, first, now):
        yield from differences(_terms(old), _terms(claim))
    elif claim not in first.claims:
        yield "the claim was added"


def of_crew(first: Plan, frames: Frames) -> Iterator[str]:
    """Each is a way to go on, or to stop, once the verdict is the one that was hoped for."""
    planned, now = first.crew.size, frames.plan
    if planned != now.crew.size:
        yield f"the crew's size was changed from {planned:,} to {now.crew.size:,}"
    crew = progress(frames)
    if (stayed := crew.started - crew.withdrawn) > max(planned, now.crew.size):
        yield f"the crew grew to {stayed:,}, beyond the {now.crew.size:,} planned"


def of_transactions(system: str, first: Plan, now: Plan) -> Iterator[str]:
    if _planned(first, system) != _planned(now, system):
        yield "the transactions planned for each subject were changed"


def _planned(plan: Plan, system: str) -> object:
    """What a subject does on the system. Dropping a hard level would lower its rates."""
    counts = [(own.genuine, own.impostor) for own in (visit.on(system) for visit in plan.visits)]
    own = plan.conditions_of(system)
    instances = plan.systems[system].instances if system in plan.systems else ()
    return counts, {*narrowed(plan.cells, own)}, {*narrowed(plan.groups, own)}, {*instances}


def _of_interval(first: Analysis, now: Analysis) -> Iterator[str]:
    was, is_now = (
        {
            "the confidence level": percent(analysis.confidence, 6),
            "the number of sides": str(analysis.sides),
            "the interval's method": f'"{analysis.method}"',
        }
        for analysis in (first, now)
    )
    return differences(was, is_now)


def _terms(claim: Claim) -> dict[str, str]:
    return {
        "the claim's limit": percent(claim.below, 12),
        "the claim's method": f'"{claim.method}"',
        "the claim's good rate": percent(claim.good, 12) if claim.good else "none",
        "the claim's alpha": percent(claim.alpha, 12),
        "the claim's beta": percent(claim.beta, 12),
    }


def differences(was: dict[str, str], now: dict[str, str]) -> Iterator[str]:
    return (
        f"{name} was changed from {was[name]} to {now[name]}"
        for name in was
        if was[name] != now[name]
    )
