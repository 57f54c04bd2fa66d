"""Numbers as the cells of a table. An unknown value is shown as unknown, never as 0."""

import math
from collections.abc import Iterable, Mapping
from datetime import datetime

from muster_analysis.presentation.model import Cell, Value
from muster_analysis.stats.bootstrap import EerInterval
from muster_analysis.stats.det import DetCurve
from muster_analysis.stats.intervals.methods import METHODS
from muster_analysis.stats.rates import Rate
from muster_analysis.stats.summaries import Summary
from muster_analysis.stats.wording import exact, number, percent, span, words
from muster_analysis.study import NAMES, Breakdown, JudgedClaim
from muster_station.plan.model import Analysis

UNKNOWN = Cell("unknown", tone="muted")
WITHHELD = Cell("Withheld", tone="muted")
MASKED = Cell("masked", tone="muted")
NONE = Cell("–", tone="muted")
MEASURES = NAMES | {"enrolment_s": "Enrolment time", "recognition_s": "Recognition time"}
SUMMARY_COLUMNS = ("Count", "Mean", "Median", "Minimum", "Maximum", "SD")


def lead(text: str, index: int) -> Cell:
    """A label that several rows share. It is repeated in grey, since a page may break there."""
    return Cell(text, tone="muted" if index else "")


def interval_heading(analysis: Analysis) -> str:
    return f"{percent(analysis.confidence, 6)} {'interval' if analysis.sides == 2 else 'bound'}"


def interval_method(analysis: Analysis, sides: int) -> list[str]:
    """The plan's method, its formula, and where it fails."""
    method, tail = METHODS[analysis.method], (1 - analysis.confidence) / sides
    kind = "two-sided interval" if sides == 2 else "upper bound"
    return [
        f"Each rate has a {percent(analysis.confidence, 6)} {kind}. Method: {method.name}. Take k "
        f"errors in N trials, p = k/N and q = {tail:.6g}. {method.formula}",
        "Where no error was seen, the upper limit is the result: 0% is not shown to be the true "
        "rate. The intervals hold for people like those tested, under the conditions tested. "
        f"{method.weakness}",
    ]


def limits(low: float | None, high: float | None, sides: int = 2) -> str:
    if low is None or high is None:
        return ""
    start, end = span(low, high)
    if sides == 1:
        return end if end.startswith("over") else f"at most {end}"
    return f"{start if start.startswith('under') else start.removesuffix('%')} to {end}"


def missed(differences: Mapping[str, float | None]) -> str:
    """What goes with "no difference found". The keys are those of the rates."""
    sizes = [f"{number(100 * d, 2)} points in {NAMES[key]}" for key, d in differences.items() if d]
    if not sizes:
        return ""
    return f"The study could have missed differences of up to {listed(sizes)}."


def rate(found: Rate | None, link: str = "") -> Cell:
    """The value, over its interval and its counts. None is a masked rate."""
    if found is None:
        return MASKED
    if not found.trials:
        return UNKNOWN
    detail = f"{limits(found.low, found.high, found.sides)}\n{found.errors:,} of {found.trials:,}"
    return Cell(percent(found.value), detail, link, behind=found)


def short_rate(found: Rate | None) -> Cell:
    """The same on two lines, for a wide column."""
    if found is None or not found.trials:
        return rate(found)
    detail = f"{limits(found.low, found.high, found.sides)}; {found.errors:,}/{found.trials:,}"
    return Cell(percent(found.value), detail, behind=found)


def rate_columns(found: Rate | None) -> list[Value]:
    """The same over five columns: value, interval, errors, trials and subjects."""
    if found is None:
        return [MASKED, "", "", "", ""]
    if not found.trials:
        return [UNKNOWN, NONE, NONE, 0, 0]
    value = Cell(percent(found.value), behind=found)
    interval = limits(found.low, found.high, found.sides)
    return [value, interval, found.errors, found.trials, found.subjects]


def eer(curve: DetCurve, found: EerInterval | None) -> Cell:
    return Cell(percent(curve.eer), limits(found.low, found.high) if found else "")


def threshold(curve: DetCurve, level: float | None) -> str:
    """With enough digits that the printed threshold gives the same counts."""
    if level is None or math.isinf(level):
        return "rejecting all"
    return f"threshold {exact(curve.rounded(level))}"


def share(part: int, whole: int) -> Cell:
    """A plain count, which estimates nothing and so has no interval."""
    return Cell(f"{part:,} ({percent(part / whole)})" if part else "0") if whole else NONE


def summary(found: Summary | None) -> list[Cell]:
    """Fits `SUMMARY_COLUMNS`. None is a masked summary."""
    if found is None:
        return [MASKED, *(Cell("") for _ in SUMMARY_COLUMNS[1:])]
    values = (found.mean, found.median, found.least, found.most, found.sd)
    decimals = 2 if abs(found.most or 0) >= 1 else 6  # A quality may lie between 0 and 0.01.
    # Three digits, or these decimals, whichever are fewer. Rounding to both would err.
    shown = (
        v if v is None or abs(v) >= 10 ** (2 - decimals) else round(v, decimals) for v in values
    )
    return [Cell(f"{found.count:,}"), *(NONE if v is None else Cell(number(v)) for v in shown)]


def p_value(p: float | None) -> str:
    if p is None or p < 0.001:
        return "no test" if p is None else "p < 0.001"
    at_a_usual_level = number(p, 2) in ("0.01", "0.05", "0.1")  # More digits tell which side.
    return f"p = {number(p, 4 if at_a_usual_level else 2)}"


def claim(judged: JudgedClaim) -> str:
    text = f"{judged.system}: {NAMES[judged.claim.measure]} below {percent(judged.claim.below, 6)}"
    mark = "withdrawn" if judged.withdrawn else "set"
    return f"{text} ({mark} after outcomes)" if judged.changed_after_outcomes else text


def tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{words(key)} ({count:,})" for key, count in counts.items())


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
        f"A figure is masked if it, or the total minus the figures shown, would rest on fewer than "
        f"{smallest:,} people."
    )


def masking_in(breakdown: Breakdown, analysis: Analysis) -> str:
    """It says how to get back a large group that is masked for the sake of a few who declined."""
    text = masking(analysis.smallest_group)
    if not (breakdown.grouping.no_answer & breakdown.hidden("frr")):
        return text
    if not analysis.cover_declined:
        return f"{text} The plan exempts those who gave no answer: the total may give them away."
    text += " That also covers those who gave no answer, unless analysis.cover_declined is false."
    return text


def listed(items: Iterable[str]) -> str:
    *others, last = [*items] or [""]
    return f"{', '.join(others)} and {last}" if others else last
