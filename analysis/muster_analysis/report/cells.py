"""Numbers as the report prints them. What is unknown says so, and is never 0."""

import math
from collections.abc import Iterable, Mapping
from datetime import datetime

from muster_analysis.report.document import Cell
from muster_analysis.stats.bootstrap import EerInterval
from muster_analysis.stats.det import DetCurve
from muster_analysis.stats.rates import Rate
from muster_analysis.stats.summaries import Summary
from muster_analysis.stats.wording import exact, percent
from muster_analysis.stats.wording import number as number
from muster_analysis.stats.wording import words as words

UNKNOWN = Cell("unknown", tone="muted")
WITHHELD = Cell("Withheld", tone="muted")
MASKED = Cell("masked", tone="muted")
NONE = Cell("–", tone="muted")
SUMMARY_COLUMNS = ("Count", "Mean", "Median", "Least", "Most", "SD")


def lead(text: str, index: int) -> Cell:
    """The label of some rows. It is repeated faintly, since a page may break among them."""
    return Cell(text, tone="muted" if index else "")


def interval(rate: Rate, digits: int = 3) -> str:
    """`digits` are those of the lower limit. The upper one matters more, and keeps three."""
    if rate.sides == 1:
        return f"at most {percent(rate.high)}"
    return f"{percent(rate.low, digits).removesuffix('%')} to {percent(rate.high)}"


def rate(found: Rate | None, link: str = "") -> Cell:
    """The value, over its interval and its counts. None is a masked rate."""
    if found is None:
        return MASKED
    if not found.trials:
        return UNKNOWN
    detail = f"{interval(found, 2)}\n{found.errors:,} of {found.trials:,}"
    return Cell(percent(found.value), detail, link)


def short_rate(found: Rate | None) -> Cell:
    """The same on two lines, for a wide column."""
    if found is None or not found.trials:
        return rate(found)
    return Cell(percent(found.value), f"{interval(found, 2)}; {found.errors:,}/{found.trials:,}")


def eer(curve: DetCurve, found: EerInterval | None) -> Cell:
    limits = f"{percent(found.low, 2).removesuffix('%')} to {percent(found.high)}" if found else ""
    return Cell(percent(curve.eer), limits)


def threshold(curve: DetCurve, level: float | None) -> str:
    """As printed, it gives the same counts."""
    if level is None or math.isinf(level):
        return "rejecting all"
    return f"threshold {exact(curve.rounded(level))}"


def share(part: int, whole: int) -> Cell:
    """A plain count, which estimates nothing and so has no interval."""
    return Cell(f"{part:,} ({percent(part / whole)})" if part else "0") if whole else NONE


def summary(found: Summary) -> list[Cell]:
    """Fits `SUMMARY_COLUMNS`."""
    values = (found.mean, found.median, found.least, found.most, found.sd)
    decimals = 2 if abs(found.most or 0) >= 1 else 6  # A quality may lie between 0 and 0.01.
    return [
        Cell(f"{found.count:,}"),
        *(NONE if v is None else Cell(number(round(v, decimals))) for v in values),
    ]


def p_value(p: float | None) -> str:
    return "no test" if p is None else "p < 0.001" if p < 0.001 else f"p = {number(p, 2)}"


def day(time: datetime | str) -> str:
    time = datetime.fromisoformat(time) if isinstance(time, str) else time
    return time.date().isoformat()


def computer(host: Mapping[str, object]) -> str:
    memory = f", {host['memory_gib']} GiB" if "memory_gib" in host else ""
    return f"{host.get('os')}, {host.get('processor')}, {host.get('cores')} cores{memory}"


def merging(smallest: int) -> str:
    return (
        f"Groups of fewer than {smallest:,} people are merged, if need be with the next smallest."
    )


def masking(smallest: int) -> str:
    return (
        f"A figure is masked if it, or the total less the figures shown, would rest on fewer than "
        f"{smallest:,} people."
    )


def listed(items: Iterable[str]) -> str:
    *others, last = [*items] or [""]
    return f"{', '.join(others)} and {last}" if others else last
