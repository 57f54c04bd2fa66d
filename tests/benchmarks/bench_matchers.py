"""Accuracy and CPU time of the reference matchers, for docs/matchers.md.

Run `python -m tests.benchmarks.bench_matchers [nbis|synthetic|dlib|ge2e|digits]...` from the
repository's root, after `muster models fetch`.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_curve

from muster_drivers.capture.fingerprint.synthetic import SyntheticPrints
from muster_drivers.capture.sample_files import load_sample
from muster_drivers.matchers.digits import SpokenDigits
from muster_drivers.matchers.dlib import DlibFaces
from muster_drivers.matchers.ge2e import Ge2e
from muster_drivers.matchers.nbis import Nbis
from muster_station.clock import VirtualClock
from muster_station.ports import CaptureRequest, Context, StandIn
from muster_station.user_files.corpus import list_corpus
from tests.support import needs
from tests.support.devices.digits import SPEAKERS, spoken_digits, synthesised_digits


def corpus(name):
    subjects = list_corpus(needs.data(f"samples/{name}")).subjects
    return [[load_sample(path) for path in paths] for paths in subjects.values()]


def measure(name, driver, people, enrolments, thresholds):
    """Each person's first usable samples are their reference. The rest probe every reference."""
    matcher = driver()
    matcher.open()
    started_s = time.process_time()
    found = [[matcher.extract(sample).data for sample in own] for own in people]
    count = sum(map(len, people))
    each_ms = 1000 * (time.process_time() - started_s) / count
    usable = [[each for each in own if each] for own in found]
    print(f"{name}: {sum(map(len, usable))} of {count} samples usable, {each_ms:.0f} ms each")
    for enrolled in enrolments:
        references = [matcher.make_reference(own[:enrolled]) for own in usable]
        probes = [(who, each) for who, own in enumerate(usable) for each in own[enrolled:]]
        scores = np.array([matcher.compare(each, references) for _, each in probes])
        mated = np.eye(len(people), dtype=bool)[[who for who, _ in probes]]
        sign = -1 if driver is DlibFaces else 1
        print(f"  {enrolled} enrolled: {mated.sum()} mated, {(~mated).sum()} non-mated, ", end="")
        print(f"EER {equal_error_rate(mated, sign * scores):.2%}")
        for threshold in thresholds:
            accepted = sign * scores >= sign * threshold
            fnmr, fmr = 1 - accepted[mated].mean(), accepted[~mated].mean()
            print(f"    at {threshold}: FNMR {fnmr:.2%}, FMR {fmr:.2%}")


def equal_error_rate(mated, scores):
    """Where the straight lines between the DET curve's points cross FMR = FNMR."""
    fmr, hit_rate, _ = roc_curve(mated.ravel(), scores.ravel())
    return np.interp(0, fmr - (1 - hit_rate), fmr)


def nbis():
    for name in ("fvc2002_db1_b", "fvc2002_db2_b", "fvc2004_db1_b"):
        measure(name, Nbis, corpus(name), (1, 2, 3), (25, 40))


def synthetic():
    source = SyntheticPrints(Context(VirtualClock()))
    started_s = time.process_time()
    people = [
        [source.capture(CaptureRequest(60, StandIn(str(who), seed))).sample for seed in range(12)]
        for who in range(24)
    ]
    print(f"{(time.process_time() - started_s) / 24:.3f} s for a finger and 12 presses")
    measure("synthetic", Nbis, people, (1, 2), (40, 45, 50, 60))


def dlib():
    measure("orl_faces", DlibFaces, corpus("orl_faces"), (1, 3), (0.5, 0.6))


def ge2e():
    name = "speechocean762_adults"
    measure(name, Ge2e, corpus(name), (1, 3, 4), (0.75, 0.78, 0.8))


def digits():
    transcriber = SpokenDigits()
    transcriber.open()
    strings = ["".join(map(str, s)) for s in np.random.default_rng(1).integers(10, size=(180, 5))]

    def check(name, samples):
        heard = np.array([list(transcriber.hear_digits(each, 5).ljust(5)) for each in samples])
        said = np.array([list(each) for each in strings])
        wrong = (heard != said).sum(axis=1)
        others = (heard[:, None] != said).sum(axis=2)[~np.eye(len(said), dtype=bool)]
        for most in (0, 1, 2):
            print(
                f"{name}, {most} wrong allowed: {(wrong <= most).mean():.1%} pass, "
                f"and {(others <= most).mean():.2%} against another string's prompt"
            )

    for rate in (8000, 48_000):
        check(
            f"fsdd at {rate} Hz",
            (
                spoken_digits(each, SPEAKERS[n % 6], seed=1000 + n, rate=rate)
                for n, each in enumerate(strings)
            ),
        )
    with tempfile.TemporaryDirectory() as scratch:
        path, voices = Path(scratch, "said.wav"), ("rms", "slt", "awb")
        check(
            "Flite at 16000 Hz",
            (synthesised_digits(", ".join(s), path, voices[n % 3]) for n, s in enumerate(strings)),
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (nbis, synthetic, dlib, ge2e, digits)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
