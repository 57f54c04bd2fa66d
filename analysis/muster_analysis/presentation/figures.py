"""The charts of results that both the window and the report show.

Each function yields one figure, or none if there is nothing to draw.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import polars as pl

from muster_analysis.presentation import cells, charts, det_chart
from muster_analysis.presentation.model import Figure
from muster_analysis.presentation.tables.conditions import PLAIN, Naming
from muster_analysis.presentation.tables.conduct import quantity_name
from muster_analysis.presentation.tables.differentials import Named
from muster_analysis.study import JudgedClaim, RoomQuantity, SearchResults, SystemResults
from muster_analysis.study.breakdown import TIMES

_MOST_RANKS = 20
_MOST_LINES = 45
_STRETCHES = 120


def det(
    systems: Iterable[SystemResults], height_in: float = det_chart.LARGE_IN, *, banded: bool = True
) -> Iterator[Figure]:
    """One chart for the systems that verify, and one for those that search.

    Only a lone curve can be `banded`, since several bands would hide the curves.
    """
    drawn = [(system, curve) for system in systems if (curve := system.curve)]
    for axes in dict.fromkeys(curve.axes for _, curve in drawn):
        alike = [(system, curve) for system, curve in drawn if curve.axes == axes]
        curves = {}
        for system, curve in alike:
            x, y = (system.rates[name.casefold()] for name in axes)
            band = curve.band if banded and len(alike) == 1 else None
            curves[system.label] = det_chart.Det(curve.det, band, (x, y), axes)
        title = "DET curves" if len(alike) > 1 else f"DET curve of {alike[0][0].label}"
        caption = f"{title} before any retry. {det_chart.HOW_TO_READ}"
        yield Figure(caption, det_chart.det(curves, height_in))


def cmc(found: Mapping[str, SearchResults]) -> Iterator[Figure]:
    def curve(one: SearchResults) -> dict[int, charts.Spread]:
        points = {n: charts.Spread(v, None, None) for n, v in enumerate(one.cmc[:_MOST_RANKS], 1)}
        for rank, missed in one.beyond_rank.items():
            if rank in points and missed.low is not None and missed.high is not None:
                points[rank] = charts.Spread(points[rank].value, 1 - missed.high, 1 - missed.low)
        return points

    if found:
        lines = {"Mates found by this rank": {label: curve(one) for label, one in found.items()}}
        caption = "Cumulative match (CMC) of first searches. Ties count against the mate"
        yield Figure(caption, charts.steps(lines, "Rank"))


def differentials(fields: Sequence[Named]) -> Iterator[Figure]:
    """Of one system: each group's rates, beneath those of everyone."""
    compared = [f for f in fields if any(m.range is not None for m in f.found.measures.values())]
    if not compared:
        return
    system, whole = compared[0].system, compared[0].found.measures
    keys = [key for key in whole if key not in TIMES and whole[key].whole.trials]
    names = ["Everyone"]
    lines: dict[str, list[charts.Estimate | None]] = {key: [whole[key].whole] for key in keys}
    for named in compared:
        measures = named.found.measures
        shown = [g for g in named.found.subjects if any(g in measures[k].groups for k in keys)]
        if len(names) + len(shown) < _MOST_LINES:
            names += [f"{named.title.capitalize()}:", *(f"{named.labels[g]} " for g in shown)]
            for key in keys:
                groups = map(measures[key].groups.get, shown)
                lines[key] += [None, *(group.figure if group else None for group in groups)]
    panels = {cells.MEASURES[key]: estimates for key, estimates in lines.items()}
    caption = f"{system.label}: rates by group, with their intervals. Masked groups are left out"
    yield Figure(caption, charts.intervals(names, panels))


def by_level(systems: Sequence[SystemResults], naming: Naming = PLAIN) -> Iterator[Figure]:
    """FRR and FAR under each level, with a panel for each system."""
    for key in ("frr", "far"):
        found: dict[str, dict[str, dict[str, charts.Estimate | None]]] = {}
        for system in systems:
            for by in map(system.by, (*system.varied, *system.crossed_conditions)):
                names, levels = naming.groups(by), found.setdefault(naming.title(by), {})
                for group in by.groups:
                    if (rate := group.rates[key]) and rate.trials:
                        levels.setdefault(names[group.label], {})[system.label] = rate
        lines: list[tuple[str, dict[str, charts.Estimate | None]]] = []
        for title, levels in found.items():
            if levels and len(lines) + len(levels) < _MOST_LINES:
                lines += [(f"{title}:", {}), *((f"{name} ", own) for name, own in levels.items())]
        shown = [s.label for s in systems if any(s.label in own for _, own in lines)]
        for first in range(0, len(shown), 4):
            panels = {
                name: [own.get(name) for _, own in lines] for name in shown[first : first + 4]
            }
            yield Figure(
                f"{cells.MEASURES[key]} under each level. Arrows mark longer intervals",
                charts.intervals([name for name, _ in lines], panels, alike=True),
            )


def wald(claims: Iterable[JudgedClaim]) -> Iterator[Figure]:
    tests = {cells.claim(c): c.sequential for c in claims if c.sequential and c.sequential.steps}
    if tests:
        caption = "Wald's sequential test, which stops when the path reaches a line"
        yield Figure(caption, charts.wald(tests))


def room(quantities: Iterable[RoomQuantity]) -> Iterator[Figure]:
    if read := {quantity_name(q): _trace(q) for q in quantities if q.readings.height}:
        yield Figure("The room over time (UTC)", charts.over_time(read))


def _trace(found: RoomQuantity) -> charts.Trace:
    readings, value = found.readings, pl.col("value")
    span = readings["time"][-1] - readings["time"][0]
    step = f"{max(round(span.total_seconds() / _STRETCHES), 1)}s"
    stretches = readings.group_by_dynamic("time", every=step, label="datapoint").agg(
        least=value.min(), mean=value.sort().mean(), most=value.max()
    )
    least, mean, most = (stretches[name].to_numpy() for name in ("least", "mean", "most"))
    return charts.Trace(stretches["time"].to_list(), least, mean, most, found.limits_to_draw)
