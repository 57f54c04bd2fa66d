"""Simulated crews with known true rates. Each draw gives errors, trials, subjects and targets."""

import numpy as np
from scipy.special import ndtr, ndtri
from sklearn.metrics import roc_curve


def subject_rates(rng, size, rate, correlation):
    """Beta-distributed, so that two trials of one subject have this correlation."""
    if correlation == 0:
        return np.full(size, rate)
    if correlation == 1:
        return (rng.random(size) < rate).astype(float)
    spread = 1 / correlation - 1
    return rng.beta(rate * spread, (1 - rate) * spread, size)


def genuine(rng, people, each, rate, correlation, uneven=False):
    trials = uneven_counts(rng, people, each) if uneven else np.full(people, each)
    errors = rng.binomial(trials, subject_rates(rng, people, rate, correlation))
    return errors, trials, np.arange(people), None


def some_always_fail(rng, people, each, rate, share):
    """`share` of the true rate comes from people who always fail. The others are alike."""
    always = share * rate
    chance = np.where(rng.random(people) < always, 1, (rate - always) / (1 - always))
    return rng.binomial(each, chance), np.full(people, each), np.arange(people), None


def uneven_counts(rng, size, mean):
    return rng.geometric(1 / mean, size)


def impostor(rng, people, targets, each, rate, shares, uneven=False):
    """A probit model. `shares` are the parts of the variance from each person and from the pair.

    Each person claims `targets` others, or all of them if that is None.
    """
    person, pair = shares
    presenter, target = meetings(rng, people, targets, uneven)
    effects = rng.normal(0, person**0.5, people)
    pairs = rng.normal(0, pair**0.5, people * people)
    shift = effects[presenter] + effects[target]
    shift += pairs[np.minimum(presenter, target) * people + np.maximum(presenter, target)]
    chance = ndtr((ndtri(rate) + shift) / (1 - 2 * person - pair) ** 0.5)
    trials = uneven_counts(rng, shift.size, each) if uneven else np.full(shift.size, each)
    return rng.binomial(trials, chance), trials, presenter, target


def rare_targets(rng, people, targets, each, rate, share):
    """Only `share` of the targets are ever matched, each by `rate / share` of the impostors."""
    presenter, target = meetings(rng, people, targets)
    matches = (rng.random(people) < share)[target] & (rng.random(target.size) < rate / share)
    return each * matches, np.full(target.size, each), presenter, target


def meetings(rng, people, targets, uneven=False):
    """Uneven: the first to enrol are claimed most, and some people present more than others."""
    if targets is None:
        presenter, target = np.nonzero(~np.eye(people, dtype=bool))
        if uneven:
            attendance = rng.uniform(0.1, 1, people)
            held = rng.random(presenter.size) < attendance[presenter] * attendance[target]
            return presenter[held], target[held]
        return presenter, target
    if uneven:
        presenter = np.repeat(np.arange(1, people), uneven_counts(rng, people - 1, targets))
        return presenter, rng.integers(0, presenter)
    presenter = np.repeat(np.arange(people), targets)
    return presenter, (presenter + rng.integers(1, people, presenter.size)) % people


def usual_eer(mated, non_mated):
    """By scikit-learn's curve, interpolated to FMR = FNMR."""
    labels = np.arange(len(mated) + len(non_mated)) < len(mated)
    fmr, hits, _ = roc_curve(labels, np.r_[mated, non_mated], drop_intermediate=False)
    return float(np.interp(0, fmr - (1 - hits), fmr))


def crossed_scores(rng, people, probes, separation):
    """Normal scores with subject effects, as arguments for `eer_interval`, and the true EER."""
    owner = np.repeat(np.arange(people), probes)
    mated = separation + rng.normal(0, 0.3**0.5, people)[owner]
    mated += rng.normal(0, 0.7**0.5, owner.size)
    probe, target = np.nonzero(owner[:, None] != np.arange(people))
    effects = rng.normal(0, 0.1**0.5, people)
    non_mated = effects[owner[probe]] + effects[target] + rng.normal(0, 0.8**0.5, probe.size)
    return (mated, non_mated, owner, owner[probe], target), float(ndtr(-separation / 2))
