"""Section 7, continued: demographic differentials."""

from collections.abc import Iterator

from muster_analysis.presentation import cells, figures
from muster_analysis.presentation.tables import differentials
from muster_analysis.report.sections import groups
from muster_analysis.report.sections.source import ScenarioSource
from muster_analysis.report.writer import DETAILS, Writer
from muster_analysis.study import SystemResults
from muster_analysis.study.anonymity import either
from muster_analysis.study.differentials import Differentials

_MOST_FINDINGS = 4


def write(out: Writer, source: ScenarioSource) -> None:
    out.heading("Demographic differentials")
    single = [[_named(source, s, f) for f in s.differentials.values()] for s in source.systems]
    table = differentials.findings(every := _every(source))
    if not table.rows:
        out.say("No demographic field has two groups that are large enough to compare.")
        return
    out.bullets(in_brief(source))
    if any(each.found.differing for each in every):
        out.show(table)
    else:
        out.say(" ".join(table.note.splitlines()))
    for fields in single:
        out.figures(figures.differentials(fields))
    with out.annex(DETAILS) as letter:
        out.heading("Demographic differentials")
        for each in every:
            _details(out, each)
    out.say(
        f"Annex {letter} gives the summary measures, and each group's gaps where there is a "
        "differential. 'muster results --full' gives the gaps for every measure and group."
    )


def _details(out: Writer, named: differentials.Named) -> None:
    found = named.found
    is_single = len(found.grouping.factors) == 1
    if is_single:
        out.show(differentials.summary(named))
    if found.differing:
        keys = (*found.differing, *(found.errors if is_single else ()))
        out.show(differentials.gaps(named, [key for key in found.keys if key in keys]))
    matched = (rate.errors for own in found.false_matches.values() for rate in own.values() if rate)
    if is_single and any(matched):
        for table in differentials.false_matches(named):
            out.show(table)


def in_brief(source: ScenarioSource) -> Iterator[str]:
    tested = _tested(source)
    found = [each for each in tested if each.found.differing]
    # A crossed table mostly repeats what one of its fields shows.
    explained = {each.system.label for each in found if len(each.found.grouping.factors) == 1}
    found = [
        e for e in found if len(e.found.grouping.factors) == 1 or e.system.label not in explained
    ]
    if len(found) > _MOST_FINDINGS:
        systems = cells.listed(dict.fromkeys(each.system.label for each in found))
        yield f"Results differ between groups of people on {systems}: see section 7."
    elif found:
        yield from map(_finding, found)
    elif tested:
        fields = dict.fromkeys(e.title for e in tested if len(e.found.grouping.factors) == 1)
        yield f"No system was shown to perform differently by {either(list(fields)) or 'group'}."


def limits(source: ScenarioSource) -> Iterator[str]:
    if not (tested := _tested(source)):
        yield "Demographic groups were too small to compare, or none was recorded."
    elif sizes := [
        size
        for e in tested
        if len(e.found.grouping.factors) == 1 and (size := e.found.breakdown.could_miss.get("frr"))
    ]:
        missed = cells.missed({"frr": max(sizes)})
        yield f"Demographic groups may differ even where no difference is reported. {missed}"


def _finding(named: differentials.Named) -> str:
    parts = []
    for key in named.found.differing:
        measure = named.found.measures[key]
        worst = f" (highest for {named.labels[str(measure.worst)]})" if measure.range else ""
        parts.append(f"{cells.MEASURES[key]}{worst}")
    return f"{named.system.label} performs differently by {named.title}, in {cells.listed(parts)}."


def _tested(source: ScenarioSource) -> list[differentials.Named]:
    return [
        e for e in _every(source) if any(p is not None for p in e.found.breakdown.p_values.values())
    ]


def _every(source: ScenarioSource) -> list[differentials.Named]:
    return [
        _named(source, system, found)
        for system in source.systems
        for found in (system.differentials | system.crossed_differentials).values()
    ]


def _named(
    source: ScenarioSource, system: SystemResults, found: Differentials
) -> differentials.Named:
    title = cells.listed(groups.title(source, f).casefold() for f in found.grouping.factors)
    return differentials.Named(system, found, title, groups.labels(source, found.grouping))
