"""A disk, a lock or a clock fails in mid-visit, and a station is killed."""

import ctypes
import itertools
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager
from datetime import timedelta

import psutil
import pytest

from muster_station.errors import StorageFault
from muster_station.runner.attending.views import Intent
from muster_station.store.folder import layout
from muster_station.store.study import create
from tests.benchmarks import stress_kills
from tests.support.devices.driving import children_of, is_running, until
from tests.support.safekeeping import Station, command, findings, plan
from tests.support.studies import PASSPHRASE, UnsteadyClock, plan_text, query

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@contextmanager
def full_disk(station):
    """No file can grow, or be written beyond its first pages."""
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (station.chance.choice((0, 9000, 60_000)), before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@contextmanager
def read_only(station):
    """Root would ignore the modes, so this thread gives that privilege up for the while."""
    libc, header = ctypes.CDLL(None), (ctypes.c_uint32 * 2)(0x20080522, 0)
    held = (ctypes.c_uint32 * 6)()
    assert libc.capget(header, held) == 0
    reduced = (ctypes.c_uint32 * 6)(held[0] & ~0b10, *held[1:])
    folders = [station.folder, *(path for path in station.folder.rglob("*") if path.is_dir())]
    for folder in folders:
        folder.chmod(0o500)
    assert libc.capset(header, reduced) == 0
    try:
        yield
    finally:
        libc.capset(header, held)
        for folder in folders:
            folder.chmod(0o700)


def outside(*statements):
    @contextmanager
    def hold(station):
        station.study.ledger.rows("PRAGMA busy_timeout = 5")
        with closing(sqlite3.connect(station.folder / "study.db", isolation_level=None)) as other:
            for statement in statements:
                other.execute(statement).fetchall()
            yield

    return hold


FAULTS = {
    "full": (full_disk, "free space"),
    "read-only": (read_only, "cannot be written"),
    "reader": (outside("BEGIN", "SELECT * FROM attempts"), "Another program is holding"),
    "writer": (outside("BEGIN EXCLUSIVE"), "Another program is holding"),
}


@linux_only
@pytest.mark.parametrize("name", FAULTS)
def test_a_storage_fault_at_every_step_pauses_and_loses_nothing(tmp_path, name):
    """The fault comes back at each new screen, and clears at the operator's second try."""
    fault, words = FAULTS[name]
    text = plan({"systems.a.training": {"script": "Press gently.", "practice": 1}})
    with Station.new(tmp_path / "study", text) as station, ExitStack() as failing:
        subjects, told, taken, tries = station.register(2), [], [], itertools.count()
        active = False

        def show(console, subject):
            nonlocal active
            if console.question and console.question.topic == "storage":
                told.append(console.question.detail)
                if next(tries) % 2:
                    failing.close()
                    active = False
            elif not active and subject.heading != station.runner._dialogue.screens.say("goodbye"):
                failing.enter_context(fault(station))
                active = True

        station.on_show, station.on_take = show, lambda: taken.append(1)
        station.visit(*subjects, subjects[0])
    assert len(told) > 20 and all(words in text and "Nothing is lost" in text for text in told)
    assert query(station.folder, "SELECT count(*) FROM presentation_records") == [(len(taken),)]
    assert query(station.folder, "SELECT 1 FROM transactions WHERE disposition = 'void'") == []
    found = findings(station.folder)
    assert found.problems == [] and found.dispositions == {"decided": 8, "pending": 12}


def test_closing_during_a_storage_fault_voids_only_the_transaction_in_flight(station):
    with ExitStack() as failing, pytest.raises(StorageFault):
        station.on_take = lambda: failing.enter_context(FAULTS["writer"][0](station))
        station.show = lambda console, subject: (
            station.runner.send(Intent("stop"))
            if console.question and console.question.topic == "storage"
            else Station.show(station, console, subject)
        )
        station.visit(station.subjects[0])
    station.study.close()
    with Station(station.folder) as again:
        assert again.voided == 1 and findings(again.folder).problems == []


@pytest.mark.parametrize("hours", [8, -1])
@pytest.mark.parametrize("presenting", [True, False])
def test_a_clock_step_or_a_suspend_pauses_and_drops_only_a_time_across_it(
    tmp_path, hours, presenting
):
    clock, told = UnsteadyClock(), []

    def jump():
        clock.moved = timedelta(hours=hours)

    def show(console, subject):
        if console.question and console.question.topic == "clock":
            told.append(console.question.detail)
        if subject.cue == "result" and not presenting:
            jump()

    with Station.new(tmp_path / "study", clock=clock) as station:
        station.on_show, station.on_take = show, jump if presenting else lambda: None
        station.visit(*station.register())
    assert len(told) == 1 and f"by {abs(hours) * 3600} s" in told[0]
    sql = "SELECT disposition, duration_s IS NULL FROM transactions WHERE visit = 1 ORDER BY 2"
    assert query(station.folder, sql) == [("decided", False), ("decided", presenting)]
    assert findings(station.folder).problems == []


@linux_only
def test_a_killed_station_resumes_in_the_same_order(station, with_passphrase):
    subject = station.subjects[0]
    station.study.close()
    if (pid := os.fork()) == 0:
        victim, takes = Station(station.folder), itertools.count()
        victim.on_take = lambda: next(takes) < 1 or os.kill(os.getpid(), signal.SIGKILL)
        victim.visit(subject)
        os._exit(1)
    assert os.WIFSIGNALED(os.waitpid(pid, 0)[1])
    ((order,),) = query(station.folder, "SELECT assigned_order FROM visits WHERE state = 'open'")
    done = command("verify", station.folder)
    assert done.exit_code == 0 and "now void: 1" in done.stderr
    with Station(station.folder) as again:
        again.visit(subject)
    assert query(station.folder, "SELECT device_order FROM visits WHERE visit = 3") == [(order,)]
    sql = (
        "SELECT disposition, count(*) FROM transactions WHERE visit = 3 AND subject = ? GROUP BY 1"
    )
    assert query(station.folder, sql, subject) == [("decided", 4), ("void", 1)]


@linux_only
def test_a_short_run_of_kills(tmp_path):
    tally = stress_kills.run(tmp_path, 15, seed=7)
    assert tally.total() - tally["results shown"] == 15 and tally["results shown"]


def test_no_child_outlives_a_killed_station_or_is_told_the_passphrase(tmp_path):
    folder, temporary = tmp_path / "study", tmp_path / "temporary"
    temporary.mkdir()
    create(
        folder, plan_text(changes={f"systems.{s}": None for s in ("finger-b", "face-c", "voice-d")})
    )
    environment = os.environ | {"MUSTER_PASSPHRASE": PASSPHRASE, "TMPDIR": str(temporary)}
    arguments = [sys.executable, "-m", "muster_app", "simulate", folder, "--subjects", "2000"]
    with subprocess.Popen(arguments, env=environment, stderr=subprocess.DEVNULL) as station:
        try:
            until(lambda: list(folder.glob("vault/subjects/*.db")))
            children = children_of(station.pid)
            told = [(child.environ(), child.cmdline()) for child in map(psutil.Process, children)]
        finally:
            station.kill()
    assert len(children) >= 2 and PASSPHRASE not in str(told)
    until(lambda: not any(map(is_running, children)))
    assert list(temporary.iterdir()) == []
    subprocess.run([*arguments[:3], "verify", folder], env=environment, check=True)


def test_an_automatic_backup_ends_with_its_station(station, tmp_path):
    out = tmp_path / "backup"
    out.mkdir()
    code = "import sys, muster_app.operations.upkeep.backups as a; a.back_up(*sys.argv[1:], b'\\n')"
    with (
        layout.lock(out),
        subprocess.Popen([sys.executable, "-c", code, station.folder, out]) as parent,
    ):
        until(lambda: children_of(parent.pid))
        (child,) = children_of(parent.pid)
        parent.kill()
        until(lambda: not is_running(child), 25)  # By itself it would wait 30 s for the lock.
