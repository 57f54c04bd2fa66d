"""Studies for tests: plans to vary, rehearsals, the command line, and plain SQL."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import timedelta

import tomlkit

from muster_app.operations.passphrase import hold_in_memory
from muster_app.operations.rehearsing import rehearsal
from muster_station.clock import VirtualClock
from muster_station.plan.templates import template_text
from muster_station.store.study import Study, create
from muster_station.store.vault import keys

PASSPHRASE = "a long test passphrase"
DAY_S = 86_400


class UnsteadyClock(VirtualClock):
    """In a suspend, as in a step, the calendar moves and the monotonic clock does not."""

    moved = timedelta()

    def date(self):
        return super().date() + self.moved


def plan_text(template="simulated", changes=None):
    """A template with values set by dotted key, such as {"visits.1.genuine": 3}. None deletes."""
    plan = tomlkit.parse(template_text(template)).unwrap()
    for key, value in (changes or {}).items():
        *path, last = [int(part) if part.isdigit() else part for part in key.split(".")]
        table = plan
        for part in path:
            table = table[part] if isinstance(table, list) else table.setdefault(part, {})
        if value is None:
            del table[last]
        else:
            table[last] = value
    return tomlkit.dumps(plan)


def open_rehearsal(folder, text, *, seed=1, passphrase=None, clock=None):
    """A new rehearsal, open and unlocked, on a virtual clock unless another is given."""
    create(folder, text)
    study = Study(folder, clock or VirtualClock(), durable=False)
    rehearsal.begin(study, seed)
    study.unlock(passphrase)
    return study


def held_key(folder):
    """For a rehearsal with names or real devices, which this process then opens unasked."""
    hold_in_memory(folder, key := keys.temporary())
    return key


def protect_for_good(study):
    """For a rehearsal that another process opens with MUSTER_PASSPHRASE, and no question."""
    study.vault.change_passphrase(PASSPHRASE)
    keys.set_recovery_key(study.folder, study.vault.key, keys.new_recovery_key())


def simulated(folder, subjects=8, *, template="simulated", changes=None, corpora=None, **options):
    """A finished rehearsal's folder."""
    with open_rehearsal(folder, plan_text(template, changes), **options) as study:
        rehearsal.simulate(study, subjects, corpora or {})
    return folder


def query(folder, sql, *values):
    """Rows from study.db, read as an outside tool would."""
    with closing(sqlite3.connect(folder / "study.db")) as connection:
        return connection.execute(sql, values).fetchall()


def muster(*arguments, **options):
    """Run the command in a process of its own."""
    command = [sys.executable, "-m", "muster_app", *map(str, arguments)]
    options = {"stdin": subprocess.DEVNULL} | options
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done
