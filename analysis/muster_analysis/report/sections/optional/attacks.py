"""In section 7: how the presentation attacks were made, and what came of them."""

from collections.abc import Iterator
from functools import partial

from muster_analysis.presentation import cells
from muster_analysis.presentation.model import Cell, Value
from muster_analysis.presentation.tables import attacks as tables
from muster_analysis.report.sections.source import ScenarioSource
from muster_analysis.report.writer import DETAILS, Writer
from muster_analysis.stats.wording import describe, number
from muster_station.plan.attacks import STATION_REPLAY

_MOST_COLUMNS = 6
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
    out.bullets(findings(out, source))
    tried = dict.fromkeys(species for found in attacked.values() for species in found.species)
    out.say(_METHOD if list(tried) == [STATION_REPLAY] else _STAFF + _METHOD)
    heads = ["How it was made", "How it was presented", "Materials", "Makers", "Cost"]
    described = {name(species): _described(source, species) for species in tried}
    known = [n for n in range(len(heads)) if any(d[n] != cells.NONE for d in described.values())]
    if known == [heads.index("Makers")]:
        out.say("How the artefacts were made and presented was not recorded.")
    else:
        out.table(
            "The species of artefact",
            ["Species", *(heads[n] for n in known)],
            ([species, *(row[n] for n in known)] for species, row in described.items()),
            "l" + "".join("wwwrr"[n] for n in known),
        )
    for system, found in attacked.items():
        for table in tables.main(system.label, found, system.selection.analysis, name):
            out.show(table)
    out.say(" ".join(tables.TERMS.splitlines()), "muted")
    with out.annex(DETAILS) as letter:
        out.heading("Presentation attacks")
        for system, found in attacked.items():
            for table in tables.further(system.label, found, name):
                out.show(table)
    out.say(f"Annex {letter} gives the attacks' times, and any artefacts that were accepted.")


def findings(out: Writer, source: ScenarioSource) -> Iterator[str]:
    """Each system's worst species."""
    for system in source.systems:
        if (found := system.attacks) and (worst := found.worst):
            rate, name = found.species[worst].rates["iapar"], out.name("species", worst)
            which = f", the worst of {len(found.species)} species" if len(found.species) > 1 else ""
            yield f"Of attacks by {name}{which}, {system.label} accepted {describe(rate)}."


def summary_table(out: Writer, source: ScenarioSource) -> None:
    """It is left out where the findings say it all, or it is too wide for the page."""
    attacked = {s.label: found.species for s in source.systems if (found := s.attacks)}
    tried = list(dict.fromkeys(name for species in attacked.values() for name in species))
    if any(len(own) > 1 for own in attacked.values()) and len(tried) <= _MOST_COLUMNS:
        out.table(
            "Attacks accepted (IAPAR), by kind of attack",
            ["System", *(out.name("species", name) for name in tried)],
            (
                [
                    label,
                    *(
                        cells.short_rate(own[n].rates["iapar"]) if n in own else cells.NONE
                        for n in tried
                    ),
                ]
                for label, own in attacked.items()
            ),
        )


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
