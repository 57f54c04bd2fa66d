"""Faults in a plan's attacks."""

from collections.abc import Iterator

from muster_station.plan.attacks import STATION_REPLAY
from muster_station.plan.checks.faults import Fault
from muster_station.plan.model import Plan


def faults(plan: Plan) -> Iterator[Fault]:
    names = [STATION_REPLAY, *(name.casefold() for name in plan.attacks.species)]
    for name in plan.attacks.species:
        if names.count(name.casefold()) > 1:
            message = "Another species has this name, or Muster's voice replays do. Rename it."
            yield Fault(("attacks", "species", name), message)


def warnings(plan: Plan) -> Iterator[Fault]:
    attacks, modalities = plan.attacks, {system.modality for system in plan.systems.values()}
    for name, species in attacks.species.items():
        if species.modality not in modalities:
            message = "No system has this modality, so the species is never presented."
            yield Fault(("attacks", "species", name, "modality"), message)
    if attacks.species and attacks.sources > plan.crew.size:
        yield Fault(("attacks", "sources"), f"The crew has only {plan.crew.size:,} subjects.")
