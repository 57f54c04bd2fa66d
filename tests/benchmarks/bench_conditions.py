"""The figures of docs/conditions.md: an effect that is simulated, and one that is not there.

Run `python -m tests.benchmarks.bench_conditions [STUDIES]` from the repository's root. One study of
60 subjects is rehearsed. Its outcomes are then drawn afresh many times, with some people failing
far more often than others, and each draw goes through the study's own analysis.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import ndtri

from muster_analysis.study import Results, analyse
from tests.support.studies import simulated

USUAL, MASKED, CORRELATION = 0.03, 0.15, 0.3
CHANGES = {"systems.face-b.matcher.settings.fnmr_under": None}


def redrawn(results, masked, chance):
    """face-a, with one comparison in each genuine transaction and these true rates."""
    rows = results.rows
    every = rows.transactions
    truth = np.where(results.planned.under(every, (("mask", "on"),)), masked, USUAL)
    people = chance.normal(size=every["person"].max() + 1)[every["person"].to_numpy()]
    luck = CORRELATION**0.5 * people + (1 - CORRELATION) ** 0.5 * chance.normal(size=every.height)
    passed = pl.Series(luck > ndtri(truth))
    genuine = pl.col("kind") == "genuine"
    outcome = pl.when(passed.gather(rows.attempts["row"])).then(pl.lit("match"))
    outcome = pl.when(genuine).then(outcome.otherwise(pl.lit("non_match"))).otherwise("outcome")
    fresh = Results(results.frames)
    fresh.rows = replace(
        rows,
        transactions=every.with_columns(
            accepted=pl.when(genuine).then(passed).otherwise("accepted")
        ),
        attempts=rows.attempts.with_columns(outcome=outcome),
    )
    return fresh.systems["face-a"]


def of_mask(system):
    return next(e.difference for e in system.effects if (e.level, e.measure) == ("on", "fnmr"))


def main(studies=100):
    with tempfile.TemporaryDirectory() as folder:
        results = analyse(simulated(Path(folder) / "s", 60, template="conditions", changes=CHANGES))
        for name, system in results.systems.items():
            found = [(e.level, e.measure) for e in system.effects if e.difference.significant]
            mask = of_mask(system)
            print(f"{name}: mask {mask.value:+.3f} ({mask.low:+.3f} to {mask.high:+.3f}); {found}")
        chance = np.random.default_rng(1)
        real = [of_mask(redrawn(results, MASKED, chance)) for _ in range(int(studies))]
        print(
            f"True {MASKED - USUAL:.3f}: mean {np.mean([d.value for d in real]):.3f}, "
            f"found in {sum(d.significant for d in real)}, "
            f"covered in {sum(d.low <= MASKED - USUAL <= d.high for d in real)} of {studies}"
        )
        none = (redrawn(results, USUAL, chance).effects for _ in range(int(studies)))
        false = sum(any(e.difference.significant for e in effects) for effects in none)
        print(f"No effect: one was found in {false} of {studies}")


if __name__ == "__main__":
    main(*sys.argv[1:])
