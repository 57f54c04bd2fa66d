"""Each command on a study and on one ten times its size, as a whole process and beside a floor.

python -m tests.benchmarks.bench_commands USUAL LARGE

The floor is a Python process that reads every row of the study's public views. For commands that
go through the samples, another also takes the SHA-256 of every file in the vault. Unix only.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from muster_station.plan.load import load_plan

MUSTER = ("-m", "muster_app")
FLOOR = """
import sqlite3, sys
study = sqlite3.connect(sys.argv[1] + "/study.db")
for view in "subjects device_order transactions attempts presentations environment".split():
    for row in study.execute(f"SELECT * FROM {view}"): pass
"""
READ_VAULT = """
import hashlib, pathlib
for file in pathlib.Path(sys.argv[1], "vault").rglob("*.db"): hashlib.sha256(file.read_bytes())
"""
WITH_SAMPLES = ("floor with samples", "verify", "split", "merge", "backup")
PYTHON = (
    "import sys; from muster_analysis.study import analyse, as_json; as_json(analyse(sys.argv[1]))"
)
FORMATS = ("sqlite", "csv", "parquet", "scores", "xlsx")


def measure(*arguments):
    """Seconds on the clock, and the peak memory in MB of the largest process."""
    began_s, quiet = time.perf_counter(), subprocess.DEVNULL
    command = [sys.executable, *map(str, arguments)]
    child = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    assert child.returncode == 0, command
    peak_mb = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - began_s, peak_mb


def measure_all(original, repeats):
    """On a copy, since outputs are logged in their study, and erasure changes it."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        study = shutil.copytree(original, scratch / "study")
        reading = {
            "floor": ("-c", FLOOR, study),
            "floor with samples": ("-c", FLOOR + READ_VAULT, study),
            "results": (*MUSTER, "results", study),
            "results, from Python": ("-c", PYTHON, study),
            "report, HTML": (*MUSTER, "report", study, "--out", scratch / "report.html"),
            "report, HTML and PDF": (*MUSTER, "report", study),
            "crew badges": (*MUSTER, "crew", "badges", study),
            "crew list": (*MUSTER, "crew", "list", study),
            "check": (*MUSTER, "check", study),
        }
        found = {job: min(measure(*how) for _ in range(repeats)) for job, how in reading.items()}
        writing = {
            **{f"export {f}": ("export", study, scratch / f, "--format", f) for f in FORMATS},
            "verify": ("verify", study),
            "split": ("split", study, scratch / "a", scratch / "b"),
            "merge": ("merge", scratch / "merged", scratch / "a", scratch / "b"),
            "crew erase": ("crew", "erase", study, "S0042W", "--yes"),
            "backup": ("backup", study, scratch / "backup"),
            "backup again": ("backup", study, scratch / "backup"),
        }
        return found | {job: measure(*MUSTER, *how) for job, how in writing.items()}


def print_truth(study):
    """Speed is worth nothing if a large crew does not give the rates that were simulated."""
    command = [sys.executable, *MUSTER, "results", study, "--json"]
    found = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))["systems"]
    for name, system in load_plan(study).systems.items():
        for key in ("fnmr", "fmr"):
            rate, true = found[name][key], system.matcher.settings[key]
            print(f"{name} {key}: true {true}, found {rate['low']:.4f} to {rate['high']:.4f}")


def main(usual, large):
    help_s, bare_s = (
        min(measure(*how) for _ in range(5))[0] for how in ((*MUSTER, "--help"), ("-c", ""))
    )
    print(f"muster --help: {help_s:.3f} s; bare Python {bare_s:.3f} s\n")
    small, big = measure_all(usual, 3), measure_all(large, 1)
    print("| Job | Usual | Against the floor | Ten times the size | Growth | Peak memory there |")
    for job, (small_s, _) in small.items():
        floor_s, _ = small["floor with samples" if job in WITH_SAMPLES else "floor"]
        (big_s, peak_mb), ratio = big[job], small_s / floor_s
        growth = f"{big_s / small_s:.1f} | {peak_mb:.0f} MB"
        print(f"| {job} | {small_s:.2f} s | {ratio:.1f} | {big_s:.1f} s | {growth} |")
    print_truth(large)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
