"""The table of methods for a rate's interval. A new method is one more row."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from muster_analysis.stats import inputs
from muster_analysis.stats.inputs import BadInput
from muster_analysis.stats.intervals import default, recognised
from muster_analysis.stats.intervals.evidence import Evidence, Limits

DEFAULT = "default"


@dataclass(frozen=True)
class IntervalMethod:
    name: str
    limits: Callable[[Evidence, float], Limits]
    """From the evidence, and the chance q that is left beyond each limit."""
    formula: str
    """For k errors in N trials and p = k/N, in the symbols of `TERMS`."""
    terms: tuple[str, ...]
    """The attributes of a `Rate` that the formula needs."""
    weakness: str
    """Where it covers the true rate less often than stated."""


TERMS = {
    "effective_trials": ("E", "effective trials"),
    "added_errors": ("w", "errors added"),
    "added_successes": ("w′", "successes added"),
    "units": ("u", "subjects, or pairs of people"),
    "trials_per_unit": ("m", "trials of a subject or pair"),
}
"""The symbol and the meaning of each."""

_RULE_OF_3 = "With no error the upper limit is −ln(q)/u, which is the rule of 3."
_FEW_ERRORS = (
    "Where errors are few and fall on few people, the true rate lies above the upper limit "
)

METHODS = {
    DEFAULT: IntervalMethod(
        "Clopper-Pearson adjusted for subjects",
        default.limits,
        "It is Clopper and Pearson's interval, widened because one person's trials resemble each "
        "other. The upper limit is the 1 − q quantile of Beta((k + w)/s, (N − k)/s), where "
        "s = (kN/E + w²)/(k + w), and w allows for one cluster of errors not yet seen. It is at "
        "least f + (1 − f)·p·k/(k + m), where f = 1 − q^(1/u) is the share of people who may "
        "always fail and yet be absent from the crew. The lower limit is 1 minus the same for the "
        "N − k successes, with w′ for w.",
        tuple(TERMS),
        "If a few rare people draw most of the false matches, a crew may lack them even if it is "
        "large. The true rate then lies above the upper limit more often than stated.",
    ),
    "korn-graubard": IntervalMethod(
        "Korn-Graubard",
        recognised.korn_graubard,
        "The limits are the q quantile of Beta(pE, (1 − p)E + 1) and the 1 − q quantile of "
        "Beta(pE + 1, (1 − p)E). E is p(1 − p)/V, where V is the variance between subjects, or N "
        "where no error was seen. It is then multiplied by the squared ratio of Student's "
        "quantiles for the trials and for the people, and is at most N.",
        ("effective_trials",),
        f"{_FEW_ERRORS}far more often than stated.",
    ),
    "variance": IntervalMethod(
        "Subject-level variance, with the rule of 3",
        recognised.variance,
        "The limits are p ± z√V, where z is the normal quantile at 1 − q, and V = p(1 − p)/E is "
        f"the variance between subjects. {_RULE_OF_3}",
        ("effective_trials", "units"),
        f"{_FEW_ERRORS}far more often than stated.",
    ),
    "bootstrap": IntervalMethod(
        "Two-level bootstrap, with the rule of 3",
        recognised.bootstrap,
        f"The limits are the q and 1 − q quantiles of the rate in {recognised.REPLICATES:,} "
        "resampled crews. Each draws the subjects with replacement, then each one's targets, if "
        "any, and then their trials. To repeat it takes the exported trials, and other random "
        f"numbers give slightly different limits. {_RULE_OF_3}",
        ("units",),
        f"{_FEW_ERRORS}far more often than stated. It does not allow for targets that attract "
        "many impostors.",
    ),
    "wilson": IntervalMethod(
        "Wilson on effective trials",
        recognised.wilson,
        "The limits are (p + z²/2E ± z√(p(1 − p)/E + z²/4E²))/(1 + z²/E), where z is the normal "
        "quantile at 1 − q. E is p(1 − p)/V, where V is the variance between subjects, and is at "
        "most N. Where no error was seen, E counts the subjects, or the pairs of people.",
        ("effective_trials",),
        f"{_FEW_ERRORS}more often than stated.",
    ),
}


def named(method: str) -> IntervalMethod:
    if method not in METHODS:
        raise BadInput(f"There is no method {method!r}. Choose from: {', '.join(METHODS)}.")
    return METHODS[method]


def limits(seen: Evidence, confidence: float, sides: int, method: str) -> Limits:
    """With one side, each limit is a bound at the full confidence."""
    found = named(method).limits(seen, inputs.tail(confidence, sides))
    return replace(found, low=min(found.low, seen.value), high=max(found.high, seen.value))
