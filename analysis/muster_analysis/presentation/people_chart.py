"""Each person's mated against non-mated scores, so that the few who cause most errors show."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.figure import Figure as Drawing

from muster_analysis.presentation.drawing import BLUE, MUTED, ORANGE, chart, label, legend, panels
from muster_analysis.presentation.model import Figure
from muster_analysis.review.people import People

_MOST_NAMED = 4
_CAPTION = "Each person's mean mated and non-mated score. A larger mark has more errors"


def figure(found: Sequence[People], *, named: bool) -> Iterator[Figure]:
    """A report's readers get no pseudonyms."""
    if drawn := [people for people in found if people.rows.height]:
        yield Figure(_CAPTION, _draw(drawn, named))


@chart
def _draw(found: Sequence[People], named: bool) -> Drawing:
    drawing, every = panels(len(found), 2, 1.9, between_in=0.75, left_in=0.6, legend_in=0.22)
    for axes, people in zip(every, found, strict=True):
        x, y, errors = (people.rows[name].to_numpy() for name in ("non_mated", "mated", "errors"))
        erred, size = errors > 0, 12 + 70 * errors / max(errors.max(), 1)
        axes.scatter(x[~erred], y[~erred], 9, BLUE, alpha=0.6, linewidths=0, label="No error")
        style = {"marker": "D", "facecolors": "none", "edgecolors": ORANGE, "linewidths": 0.9}
        axes.scatter(x[erred], y[erred], size[erred], label="In an error", **style)  # type: ignore[arg-type]
        if people.threshold is not None:
            axes.axhline(people.threshold, color=MUTED, lw=0.8, ls="--", label="Threshold")
        axes.margins(0.17)
        worst = np.flatnonzero(erred)[: _MOST_NAMED if named else 0]
        for turn, at in enumerate(sorted(worst, key=lambda at: -y[at])):
            name = f"{label(people.rows['subject'][int(at)], 16)} ({errors[at]})"
            offset = (0, -13 if turn % 2 else 7)  # Neighbours' names take opposite sides.
            axes.annotate(name, (x[at], y[at]), offset, textcoords="offset points", ha="center")
        axes.set(title=label(people.name), xlabel="Non-mated", ylabel="Mated")
    legend(drawing)
    return drawing
