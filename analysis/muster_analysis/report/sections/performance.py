"""Section 7: the error rates, and the stages at which they arose."""

from collections.abc import Iterator

from muster_analysis.presentation import cells, charts, figures
from muster_analysis.presentation.model import Value
from muster_analysis.presentation.tables import overview
from muster_analysis.presentation.tables import rates as tables
from muster_analysis.report.sections.source import ScenarioSource
from muster_analysis.report.writer import DETAILS, Writer
from muster_analysis.study import NAMES, SystemResults

_PAIRED = ("fnmr", "fmr", "frr", "far")


def rates(out: Writer, source: ScenarioSource) -> None:
    out.section("7", "Performance Results")
    out.heading("Error rates")
    out.bullets(overview.in_words(source.systems))
    for system in source.systems:
        out.show(tables.headline(system, " ".join(source.notes(system))))
    targets = "In verification, an impostor rate's subjects include the targets. "
    out.say(f"{targets if source.verifying else ''}Section 5 defines each rate.", "muted")
    out.here("rates", *NAMES)


def claims(out: Writer, source: ScenarioSource) -> None:
    judged = [c for c in source.results.claims if source.may_see(c.claim.system)]
    if not judged:
        return
    out.heading("Claims")
    out.say("These are the plan's claims. Section 8 shows any change to them.")
    out.bullets(claim.sentence for claim in judged)
    out.figures(figures.wald(judged))


def enrolment(out: Writer, source: ScenarioSource) -> None:
    out.heading("Enrolment")
    tried = [system for system in source.systems if system.enrolment.fte.trials]
    if out.show(tables.enrolment(tried)):
        out.show(tables.enrolment_effort(tried))
    else:
        out.say("Nobody has tried to enrol.")
    out.here("fte_effort", "lacking")


def acquisition(out: Writer, source: ScenarioSource) -> None:
    out.heading("Acquisition")
    if not out.show(tables.acquisition(source.systems)):
        out.say("No recognition has been attempted.")
    out.here("acquisition")


def effort(out: Writer, source: ScenarioSource) -> None:
    out.heading("Recognition by level of effort")
    run = [system for system in source.systems if system.effort]
    if not out.show(tables.effort(tables.whole(run))):
        out.say("No recognition has been attempted.")
    lines = {
        NAMES[key]: {
            s.label: {n: within[key] for n, within in s.effort.items()} for s in source.systems
        }
        for key in ("frr", "far")
        if any(s.rates[key].trials for s in run)
    }
    if lines and any(len(system.effort) > 1 for system in run):
        out.figure(
            f"{cells.listed(lines)} by the attempts allowed, with intervals",
            charts.steps(lines, "Attempts allowed"),
        )
    caption = "Rates over all attempts, retries included, by the number allowed"
    note = "A retry follows only a failure, so these give more weight to the subjects who fail."
    retried = [system for system in source.verifying if len(system.effort) > 1]
    out.here("effort_levels")
    if retried:
        with out.annex(DETAILS):
            out.heading("Rates over all attempts")
            keys = ("fta", "fnmr", "fmr")
            out.show(tables.by_attempts(caption, tables.whole(retried), keys, note))


def other_views(out: Writer, source: ScenarioSource) -> None:
    """Impostor levels, utterances, relatives, voids, completers and adaptation."""
    rows = [row for system in source.systems for row in _views(system)]
    adapting = [system for system in source.systems if system.plan.adapts != "no"]
    if not (rows or adapting):
        return
    out.heading("Further results")
    out.table(
        "Results for parts of the data, and by other ways of counting",
        ["System", "Part", *(NAMES[key] for key in _PAIRED)],
        rows,
        "ll",
        "Relatives, and impostors who made an effort, are in none of the rates above.",
    )
    out.show(tables.adaptation(adapting))
    out.here("adaptation")


def _views(system: SystemResults) -> Iterator[list[Value]]:
    """A view that rests on too few people is masked, or left out."""

    def row(view: tables.View) -> list[Value]:
        name, measures, applying = view
        return [system.label, name, *tables.side_by_side(measures.rates, _PAIRED, applying)]

    smallest = system.selection.analysis.smallest_group
    yield from map(row, tables.impostor_views(system))
    yield from map(row, tables.level_views(system, system.meaningful))
    for name, part, keys in tables.impostor_views(system, related=True):
        masked: list[Value] = [system.label, name, *[cells.NONE, cells.MASKED] * 2]
        yield masked if part.rates["far"].subjects < smallest else row((name, part, keys))
    for name, part, keys in tables.second_views(system):
        if part is not system.completers or part.rates["frr"].subjects >= smallest:
            yield row((name, part, keys))


def differences(out: Writer, source: ScenarioSource) -> None:
    if source.supplier or not source.results.comparisons:
        return
    out.heading("Differences between systems")
    out.bullets(overview.verdicts(source.results))
    out.show(tables.differences(source.results, list(overview.HEADLINE)))
