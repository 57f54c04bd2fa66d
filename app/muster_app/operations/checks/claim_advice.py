"""Whether the planned crew could support the plan's claims at all."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from muster_analysis import best_bound, crew_needed, percent, sequential_saving, wald
from muster_station.errors import MusterError
from muster_station.plan.checks.faults import Fault
from muster_station.plan.model import Claim, Plan


@dataclass(frozen=True)
class _PlannedTrials:
    """What the plan yields for one rate, if every subject comes and the system never errs."""

    share: float
    """Of the crew, who take part."""
    trials_each: int
    targets_each: int | None = None
    repeats_targets: bool = False


def warnings(plan: Plan) -> Iterator[Fault]:
    for index, claim in enumerate(plan.claims):
        try:
            message = _shortfall(plan, claim)
        except MusterError as error:
            message = str(error)
        if message:
            yield Fault(("claims", index), message)


def _shortfall(plan: Plan, claim: Claim) -> str | None:
    trials, name = _trials(plan, claim), f"{claim.measure.upper()} of {claim.system}"
    if not (trials.share and trials.trials_each) or trials.targets_each == 0:
        return f"The plan has no trials that count in the {name}, so this claim stays undecided."
    people = int(plan.crew.size * trials.share)
    if claim.method == "sequential" and claim.good is not None:
        return _too_few_steps(claim, claim.good, people, trials)
    design = (trials.trials_each, trials.targets_each, plan.analysis.confidence)
    bound = best_bound(people, *design, sides=plan.analysis.sides, method=plan.analysis.method)
    if bound <= claim.below:
        return None
    needed = crew_needed(
        claim.below, *design, sides=plan.analysis.sides, method=plan.analysis.method
    )
    more = "more handsets for more targets, " if trials.repeats_targets else ""
    return (
        f"A crew of {plan.crew.size:,} cannot show that the {name} is below "
        f"{percent(claim.below, 6)}: even without an error, the upper limit is {percent(bound)}. "
        f"It takes at least {math.ceil(needed / trials.share):,} subjects, "
        f"{more}or a higher 'below'."
    )


def _too_few_steps(claim: Claim, good: float, people: int, trials: _PlannedTrials) -> str | None:
    lines = wald(good, claim.below, claim.alpha, claim.beta)
    per_step = 1 if trials.targets_each is None else 2
    steps, usual = people // per_step, math.ceil(sequential_saving(lines).at_p1)
    if steps >= max(lines.min_trials, usual):
        return None
    step = "a subject" if per_step == 1 else "a pair of people who are in no other step"
    have = f"Each step of this sequential test is {step}, so the crew gives at most {steps:,}."
    if steps < lines.min_trials:
        crew = math.ceil(lines.min_trials * per_step / trials.share)
        return (
            f"{have} It cannot accept before step {lines.min_trials:,}. It takes at least "
            f"{crew:,} subjects, or 'good' and 'below' further apart."
        )
    return f"{have} A rate of {percent(good, 6)} takes about {usual:,}, so it may end undecided."


def _trials(plan: Plan, claim: Claim) -> _PlannedTrials:
    system, measure = plan.systems[claim.system], claim.measure
    counts, blocks = [visit.on(claim.system) for visit in plan.visits], plan.blocks_on(claim.system)
    genuine = blocks * sum(visit.genuine for visit in counts)
    impostor = blocks * sum(visit.impostor for visit in counts)
    outside = system.identification.outsiders if system.mode == "open_set" else 0.0
    if measure == "fte":
        return _PlannedTrials(1 - outside, 1)
    if system.mode != "verification":
        searches = 0 if measure in ("fnmr", "fmr") else genuine + (impostor if outside else 0)
        return _PlannedTrials(outside if measure in ("far", "gfar") else 1 - outside, searches)
    if measure in ("fmr", "far", "gfar"):
        if not (system.handsets and impostor):
            return _PlannedTrials(1, 1, impostor)
        # Only those on the other handsets, who may well be the same at every visit.
        targets = min(impostor, max(len(system.handsets) - 1, 1))
        return _PlannedTrials(1, round(impostor / targets), targets, targets < impostor)
    return _PlannedTrials(1, genuine)
