"""The charts of `muster scores`, as SVG, PDF or PNG files."""

import inspect
import io
from collections.abc import Callable, Mapping

import numpy as np
from matplotlib.figure import Figure

from muster_analysis.presentation import charts, det_chart
from muster_analysis.presentation.drawing import house_style, label
from muster_analysis.scores import Evaluation
from muster_analysis.stats.summaries import bin_edges
from muster_station.errors import MusterError

Systems = Mapping[str, Evaluation]

_MOST_RANKS = 20
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def as_file(chart: str, systems: Systems, form: str, creator: str) -> bytes:
    data = io.BytesIO()
    with house_style():
        figure = {"det": _det, "distributions": _distributions, "cmc": _cmc}[chart](systems)
        metadata = {"Creator": creator, **_UNDATED.get(form, {})}
        figure.savefig(data, format=form, dpi=300, bbox_inches="tight", metadata=metadata)
    return data.getvalue()


def _det(systems: Systems) -> Figure:
    curves, detectors = {}, []
    for name, found in systems.items():
        curves[label(name)] = found.curve
        detectors.append(found.is_detector)
        if found.attacks and found.attacks.curve and not detectors[-1]:
            curves[f"{label(name)}, attacks"] = found.attacks.curve
    across = "FMR, or IAPMR for attacks" if len(curves) > len(systems) else "FMR"
    axes = ("APCER of all attacks", "BPCER") if all(detectors) else (across, "FNMR")
    (name, first), *others = curves.items()
    beside = {other: (curve.fmr, curve.fnmr) for other, curve in others}
    shown = det_chart.Det(first, axes=axes, beside=beside)
    return _drawn(det_chart.det, {name: shown})


def _distributions(systems: Systems) -> Figure:
    shown = {}
    for name, found in systems.items():
        data, attacks = found.comparisons, found.comparisons.attacks
        kinds = {"Mated": data.scores[data.mated], "Non-mated": data.scores[~data.mated]}
        if found.is_detector:
            kinds = {"Bona fide": kinds["Mated"]}
        if attacks:
            kinds["Attacks"] = attacks.scores
        kinds = {kind: scores[np.isfinite(scores)] for kind, scores in kinds.items()}
        if not (every := np.concatenate([*kinds.values()])).size:
            raise MusterError(f"{name} has no finite score to draw.")
        edges, axis = bin_edges(every), "Distance" if data.distance else "Score"
        counts = {kind: np.histogram(own, edges)[0].tolist() for kind, own in kinds.items()}
        shown[name] = charts.Histogram(edges.tolist(), counts, axis, found.threshold)
    return _drawn(charts.histograms, shown)


def _cmc(systems: Systems) -> Figure:
    lines = {}
    for name, found in systems.items():
        if found.searches is None:
            raise MusterError(
                f"{name} has no CMC to draw. That needs a label for each probe (--probe-column), "
                "and every probe to have met several references."
            )
        shares = enumerate(found.searches.cmc()[:_MOST_RANKS], 1)
        lines[name] = {rank: charts.Spread(share, None, None) for rank, share in shares}
    return _drawn(charts.steps, {"Mates found by this rank": lines}, "Rank")


def _drawn(chart: Callable[..., str], *shown: object) -> Figure:
    """The report's own chart, as a figure and not yet as SVG."""
    figure: Figure = inspect.unwrap(chart)(*shown)
    return figure
