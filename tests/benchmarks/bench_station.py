"""The station's own delays, through the real windows, each beside its floor in the same run.

python -m tests.benchmarks.bench_station [OPTION]... [PART]...

The parts are visits, preview and start. Windows are painted offscreen, on two 1920 x 1080 displays.
"""

import argparse
import os
import random
import sqlite3
import statistics
import subprocess
import sys
import threading
import time
from collections import defaultdict
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

import numpy as np
import sqlcipher3

from muster_app.gui.visit.attendant import WindowAttendant
from muster_app.operations.rehearsing import rehearsal
from muster_drivers.process import trust
from muster_drivers.systems.rigs import WholeRig
from muster_station.clock import VirtualClock
from muster_station.runner.attending.unattended import UnattendedCrew, recruit
from muster_station.store.db import schema
from tests.benchmarks.windows import Heartbeat, offscreen
from tests.support.devices.camera import VirtualCamera
from tests.support.station import QUICK, Bot, at_the_station, rehearsal_folder, simulated_system
from tests.support.studies import (
    PASSPHRASE,
    muster,
    open_rehearsal,
    plan_text,
    protect_for_good,
    query,
)

SAMPLE_BYTES = 220_000
DEVICE = f'''
import os, random, time
from muster_station.clock import VirtualClock
from muster_station.ports import Answer, Identity, Sample

class Device:
    """It takes about 10 ms, and gives its true delay as the sample's quality."""
    def __init__(self, context): self._real = not isinstance(context.clock, VirtualClock)
    def open(self): return Identity("Benchmark", "device")
    def close(self): pass
    def forget(self, handle): pass
    def enrol(self, request): return self._answer("enrolled", reference=os.urandom(2000))
    def verify(self, request): return self._answer("compared", accepted=random.random() < 0.7)
    def _answer(self, outcome, **more):
        began_s = time.perf_counter()
        sample = Sample(os.urandom({SAMPLE_BYTES}), "image/png") if self._real else None
        time.sleep(0.01 * self._real)
        return Answer(outcome, sample=sample, quality=time.perf_counter() - began_s, **more)
'''
BARE_WINDOW = """
from PySide6.QtWidgets import QApplication, QLabel
app = QApplication([]); window = QLabel("Bare"); window.resize(1366, 768); window.show()
app.processEvents(); window.repaint(); print(flush=True)
"""
MUSTER_WINDOW = """
import sys
from PySide6 import QtCore, QtWidgets
run = QtWidgets.QApplication.exec
def look():
    (window,) = [w for w in QtWidgets.QApplication.topLevelWidgets() if hasattr(w, "station")]
    if len(sys.argv) == 1 or window.station:
        timer.stop(); window.repaint(); print(flush=True); window.quit()
def watch(app):
    global timer
    timer = QtCore.QTimer(interval=2); timer.timeout.connect(look); timer.start(); return run()
QtWidgets.QApplication.exec = watch
from muster_app.cli.main import main
main()
"""


def make_study(folder, subjects, result_s=0):
    """Everyone has enrolled on four systems, and half the crew has been back once."""
    system = {"modality": "fingerprint", "system": {"python": "device.py:Device"}, "scores": "none"}
    system["separate_presentations"] = False  # So that a prompt follows each answer at once.
    changes = QUICK | {"visits.2.earliest_day": 0, "systems": dict.fromkeys("abcd", system)}
    changes["procedure.result_s"] = result_s
    clock = VirtualClock()
    clock.skipped_s = -365 * 86_400  # The crew's visits take weeks, and must end before today.
    text = plan_text("simulated", changes)
    with open_rehearsal(folder, text, seed=None, clock=clock) as study:
        protect_for_good(study)
        os.environ["MUSTER_PASSPHRASE"] = PASSPHRASE
        (folder / "device.py").write_text(DEVICE)
        for plug_in in trust.unapproved(study.plan, folder):
            trust.approve(plug_in)
        crew = recruit(study, subjects)
        with rehearsal.StandIns(study, {}) as equipment:
            unattended = UnattendedCrew(study, equipment)
            for subject in crew + crew[: subjects // 2]:
                unattended.hold_visit(subject)
    return crew[subjects // 2 :] + random.sample(crew, subjects)


def bare_commits_s(file, size, count=4, library=sqlite3):
    """As durable as the station's own. Only SQLCipher heeds the key."""
    with closing(library.connect(file, isolation_level=None)) as connection:
        connection.execute(f"PRAGMA key = \"x'{'5a' * 32}'\"")
        schema.set_durability(connection, durable=True)
        connection.execute("CREATE TABLE IF NOT EXISTS t (data)")
        for data in (os.urandom(size) for _ in range(count)):
            began_s = time.perf_counter()
            connection.execute("INSERT INTO t VALUES (?)", (data,))
            yield time.perf_counter() - began_s


class Stopwatch:
    """From each answer until the next view is painted, by that view's cue."""

    def __init__(self):
        self.took_s, answered_s = defaultdict(list), []
        take, show = WholeRig.take, WindowAttendant.show

        def timed_take(rig, *request):
            taken = take(rig, *request)
            answered_s[:] = [time.perf_counter()]
            return taken

        def timed_show(attendant, console, subject):
            show(attendant, console, subject)
            if answered_s:
                self.took_s[subject.cue].append(time.perf_counter() - answered_s.pop())

        WholeRig.take, WindowAttendant.show = timed_take, timed_show


def resources():
    """Linux only."""
    tasks = list(Path("/proc/self/task").iterdir())
    resident_pages = int(Path("/proc/self/statm").read_text().split()[1])
    children = sum(len((task / "children").read_text().split()) for task in tasks)
    handles = len(list(Path("/proc/self/fd").iterdir()))
    memory_mb = resident_pages * os.sysconf("SC_PAGE_SIZE") / 1e6
    threads = threading.active_count()
    return f"{memory_mb:.0f} MB, {threads} threads, {handles} handles, {children} children"


def spread(values_s, floor_s=None):
    median_s, p99_s = np.percentile(values_s, (50, 99))
    ratio = f" ({median_s / floor_s:.1f} x the commit)" if floor_s else ""
    return f"median {median_s * 1e3:.2f} ms{ratio}, p99 {p99_s * 1e3:.2f} ms, n = {len(values_s)}"


def visits(folder, due, transactions):
    watch, count = Stopwatch(), min(-(-transactions // 16), len(due))
    floor_s, sample_s, row_s = [], [], []
    with at_the_station(Bot()) as operator:
        operator.open(folder)
        heartbeat = Heartbeat()
        for number, subject in enumerate(due[:count], 1):
            operator.check_in(subject)
            operator.finish()
            floor_s += bare_commits_s(folder.parent / "bare", SAMPLE_BYTES)
            sample_s += bare_commits_s(folder.parent / "cipher", SAMPLE_BYTES, library=sqlcipher3)
            row_s += bare_commits_s(folder.parent / "row", 100)
            if number in (count // 5, count // 2, count):
                print(f"After {16 * number} transactions: {resources()}")
            heartbeat.skip()
        print(f"Longest gap on the GUI thread: {heartbeat}")
    commit_s = statistics.median(floor_s)
    print(f"Bare commit of {SAMPLE_BYTES // 1000} kB: {spread(floor_s)}")
    print(f"The same, encrypted: {spread(sample_s, commit_s)}")
    print(f"Bare commit of one small row: {spread(row_s, commit_s)}")
    for cue, took_s in watch.took_s.items():
        print(f"Answer to committed, and a '{cue}' view painted: {spread(took_s, commit_s)}")
    errors = query(folder, "SELECT abs(duration_s - quality) FROM presentations WHERE sample_kept")
    print(f"Error of a recorded duration: {spread([error for (error,) in errors])}")


@contextmanager
def reporting(folder):
    """One report after another, each in a process of its own, as the station makes them."""
    over, made = threading.Event(), []

    def report():
        while not over.is_set():
            made.append(muster("report", folder, "--out", folder.parent / f"{len(made)}.html"))

    thread = threading.Thread(target=report)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
    print(f"Reports made meanwhile: {sum(done.returncode == 0 for done in made)} of {len(made)}")


def preview(folder, seconds=5):
    with VirtualCamera((1280, 720), fps=30) as camera, at_the_station(Bot()) as operator:
        camera.show(np.random.default_rng().integers(0, 255, (45, 80, 3), np.uint8))
        source = {"driver": "camera", "settings": camera.settings}
        changes = {"systems": {"face": simulated_system("face", "face") | {"source": source}}}
        (subject,) = rehearsal_folder(folder, "simulated", changes, 1)
        operator.open(folder).check_in(subject)
        operator.answer("turn", "Space")
        operator.until(lambda: operator.subject_window.mirror.frame)
        painted = [
            watch_frames(operator.console.preview),
            watch_frames(operator.subject_window.mirror),
        ]
        heartbeat, sent, until_s = Heartbeat(), len(camera.exposed_s), time.monotonic() + seconds
        operator.until(lambda: time.monotonic() > until_s)
        console, mirror = (len(frames) / seconds for frames in painted)
        rate = (len(camera.exposed_s) - sent) / seconds
        print(f"720p at {rate:.1f} frames/s: console {console:.1f}, mirror {mirror:.1f}")
        print(f"Longest gap on the GUI thread: {heartbeat}")


def watch_frames(widget):
    frames, paint = set(), widget._paint_frame
    widget._paint_frame = lambda painter, frame, area: (
        frames.add(frame.cacheKey()),
        paint(painter, frame, area),
    )
    return frames


def start(folder, repeats=7):
    def once(*command):
        began_s = time.perf_counter()
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([sys.executable, "-c", *command], **pipes) as child:
            assert child.stdout.readline(), "no window came up"
            return time.perf_counter() - began_s

    # An installed program has its bytecode, so the first round writes it for all alike.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(folder.parent / "bytecode")
    commands = ([BARE_WINDOW], [MUSTER_WINDOW], [MUSTER_WINDOW, "run", str(folder)])
    bare_s, *ours_s = np.min([[once(*command) for command in commands] for _ in range(repeats)], 0)
    print(f"Bare PySide6 window: {bare_s:.2f} s, the least of {repeats}")
    for name, took_s in zip(("Start screen", "Open study"), ours_s, strict=True):
        print(f"{name}: {took_s:.2f} s ({took_s / bare_s:.1f} x)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["visits", "preview", "start"])
    parser.add_argument("--subjects", type=int, default=300)
    parser.add_argument("--transactions", type=int, default=1000)
    parser.add_argument("--reporting", action="store_true", help="make reports during the visits")
    parser.add_argument("--result-s", type=float, default=0, help="how long a result is shown")
    options = parser.parse_args()
    with offscreen() as scratch:
        if {"visits", "start"} & set(options.parts):
            due = make_study(scratch / "study", options.subjects, options.result_s)
        if "visits" in options.parts:
            with reporting(scratch / "study") if options.reporting else nullcontext():
                visits(scratch / "study", due, options.transactions)
        if "preview" in options.parts:
            preview(scratch / "camera")
        if "start" in options.parts:
            start(scratch / "study")


if __name__ == "__main__":
    main()
