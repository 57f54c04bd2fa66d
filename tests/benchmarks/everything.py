"""`make bench`: every speed figure of docs/performance.md, on fresh seeds.

python -m tests.benchmarks.everything [FOLDER]

The two studies take minutes to simulate. To keep them for the next run: make bench STUDIES=FOLDER
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from muster_station.plan.load import parse_plan
from muster_station.store.study import create
from tests.support.studies import muster, plan_text

CREWS = {"usual": 300, "large": 3000}
SAMPLE_KB = 20
"""As a compressed fingerprint. The large study then takes 4 GB."""


def make_studies(folder):
    systems = parse_plan(plan_text()).systems
    padded = {f"systems.{name}.source.settings.sample_kb": SAMPLE_KB for name in systems}
    for name, subjects in CREWS.items():
        if not (folder / name).exists():
            began_s = time.perf_counter()
            create(folder / name, plan_text("simulated", padded))
            muster("simulate", folder / name, "--subjects", subjects).check_returncode()
            print(f"Simulating {subjects} subjects: {time.perf_counter() - began_s:.0f} s")
    return [folder / name for name in CREWS]


def run(name, *arguments):
    print(f"\n## {name} {' '.join(map(str, arguments))}", flush=True)
    command = [sys.executable, "-m", f"tests.benchmarks.{name}", *map(str, arguments)]
    subprocess.run(command, check=True)


def main(folder):
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed program has its bytecode.
    usual, large = make_studies(folder)
    run("bench_station", "--transactions", 5000)
    run("bench_station", "visits", "--result-s", 0.02)
    run("bench_station", "visits", "--reporting")
    run("bench_station", "visits", "--subjects", CREWS["large"])
    run("bench_commands", usual, large)
    run("bench_pages", usual, large)
    for name in ("bench_crew", "bench_devices", "bench_scores", "bench_det", "bench_bootstrap"):
        run(name)
    run("bench_posts")
    run("bench_offline", "speed", "scale")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
