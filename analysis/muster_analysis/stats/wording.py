"""Numbers in words, the same in every output."""

import math

import numpy as np

from muster_analysis.stats.rates import Rate


def percent(value: float | None, digits: int = 3) -> str:
    """Significant digits, never an exponent, and 0% or 100% only where that is exact."""
    if value is None:
        return "unknown"
    while True:
        text = np.format_float_positional(100 * value, digits, fractional=False, trim="-")
        if text != "100" or value >= 1 or digits > 16:
            return f"{text}%"
        digits += 1


def number(value: float | None, digits: int = 3) -> str:
    """Significant digits, but no whole number is rounded to tens unless it needs an exponent."""
    if value is None:
        return "unknown"
    if value and not 1e-15 < abs(value) < 1e15:
        return f"{value:.{digits}g}"
    if abs(value) >= 10 ** (digits - 1):
        return f"{value:,.0f}"
    return np.format_float_positional(value, digits, fractional=False, trim="-")


def exact(value: float) -> str:
    """Every digit, as for a threshold that someone will type in."""
    return repr(float(value)).removesuffix(".0")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def words(key: str) -> str:
    return key.replace("_", " ")


def share(part: int, whole: int) -> str:
    return f"{percent(part / whole)} ({part:,} of {whole:,})" if whole else "unknown"


def span(low: float, high: float) -> tuple[str, str]:
    """An interval's limits, each to about a hundredth of its width, and to two digits or more."""
    width = math.log10(high - low) if high > low else -3.0
    least = 10.0 ** (math.floor(width) - 3)

    def limit(value: float) -> str:
        if 0 < value < least:
            return f"under {percent(least)}"
        if 1 - least < value < 1:
            return f"over {percent(1 - least, 12)}"
        digits = math.floor(math.log10(value)) - round(width) + 3 if value else 0
        return percent(value, max(digits, 2))

    return limit(low), limit(high)


def points(difference: float) -> str:
    """A difference of two rates, in percentage points."""
    sign = "−" if difference < 0 else "+" if difference else ""
    return sign + number(abs(100 * difference), 2)


def describe(rate: Rate) -> str:
    """For example "2% (3 of 150; 95% interval 0.41% to 5.7%)"."""
    if rate.low is None or rate.high is None:
        return "unknown (no trials)"
    level, (low, high) = percent(rate.confidence, 6), span(rate.low, rate.high)
    limits = (
        f"{level} upper bound {high}" if rate.sides == 1 else f"{level} interval {low} to {high}"
    )
    return f"{percent(rate.value)} ({rate.errors:,} of {rate.trials:,}; {limits})"
