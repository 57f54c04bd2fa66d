"""How often each method's 95% interval holds the true rate, and how wide it is."""

import argparse
import secrets
from itertools import product

import numpy as np

from muster_analysis.stats.intervals.evidence import Evidence
from muster_analysis.stats.intervals.methods import METHODS, limits
from muster_analysis.stats.rates import checked
from tests.support.populations import genuine, impostor, rare_targets, some_always_fail

PEOPLE, EACH, RATES = (30, 100, 300), (5, 15), (0.002, 0.01, 0.05)
CROSSED, MATCH_RATES = (30, 100), (1e-4, 1e-3, 1e-2)
SHARES = ((0, 0), (0.05, 0.1), (0.15, 0.2))
STRONG = ((0.25, 0.2), (0.05, 0.7))

FAMILIES = {
    "FNMR, balanced": (genuine, product(PEOPLE, EACH, RATES, (0, 0.1, 0.3))),
    "FNMR, unbalanced": (genuine, product(PEOPLE, EACH, RATES, (0, 0.1, 0.3), [True])),
    "FNMR, 5 to 30 people, high rates": (
        genuine,
        product((5, 10, 30), EACH, (0.2, 0.5, 0.95), (0, 0.3), (False, True)),
    ),
    "FMR, all pairs": (impostor, product(CROSSED, [None], [5], MATCH_RATES, SHARES)),
    "FMR, unbalanced": (impostor, product(CROSSED, [None], [5], MATCH_RATES, SHARES, [True])),
    "FMR, 2 or 4 targets each": (
        impostor,
        product((30, 150), (2, 4), [3], (1e-3, 1e-2, 0.05), SHARES, (False, True)),
    ),
    "Harsh: FNMR, correlation 0.6 or 1": (genuine, product(PEOPLE, EACH, RATES, (0.6, 1))),
    "Harsh: FMR, strong effects": (impostor, product(CROSSED, [None], [5], MATCH_RATES, STRONG)),
    "Harsh: FNMR, some people always fail": (
        some_always_fail,
        product(PEOPLE, EACH, (0.02, 0.04, 0.08), (0.25, 0.5)),
    ),
    "Harsh: FMR, 1% of targets match 10% of impostors": (
        rare_targets,
        product((30, 150), (4, None), [1], [0.001], [0.01]),
    ),
}


def measure(rng, draw, setting, runs):
    """Per method: coverage, and the median upper limit over the true rate.

    The bootstrap is slow, so it gets an eighth of the studies.
    """
    true = setting[2 if draw in (genuine, some_always_fail) else 3]
    found = {method: [] for method in METHODS}
    for run in range(runs):
        errors, trials, *who = draw(rng, *setting)
        seen = Evidence.of(*checked(errors, *who, trials))
        for method, intervals in found.items():
            if method != "bootstrap" or run % 8 == 0:
                interval = limits(seen, 0.95, 2, method)
                intervals.append((interval.low, interval.high))
    ends = (np.transpose(intervals) for intervals in found.values())
    return [(((low <= true) & (true <= high)).mean(), np.median(high) / true) for low, high in ends]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=secrets.randbits(32))
    parser.add_argument("--each", action="store_true", help="print every setting")
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    print(f"seed {options.seed}, {options.runs} studies a setting")
    print("worst coverage, and median upper limit over true rate, for", ", ".join(METHODS))
    for family, (draw, grid) in FAMILIES.items():
        found = {setting: measure(rng, draw, setting, options.runs) for setting in grid}
        covered, width = np.transpose(list(found.values()), (2, 1, 0))
        worst = zip(covered.min(1), np.median(width, 1), strict=True)
        print(f"| {family} ({len(found)}) {cells(worst)}")
        if options.each:
            for setting, figures in found.items():
                print("   ", setting, cells(figures))


def cells(figures):
    return "".join(f"| {covered:.1%}, {width:.2f} " for covered, width in figures) + "|"


if __name__ == "__main__":
    main()
