"""Differentials and profiles: python -m tests.benchmarks.bench_profiles [PART...]"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from fairlearn.metrics import MetricFrame, selection_rate

import muster_analysis as ma
from muster_analysis.stats.sizing import chance_of_support
from muster_analysis.study import Results, read_frames
from muster_analysis.study.factors import Factor
from tests.support import nested_bootstrap, populations
from tests.support.studies import query, simulated

SCHEME = {"confidence": 0.8, "sides": 1, "method": "bootstrap"}
ONE_SYSTEM = {f"systems.{name}": None for name in ("finger-b", "face-c", "voice-d")}


def bootstrap():
    errors, trials, presenters, targets = nested_bootstrap.crossed(245, 10, 1e-4)
    ma.rate([0, 1], [0, 1], **SCHEME)
    start = time.process_time()
    found = ma.rate(errors, presenters, targets, trials=trials, **SCHEME)
    middle = time.process_time()
    plain = nested_bootstrap.upper_bound(errors, trials, presenters, 1000)
    print(f"Bootstrap: {found.high:.5%} in {middle - start:.3f} s, for {found.value:.5%} seen")
    print(f"Nested loop: {plain:.5%} in {time.process_time() - middle:.1f} s")


def planted():
    changes = ONE_SYSTEM | {
        "visits": [{}, {"genuine": 12}],
        "environment": {},
        "crew.fields.gender.quotas": {"female": 75, "male": 75},
        "systems.finger-a.recognition.attempts_per_transaction": 1,
        "systems.finger-a.matcher.settings": {"fnmr": 0.1, "fnmr_under": {"gender": {"male": 0.2}}},
    }
    with tempfile.TemporaryDirectory() as scratch:
        folder = simulated(Path(scratch) / "study", 300, changes=changes)
        system = Results(read_frames(folder)).systems["finger-a"]
        sql = """SELECT outcome = 'non_match', gender FROM attempts a
            JOIN transactions t ON t.id = transaction_id JOIN subjects USING (subject)
            WHERE kind = 'genuine' AND outcome IN ('match', 'non_match')"""
        wrong, groups = map(np.array, zip(*query(folder, sql), strict=True))
    found = system.differentials["gender"]
    theirs = MetricFrame(
        metrics=selection_rate, y_true=wrong, y_pred=wrong, sensitive_features=groups
    )
    own = {name: group.figure.value for name, group in found.measures["fnmr"].groups.items()}
    print("FNMR:", own, "fairlearn:", theirs.by_group.to_dict())
    print("Planted 2:", found.measures["fnmr"].groups["male"].against_best.ratio, found.differing)


def null(studies=300):
    """One rehearsal's outcomes, with its subjects' demographics dealt afresh for each study."""
    changes = {"systems.face-c": None, "systems.voice-d": None, "environment": {}}
    changes |= {"crew.fields.skin_tone": {"scale": "monk"}, "visits.2": None}
    changes |= {"visits.1.genuine": 5, "visits.1.impostor": 5}
    with tempfile.TemporaryDirectory() as scratch:
        results = Results(read_frames(simulated(Path(scratch) / "study", 80, changes=changes)))
    factors, person = results._factors, results.rows.transactions["person"].to_numpy()
    first, rng, reported = np.unique(person, return_index=True)[1], np.random.default_rng(1), 0
    fields: dict[str, Factor] = {name: factors[name] for name in factors.demographics}
    for _ in range(studies):
        dealt = pl.Series(rng.permutation(first)[person])
        for name, factor in fields.items():
            factors._made[name] = replace(factor, labels=factor.labels.gather(dealt))
        tables = [
            system.break_down(name)
            for system in results.systems.values()
            for name in (*system.differentials, *system.crossed_differentials)
        ]
        reported += any(table.differing for table in tables)
    print(f"With no differential, {reported} of {studies} studies report one.")


def chance(studies=200):
    rng = np.random.default_rng(1)
    for people, limit, true in ((25, 0.07, 0.02), (25, 0.07, 0.05), (245, 0.05, 0.04)):
        drawn = (populations.genuine(rng, people, 10, true, 0.3) for _ in range(studies))
        passed = np.mean([ma.rate(e, s, trials=n, **SCHEME).high <= limit for e, n, s, _ in drawn])
        said = chance_of_support(limit, people, 10, expected=true, **SCHEME)
        print(f"{people} subjects, FRR {true:.0%}: said {said:.0%}, simulated {passed:.0%}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("bootstrap", "planted", "null", "chance"):
        globals()[part]()
