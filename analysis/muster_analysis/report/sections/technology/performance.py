"""The measures of 6.3, as headings within one section."""

from collections import Counter

import numpy as np

from muster_analysis.offline import paired
from muster_analysis.offline.binning import binning, is_binned
from muster_analysis.offline.measures import BOOTSTRAP_UP_TO, RunMeasures, Runs, Segment
from muster_analysis.offline.results import OfflineResults
from muster_analysis.offline.timings import NAMES as TIMED
from muster_analysis.offline.timings import duration
from muster_analysis.offline.trade_offs import trade_offs
from muster_analysis.presentation import cells, charts, det_chart, offline_text
from muster_analysis.presentation.model import Cell, Value
from muster_analysis.presentation.tables.scores import summaries
from muster_analysis.report.sections.source import TechnologySource
from muster_analysis.report.sections.technology import enrolment, transactions
from muster_analysis.report.sections.technology.tables import counted_rates, eer_cell
from muster_analysis.report.writer import Writer
from muster_analysis.stats.bootstrap import DetBand, det_band
from muster_analysis.stats.summaries import bin_edges
from muster_analysis.stats.wording import exact, percent

_TARGET_FMRS = (0.01, 0.001, 0.0001, 0.00001)
_RANKS = 20


def write(out: Writer, source: TechnologySource) -> None:
    out.section("7", "Performance Results")
    measures(out, source.results)


def measures(out: Writer, results: OfflineResults) -> None:
    runs = results.runs
    scored = {name: found for name, found in runs.items() if found.evaluation}
    out.heading("Enrolment and acquisition")
    _acquisition(out, runs)
    out.heading("Verification")
    out.here("scored", "every_score", "working", "verification", "generalised", "elapsed")
    _verification(out, runs, scored)
    out.heading("Identification")
    _identification(out, runs, scored)
    out.heading("Results by group")
    _segments(out, runs)
    if results.pairs:
        out.heading("Paired comparisons")
        _pairs(out, results.pairs)
    out.heading("Processing times")
    _times(out, runs)


def _acquisition(out: Writer, runs: Runs) -> None:
    counted_rates(out, "Failures to enrol and to acquire", runs, "fte", "fta")
    qualities = ((name, found.enrolment_quality) for name, found in runs.items())
    out.show(summaries("Quality of the samples in references", ["System"], qualities))
    out.here("fte", "fta", "quality")
    for name, found in runs.items():
        if faults := offline_text.overview(found).get("Matcher faults"):
            out.say(f"{name}: {faults}.", "warning")


def _verification(out: Writer, runs: Runs, scored: Runs) -> None:
    caption = "Errors of comparisons and of transactions, at each system's threshold"
    counted_rates(out, caption, runs, "fnmr", "fmr", "frr", "far", "gfrr", "gfar")
    if faultless := [name for name, found in scored.items() if _never_failed(found)]:
        out.say(
            f"FTE and FTA are zero for {cells.listed(faultless)}, so GFRR is the FNMR there, and "
            "GFAR the FMR."
        )
    transactions.write(out, runs)
    if scored:
        if len(scored) > 1:
            det(out, scored)
        for name, found in scored.items():
            _own_det(out, name, found)
        _operating_points(out, scored)
        spreads = {name: _histogram(found) for name, found in scored.items()}
        out.figure("Distributions of the scores", charts.histograms(spreads))
    days = ((name, found.elapsed_days) for name, found in runs.items())
    if not out.show(summaries("Days from enrolment to probe", ["System"], days)):
        out.say("The samples carry no dates, so the time from enrolment to probe is not known.")


def _never_failed(found: RunMeasures) -> bool:
    failures = found.rates["fte"].errors + found.rates["fta"].errors + found.failed_comparisons
    return not failures and found.setup.threshold is not None


def _operating_points(out: Writer, scored: Runs) -> None:
    def point(found: RunMeasures, target: float) -> Cell:
        assert found.evaluation is not None
        curve = found.evaluation.curve
        if target * curve.non_mated < 1:
            return cells.NONE
        best = curve.at_fmr(target)
        counts = f"{best.false_non_matches:,} of {curve.mated:,}"
        return Cell(percent(best.fnmr), f"{counts}\n{cells.threshold(curve, best.threshold)}")

    out.table(
        "The EER, and the lowest FNMR at each FMR, with its threshold",
        ["System", "EER", *(f"FNMR at FMR {percent(target)}" for target in _TARGET_FMRS)],
        (
            [name, eer_cell(found), *(point(found, target) for target in _TARGET_FMRS)]
            for name, found in scored.items()
        ),
        "l",
        "A dash means too few non-mated scores. These thresholds were chosen on the same scores, "
        "so new samples will do somewhat worse.",
    )


def det(out: Writer, runs: Runs, height_in: float = det_chart.LARGE_IN) -> None:
    curves = {
        name: det_chart.Det(found.evaluation.curve, point=_point(found))
        for name, found in runs.items()
        if found.evaluation
    }
    if curves:
        caption = f"DET curves: errors at every threshold. {det_chart.HOW_TO_READ}"
        out.figure(caption, det_chart.det(curves, height_in))


def _point(found: RunMeasures) -> tuple[charts.Estimate, charts.Estimate] | None:
    return (found.rates["fmr"], found.rates["fnmr"]) if "fmr" in found.rates else None


def _own_det(out: Writer, name: str, found: RunMeasures) -> None:
    """With its band, and the curves that also count failures to enrol and to acquire."""
    assert found.evaluation is not None
    band: DetBand | None = None
    if found.evaluation.curve.non_mated <= BOOTSTRAP_UP_TO:
        confidence = out.plan.analysis.confidence
        band = det_band(*found.matrix.listed(), confidence, distance=found.setup.distance)
    beside = {key: (one.accepts, one.rejects) for key, one in trade_offs(found).items()}
    axes = ("FMR, FAR or GFAR", "FNMR, FRR or GFRR") if beside else ("FMR", "FNMR")
    shown = det_chart.Det(found.evaluation.curve, band, _point(found), axes, beside)
    svg = det_chart.det({"FNMR against FMR": shown}, det_chart.SMALL_IN)
    overlap = ". Without failures to enrol, acquire or compare, they coincide" if beside else ""
    out.figure(f"DET curves of {name} in detail{overlap}", svg)


def _histogram(found: RunMeasures) -> charts.Histogram:
    scores, mates = found.matrix.scores, found.matrix.mate_scores
    edges = bin_edges(scores)
    every, mated = (np.histogram(each, edges)[0] for each in (scores, mates))
    counts = {"Mated": mated.tolist(), "Non-mated": (every - mated).tolist()}
    axis = "Distance" if found.setup.distance else "Similarity"
    return charts.Histogram(edges.tolist(), counts, axis, found.setup.threshold)


def _identification(out: Writer, runs: Runs, scored: Runs) -> None:
    keys = ("rank_miss", "fnir_at_rank", "fpir", "fpir_mates_removed")
    out.say("Each probe's row of scores is one search of the gallery.")
    ranks_used = cells.listed(f"{found.setup.rank} for {name}" for name, found in runs.items())
    out.say(f"A search must put the mate at the plan's rank or better: {ranks_used}.")
    counted_rates(out, "Errors of searches, at each system's rank and threshold", runs, *keys)
    lines = {}
    for name, found in scored.items():
        assert found.evaluation is not None and found.evaluation.searches is not None
        ranks = range(1, min(found.matrix.gallery, _RANKS) + 1)
        misses = (
            found.evaluation.searches.fnir(None, r, out.plan.analysis.confidence) for r in ranks
        )
        lines[name] = {
            rank: charts.Spread(*(1 - (each or 0) for each in (miss.value, miss.high, miss.low)))
            for rank, miss in zip(ranks, misses, strict=True)
        }
    if lines:
        chart = charts.steps({"Mate at this rank or better": lines}, "Rank")
        out.figure("Cumulative match characteristic, with intervals", chart)
    out.table(
        "The open set at other thresholds",
        ["System", "Gallery", "Target FPIR", "Threshold", "FPIR", "FNIR"],
        (
            [name, found.matrix.gallery, percent(at.target), exact(at.threshold),
             cells.rate(at.fpir), cells.rate(at.fnir)]
            for name, found in scored.items()
            for at in found.open_set
        ),
        "l",
        "Here every probe also searches the gallery without its own reference.",
    )  # fmt: skip
    out.here("searches", "binning")
    _binning(out, runs)


def _binning(out: Writer, runs: Runs) -> None:
    layouts = {name: found.run.layout for name, found in runs.items()}
    binned = {
        n: binning(layout, out.plan.analysis) for n, layout in layouts.items() if is_binned(layout)
    }
    if not out.table(
        "Binning",
        ["System", "Binning error", "Searches", "Mean penetration"],
        (
            [
                name,
                cells.rate(found.error),
                found.penetration.count,
                percent(found.penetration.mean),
            ]
            for name, found in binned.items()
        ),
        note="A search reaches the references that share a bin with its probe. A binning error is "
        "a mated search that does not reach its mate, and penetration is the share of the gallery "
        "reached. Muster does not apply the bins: FNIR has these errors only if the matcher's own "
        "scores do.",
    ):
        out.say("No matcher reports bins, so each search is taken to cover the whole gallery.")


def _segments(out: Writer, runs: Runs) -> None:
    keys, smallest = ("fte", "fta", "fnmr", "fmr", "rank_miss"), out.plan.analysis.smallest_group

    def line(part: Segment) -> list[Value]:
        rates = (cells.rate(part.rates[key]) if key in part.rates else cells.NONE for key in keys)
        return [f"{part.field}: {part.group}", part.subjects or cells.MASKED, *rates]

    for name, found in runs.items():
        groups = Counter(part.field for part in found.segments)
        split = [part for part in found.segments if groups[part.field] > 1]
        if groups and not split:
            out.say(f"The groups have too few people to split the results of {name}.")
        out.table(
            f"{name}, by the group of the person who gave the probe",
            ["Group", "People", *(offline_text.RATE_NAMES[key] for key in keys)],
            map(line, split),
            "l",
            f"{cells.merging(smallest)} {cells.masking(smallest)}",
        )
    if lacking := [name for name, found in runs.items() if not found.segments]:
        out.say(f"No demographics came with the samples of {', '.join(lacking)}.")
    out.here("segments")


def _pairs(out: Writer, pairs: list[paired.Paired]) -> None:
    out.table(
        "Differences between systems on the same samples: first minus second",
        ["Systems", "Measure", "First", "Second", "Difference"],
        (
            [
                Cell(pair.first, f"minus {pair.second}"),
                paired.NAMES[pair.measure],
                percent(pair.difference.first.value),
                percent(pair.difference.second.value),
                offline_text.difference_text(pair),
            ]
            for pair in pairs
        ),
        "wwrrw",
        "Rates are over the people enrolled by both. Verdicts are corrected by Holm's method, and "
        "the intervals are widened to agree with them. FAR "
        f"is compared on at most {paired.MOST_IMPOSTOR_TRIALS:,} pairs, of probes drawn at random.",
    )


def _times(out: Writer, runs: Runs) -> None:
    for name, found in runs.items():
        out.table(
            f"{name}, with a gallery of {found.matrix.gallery:,}",
            ["Operation", "Timed", "Mean", "Median", "Minimum", "Maximum", "SD"],
            (
                [TIMED[key], s.count, *map(duration, (s.mean, s.median, s.least, s.most, s.sd))]
                for key, s in found.timings.items()
                if s.count
            ),
            "l",
        )
    out.shown("times")
    enrolment.write(out, runs)
    finalised = any(found.setup.batch for found in runs.values())
    out.shown("finalising", finalised, "No matcher keeps a gallery.", "not applicable")
