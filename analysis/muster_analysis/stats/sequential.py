"""Wald's sequential test, stepping by subject so that correlated trials cannot mislead it."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from muster_analysis.stats import inputs
from muster_analysis.stats.binomial import ASSUMES_INDEPENDENCE, check_hypotheses
from muster_analysis.stats.inputs import BadInput, Floats, Ints
from muster_analysis.stats.wording import counted, percent

Person = TypeVar("Person")


class Decision(StrEnum):
    ACCEPT = "accept"
    REJECT = "reject"
    CONTINUE = "continue"


@dataclass(frozen=True)
class Wald:
    """After n steps: accept at errors <= c n - a, and reject at errors >= c n + b.

    `alpha` is the risk of rejecting a rate of `p1` or less, and `beta` that of accepting a rate
    of `p2` or more. Between the two rates either verdict may come.
    """

    p1: float
    p2: float
    alpha: float
    beta: float
    a: float
    b: float
    c: float
    min_trials: int
    """The first step at which the test can accept."""

    def accept_line(self, steps: ArrayLike) -> Floats:
        return self.c * np.asarray(steps, np.float64) - self.a

    def reject_line(self, steps: ArrayLike) -> Floats:
        return self.c * np.asarray(steps, np.float64) + self.b

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class SequentialResult:
    wald: Wald
    decision: Decision
    unit: str
    """What one step is: "subject", "pair" or "trial"."""
    path: tuple[float, ...]
    """The summed error fractions after step 1, 2 and so on, up to the decision."""
    available: int
    """The steps in the data, with any that came after the decision."""

    @property
    def steps(self) -> int:
        return len(self.path)

    def sentence(self, measure: str = "the rate") -> str:
        wald, after = self.wald, f"after {counted(self.steps, self.unit)}"
        good, bad = percent(wald.p1, 6), percent(wald.p2, 6)
        if self.decision is Decision.ACCEPT:
            text = (
                f"Accepted {after}: {measure} is below {bad}, at a risk of {percent(wald.beta)}. "
                f"This does not show that it is below {good}."
            )
        elif self.decision is Decision.REJECT:
            text = (
                f"Rejected {after}: {measure} is above {good}, at a risk of "
                f"{percent(wald.alpha)}. This does not show that it is as high as {bad}."
            )
        else:
            total = self.path[-1] if self.path else 0.0
            more = counted(math.ceil((total + wald.a) / wald.c) - self.steps, f"more {self.unit}")
            text = (
                f"Undecided {after}: for {measure}, neither {good} nor {bad} is ruled out. "
                f"Acceptance needs {more} without an error."
            )
        return f"{text} {ASSUMES_INDEPENDENCE}" if self.unit == "trial" else text

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"steps": self.steps, "path": list(self.path)}


def wald(p1: float, p2: float, alpha: float = 0.05, beta: float = 0.05) -> Wald:
    """The lines that tell an acceptable rate `p1` from an unacceptable one, `p2`."""
    check_hypotheses({"p1": p1, "p2": p2}, alpha, beta)
    per_success = math.log1p(-p1) - math.log1p(-p2)
    g = math.log(p2 / p1) + per_success
    a, b, c = math.log((1 - alpha) / beta) / g, math.log((1 - beta) / alpha) / g, per_success / g
    return Wald(p1, p2, alpha, beta, a, b, c, math.ceil(a / c))


def sequential_test(
    lines: Wald,
    errors: ArrayLike,
    subjects: ArrayLike,
    targets: ArrayLike | None = None,
    *,
    order: Sequence[Any] | None = None,
) -> SequentialResult:
    """One step per subject, which adds that subject's errors over trials.

    Pass only finished subjects. `order` lists them in the order of the steps, by default that of
    their first trials; it must not depend on outcomes. With `targets` a step is a pair of people
    who are in no other step: `order` lists the pairs, by default `disjoint_pairs` of the trials.
    Trials outside `order` are not used, and an entry of `order` without trials is passed over.
    """
    wrong, _ = inputs.outcomes(errors)
    if targets is None:
        step = _subject_steps(subjects, order)
    else:
        step = _pair_steps(subjects, targets, order)
    inputs.same_length(errors=wrong, subjects=step)
    used = step >= 0
    trials = np.bincount(step[used])
    fractions = np.bincount(step[used], wrong[used])[trials > 0] / trials[trials > 0]
    return walk(lines, fractions, "subject" if targets is None else "pair")


def sequential_test_per_trial(lines: Wald, errors: ArrayLike) -> SequentialResult:
    """The paper's form. Its risks hold only for independent trials."""
    return walk(lines, inputs.outcomes(errors)[0], "trial")


def walk(lines: Wald, fractions: Floats, unit: str) -> SequentialResult:
    path, steps = np.cumsum(fractions, dtype=np.float64), np.arange(1, fractions.size + 1)
    accepts, rejects = path <= lines.accept_line(steps), path >= lines.reject_line(steps)
    decision = Decision.CONTINUE
    if (crossed := np.flatnonzero(accepts | rejects)).size:
        decision = Decision.ACCEPT if accepts[crossed[0]] else Decision.REJECT
        path = path[: crossed[0] + 1]
    return SequentialResult(lines, decision, unit, tuple(path.tolist()), fractions.size)


def disjoint_pairs(
    subjects: Sequence[Person], targets: Sequence[Person]
) -> list[tuple[Person, Person]]:
    """Goes through the trials in order, and takes each pair whose two people are both unused.

    Outcomes play no part, and later trials never change the pairs already taken.
    """
    used: set[Person] = set()
    pairs = []
    for pair in zip(subjects, targets, strict=True):
        if pair[0] != pair[1] and used.isdisjoint(pair):
            used.update(pair)
            pairs.append(pair)
    return pairs


def _subject_steps(subjects: ArrayLike, order: Sequence[Any] | None) -> Ints:
    people = np.asarray(subjects).tolist()
    order = list(dict.fromkeys(people)) if order is None else order
    step = {person: number for number, person in enumerate(order)}
    if len(step) < len(order):
        raise BadInput("A subject is listed twice in the order of the sequential test.")
    return np.array([step.get(person, -1) for person in people], np.intp)


def _pair_steps(subjects: ArrayLike, targets: ArrayLike, order: Sequence[Any] | None) -> Ints:
    inputs.same_length(subjects=np.asarray(subjects), targets=np.asarray(targets))
    presenters, claimed = np.asarray(subjects).tolist(), np.asarray(targets).tolist()
    order = disjoint_pairs(presenters, claimed) if order is None else order
    if len({person for pair in order for person in pair}) < 2 * len(order):
        raise BadInput("A person is in two pairs of the sequential test. Each may be in only one.")
    step = {frozenset(pair): number for number, pair in enumerate(order)}
    met = zip(presenters, claimed, strict=True)
    return np.array([step.get(frozenset(pair), -1) for pair in met], np.intp)
