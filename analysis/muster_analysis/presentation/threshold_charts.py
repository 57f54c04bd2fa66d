"""The charts of error rates against the threshold."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from matplotlib import figure as mpl
from matplotlib.ticker import PercentFormatter

from muster_analysis.presentation.drawing import (
    BLUE,
    INK,
    ORANGE,
    axis_unit,
    chart,
    label,
    legend,
    panels,
)
from muster_analysis.presentation.model import Figure
from muster_analysis.study import SystemResults
from muster_analysis.study.measures.by_threshold import RatesByThreshold, by_threshold
from muster_station.plan.systems import SystemPlan

_PANELS_A_FIGURE = 12
_Panels = Mapping[tuple[str, str], tuple[RatesByThreshold, SystemPlan]]
"""By the system's label, and the name of the visit and level."""


def against_threshold(systems: Iterable[SystemResults]) -> Iterator[Figure]:
    found = [
        ((system.label, f"visit {one.visit}, {one.level}".rstrip(", ")), (one, system.plan))
        for system in systems
        for one in by_threshold(system.selection)
    ]
    caption = "FNMR and FMR of first comparisons against the threshold, with their trials"
    for first in range(0, len(found), _PANELS_A_FIGURE):
        yield Figure(caption, _drawn(dict(found[first : first + _PANELS_A_FIGURE])))


@chart
def _drawn(shown: _Panels) -> mpl.Figure:
    across = 2 if len(shown) <= 2 else 4 if len(shown) % 4 == 0 else 3
    figure, drawn = panels(len(shown), across, 1.1, between_in=0.42, below_in=0.6, legend_in=0.18)
    for axes, ((system, part), (rates, plan)) in zip(drawn, shown.items(), strict=True):
        unit = axis_unit([rates.thresholds[0], rates.thresholds[-1], plan.threshold or 0])
        x = np.divide(rates.thresholds, unit)
        # A score equal to the threshold matches, so the rates change just beyond each score.
        steps = "steps-post" if plan.scores == "distance" else "steps-pre"
        axes.plot(x, rates.fnmr, color=BLUE, drawstyle=steps, label="FNMR", clip_on=False)
        axes.plot(x, rates.fmr, "--", color=ORANGE, drawstyle=steps, label="FMR", clip_on=False)
        if plan.threshold is not None:
            axes.axvline(plan.threshold / unit, color=INK, ls=":", lw=0.9, label="Threshold in use")
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.locator_params("x", nbins=4)
        scale = "" if unit == 1 else f"\nIn units of {unit:g}"
        counts = f"{rates.mated:,} genuine, {rates.non_mated:,} impostor"
        axes.set(ylim=(0, 1), xlabel=f"{part.capitalize()}\n{counts}{scale}")
        axes.set_title(label(system, 72 // across))
    legend(figure)
    return figure
