"""The cells and tables that the offline sections share."""

from muster_analysis.offline.measures import RunMeasures, Runs
from muster_analysis.offline.results import OfflineResults
from muster_analysis.presentation import cells
from muster_analysis.presentation.model import Cell, Value
from muster_analysis.presentation.offline_text import RATE_NAMES, origin
from muster_analysis.report.writer import Writer
from muster_analysis.stats.wording import exact, percent, share


def eer_cell(found: RunMeasures) -> Cell:
    scored = found.evaluation
    return cells.eer(scored.curve, scored.eer) if scored else cells.UNKNOWN


def counted_rates(out: Writer, caption: str, runs: Runs, *keys: str) -> bool:
    """Each rate with everything that was counted for it."""
    rows: list[list[Value]] = []
    for name, found in runs.items():
        known = [key for key in keys if key in found.rates and found.rates[key].trials]
        for index, key in enumerate(known):
            shown = cells.rate_columns(found.rates[key])
            rows.append([cells.lead(name, index), RATE_NAMES[key], *shown])
    level = f"{percent(out.plan.analysis.confidence)} interval"
    columns = ["System", "Measure", "Rate", level, "Errors", "Trials", "People"]
    return out.table(caption, columns, rows, "ll")


def headline(out: Writer, results: OfflineResults) -> None:
    keys = ("fte", "fta", "fnmr", "fmr")
    out.table(
        "Offline results",
        ["System", "Comparisons", *(RATE_NAMES[key] for key in keys), "EER", "Rank\u00a01"],
        (
            [
                Cell(name, f"{origin(found)}{_threshold(found)}"),
                int(found.matrix.scored.sum()),
                *(
                    cells.rate(found.rates[key]) if key in found.rates else cells.NONE
                    for key in keys
                ),
                eer_cell(found),
                _rank_1(found),
            ]
            for name, found in results.runs.items()
        ),
        "w",
        f"Beneath each rate are its {percent(out.plan.analysis.confidence)} interval and its "
        "counts. FNMR and FMR are at each system's own threshold.",
    )
    lost = {name: found.at_source for name, found in results.runs.items() if found.at_source[0]}
    if lost:
        shares = "; ".join(f"{name}, {share(*counts)}" for name, counts in lost.items())
        out.say(f"Samples lost at source reached no matcher, and are in none of these: {shares}.")
    for name in results.outdated:
        made, step = "run", "Run 'muster offline' again"
        if name in results.to_export:
            made, step = "run on a corpus exported", "Export it again, and run 'muster offline',"
        out.say(
            f"{name} was {made} before the study's latest presentations, corrections or "
            f"consents. {step} to take them in.",
            "warning",
        )
    for name, found in results.runs.items():
        if found.evaluation and found.evaluation.curve.looks_reversed:
            out.say(f"The scores of {name} look reversed. Check 'scores' in the plan.", "bad")


def _threshold(found: RunMeasures) -> str:
    threshold = found.setup.threshold
    return "" if threshold is None else f"\nthreshold {exact(threshold)}"


def _rank_1(found: RunMeasures) -> str:
    searches = found.evaluation.searches if found.evaluation else None
    return percent(searches.cmc()[0]) if searches else "–"
