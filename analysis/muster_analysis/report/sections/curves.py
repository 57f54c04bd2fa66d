"""Section 7: what the scores, ranks and times show."""

from itertools import chain

from muster_analysis.presentation import charts, det_chart, figures
from muster_analysis.presentation.tables import rates
from muster_analysis.presentation.tables import scores as tables
from muster_analysis.presentation.threshold_charts import against_threshold
from muster_analysis.report.sections.source import ScenarioSource
from muster_analysis.report.writer import DETAILS, Writer
from muster_analysis.study import SystemResults


def scores(out: Writer, source: ScenarioSource) -> None:
    out.heading("Scores and thresholds")
    for system in source.systems:
        if not system.curve and system.rates["frr"].trials:
            why = "that needs both mated and non-mated scores"
            why = "it gives decisions without scores" if system.plan.scores == "none" else why
            out.say(f"There is no DET curve for {system.label}, since {why}.")
    out.figures(figures.det(source.systems))
    out.show(tables.thresholds(source.systems))
    curved = [system for system in source.systems if system.curve]
    alone = (figures.det([system], det_chart.SMALL_IN) for system in curved if len(curved) > 1)
    if details := [*chain.from_iterable(alone), *against_threshold(source.verifying)]:
        with out.annex(DETAILS):
            out.heading("Error rates against the threshold")
            out.figures(details)
    spread = {
        s.label: _histogram(s)
        for s in source.systems
        if s.plan.scores != "none" and s.distributions.mated.counts
    }
    if spread:
        out.figure("Distributions of the scores of first comparisons", charts.histograms(spread))
    elif not any(system.rates["frr"].trials for system in source.systems):
        out.say("No score has been recorded.")
    out.here("scores")


def _histogram(system: SystemResults) -> charts.Histogram:
    found = system.distributions
    counts = {"Genuine, or the mate": found.mated.counts, "Impostor": found.non_mated.counts}
    if system.plan.mode == "verification":
        counts = dict(zip(("Genuine", "Impostor"), counts.values(), strict=True))
    axis = system.plan.scores.capitalize()
    return charts.Histogram(found.mated.edges, counts, axis, system.plan.rule.threshold)


def searches(out: Writer, source: ScenarioSource) -> None:
    if not source.searching:
        return
    out.heading("Identification")
    found = tables.searched(source.searching)
    out.figures(figures.cmc(found))
    if not out.show(tables.ranks(found)):
        out.say("No mated search has been made.")
    caption = "Search error rates by number of attempts allowed"
    note = "These count every search up to that attempt. FRR and FAR count whole transactions."
    out.show(rates.by_attempts(caption, rates.whole(source.searching), ("fnir", "fpir"), note))
    out.show(tables.derived(found))
    out.here("cmc", "search_effort_levels", "search_comparisons")


def times(out: Writer, source: ScenarioSource) -> None:
    out.heading("Times")
    if not out.show(tables.times(source.systems)):
        out.say("No time has been measured.")
    else:
        spreads = {
            name.capitalize(): [
                charts.Spread(t.median, t.least, t.p95)
                for t in (getattr(system.times, key) for system in source.systems)
            ]
            for key, name in tables.MAIN_TIMES.items()
            if not key.startswith("failed")
        }
        out.figure(
            "Times of successful transactions: the median, on a line from the minimum to the 95th "
            "percentile",
            charts.intervals(list(map(tables.timed_label, source.systems)), spreads, "Seconds"),
        )
    out.show(tables.throughput(source.systems))
    out.show(tables.elapsed(source.systems))
    out.here("enrolment_time", "recognition_time", "elapsed")


def quality(out: Writer, source: ScenarioSource) -> None:
    rated = tables.ratings(source.systems)
    out.heading("Sample quality and satisfaction" if rated.rows else "Sample quality")
    judged = {s.label: s.distributions for s in source.systems}
    judged = {label: d for label, d in judged.items() if d.enrolment_quality.summary.count}
    caption = "Quality at enrolment, on each system's own scale"
    rows = ((label, d.enrolment_quality.summary) for label, d in judged.items())
    if out.show(tables.summaries(caption, ["System"], rows)):
        shown = {
            label: charts.Histogram(
                d.enrolment_quality.edges,
                {
                    "Enrolment": d.enrolment_quality.counts,
                    "Genuine first attempts": d.probe_quality.counts,
                },
                "Quality",
            )
            for label, d in judged.items()
        }
        out.figure("Sample quality", charts.histograms(shown))
    else:
        out.say("No quality has been recorded.")
    out.here("quality")
    out.show(rated)
