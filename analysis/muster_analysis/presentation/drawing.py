"""What all charts share: their look, their grid of panels, and their SVG.

Series differ in marker and dashes as well as in Okabe and Ito's colours, so that they read
with any colour vision and in greyscale.
"""

import hashlib
import io
import math
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

P = ParamSpec("P")

WIDTH_IN = 6.7
INK, MUTED, RULE = "#1b2430", "#566170", "#e1e5ea"
BLUE, ORANGE = "#0072b2", "#d55e00"
ROLES = {INK: "text", MUTED: "muted", RULE: "border", BLUE: "accent", "#ffffff": "surface"}
"""The colours that a window replaces with those of its theme, by the theme's names for them."""
_COLOURS = (BLUE, ORANGE, "#009e73", INK, "#cc79a7", "#e69f00", "#56b4e9")
_DASHES = ("-", "--", "-.", ":")
_MARKERS = "os^Dv*PX"
_FONTS = "'Noto Sans', 'Segoe UI', 'Helvetica Neue', Arial, 'DejaVu Sans', sans-serif"
_BEFORE_ID = re.compile(r' id="|href="#|url\(#')
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "muster",
    "text.parse_math": False,
    "font.family": "DejaVu Sans",
    "font.size": 7.5,
    "text.color": INK,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 8.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": RULE,
    "grid.linewidth": 0.5,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.bottom": False,
    "ytick.left": False,
    "xtick.major.pad": 0,
    "ytick.major.pad": 0,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "hatch.linewidth": 0.5,
    "timezone": "UTC",
}


def chart(draw: Callable[P, Figure]) -> Callable[P, str]:
    """Draws in the report's style, whatever the user's own settings, and gives the SVG."""

    @wraps(draw)
    def drawn(*args: P.args, **kwargs: P.kwargs) -> str:
        with house_style():
            return _svg(draw(*args, **kwargs))

    return drawn


@contextmanager
def house_style() -> Iterator[None]:
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        # Text stays text in the SVG, so the reader's fonts supply what this one lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
        yield


def series(index: int) -> dict[str, Any]:
    return {
        "color": _COLOURS[index % len(_COLOURS)],
        "linestyle": _DASHES[index % len(_DASHES)],
        "marker": _MARKERS[index % len(_MARKERS)],
    }


def label(text: str, longest: int = 34) -> str:
    """The user's text on one line, with nothing that XML forbids."""
    line = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    # The end is kept, since that is where two periods or versions of a system differ.
    return line if len(line) <= longest else f"{line[: longest - 11]}…{line[-10:]}"


def axis_unit(values: Sequence[float]) -> float:
    """A power of ten for values so large that Matplotlib's own arithmetic would overflow."""
    largest = max(map(abs, values))
    return 10.0 ** math.floor(math.log10(largest)) if largest > 1e100 else 1.0


def panels(
    count: int,
    columns: int,
    height_in: float,
    *,
    left_in: float = 0.55,
    right_in: float = 0.15,
    between_in: float = 0.62,
    below_in: float = 0.42,
    legend_in: float = 0.0,
) -> tuple[Figure, list[Axes]]:
    """Placed by arithmetic, since a layout engine would draw everything twice."""
    columns = min(columns, count)
    above_in = 0.24
    row_in = above_in + height_in + below_in
    whole_in = math.ceil(count / columns) * row_in + legend_in
    width_in = (WIDTH_IN - left_in - right_in - (columns - 1) * between_in) / columns
    figure = Figure((WIDTH_IN, whole_in), dpi=72)
    FigureCanvasSVG(figure)
    for index in range(count):
        row, column = divmod(index, columns)
        x_in = left_in + column * (width_in + between_in)
        y_in = whole_in - row * row_in - above_in - height_in
        axes = figure.add_axes(
            (x_in / WIDTH_IN, y_in / whole_in, width_in / WIDTH_IN, height_in / whole_in)
        )
        axes.xaxis.set_label_coords(0.5, -0.2 / height_in)
        axes.yaxis.set_label_coords(-0.4 / width_in, 0.5)
        axes.locator_params(nbins=5)
    return figure, figure.axes


def legend(figure: Figure, columns: int = 4) -> None:
    """Draws one legend beneath all the panels, with each label once."""
    found = {
        name: handle
        for axes in figure.axes
        for handle, name in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if found:
        figure.legend(
            found.values(), found, loc="lower center", ncols=columns, borderpad=0, handlelength=2.8
        )


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    FigureCanvasSVG(figure).print_svg(text, metadata=unsigned)  # type: ignore[no-untyped-call]
    svg = "<svg" + text.getvalue().partition("<svg")[2]
    svg = re.sub(r'<g id="[^"]*"', "<g", svg).replace("'DejaVu Sans'", _FONTS)
    # Charts share one HTML page, where each id must be unique.
    own = hashlib.sha256(svg.encode()).hexdigest()[:6]
    return re.sub(r"<[^>]*>", lambda tag: _BEFORE_ID.sub(rf"\g<0>f{own}", tag[0]), svg)
