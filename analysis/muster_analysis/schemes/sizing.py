"""The crew and the visits that a profile takes, and the chance of passing it."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from muster_analysis.stats.inputs import BadInput
from muster_analysis.stats.intervals.evidence import ASSUMED_CORRELATION
from muster_analysis.stats.sizing import MAX_CREW, best_bound, chance_of_support, crew_needed
from muster_analysis.stats.wording import percent
from muster_station.plan.profiles import AttackLimit, Profile, RateLimit

MEASURES = ("fte", "fta", "fnmr", "fmr", "frr", "far", "gfrr", "gfar", "iapar")
_USUAL_EACH = 10
_STUDIES = 20_000
_GOAL = 0.8


@dataclass(frozen=True)
class Prospect:
    """Of one criterion. What depends on an expected rate is None without one."""

    name: str
    limit: float
    best_bound: float | None
    """The upper limit if this crew makes no error."""
    expected: float | None
    chance: float | None
    people_for_80: int | None = None
    """The crew that would pass in about 80% of studies."""


@dataclass(frozen=True)
class ProfileSize:
    people: int
    genuine_each: int
    visits_each: int
    visits: int
    """Of the whole crew, with the visit for enrolment."""
    quotas: dict[str, tuple[int, int]]
    """The least and the most subjects of each group."""
    artefacts: int
    attacks: int
    criteria: list[Prospect]
    chance: float | None
    """Of passing every criterion that has an expected rate, taking them to be independent."""


def size_profile(
    profile: Profile, expected: Mapping[str, float], people: int | None = None, per_visit: int = 10
) -> ProfileSize:
    """Limits that hold within each group are left out: they depend on how the groups differ."""
    if any(not 0 <= rate < 1 for rate in expected.values()):
        raise BadInput("An expected rate must be from 0 to below 1 (2% is 0.02).")
    each = profile.crew.genuine_each if profile.crew else _USUAL_EACH
    rates = [limit for limit in profile.rates if not limit.field]
    least = [crew_needed(limit.limit, **_design(profile, limit, each)) for limit in rates]
    least += [limit.sources for limit in profile.attacks]
    asked = profile.crew.at_least if profile.crew else 1
    if people is not None and people < asked:
        raise BadInput(f"{profile.title} asks for {asked:,} subjects, so {people:,} cannot pass.")
    crew = people or max([asked, *least])
    prospects = [_of_rate(profile, one, crew, each, expected.get(one.measure)) for one in rates]
    prospects += [_of_attacks(limit, expected.get("iapar")) for limit in profile.attacks]
    # A limit over all levels is met with the attacks that are made for each level.
    counted = [limit for limit in profile.attacks if limit.level] or profile.attacks[:1]
    chances = [prospect.chance for prospect in prospects if prospect.chance is not None]
    visits = 1 + math.ceil(each / per_visit)
    return ProfileSize(
        crew,
        each,
        visits,
        crew * visits,
        {share.name: share.subjects(crew) for share in profile.shares},
        sum(limit.species * limit.sources for limit in counted),
        sum(limit.species * limit.sources * limit.attacks_each for limit in counted),
        prospects,
        math.prod(chances) if chances else None,
    )


def describe(profile: Profile, size: ProfileSize) -> Iterator[str]:
    yield (
        f"{profile.title} takes {size.people:,} subjects, with {size.genuine_each:,} genuine "
        f"transactions each. That is {size.visits:,} visits: {size.visits_each:,} each, of which "
        "the first enrols."
    )
    for name, (least, most) in size.quotas.items():
        yield f"  {name}: {least:,} to {most:,}" if most else f"  {name}: nobody"
    if size.attacks:
        yield f"It takes {size.attacks:,} attacks, with {size.artefacts:,} artefacts."
    for found in size.criteria:
        text = f"{found.name}: the limit is {percent(found.limit, 6)}."
        if found.best_bound is not None:
            text += f" With no error, the bound is {percent(found.best_bound)}."
        if found.chance is not None:
            text += f" At a true {percent(found.expected, 6)}, {_passes(found.chance)}."
        if found.people_for_80:
            text += f" For 80%, it takes {found.people_for_80:,} subjects."
        yield text
    if size.chance is None:
        yield "Give --expected for the chance of passing."
    else:
        yield f"Over the criteria with an expected rate, {_passes(size.chance)}."
    if any(limit.field for limit in profile.rates):
        yield "Its limits for each group of people are not sized here. They take a larger crew."


def _passes(chance: float) -> str:
    share = "over 99%" if chance > 0.99 else "under 1%" if chance < 0.01 else f"about {chance:.0%}"
    return f"{share} of studies pass"


def _design(profile: Profile, limit: RateLimit, each: int) -> dict[str, Any]:
    design: dict[str, Any] = profile.model_dump(include={"confidence", "sides", "method"})
    if limit.offline:
        return design | {"trials_each": each, "targets_each": MAX_CREW}
    if limit.measure in ("fmr", "far", "gfar"):
        return design | {"targets_each": each}
    return design | {"trials_each": 1 if limit.measure == "fte" else each}


def _of_rate(
    profile: Profile, limit: RateLimit, people: int, each: int, expected: float | None
) -> Prospect:
    design = _design(profile, limit, each)
    bound = best_bound(people, **design)
    if expected is None:
        return Prospect(limit.name, limit.limit, bound, None, None)
    chance = chance_of_support(limit.limit, people, expected=expected, **design)
    enough = None
    if chance < _GOAL and expected < limit.limit:
        enough = crew_needed(limit.limit, expected=expected, power=_GOAL, **design)
    return Prospect(limit.name, limit.limit, bound, expected, chance, enough)


def _of_attacks(limit: AttackLimit, expected: float | None) -> Prospect:
    """By simulation, with artefacts that differ as subjects are assumed to."""
    if not expected:
        return Prospect(limit.name, limit.limit, None, expected, None if expected is None else 1.0)
    rng, spread = np.random.default_rng(0), 1 / ASSUMED_CORRELATION - 1
    artefacts = limit.sources * (limit.species if limit.pooled else 1)
    shape = (max(min(_STUDIES, 2_000_000 // artefacts), 1), artefacts)
    chances = rng.beta(expected * spread, (1 - expected) * spread, shape)
    accepted = rng.binomial(limit.attacks_each, chances).sum(1) / (artefacts * limit.attacks_each)
    once = float(np.mean([limit.allows(share) for share in accepted.tolist()]))
    chance = once if limit.pooled else once**limit.species
    return Prospect(limit.name, limit.limit, None, expected, chance)
