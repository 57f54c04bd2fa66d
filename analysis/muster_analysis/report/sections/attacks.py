"""In section 7: how the presentation attacks were made, and what came of them."""

from collections.abc import Iterator
from functools import partial

from muster_analysis.presentation import cells
from muster_analysis.presentation.model import Cell, Value
from muster_analysis.presentation.tables import attacks as tables
from muster_analysis.report.sections.source import ScenarioSource
from muster_analysis.report.writer import Writer
from muster_analysis.stats.wording import counted, describe, number
from muster_station.plan.attacks import STATION_REPLAY

_STAFF = (
    "Staff presented each artefact against the reference of the subject it was made from, in a "
    "shuffled order and under the system's usual limits of effort. "
)
_METHOD = (
    "No attack is in the FMR or FAR of zero-effort impostors. "
    "The intervals treat all attacks from one source as related, and so too those with one "
    "artefact. A system is only as strong as its worst species, and these rates say nothing of "
    "species that were not tried."
)
_REPLAY = "During visits, the station played the target's enrolment recordings at the microphone."


def write(out: Writer, source: ScenarioSource) -> None:
    attacked = {system: found for system in source.systems if (found := system.attacks)}
    if not attacked:
        return
    name = partial(out.name, "species")
    out.heading("Presentation attacks")
    tried = dict.fromkeys(species for found in attacked.values() for species in found.species)
    out.say(_METHOD if list(tried) == [STATION_REPLAY] else _STAFF + _METHOD)
    out.table(
        "The species of artefact",
        ["Species", "How it was made", "How it was presented", "Materials", "Makers", "Cost"],
        ([name(species), *_described(source, species)] for species in tried),
        "lwww",
    )
    for system, found in attacked.items():
        for table in tables.main(system.label, found, system.selection.analysis, name):
            out.show(table)
    out.say(" ".join(tables.TERMS.splitlines()), "muted")
    for system, found in attacked.items():
        for table in tables.further(system.label, found, name):
            out.show(table)


def remarks(out: Writer, source: ScenarioSource) -> Iterator[str]:
    """For the summary."""
    for system in source.systems:
        if (found := system.attacks) and (worst := found.worst):
            tried, name = counted(found.pooled.attacks, "attack"), out.name("species", worst)
            which = f"the worst of {len(found.species)} species" if len(found.species) > 1 else ""
            text = f"{system.label} met {tried}. It accepted "
            text += f"{describe(found.species[worst].rates['iapar'])} of those by {name}"
            yield f"{text}, {which}." if which else f"{text}."


def _described(source: ScenarioSource, species: str) -> list[Value]:
    if species == STATION_REPLAY:
        return [cells.NONE, _REPLAY, cells.NONE, cells.NONE, cells.NONE]
    plans = reversed(source.frames.plans.values())
    planned = next(
        plan.attacks.species[species] for plan in plans if species in plan.attacks.species
    )
    made = source.frames.artefacts.filter(species=species)
    materials = "; ".join(dict.fromkeys(filter(None, made["materials"])))
    texts = [
        cells.WITHHELD if source.supplier else Cell(text) if text else cells.NONE
        for text in (planned.made, planned.presented, materials)
    ]
    costs = made["cost"].drop_nulls().sort()
    ends = dict.fromkeys(number(cost, 6) for cost in (*costs[:1], *costs[-1:]))
    makers = len(set(filter(None, made["maker"])))
    return [*texts, makers or cells.NONE, " to ".join(ends) or cells.NONE]
