"""Numbers in words, the same in every output."""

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


def describe(rate: Rate) -> str:
    """For example "2% (3 of 150; 95% interval 0.414% to 5.73%)"."""
    if not rate.trials:
        return "unknown (no trials)"
    level = percent(rate.confidence, 6)
    limits = f"{level} interval {percent(rate.low)} to {percent(rate.high)}"
    if rate.sides == 1:
        limits = f"{level} upper bound {percent(rate.high)}"
    return f"{percent(rate.value)} ({rate.errors:,} of {rate.trials:,}; {limits})"
