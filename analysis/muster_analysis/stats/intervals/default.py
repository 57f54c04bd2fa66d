"""The default interval: Clopper and Pearson's, widened for trials that share a person.

tests/benchmarks/bench_coverage.py measures its coverage. Run it after any change here.
"""

from muster_analysis.stats.intervals.evidence import (
    Evidence,
    Limits,
    Shape,
    beta_quantile,
    normal_quantile,
    student_quantile,
    unseen_share,
)

# False matches crowd on a few people, and a crew seldom includes the worst of them.
IMPOSTOR_TAIL = 2


def limits(seen: Evidence, tail: float) -> Limits:
    shape, successes = seen.shape, seen.shape.trials - seen.errors
    measured = None if seen.effect is None else min(max(seen.effect, 1), shape.largest_effect)
    effect = measured or shape.assumed_effect
    if shape.degrees_of_freedom < 0.5:
        effect = shape.largest_effect
    elif measured and tail < 0.5:
        # Korn and Graubard's allowance for a variance that was itself estimated.
        effect *= (student_quantile(shape.degrees_of_freedom, tail) / normal_quantile(tail)) ** 2
    effect = min(effect, shape.largest_effect)
    added_errors = _cluster(shape, effect, seen.most_errors)
    added_successes = _cluster(shape, effect, seen.most_successes)
    return Limits(
        1 - _upper(successes, added_successes, shape, effect, tail),
        _upper(seen.errors, added_errors, shape, effect, tail),
        design_effect=measured,
        degrees_of_freedom=shape.degrees_of_freedom,
        effective_trials=shape.trials / effect,
        units=shape.ordered_units,
        trials_per_unit=shape.per_unit,
        added_errors=added_errors,
        added_successes=added_successes,
    )


def _cluster(shape: Shape, effect: float, excess: float) -> float:
    """Clopper and Pearson add one error to those seen. This method adds one cluster of errors."""
    cluster = max(effect, shape.assumed_effect, excess)
    if shape.neighbours:
        return max(cluster, min(IMPOSTOR_TAIL * excess, shape.largest_effect))
    return cluster


def _upper(errors: float, added: float, shape: Shape, effect: float, tail: float) -> float:
    if errors >= shape.trials:
        return 1.0
    scale = (effect * errors + added * added) / (errors + added)
    beta = beta_quantile((errors + added) / scale, (shape.trials - errors) / scale, 1 - tail)
    # No number of repeats rules out that a few people, absent from the crew, always fail. The
    # rest err at the rate seen, less a discount while the errors are too few to fill one unit.
    unseen = unseen_share(shape.ordered_units, tail)
    rest = errors / shape.trials * errors / (errors + shape.per_unit)
    return max(beta, unseen + (1 - unseen) * rest)
