"""What the Offline page shows, as text. It is made off the GUI thread."""

from dataclasses import dataclass
from pathlib import Path

from muster_analysis.offline import paired
from muster_analysis.offline.measures import RunMeasures
from muster_analysis.offline.results import OfflineResults
from muster_analysis.presentation import offline_text
from muster_analysis.stats.wording import describe, percent
from muster_app.gui.widgets.table import IconCell
from muster_app.operations import offline

COLUMNS = ("System", "Comparisons", "FTE", "FTA", "FNMR", "FMR", "EER", "Samples")
_MOST_NOTES = 200


@dataclass(frozen=True)
class RunLine:
    cells: list[object]
    details: list[tuple[str, str]]
    run_id: str
    errors: dict[str, str]
    """The key of each rate that has errors, by its label in `details`."""


@dataclass(frozen=True)
class RunList:
    lines: dict[str, RunLine]
    outdated: list[str]
    to_export: list[str]
    unfinished: bool
    stored: list[str]
    """The systems that have samples of their own."""


def load(folder: Path) -> RunList:
    results, stored, unfinished = offline.latest(folder)
    lines = {name: _line(name, found, results) for name, found in results.runs.items()}
    return RunList(lines, results.outdated, results.to_export, unfinished, stored)


def _line(name: str, found: RunMeasures, results: OfflineResults) -> RunLine:
    rates = (found.rates.get(key) for key in ("fte", "fta", "fnmr", "fmr"))
    cells: list[object] = [
        IconCell(name, "warning") if name in results.outdated else name,
        f"{int(found.matrix.scored.sum()):,}",
        *(percent(rate.value) if rate else "–" for rate in rates),
        percent(found.evaluation.curve.eer if found.evaluation else None),
        offline_text.origin(found),
    ]
    details = [
        *offline_text.overview(found).items(),
        *(("Threshold", f"{t:g}") for t in [found.setup.threshold] if t is not None),
        *(
            (label, describe(rate))
            for key, label in offline_text.RATE_NAMES.items()
            if (rate := found.rates.get(key)) and rate.trials
        ),
        *(
            (
                paired.NAMES[p.measure],
                f"{p.first} less {p.second}: {offline_text.difference_text(p)}",
            )
            for p in results.pairs
            if name in (p.first, p.second)
        ),
        *offline_text.mean_times(found).items(),
    ]
    notes = [("Note", note) for note in offline_text.notes(found, _MOST_NOTES)]
    named = offline_text.RATE_NAMES.items()
    erred = {label: key for key, label in named if key in found.rates and found.rates[key].errors}
    return RunLine(cells, details + notes, found.run.id, erred)
