"""The charts of results that both the window and the report show.

Each function yields one figure, or none if there is nothing to draw.
"""

from collections.abc import Iterable, Iterator, Mapping

import polars as pl

from muster_analysis.presentation import cells, charts
from muster_analysis.presentation.model import Figure
from muster_analysis.presentation.tables.conduct import quantity_name
from muster_analysis.study import JudgedClaim, RoomQuantity, SearchResults, SystemResults

_MOST_RANKS = 20
_STRETCHES = 120


def det(systems: Iterable[SystemResults]) -> Iterator[Figure]:
    curves = {}
    for system in systems:
        if curve := system.curve:
            x, y = (system.rates[name.casefold()] for name in curve.axes)
            curves[system.label] = charts.Det(curve.det, curve.band, (x, y), curve.axes)
    if curves:
        yield Figure(f"DET curves of first comparisons, {charts.DET_AXES}", charts.det(curves))


def cmc(found: Mapping[str, SearchResults]) -> Iterator[Figure]:
    def curve(one: SearchResults) -> dict[int, charts.Spread]:
        points = {n: charts.Spread(v, None, None) for n, v in enumerate(one.cmc[:_MOST_RANKS], 1)}
        for rank, missed in one.beyond_rank.items():
            if rank in points and missed.low is not None and missed.high is not None:
                points[rank] = charts.Spread(points[rank].value, 1 - missed.high, 1 - missed.low)
        return points

    if found:
        lines = {"Mates found by this rank": {label: curve(one) for label, one in found.items()}}
        caption = "CMC of first searches. Ties count against the mate"
        yield Figure(caption, charts.steps(lines, "Rank"))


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
