"""Wald's test on correlated trials: wrong verdicts by subject, and by trial as in the paper."""

import argparse
import secrets
from itertools import product

import numpy as np

import muster_analysis as ma
from muster_analysis.stats.sequential import walk
from tests.support.populations import genuine, impostor

STEPS = 1500


def genuine_study(rng, lines, rate, each, correlation):
    counts = genuine(rng, STEPS, each, rate, correlation)[0]
    errors = (np.arange(each) < counts[:, None]).ravel()
    return walk(lines, counts / each, "subject"), ma.sequential_test_per_trial(lines, errors)


def impostor_study(rng, lines, rate):
    counts, _, subjects, targets = impostor(rng, 400, 2, 3, rate, (0.15, 0.2))
    errors = (np.arange(3) < counts[:, None]).ravel()
    by_pair = ma.sequential_test(lines, errors, subjects.repeat(3), targets.repeat(3))
    return by_pair, ma.sequential_test_per_trial(lines, errors)


def report(name, lines, runs, study):
    figures = []
    for risk, rate, wrong in (("alpha", lines.p1, "reject"), ("beta", lines.p2, "accept")):
        found = [study(rate) for _ in range(runs)]
        ours, paper = np.mean([[test.decision == wrong for test in pair] for pair in found], 0)
        steps = np.mean([pair[0].steps for pair in found])
        figures.append(f"{risk} {ours:.2%} in {steps:.0f} steps (by trial {paper:.1%})")
    print(f"  {name}: {'; '.join(figures)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=secrets.randbits(32))
    options = parser.parse_args()
    rng, lines = np.random.default_rng(options.seed), ma.wald(0.01, 0.05, 0.01, 0.01)
    saving = ma.sequential_saving(lines)
    print(f"seed {options.seed}, {options.runs} studies a setting; p1 1%, p2 5%, both risks 1%")
    print(f"Wald's approximation expects {saving.at_p1:.0f} and {saving.at_p2:.0f} steps")
    for each, correlation in [(1, 0), *product((5, 15), (0, 0.1, 0.3, 0.8))]:
        report(
            f"{each} trials each, correlation {correlation}",
            lines,
            options.runs,
            lambda rate, design=(each, correlation): genuine_study(rng, lines, rate, *design),
        )
    print("p1 2%, p2 15%, both risks 1%")
    lines = ma.wald(0.02, 0.15, 0.01, 0.01)
    name = "400 people, 2 targets each, 3 trials a target"
    report(name, lines, options.runs // 5, lambda rate: impostor_study(rng, lines, rate))


if __name__ == "__main__":
    main()
