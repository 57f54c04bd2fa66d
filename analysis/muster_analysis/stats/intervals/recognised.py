"""Published intervals, which a scheme or a customer may ask for by name."""

import math
from dataclasses import replace

import numpy as np

from muster_analysis.stats.inputs import Floats
from muster_analysis.stats.intervals.design import Cells
from muster_analysis.stats.intervals.evidence import (
    ASSUMED_CORRELATION,
    Evidence,
    Limits,
    beta_quantile,
    normal_quantile,
    student_quantile,
)

REPLICATES = 1000
_NO_VARIANCE = 1e-9


def korn_graubard(seen: Evidence, tail: float) -> Limits:
    """Clopper and Pearson's interval on the effective trials, which are at most the real ones."""
    trials, value, freedom = seen.shape.trials, seen.value, seen.shape.people - 1
    effect = 1.0 if seen.effect is None else seen.effect
    if freedom and tail < 0.5:
        effect *= (student_quantile(freedom, tail) / student_quantile(trials - 1, tail)) ** 2
    size = trials / max(effect, 1)
    errors, successes = value * size, (1 - value) * size
    return Limits(
        beta_quantile(errors, successes + 1, tail) if errors else 0.0,
        beta_quantile(errors + 1, successes, 1 - tail) if successes else 1.0,
        design_effect=seen.effect,
        degrees_of_freedom=freedom,
        effective_trials=size,
    )


def variance(seen: Evidence, tail: float) -> Limits:
    """The normal interval, from the variance between subjects."""
    if seen.effect is None:
        return _rule_of_3(seen, tail)
    # Where every subject erred equally often, the formula would give an interval of no width.
    effect, people = seen.effect if seen.effect > _NO_VARIANCE else 1.0, seen.shape.people
    if seen.shape.neighbours and people > 3:
        # With n/(n - 1), which is in the effect already, this is unbiased for a cross-comparison.
        effect *= (people - 1) ** 2 / ((people - 2) * (people - 3))
    size, value = seen.shape.trials / effect, seen.value
    reach = normal_quantile(tail) * math.sqrt(value * (1 - value) / size)
    return Limits(
        max(value - reach, 0.0),
        min(value + reach, 1.0),
        design_effect=effect,
        effective_trials=size,
    )


def wilson(seen: Evidence, tail: float) -> Limits:
    """Wilson's score interval on the effective trials."""
    shape, value, z = seen.shape, seen.value, normal_quantile(tail)
    size: float = shape.units
    if seen.effect is not None:
        size = max(shape.trials / max(seen.effect, 1), shape.independent_trials)
    middle, reach = (
        value + z * z / (2 * size),
        z * math.sqrt(value * (1 - value) / size + (z / (2 * size)) ** 2),
    )
    low, high = ((middle + side) / (1 + z * z / size) for side in (-reach, reach))
    return Limits(
        low if value else 0.0,
        high if value < 1 else 1.0,
        design_effect=seen.effect,
        effective_trials=size,
    )


def bootstrap(seen: Evidence, tail: float) -> Limits:
    """Percentiles of the rate in crews that are drawn from this one."""
    if seen.effect is None:
        return _rule_of_3(seen, tail)
    if seen.cells is None:
        # To plan a study. Drawing each subject's trials adds their variance a second time.
        again = (1 - ASSUMED_CORRELATION) * (1 - 1 / seen.shape.per_unit)
        return variance(replace(seen, effect=seen.effect + again), tail)
    low, high = np.quantile(resampled_rates(seen.cells()), [tail, 1 - tail]).tolist()
    return Limits(low, high)


def resampled_rates(cells: Cells) -> Floats:
    """Draws presenters, then each one's targets, then their trials, all with replacement.

    Cells with the same counts are of one kind, and so are presenters with the same cells. Drawing
    how many there are of each kind is exact, quick, and the same in any order of the trials.
    """
    rng, base = np.random.default_rng(0), int(cells.trials.max()) + 1
    keys, kind = np.unique(cells.trials.astype(np.int64) * base + cells.errors, return_inverse=True)
    presenter = np.unique(cells.presenter, return_inverse=True)[1]
    table = np.bincount(presenter * keys.size + kind, minlength=(presenter.max() + 1) * keys.size)
    profiles, alike = np.unique(table.reshape(-1, keys.size), axis=0, return_counts=True)
    unseen = profiles.sum(1)
    to_draw = rng.multinomial(alike.sum(), alike / alike.sum(), REPLICATES) * unseen
    errors, trials = np.zeros(REPLICATES), np.zeros(REPLICATES)
    for key, held in zip(keys.tolist(), profiles.T, strict=True):
        (size, wrong), who = divmod(key, base), np.flatnonzero(held)
        drawn = rng.binomial(to_draw[:, who], held[who] / unseen[who])
        to_draw[:, who] -= drawn
        unseen -= held
        made = drawn.sum(1) * size
        trials += made
        errors += rng.binomial(made, wrong / size)
    return errors / trials


def _rule_of_3(seen: Evidence, tail: float) -> Limits:
    """Where all outcomes are alike. A subject, or a pair of people, counts as one trial."""
    reach = min(-math.log(tail) / seen.shape.units, 1.0)
    low, high = (1 - reach, 1.0) if seen.errors else (0.0, reach)
    return Limits(low, high, units=seen.shape.units)
