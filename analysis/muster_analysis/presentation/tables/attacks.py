"""Tables of presentation attacks."""

from collections.abc import Callable, Iterator

from muster_analysis.presentation import cells
from muster_analysis.presentation.model import Cell, Table, Value, tabulate
from muster_analysis.presentation.tables import rates, scores
from muster_analysis.stats.attacks import Species
from muster_analysis.stats.wording import counted
from muster_analysis.study.attacks import OF_ATTACKS, OF_BONA_FIDE, AttackResults
from muster_station.plan.model import Analysis

Namer = Callable[[str], str]
"""Gives a species' name as this reader may see it."""

TERMS = (
    "IAPAR: attacks that the system accepted, of all attack transactions. IAPMR: attacks that "
    "matched their source, of those answered. APCER: attacks not detected, of those answered.\n"
    "APNRR: attacks that got no answer. BPCER: bona fide transactions taken for an attack, of "
    "those answered. BPNRR: those that got no answer.\n"
    "IAPMR, APCER and BPCER count each transaction once, by its first answer."
)
_NO_DETECTOR = "The system reports no attack detection, so APCER and BPCER are unknown."


def main(
    label: str, found: AttackResults, analysis: Analysis, name: Namer = str
) -> Iterator[Table]:
    keys = ["iapar", "iapmr", *(["apcer"] if found.has_detector else []), "apnrr"]

    def row(title: Cell, level: str, species: Species) -> list[Value]:
        shown = (cells.rate(species.rates[key]) for key in keys)
        made = counted(species.artefacts, "artefact") if species.artefacts else ""
        return [title, level, Cell(f"{species.sources:,}", made), *shown]

    several = len(found.species) > 1
    rows = [
        row(Cell(name(n), "worst" if several and n == found.worst else ""), found.levels[n], one)
        for n, one in found.species.items()
    ]
    if several:
        rows.append(row(Cell("All together"), "", found.pooled))
    yield tabulate(
        f"{label}: attacks, by species",
        ["Species", "Level", "Sources", *(OF_ATTACKS[key].name for key in keys)],
        rows,
        "ll",
        "\n".join((*found.notes, *(() if found.has_detector else (_NO_DETECTOR,)))),
    )
    parts = {"all": found.bona_fide, "during attack sessions": found.among_attacks}
    listed = (
        (part, OF_BONA_FIDE[key].name, own[key])
        for part, own in parts.items()
        for key in ("bpcer", "bpnrr")
        if own[key].trials
    )
    caption = f"{label}: bona fide transactions"
    yield rates.listing(caption, ["Transactions", "Measure"], listed, analysis)


def further(label: str, found: AttackResults, name: Namer = str) -> Iterator[Table]:
    """The other way to count non-responses, each artefact's rate, and the times."""
    keys = ["iapar_responded", "iapmr_all", *(["apcer_all"] if found.has_detector else [])]
    yield tabulate(
        f"{label}: attacks, with non-responses counted the other way",
        ["Species", *(OF_ATTACKS[key].name for key in keys)],
        (
            [name(n), *(cells.short_rate(one.rates[key]) for key in keys)]
            for n, one in found.species.items()
            if one.rates["apnrr"].errors
        ),
    )
    rows: list[list[Value]] = []
    for species, artefacts in found.by_artefact.items():
        if passed := {code: rate for code, rate in artefacts.items() if rate.errors}:
            rows += [
                [
                    cells.lead(name(species), n),
                    code,
                    Cell(f"{r.errors:,} of {r.trials:,}", behind=r),
                ]
                for n, (code, r) in enumerate(passed.items())
            ]
    others = sum(not r.errors for own in found.by_artefact.values() for r in own.values())
    yield tabulate(
        f"{label}: artefacts that were accepted",
        ["Species", "Artefact", "Accepted"],
        rows,
        "ll",
        f"Never accepted: {counted(others, 'other artefact')}." if others else "",
    )
    times = ((name(species), summary) for species, summary in found.duration_s.items())
    yield scores.summaries(f"{label}: seconds for an attack transaction", ["Species"], times)
