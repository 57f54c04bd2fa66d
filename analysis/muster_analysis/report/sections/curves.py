"""Section 7: what the scores, ranks and times show."""

from muster_analysis.report import cells, charts
from muster_analysis.report.document import Cell
from muster_analysis.report.sections.source import ScenarioSource, measured
from muster_analysis.report.writer import Value, Writer
from muster_analysis.stats.rates import Rate
from muster_analysis.stats.wording import percent
from muster_analysis.study import Curve, Point, SearchResults, SystemResults
from muster_analysis.study.measures.scores import TARGETS

_MOST_RANKS = 20
_TIMES = {
    "enrolment_s": "enrolment",
    "failed_enrolment_s": "failed enrolment",
    "recognition_s": "recognition",
    "failed_recognition_s": "failed recognition",
}


def scores(out: Writer, source: ScenarioSource) -> None:
    out.heading("Scores and thresholds")
    curves = {s.label: (s, s.curve) for s in source.systems if s.curve}
    for system in source.systems:
        if system.label not in curves and system.rates["frr"].trials:
            why = "that needs both mated and non-mated scores"
            why = "it gives decisions without scores" if system.plan.scores == "none" else why
            out.say(f"There is no DET curve for {system.label}, since {why}.")
    if curves:
        out.figure(
            f"DET curves of first attempts, {charts.DET_AXES}",
            charts.det({label: _det(*pair) for label, pair in curves.items()}),
        )
        _thresholds(out, source, {label: curve for label, (_, curve) in curves.items()})
    spread = {
        s.label: _histogram(s)
        for s in source.systems
        if s.plan.scores != "none" and s.distributions.mated.counts
    }
    if spread:
        out.figure("The scores of first attempts", charts.histograms(spread))
    elif not any(system.rates["frr"].trials for system in source.systems):
        out.say("No score has been recorded.")
    scored = [system for system in source.verifying if system.plan.scores != "none"]
    out.shown("scores", False, "The systems give decisions without scores.", "not applicable")
    measured(out, "scores", scored, lambda system: system.label in spread, "scores")


def _det(system: SystemResults, curve: Curve) -> charts.Det:
    x, y = (system.rates[f"{name.casefold()}_first"] for name in curve.axes)
    return charts.Det(curve.det, curve.band, (x, y), curve.axes)


def _thresholds(out: Writer, source: ScenarioSource, curves: dict[str, Curve]) -> None:
    def point(curve: Curve, found: Point) -> Cell:
        if not found.resolved:
            return Cell("unknown", "too few impostors", tone="muted")
        shown = cells.short_rate(found.fnmr)
        at = cells.threshold(curve.det, found.threshold)
        return Cell(shown.text, f"{shown.detail}\n{at}")

    matches, misses = ("FMR", "FNMR") if source.verifying else ("FPIR", "FNIR")
    out.table(
        "First attempts at other thresholds",
        ["System", "EER", *(f"{misses} at {matches} {percent(target)}" for target in TARGETS)],
        (
            [
                label,
                cells.eer(curve.det, curve.eer_interval),
                *(point(curve, p) for p in curve.points),
            ]
            for label, curve in curves.items()
        ),
        note="These thresholds were chosen on the same data, so new data would do a little worse."
        + " For a search, read FNIR and FPIR." * bool(source.searching and source.verifying),
    )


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
    found = {s.label: s.identification for s in source.searching if s.identification}
    found = {label: one for label, one in found.items() if one.beyond_rank[one.rank].trials}
    if found:
        _ranks(out, found)
    else:
        out.say("No mated search has been made.")
    measured(out, "cmc", source.searching, lambda system: system.label in found)
    out.table(
        "Searches had fewer attempts been allowed",
        ["System", "Attempts", "FNIR", "FPIR"],
        (
            [s.label, str(n), cells.short_rate(within["fnir"]), _fpir(s, within["fpir"])]
            for s in source.searching
            for n, within in s.effort.items()
        ),
        "ll",
        "These count every search up to that attempt. FRR and FAR count whole transactions.",
    )
    measured(out, "search_effort_levels", source.searching, lambda system: system.effort)
    derived = {label: one for label, one in found.items() if one.derived_fmr}
    out.table(
        "Comparisons within first searches. These are derived, and were not measured one to one",
        ["System", "FNMR", "FMR"],
        (
            [label, cells.short_rate(one.derived_fnmr), cells.short_rate(one.derived_fmr)]
            for label, one in derived.items()
        ),
    )
    open_sets = [system for system in source.searching if system.plan.mode == "open_set"]
    what = "score for every reference, or its candidate lists were stored only in part"
    measured(out, "search_comparisons", open_sets, lambda system: system.label in derived, what)


def _fpir(system: SystemResults, rate: Rate) -> Cell:
    return cells.short_rate(rate) if system.plan.mode == "open_set" else cells.NONE


def _ranks(out: Writer, found: dict[str, SearchResults]) -> None:
    def curve(one: SearchResults) -> dict[int, charts.Spread]:
        points = {n: charts.Spread(v, None, None) for n, v in enumerate(one.cmc[:_MOST_RANKS], 1)}
        for rank, missed in one.beyond_rank.items():
            if rank in points and missed.low is not None and missed.high is not None:
                points[rank] = charts.Spread(points[rank].value, 1 - missed.high, 1 - missed.low)
        return points

    lines = {"Mates found by this rank": {label: curve(one) for label, one in found.items()}}
    out.figure("CMC of first searches. Ties count against the mate", charts.steps(lines, "Rank"))
    ranks = sorted({rank for one in found.values() for rank in one.beyond_rank})
    out.table(
        "First searches whose mate was beyond a rank",
        ["System", "Gallery", *(f"Rank {rank}" for rank in ranks)],
        (
            [
                label,
                " to ".join(
                    dict.fromkeys(map(cells.number, (one.gallery.least, one.gallery.most)))
                ),
                *(
                    cells.rate(one.beyond_rank[n]) if n in one.beyond_rank else cells.NONE
                    for n in ranks
                ),
            ]
            for label, one in found.items()
        ),
    )


def times(out: Writer, source: ScenarioSource) -> None:
    out.heading("Times")
    rows: list[list[Value]] = []
    for system in source.systems:
        known = {name: s for key, name in _TIMES.items() if (s := getattr(system.times, key)).count}
        for index, (name, summary) in enumerate(known.items()):
            rows.append([cells.lead(system.label, index), name, *cells.summary(summary)])
    if not out.table(
        "Seconds from the first presentation to the decision",
        ["System", "Transaction", *cells.SUMMARY_COLUMNS],
        rows,
        "ll",
        "An enrolment's time includes its earlier failures. Recognition is by genuine users.",
    ):
        out.say("No time has been measured.")
    else:
        spreads = {
            name.capitalize(): [
                charts.Spread(t.median, t.least, t.p95)
                for t in (getattr(system.times, key) for system in source.systems)
            ]
            for key, name in _TIMES.items()
            if not key.startswith("failed")
        }
        out.figure(
            "Times of successes: the median, on a line from the least to the 95th percentile",
            charts.intervals([system.label for system in source.systems], spreads, "Seconds"),
        )
    out.table(
        "Genuine transactions per hour, back to back",
        ["System", "All", "Accepted"],
        (
            [s.label, *map(cells.number, (rate, s.times.accepted_per_hour))]
            for s in source.systems
            if (rate := s.times.transactions_per_hour)
        ),
        note="The time to approach and leave the device is not in these, so a queue moves slower.",
    )
    measured(out, "enrolment_time", source.systems, lambda s: s.times.enrolment_s.count, "time")
    measured(
        out, "recognition_time", source.verifying, lambda s: s.times.recognition_s.count, "time"
    )
    _elapsed(out, source)


def _elapsed(out: Writer, source: ScenarioSource) -> None:
    out.table(
        "Days from enrolment to each genuine transaction",
        ["System", *cells.SUMMARY_COLUMNS],
        (
            [s.label, *cells.summary(s.enrolment_to_probe_days)]
            for s in source.systems
            if s.enrolment_to_probe_days.count
        ),
    )
    measured(out, "elapsed", source.systems, lambda system: system.enrolment_to_probe_days.count)


def quality(out: Writer, source: ScenarioSource) -> None:
    rated = {s.label: s.satisfaction for s in source.systems if s.satisfaction}
    out.heading("Sample quality and satisfaction" if rated else "Sample quality")
    judged = {s.label: s.distributions for s in source.systems}
    judged = {label: d for label, d in judged.items() if d.enrolment_quality.summary.count}
    if out.table(
        "Quality at enrolment, on each system's own scale",
        ["System", *cells.SUMMARY_COLUMNS],
        ([label, *cells.summary(d.enrolment_quality.summary)] for label, d in judged.items()),
    ):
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
    measured(out, "quality", source.systems, lambda system: system.label in judged, "quality")
    out.table(
        "Subjects' ratings, from 1 (worst) to 5",
        ["System", "Mean", *"12345", "No answer"],
        (
            [label, cells.number(r.ratings.mean), *r.counts, r.unanswered]
            for label, r in rated.items()
        ),
    )
