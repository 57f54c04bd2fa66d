"""muster scores on files of 10 million rows, whole process, beside pandas plus scikit-learn."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

ROWS, PEOPLE = 10_000_000, 1000
PEER = """
import sys, numpy, pandas
from sklearn.metrics import det_curve
path, layout, key = sys.argv[1:]
if layout == "key":
    table = pandas.read_csv(path, sep=" ", names=["model", "test", "score"])
    trials = pandas.read_csv(key, sep=" ", names=["model", "test", "label"])
    table = trials.merge(table, on=["model", "test"])
    labels, scores = table["label"] == "target", table["score"]
elif layout == "named columns":
    table = pandas.read_csv(path)
    labels, scores = table["label"], table["score"]
elif layout == "label and score":
    table = pandas.read_csv(path, sep=" ", header=None)
    labels, scores = table[0], table[1]
else:
    table = pandas.read_csv(path, sep=" ", header=None, usecols=[0, 1, 3])
    labels, scores = table[0] == table[1], table[3]
fmr, fnmr, _ = det_curve(labels, scores)
print(fmr[numpy.abs(fmr - fnmr).argmin()], fnmr[fmr <= 0.001].min())
"""


def write(path, layout, rng):
    if layout == "4 columns":
        probe, reference = np.divmod(np.arange(ROWS), PEOPLE)
        mated = probe % PEOPLE == reference
        table = pl.DataFrame({"claimed": reference, "true": probe % PEOPLE, "probe": probe})
        table = table.select(pl.format("s{}", name).alias(name) for name in table.columns)
    else:
        mated = rng.random(ROWS) < 0.1
        table = pl.DataFrame({"label": mated.astype(np.int8)})
    named = layout == "named columns"
    table.with_columns(score=rng.normal(size=ROWS) + 3 * mated).write_csv(
        path, separator="," if named else " ", include_header=named, float_precision=6
    )


def write_with_key(folder, rng):
    """Kaldi's files, with each in an order of its own."""
    test, model = np.divmod(np.arange(ROWS), PEOPLE)
    mated = test % PEOPLE == model
    table = pl.DataFrame({"model": model, "test": test, "mated": mated}).select(
        pl.format("spk{}", "model"),
        pl.format("utt{}", "test"),
        label=pl.when("mated").then(pl.lit("target")).otherwise(pl.lit("nontarget")),
        score=pl.Series(rng.normal(size=ROWS) + 3 * mated),
    )
    for name, other in (("scores.txt", "label"), ("key.txt", "score")):
        table.drop(other)[rng.permutation(ROWS)].write_csv(
            folder / name, separator=" ", include_header=False, float_precision=6
        )


def run(*arguments):
    """Wall time, CPU time and output."""
    start, before = time.perf_counter(), os.times()
    output = subprocess.run([sys.executable, *arguments], check=True, capture_output=True).stdout
    return time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4]), output


def main():
    rng = np.random.default_rng()
    with tempfile.TemporaryDirectory() as folder:
        path, key = Path(folder) / "scores.txt", Path(folder) / "key.txt"
        for layout in sys.argv[1:] or ("label and score", "named columns", "4 columns", "key"):
            if has_key := layout == "key":
                write_with_key(Path(folder), rng)
            else:
                write(path, layout, rng)
            command = ["-m", "muster_app", "scores", path, "--json", *["--key", key] * has_key]
            runs = [
                (run(*command), run("-c", PEER, path, layout, key))
                for _ in range(1 if has_key else 3)
            ]
            (wall, cpu, result), (peer, peer_cpu, answer) = map(min, zip(*runs, strict=True))
            fnmr = json.loads(result)["at_fmr"]["0.001"]["fnmr"]
            np.testing.assert_allclose(fnmr, float(answer.split()[1]), atol=1e-9)
            times = f"{wall:.2f} s, pandas and scikit-learn {peer:.2f} s"
            print(f"{layout}: {times}, {peer / wall:.1f} times; in CPU time {peer_cpu / cpu:.1f}")


if __name__ == "__main__":
    main()
