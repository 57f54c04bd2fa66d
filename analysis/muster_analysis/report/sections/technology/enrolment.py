"""The time to enrol, against the size of the gallery (6.3.6.8)."""

from muster_analysis.offline.growth import growth
from muster_analysis.offline.measures import Runs
from muster_analysis.offline.timings import duration
from muster_analysis.presentation import cells
from muster_analysis.report.writer import Writer
from muster_analysis.stats.wording import percent


def write(out: Writer, runs: Runs) -> None:
    confidence = out.plan.analysis.confidence
    trends = {
        name: t for name, found in runs.items() if (t := growth(found.run.layout, confidence))
    }
    out.table(
        "The time to enrol, by the size of the gallery so far",
        ["System", "References made before", "Timed", "Mean", "Median"],
        (
            [
                cells.lead(name, index),
                f"{a:,} to {b:,}",
                s.count,
                duration(s.mean),
                duration(s.median),
            ]
            for name, trend in trends.items()
            for index, ((a, b), s) in enumerate(trend.by_size.items())
        ),
        "ll",
        "Muster hands a matcher no gallery at enrolment, so it can search only what it kept.",
    )
    out.bullets(
        f"{name}: each earlier reference changes the time to enrol by {_signed(trend.slope_s)} "
        f"({percent(confidence)} interval {_signed(trend.low_s)} to {_signed(trend.high_s)}). "
        + (
            "It grows, as with a search for duplicates, so quote it with the gallery's size."
            if trend.low_s > 0
            else "That is no sign of a search for duplicates."
        )
        for name, trend in trends.items()
    )
    out.here("enrolment_growth")


def _signed(seconds: float) -> str:
    return f"{'-' if seconds < 0 else '+'}{duration(abs(seconds))}"
