"""Which systems stood at which post, and how long subjects waited there."""

import polars as pl

from muster_analysis.presentation.model import Value
from muster_analysis.report.sections.source import ScenarioSource
from muster_analysis.report.writer import Writer


def write(out: Writer, source: ScenarioSource) -> None:
    waits = source.frames.events.filter(kind="waited")
    rows: list[list[Value]] = []
    for name, post in out.plan.posts.items():
        if systems := list(filter(source.may_see, post.systems)):
            own = waits.filter(pl.col("system").is_in(systems))["value"]
            waited_s = own.cast(pl.Float64).drop_nulls()
            times = (waited_s.median(), waited_s.max())
            shown = [f"{time_s:,.0f}" if isinstance(time_s, float) else "–" for time_s in times]
            rows.append([out.name("post", name), ", ".join(systems), f"{len(own):,}", *shown])
    if rows:
        out.table(
            "Posts, and the waits for them",
            ["Post", "Systems", "Waits", "Median (s)", "Longest (s)"],
            rows,
            "lwrrr",
            "A wait runs from when a subject was sent to the post until their badge was scanned.",
        )
