"""How far groups of people lie apart in a rate or a time.

Differences and ratios take their limits from those of the two figures (Donner and Zou's MOVER),
so they allow for one person's repeated trials, and stay finite where a group has no errors.
"""

import math
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from muster_analysis.stats import inputs
from muster_analysis.stats.inputs import Flags, Floats, Label
from muster_analysis.stats.intervals.methods import DEFAULT
from muster_analysis.stats.rates import Rate, checked, with_both_limits
from muster_analysis.stats.summaries import Summary, summarise

F = TypeVar("F", Rate, Summary)


@dataclass(frozen=True)
class Estimate:
    """None is unknown. A ratio to a group with no errors has only its `low` limit."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Gap:
    difference: Estimate
    ratio: Estimate


@dataclass(frozen=True)
class GroupFigure(Generic[F]):
    figure: F
    against_whole: Gap | None = None
    against_best: Gap | None = None
    """None for the best group itself."""

    def as_json(self) -> dict[str, Any]:
        gaps = {"against_whole": self.against_whole, "against_best": self.against_best}
        return self.figure.as_json() | {name: gap and asdict(gap) for name, gap in gaps.items()}


@dataclass(frozen=True)
class Differential(Generic[F]):
    """The summary measures are unknown with fewer than two groups."""

    whole: F
    groups: dict[Label, GroupFigure[F]]
    best: Label | None = None
    worst: Label | None = None
    range: float | None = None
    """The worst less the best."""
    max_min: Estimate = Estimate()
    """This and `max_geomean` have a `value`, or where a group has no errors a `low` bound."""
    max_geomean: Estimate = Estimate()
    gini: float | None = None
    """From 0, for equal groups, to 1. Unknown where nobody erred."""

    def summary_json(self) -> dict[str, Any]:
        found = {name: getattr(self, name) for name in ("best", "worst", "range", "gini")}
        return found | {"max_min": asdict(self.max_min), "max_geomean": asdict(self.max_geomean)}

    def as_json(self) -> dict[str, Any]:
        groups = {str(name): group.as_json() for name, group in self.groups.items()}
        return {"whole": self.whole.as_json(), "groups": groups} | self.summary_json()


@dataclass(frozen=True)
class Equity:
    """False matches and false non-matches together."""

    garbe: float | None
    """The weighted mean of the two Gini coefficients. 0 is equal."""
    fdr: float | None
    """The fairness discrepancy rate: 1 less the weighted mean of the two ranges. 1 is equal."""
    inequity_rate: Estimate
    """The weighted geometric mean of the two ratios of worst to best. 1 is equal."""


def differential(
    errors: ArrayLike,
    subjects: ArrayLike,
    groups: ArrayLike,
    targets: ArrayLike | None = None,
    confidence: float = 0.95,
    *,
    trials: ArrayLike | None = None,
    method: str = DEFAULT,
    apart: Collection[Label] = (),
) -> Differential[Rate]:
    """Each group's rate against the whole and against the best, with two-sided intervals.

    The groups `apart`, such as "declined", count in the whole, but are compared with nothing.
    The intervals are not corrected for their number: `compare_groups` tests for a difference.
    With `trials`, an entry stands for that many trials, which must be at least one.
    """
    design, wrong, tried = checked(errors, subjects, targets, trials)

    def measure(use: Flags) -> tuple[Rate, Estimate]:
        found = with_both_limits(design.take(use), wrong[use], tried[use], confidence, 2, method)
        return found, Estimate(found.value, found.low, found.high)

    return _compared(measure, tried, groups, apart)


def time_differential(
    seconds: ArrayLike,
    subjects: ArrayLike,
    groups: ArrayLike,
    confidence: float = 0.95,
    *,
    apart: Collection[Label] = (),
) -> Differential[Summary]:
    """The same for the mean of times."""
    values, (_, (people,)) = inputs.numbers("seconds", seconds), inputs.codes(subjects)
    inputs.same_length(seconds=values, subjects=people)

    def measure(use: Flags) -> tuple[Summary, Estimate]:
        found = summarise(values[use], people[use], confidence)
        low = found.mean_low and max(found.mean_low, 0.0)
        return found, Estimate(found.mean, low, found.mean_high)

    return _compared(measure, np.ones(values.size), groups, apart)


def equity(fmr: Differential[Rate], fnmr: Differential[Rate], weight: float = 0.5) -> Equity:
    """`weight` is that of false matches."""

    def mean(first: float | None, second: float | None) -> float | None:
        return None if first is None or second is None else weight * first + (1 - weight) * second

    spread, inequity = mean(fmr.range, fnmr.range), Estimate()
    first, second = (ratio.value or ratio.low for ratio in (fmr.max_min, fnmr.max_min))
    if first and second:
        is_exact = None not in (fmr.max_min.value, fnmr.max_min.value)
        inequity = _bounded(first**weight * second ** (1 - weight), is_exact)
    return Equity(mean(fmr.gini, fnmr.gini), None if spread is None else 1 - spread, inequity)


def _compared(
    measure: Callable[[Flags], tuple[F, Estimate]],
    weights: Floats,
    groups: ArrayLike,
    apart: Collection[Label],
) -> Differential[F]:
    names, group = inputs.levels(groups)
    inputs.same_length(trials=weights, groups=group)
    whole = measure(np.ones(weights.size, bool))[0]
    members = {name: group == code for code, name in enumerate(names)}
    measured = {name: measure(use) for name, use in members.items()}
    found = {name: GroupFigure(figure) for name, (figure, _) in measured.items()}
    compared = {n: e for n, (_, e) in measured.items() if n not in apart and e.value is not None}
    rising = sorted(compared, key=lambda name: (compared[name].value, compared[name].high or 0))
    for name, own in compared.items() if len(names) > 1 else ():
        rest = _gap(own, measure(~members[name])[1])
        found[name] = GroupFigure(
            measured[name][0],
            _against_whole(rest, float(np.average(members[name], weights=weights))),
            None if name == rising[0] else _gap(own, compared[rising[0]]),
        )
    if len(rising) < 2:
        return Differential(whole, found)
    values = np.array([compared[name].value for name in rising], float)
    worst = compared[rising[-1]]
    ratios = [_gap(worst, compared[name]).ratio for name in rising[:-1]]
    times = [ratio.value or max(ratio.low or 0, 1.0) for ratio in ratios]
    is_exact = all(ratio.value for ratio in ratios)
    shares = values / values[-1] if values[-1] else None
    return Differential(
        whole,
        found,
        rising[0],
        rising[-1],
        float(values[-1] - values[0]),
        _bounded(max(times), is_exact),
        _bounded(math.exp(sum(map(math.log, times)) / len(rising)), is_exact),
        None
        if shares is None
        else float(np.abs(shares[:, None] - shares).sum() / (2 * (len(rising) - 1) * shares.sum())),
    )


def _bounded(number: float, is_exact: bool) -> Estimate:
    return Estimate(number) if is_exact else Estimate(low=number)


def _gap(first: Estimate, second: Estimate) -> Gap:
    """Of two figures from different people."""
    a, b = first.value, second.value
    if a is None or b is None:
        return Gap(Estimate(), Estimate())
    ratio = a / b if b else None
    if first.low is None or first.high is None or second.low is None or second.high is None:
        return Gap(Estimate(a - b), Estimate(ratio))
    below, above = (
        math.hypot(a - first.low, second.high - b),
        math.hypot(first.high - a, b - second.low),
    )
    inverse = _least_ratio(b, second.low, a, first.high)
    return Gap(
        Estimate(a - b, a - b - below, a - b + above),
        Estimate(
            ratio, _least_ratio(a, first.low, b, second.high), 1 / inverse if inverse else None
        ),
    )


def _least_ratio(a: float, a_low: float, b: float, b_high: float) -> float:
    """The lower limit of a/b, in a form that also holds where b is 0."""
    top, bottom = a_low * (2 * a - a_low), b_high * (2 * b - b_high)
    divisor = a * b + math.sqrt(max(a * b * a * b - top * bottom, 0))
    return top / divisor if divisor else 0.0


def _against_whole(rest: Gap, share: float) -> Gap:
    """The whole holds the group, so its gap follows from the one between the group and the rest."""

    def ratio(to_rest: float | None) -> float:
        return 1 / share if to_rest is None else to_rest / (share * to_rest + 1 - share)

    value, low, high = vars(rest.ratio).values()
    difference = Estimate(*(d and d * (1 - share) for d in vars(rest.difference).values()))
    limits = (None, None) if low is None else (ratio(low), ratio(high))
    is_known = value is not None or bool(difference.value)
    return Gap(difference, Estimate(ratio(value) if is_known else None, *limits))
