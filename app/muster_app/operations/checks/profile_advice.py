"""Whether the plan can give what its profile asks for."""

from collections.abc import Iterator
from pathlib import Path

from muster_station.errors import MusterError
from muster_station.plan.checks.faults import Fault
from muster_station.plan.model import Plan
from muster_station.plan.profiles import Profile, load_profile


def faults(plan: Plan, folder: Path) -> Iterator[Fault]:
    try:
        if plan.profile.name:
            load_profile(plan.profile.name, folder)
    except MusterError as error:
        yield Fault(("profile", "name"), str(error))


def warnings(plan: Plan, folder: Path) -> Iterator[Fault]:
    if not plan.profile.name or any(faults(plan, folder)):
        return
    profile = load_profile(plan.profile.name, folder).profile
    if not (plan.profile.checked or profile.checked):
        message = "Check the profile's limits against your own copy of the scheme, and tick this."
        yield Fault(("profile", "checked"), message)
    yield from _crew(plan, profile)
    yield from _attacks(plan, profile)
    if any(limit.offline for limit in profile.rates):
        if not plan.data.keep_samples:
            message = "The profile takes false accepts from offline comparisons of kept samples."
            yield Fault(("data", "keep_samples"), message)
        for name in (name for name, system in plan.systems.items() if system.matcher is None):
            message = "Without a 'matcher' it cannot run offline, as the profile asks for FAR."
            yield Fault(("systems", name), message)


def _crew(plan: Plan, profile: Profile) -> Iterator[Fault]:
    fields = (limit.field for limit in profile.rates if limit.field and not limit.optional)
    needs = [*map(plan.crew.lacking, fields), *(one.lacking(plan.crew) for one in profile.shares)]
    for lacking in dict.fromkeys(filter(None, needs)):
        yield Fault(("crew", "fields"), f"The profile needs it. {lacking}")
    if (wanted := profile.crew) is None:
        return
    if plan.crew.size < wanted.at_least:
        yield Fault(("crew", "size"), f"The profile asks for {wanted.at_least:,} subjects.")
    for name in plan.systems:
        each = sum(visit.on(name).genuine for visit in plan.visits) * plan.blocks_on(name)
        if each < wanted.genuine_each:
            message = f"The profile asks for {wanted.genuine_each:,} genuine transactions"
            yield Fault(("visits",), f"{message} of each subject, but {name} gets {each:,}.")


def _attacks(plan: Plan, profile: Profile) -> Iterator[Fault]:
    attacks, modalities = plan.attacks, dict.fromkeys(s.modality for s in plan.systems.values())
    for limit in (limit for limit in profile.attacks if not limit.optional):
        of_level = [one for one in attacks.species.values() if limit.level in (None, one.level)]
        fewest = min(sum(one.modality == modality for one in of_level) for modality in modalities)
        if (
            fewest < limit.species
            or attacks.sources < limit.sources
            or attacks.transactions < limit.attacks_each
        ):
            message = (
                f"For '{limit.name}', the profile asks each system to meet {limit.species:,} "
                f"species, from {limit.sources:,} sources, {limit.attacks_each:,} times each."
            )
            yield Fault(("attacks",), message)
