"""The scheme's bootstrap as a plain nested loop, and a cross-comparison to try it on."""

import random

import numpy as np

from tests.support import populations


def crossed(people, each, rate, seed=1):
    """Errors, trials, presenters and targets, for every ordered pair."""
    return populations.impostor(np.random.default_rng(seed), people, None, each, rate, (0.1, 0.2))


def upper_bound(errors, trials, presenters, replicates, confidence=0.8):
    draw, cells = random.Random(1).choices, {}
    for wrong, tried, presenter in zip(errors, trials, presenters, strict=True):
        cells.setdefault(presenter, []).append([1] * wrong + [0] * (tried - wrong))
    crew, rates = list(cells.values()), []
    for _ in range(replicates):
        accepted = made = 0
        for targets in draw(crew, k=len(crew)):
            for outcomes in draw(targets, k=len(targets)):
                accepted += sum(draw(outcomes, k=len(outcomes))) if outcomes[0] else 0
                made += len(outcomes)
        rates.append(accepted / made)
    return float(np.quantile(rates, confidence))
