"""Visits an hour with four posts against one station, and the delays with eight posts busy.

python -m tests.benchmarks.bench_posts [throughput] [latency]

The host and each post are real processes, and every commit is durable.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import msgspec
import numpy as np

from muster_app.posts.pairing import HostKeys
from muster_drivers.equipment import Equipment
from muster_station.clock import Clock
from muster_station.crew import members
from muster_station.store.study import Study
from tests.benchmarks.floor_roles import read_board
from tests.support.posts import Desk, floor_changes
from tests.support.studies import open_rehearsal, plan_text, query

ROOT = Path(__file__).parents[2]


def make_study(folder, changes, subjects):
    with open_rehearsal(folder, plan_text("posts", changes), clock=Clock()) as study:
        members.register(study, [members.Registration()] * subjects)


class Lab(ExitStack):
    """`wrap` gives the command that each role's own is run under."""

    def __init__(self, folder, changes, subjects, address=None, silence_s=30, wrap=()):
        super().__init__()
        self.folder, self.posts, self.roles, self.lives = folder, list(changes["posts"]), {}, {}
        make_study(folder / "study", changes, subjects)
        self.admit(0)
        keys = HostKeys(folder / "keys")
        if address is None:
            with socket.create_server(("127.0.0.1", 0)) as free:
                address = f"127.0.0.1:{free.getsockname()[1]}"
        for post in self.posts:
            (folder / f"{post}.pairing").write_bytes(msgspec.json.encode(keys.issue(post)))
            (folder / f"{post}.log").touch()
        for name in ("host", *self.posts):
            own = folder / f"disk-{name}"  # All that it would write by itself lands here.
            own.mkdir()
            places = dict.fromkeys(("HOME", "TMPDIR", "MUSTER_CONFIG"), str(own))
            module = "tests.benchmarks.floor_roles"
            command = [*wrap, sys.executable, "-m", module, folder, name, address, str(silence_s)]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
            environment = os.environ | places | {"PYTHONPATH": str(ROOT)}
            self.roles[name] = self.enter_context(
                subprocess.Popen(command, cwd=own, env=environment, **pipes)
            )

    def start(self, *names):
        for name in names or self.roles:
            self.roles[name].stdin.write(b"\n")
            self.lives[name] = int(self.roles[name].stdout.readline())

    def kill(self, name):
        os.kill(self.lives[name], signal.SIGKILL)
        self.start(name)

    def admit(self, count):
        (self.folder / "admit").write_text(str(count))

    def hold_visits(self, count):
        """Until this many are finished in all. Gives the time that it took."""
        began_s = time.perf_counter()
        self.admit(count)
        while read_board(self.folder).get("finished", 0) < count:
            assert time.perf_counter() - began_s < 600
            time.sleep(0.02)
        return time.perf_counter() - began_s

    def logged(self, kind):
        lines = [(self.folder / f"{post}.log").read_text().splitlines() for post in self.posts]
        entries = (json.loads(line) for own in lines for line in own)
        return [entry[1:] for entry in entries if entry[0] == kind]


def unevenness(folder):
    """The spread of the counts of each system's positions, and of its predecessors."""
    sql = "SELECT count(*) FROM device_order WHERE {0} NOTNULL GROUP BY system, {0}"
    counts = (query(folder, sql.format(by)) for by in ("position", "predecessor"))
    return [max(found)[0] - min(found)[0] for found in counts]


def throughput(folder, subjects=32, presentation_s=1.0, posts="ABCD"):
    changes, warm = floor_changes(posts, 2, presentation_s), len(posts)
    make_study(folder / "alone", changes, 3)
    with closing(Study(folder / "alone")) as study, Equipment(study.folder) as equipment:
        study.unlock(None)
        station, (first, *others) = Desk(study, equipment, None), study.subjects.all()
        station.check_in(first)  # It starts the drivers.
        began_s = time.perf_counter()
        for subject in others:
            station.check_in(subject)
        alone_s = (time.perf_counter() - began_s) / len(others)
    with Lab(folder, changes, warm + subjects) as lab:
        lab.start()
        lab.hold_visits(warm)
        together_s = lab.hold_visits(warm + subjects) / subjects
    spread = unevenness(folder / "study")
    print(
        f"One station: {3600 / alone_s:.0f} visits an hour. {warm} posts: {3600 / together_s:.0f}"
    )
    print(f"That is {alone_s / together_s:.2f} times. Positions, predecessors differ by {spread}")
    return spread


def latency(folder, subjects=8, presentation_s=1.0, posts="ABCDEFGH"):
    changes = floor_changes(posts, 8, presentation_s)
    for system in changes["systems"].values():  # People do not all present at the same instant.
        system["source"]["settings"]["jitter"] = 0.25
    with Lab(folder, changes, subjects) as lab:
        lab.start()
        lab.hold_visits(subjects)
        gaps_ms, taken = 1000 * np.array(lab.logged("gap")), dict(lab.logged("taken"))
    stored = query(folder / "study", "SELECT transaction_id, duration_s FROM attempts")
    error_ms = 1000 * max(abs(taken[id] - duration_s) for id, duration_s in stored)
    median, p99 = np.percentile(gaps_ms, (50, 99))
    print(f"Answer to next prompt, {len(gaps_ms)} times: median {median:.1f} ms, p99 {p99:.1f} ms")
    print(f"A stored duration differs from the device's by at most {error_ms:.3f} ms")
    return error_ms


if __name__ == "__main__":
    for name in sys.argv[1:] or ("throughput", "latency"):
        with tempfile.TemporaryDirectory() as scratch:
            before = os.getloadavg()[0]
            {"throughput": throughput, "latency": latency}[name](Path(scratch))
            print(f"Load on {os.cpu_count()} cores: {before:.1f}, then {os.getloadavg()[0]:.1f}")
