"""Section 7, continued: demographic differentials."""

from collections.abc import Iterator

from muster_analysis.presentation import cells, figures
from muster_analysis.presentation.tables import differentials
from muster_analysis.report.sections import groups
from muster_analysis.report.sections.source import ScenarioSource
from muster_analysis.report.writer import Writer
from muster_analysis.study import SystemResults
from muster_analysis.study.differentials import Differentials


def write(out: Writer, source: ScenarioSource) -> None:
    def named(system: SystemResults, found: Differentials) -> differentials.Named:
        title = cells.listed(groups.title(source, f).casefold() for f in found.grouping.factors)
        return differentials.Named(system, found, title, groups.labels(source, found.grouping))

    out.heading("Demographic differentials")
    single = [[named(s, found) for found in s.differentials.values()] for s in source.systems]
    crossed = [[named(s, f) for f in s.crossed_differentials.values()] for s in source.systems]
    every = [each for own in zip(single, crossed, strict=True) for part in own for each in part]
    if not out.show(differentials.findings(every)):
        out.say("No demographic field has two groups that are large enough to compare.")
        return
    out.say(
        "Each group's gaps are given for false negatives, false positives and any measure with a "
        "differential. 'muster results --full' gives them for every measure and crossed group."
    )
    for fields, pairs in zip(single, crossed, strict=True):
        out.figures(figures.differentials(fields))
        for each in fields:
            found = each.found
            keys = [key for key in found.keys if key in (*found.errors, *found.differing)]
            for table in differentials.tables(each, keys):
                out.show(table)
        for each in pairs:
            out.show(
                differentials.gaps(each, [k for k in each.found.keys if k in each.found.differing])
            )


def in_brief(source: ScenarioSource) -> Iterator[str]:
    """For the summary."""
    differing = [
        system.label
        for system in source.systems
        if any(f.differing for f in (system.differentials | system.crossed_differentials).values())
    ]
    if differing:
        yield f"Groups of people fare differently on {cells.listed(differing)}: see section 7."
