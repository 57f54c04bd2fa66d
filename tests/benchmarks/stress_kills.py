"""Kill stations at random moments of visits, erasures, merges and backups, and check what is left.

    python -m tests.benchmarks.stress_kills [KILLS] [--seed SEED] [--power-cuts]

Each victim is forked from this process, so this needs POSIX. It reports through a pipe what it has
shown or confirmed. After each SIGKILL, `muster verify` must pass on both stations and their
backups, and everything that was reported must still be so. With --power-cuts, each kill also
loses whatever had not been forced to the disk.
"""

import argparse
import functools
import hashlib
import json
import os
import shutil
import signal
import tempfile
import time
import traceback
from collections import Counter
from contextlib import closing, nullcontext
from pathlib import Path
from random import Random
from unittest import mock

from click.testing import CliRunner

from muster_app.cli.main import main as muster
from muster_station.store.backup import backup
from muster_station.store.erasure import erasure
from muster_station.store.folder import layout
from muster_station.store.vault.subject_files import sha256
from tests.benchmarks.power_cuts import Disk
from tests.support.safekeeping import Station, merged
from tests.support.studies import PASSPHRASE, query

WORK = ("visit", "visit", "erasure", "merge", "backup")
KILLS_PER_STUDY = 20


class Victim:
    """Does one kind of work until it is killed."""

    def __init__(self, pipe, root, name, chance):
        self.pipe, self.root, self.chance = pipe, root, chance
        self.other = root / ("b" if name == "a" else "a")
        self.station = Station(root / name, sample_bytes=20_000, durable=True)
        self.station.chance, self.station.on_show = chance, self.shown

    def say(self, *words):
        os.write(self.pipe, json.dumps(words).encode() + b"\n")

    def shown(self, console, subject):
        is_verdict = subject.cue == "result" and console.title == console.outcome
        if is_verdict and self.station.last:
            (sample, handle, accepted), self.station.last = self.station.last, None
            sql = "SELECT subject FROM reference_records WHERE handle = ?"
            people = [console.subject, self.station.study.ledger.value(sql, handle)]
            self.say("result", sha256(sample.data), accepted, people)

    def work(self, kind):
        if kind != "visit":
            self.visit()
        while True:
            if kind == "erasure" and len(self.station.study.subjects.all()) < 3:
                self.visit(new=True)
            self.say("begin", kind)
            getattr(self, kind)()
            self.say("end", kind)

    def visit(self, *, new=False):
        due = self.station.due()
        self.station.visit(*self.station.register() if new or len(due) < 3 else [due[0]])

    def erasure(self):
        subject = self.chance.choice(self.station.study.subjects.all())
        self.say("erasing", subject)
        erasure.erase(self.station.study, subject)
        self.say("erased", subject)

    def merge(self):
        if self.chance.random() < 0.3:
            merged(self.root / f"new-{self.chance.random()}", self.station.folder, self.other)
        else:
            self.station.take_in(self.other)
            self.say("merged")

    def backup(self):
        backup.back_up(self.station.folder, self.station.folder.with_suffix(".backup"))
        self.say("backed up")


class Study:
    """Two stations with their backups, and what each has promised so far."""

    def __init__(self, root, mishap):
        self.root, self.mishap, self.doomed = root, mishap, set()
        with Station.new(root / "study") as station:
            station.register(4)
            station.split(root / "a", root / "b")
        self.results = {name: {} for name in ("a", "b", "a.backup", "b.backup")}
        self.erased = {name: set() for name in self.results}
        for name in "ab":
            backup.back_up(root / name, root / f"{name}.backup")

    def kill_one(self, kind, chance, usual_s):
        """Gives the work that the kill fell in, and the number of results shown."""
        name = chance.choice("ab")
        voids = self.voids(name)
        with self.mishap():
            said = self.run_and_kill(name, kind, chance, usual_s)
        other = "b" if name == "a" else "a"
        for word, *about in said:
            if word == "result":
                self.results[name][about[0]] = about[1:]
            elif word == "erasing":
                self.doomed.add(about[0])
            elif word == "erased":
                self.erased[name].add(about[0])
                self.erased[f"{name}.backup"].add(about[0])
            elif word in ("merged", "backed up"):
                target, source = (name, other) if word == "merged" else (f"{name}.backup", name)
                self.results[target] |= self.results[source]
                self.erased[target] |= self.erased[source]
        for each in (f"{name}.backup", name):
            self.check(each)
        assert kind == "merge" or len(self.voids(name) - voids) <= 1, "more than one was voided"
        self.check_new()
        step = [words for words in said if words[0] in ("begin", "end")][-1]
        return kind if step[0] == "begin" else "between", sum(w[0] == "result" for w in said)

    def run_and_kill(self, name, kind, chance, usual_s):
        reading, writing = os.pipe()
        seed = chance.random()
        if (pid := os.fork()) == 0:
            try:
                Victim(writing, self.root, name, Random(seed)).work(kind)
            except BaseException:
                traceback.print_exc()
            os._exit(1)
        os.close(writing)
        with open(reading) as pipe:  # noqa: PTH123
            said = []
            while (line := pipe.readline()) and (words := json.loads(line))[0] != "begin":
                said.append(words)
            time.sleep(chance.uniform(0, usual_s[kind]))
            os.kill(pid, signal.SIGKILL)
            said += [["begin", kind], *map(json.loads, pipe)]
        assert os.WIFSIGNALED(os.waitpid(pid, 0)[1]), "the victim failed by itself"
        # Follow the load on this computer, so that kills fall all over one piece of work.
        usual_s[kind] *= 0.8 if ["end", kind] in said else 1.07
        return said

    def check(self, name):
        folder = self.root / name
        verified(folder)
        kept = dict(
            query(
                folder,
                """SELECT p.sample_sha256, t.accepted FROM presentations p
                JOIN attempts a ON a.id = p.attempt_id
                JOIN transactions t ON t.id = a.transaction_id
                WHERE t.disposition = 'decided' AND p.sample_kept""",
            )
        )
        for digest, (accepted, people) in self.results[name].items():
            excused = digest not in kept and self.doomed & set(people)
            assert excused or kept.get(digest) == accepted, f"{name} lost a result of {people}"
        data = (folder / "study.db").read_bytes()
        for subject in self.erased[name]:
            assert subject.encode() not in data, f"{subject} is still in {name}"
            assert not list(folder.rglob(f"{subject}*")), f"{subject} still has a file in {name}"

    def check_new(self):
        """A merge into a new folder leaves a whole study, or a folder that can be used again."""
        for new in self.root.glob("new-*"):
            if not layout.is_vacant(new):
                verified(new)
            shutil.rmtree(new)

    def voids(self, name):
        return set(
            query(self.root / name, "SELECT id FROM transactions WHERE disposition = 'void'")
        )


def verified(folder):
    done = CliRunner().invoke(muster, ["verify", str(folder)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    assert "not checked" not in done.output, done.output
    assert "without recovery" not in done.output, done.output


def run(scratch, kills, seed, mishap=nullcontext):
    """Gives how many kills fell in each kind of work, and how many results were shown."""
    chance, tally, usual_s = Random(seed), Counter(), dict.fromkeys(WORK, 0.1)
    with (
        mock.patch.dict(os.environ, MUSTER_PASSPHRASE=PASSPHRASE),
        mock.patch.object(hashlib, "pbkdf2_hmac", functools.cache(hashlib.pbkdf2_hmac)),
    ):
        for kill in range(kills):
            if kill % KILLS_PER_STUDY == 0:
                shutil.rmtree(scratch / "studies", ignore_errors=True)
                study = Study(scratch / "studies", mishap)
            during, shown = study.kill_one(WORK[kill % len(WORK)], chance, usual_s)
            tally.update({during: 1, "results shown": shown})
            if kill % 100 == 99:
                print(kill + 1, dict(tally), flush=True)
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kills", nargs="?", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--power-cuts", action="store_true")
    options = parser.parse_args()
    scratch = Path(tempfile.mkdtemp(prefix="muster-kills-"))
    print(f"The studies are in {scratch}, and stay there if a check fails.", flush=True)
    if options.power_cuts:
        with closing(Disk(scratch)) as disk:
            tally = run(disk.folder, options.kills, options.seed, disk.power_cut_after)
    else:
        tally = run(scratch, options.kills, options.seed)
    print(f"{options.kills} kills, nothing lost:", dict(tally))
    shutil.rmtree(scratch)


if __name__ == "__main__":
    main()
