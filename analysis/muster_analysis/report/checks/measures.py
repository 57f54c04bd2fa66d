"""Whether the data hold each measure of 7.3."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from muster_analysis.presentation.cells import listed
from muster_analysis.report.findings import Finding
from muster_analysis.report.sections.source import ScenarioSource
from muster_analysis.study import SystemResults


def _measured(
    systems: Iterable[SystemResults],
    has: Callable[[SystemResults], object],
    needs: str,
    optional: str = "",
) -> Iterator[Finding]:
    """Of a split system, one period that has the measure is enough.

    `needs` names the records that it rests on, and `optional` an output that a system may lack.
    """
    periods, lacking = defaultdict(list), []
    for system in systems:
        periods[system.name].append(system)
    for name, parts in periods.items():
        if any(map(has, parts)):
            continue
        if all(part.rates["fte"].value == 1 for part in parts):
            yield Finding("unknown", f"Nobody enrolled on {name}.")
        elif optional and any(part.rates["frr"].trials for part in parts):
            yield Finding("unknown", f"{name} gave no {optional}.")
        else:
            lacking.append(name)
    if lacking:
        yield Finding("open", f"The data hold no {needs} on {listed(lacking)}.")


def rate(key: str, needs: str) -> Callable[[ScenarioSource], Iterator[Finding]]:
    def check(source: ScenarioSource) -> Iterator[Finding]:
        having = [system for system in source.systems if key in system.meaningful]
        if not having:
            yield Finding("not applicable", "A closed set has no impostors.")
        yield from _measured(having, lambda system: system.rates[key].trials, needs)

    return check


def elapsed(source: ScenarioSource) -> Iterator[Finding]:
    return _measured(
        source.systems, lambda s: s.enrolment_to_probe_days.count, "genuine transaction"
    )


def enrolment_time(source: ScenarioSource) -> Iterator[Finding]:
    return _measured(source.systems, lambda s: s.times.enrolment_s.count, "enrolment", "time")


def recognition_time(source: ScenarioSource) -> Iterator[Finding]:
    return _measured(
        source.verifying, lambda s: s.times.recognition_s.count, "genuine transaction", "time"
    )


def quality(source: ScenarioSource) -> Iterator[Finding]:
    def has(system: SystemResults) -> int:
        return system.distributions.enrolment_quality.summary.count

    return _measured(source.systems, has, "quality of an enrolment", "quality")


def scores(source: ScenarioSource) -> Iterator[Finding]:
    scored = [system for system in source.verifying if system.plan.scores != "none"]
    if not scored:
        yield Finding("not applicable", "The systems give decisions without scores.")
    yield from _measured(
        scored, lambda s: s.distributions.mated.summary.count, "genuine comparison", "scores"
    )
    yield from _measured(scored, lambda s: s.rates["fmr"].trials, "impostor comparison")


def adaptation(source: ScenarioSource) -> Iterator[Finding]:
    adapting = [system for system in source.systems if system.plan.adapts != "no"]
    return _measured(adapting, lambda s: s.adaptation, "genuine transaction", "word of an update")


def search_comparisons(source: ScenarioSource) -> Iterator[Finding]:
    """FMR and FNMR need a score for every reference. Where the plan cut the lists, it is open."""
    rest = []
    for system in (system for system in source.searching if system.plan.mode == "open_set"):
        found, kept = system.identification, system.plan.identification.candidates
        if found and not found.derived_fmr and (found.gallery.most or 0) > kept:
            yield Finding(
                "open",
                f"{system.name} searched up to {found.gallery.most:,.0f} references, but only "
                f"{kept:,} scores of each search were stored. Raise identification.candidates.",
            )
        else:
            rest.append(system)
    yield from _measured(
        rest,
        lambda system: system.identification and system.identification.derived_fmr,
        "mated search",
        "score for every reference",
    )
