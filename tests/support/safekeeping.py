"""Live studies on the real runner and store, made quick by a device in this process."""

import os
import sqlite3
from contextlib import ExitStack, closing
from random import Random

import sqlcipher3
from click.testing import CliRunner

from muster_app.cli.main import main
from muster_station.clock import VirtualClock
from muster_station.crew import members
from muster_station.desk import reception
from muster_station.desk.recovery import recover
from muster_station.ports import Answer, Identity, Sample
from muster_station.protocol.person import Person
from muster_station.runner.attending.views import Reply
from muster_station.runner.visit import Runner
from muster_station.stations import merge
from muster_station.store.checks import verify
from muster_station.store.folder import layout
from muster_station.store.merge import split
from muster_station.store.snapshot import Snapshot
from muster_station.store.study import Study, create
from muster_station.store.vault import keys, subject_files
from muster_station.store.vault.vault import Vault
from tests.support.lab import puppet_plan
from tests.support.studies import PASSPHRASE

KEY = keys.derive(PASSPHRASE, bytes.fromhex("75a4a6ae3a103b04ba4b4bfb6f86f5aa"))
"""Derived once, since that is slow on purpose. The studies in tests/fixtures have it too."""


def plan(changes=None, systems="ab"):
    return puppet_plan(changes, systems=systems, genuine=1, impostor=1)


class Device:
    corpus_people, presenting = None, False

    def __init__(self, station, system):
        self.station, self.plan = station, system

    def open(self):
        return {"system": Identity("Test", "Device")}

    def take(self, method, request, stand_in):
        self.station.on_take()
        sample = Sample(b"specimen " + os.urandom(self.station.sample_bytes), "image/png")
        score = self.station.chance.choice((10, 80))
        self.station.last = sample, request.references[0].handle, method == "enrol" or score > 50
        times = {"waited_s": 1.0, "duration_s": 0.5, "clock_start": "system", "sample": sample}
        if method != "enrol":
            return Answer("compared", score=score, **times)
        if request.collected + 1 < request.needed:
            return Answer("acquired", **times)
        if self.station.devices_store:
            return Answer("enrolled", **times)
        return Answer("enrolled", reference=b"reference " + os.urandom(16), **times)

    def forget(self, handle):
        self.station.forgotten.append(handle)

    def is_parted(self):
        return True

    def take_incidents(self):
        return []

    def close(self):
        pass

    arm = trigger = cancel = close


class Station:
    """An open, recovered study, with an operator who gives the first answer to everything."""

    def __init__(self, folder, *, clock=None, sample_bytes=32, durable=False):
        self.folder, self.sample_bytes, self.chance = folder, sample_bytes, Random(0)
        self.forgotten, self.last, self.devices_store = [], None, False
        self.on_take, self.on_show = lambda: None, lambda console, subject: None
        self.study = Study(folder, clock or VirtualClock(), durable=durable)
        with ExitStack() as on_failure:
            on_failure.enter_context(self.study).unlock(KEY)
            self.study.station.sign_in("AB")
            self.voided = recover(self.study)
            on_failure.pop_all()
        self.runner = Runner(self.study, self, self)

    @classmethod
    def new(cls, folder, text=None, **options):
        create(folder, text or plan())
        return cls(folder, **options)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.study.close()

    def monitors(self, name, system):
        return {}

    def rig(self, name, system):
        return Device(self, system)

    def are_near_identical(self, one, other):
        return one == other

    def show(self, console, subject):
        self.on_show(console, subject)
        if question := console.question:
            self.runner.reply(question.number, Reply(question.choices[0].value))

    def register(self, count=1):
        people = [
            Person(
                f"Person {name}", f"{name}@example.org", f"id-{name}", str(10**7 + int(name, 16))
            )
            for name in (os.urandom(4).hex() for _ in range(count))
        ]
        return members.register(self.study, [members.Registration(person) for person in people])

    def visit(self, *subjects):
        for subject in subjects:
            pin = self.study.vault.person(subject).pin
            self.runner.run(reception.check_in(self.study, subject, pin, anyway=True))

    def due(self, *, anywhere=False):
        return [
            due.subject
            for due in reception.appointments(self.study)
            if due.visit and (anywhere or reception.is_at_home(self.study, due.subject))
        ]

    def split(self, *outs):
        split.split(self.study, outs)
        return outs

    def take_in(self, *folders, choices=None):
        with merge.reading(folders, lambda copy: open_vault(copy.folder)) as sources:
            return merge.merge_into(self.study, sources, choices)


def open_vault(folder, secret=KEY):
    return Vault(folder, secret)


def merged(out, *folders, choices=None):
    with merge.reading(folders, lambda copy: open_vault(copy.folder)) as sources:
        merge.merge_new(out, sources, "AB", choices)
    return out


def findings(folder):
    with Snapshot(folder) as study, closing(open_vault(folder)) as opened:
        return verify.verify(study, opened)


def contents(folder):
    """Every row and sample of the study, without what belongs to this copy alone."""
    with closing(sqlite3.connect(folder / "study.db")) as connection:
        rows = sorted(line for line in connection.iterdump() if 'INTO "local"' not in line)
    with closing(open_vault(folder)) as opened:
        people = opened.people()
        return rows, people, opened.notes(), {s: opened.files.held(s) for s in people}


def plain_bytes(folder):
    return b"\n".join(file.read_bytes() for file in sorted(folder.rglob("*")) if file.is_file())


def decrypted_bytes(folder):
    """Every page of every vault file, free ones too, decrypted without SQLCipher's help."""
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    with closing(sqlcipher3.connect(folder / layout.INDEX)) as index:
        index.execute(f'PRAGMA key = "{KEY.literal}"')
        found = {
            subject_files.file_of(folder, s): k
            for s, k in index.execute("SELECT subject, key FROM people")
        }
    found[folder / layout.INDEX] = KEY.value.hex()
    files = (folder / "vault").rglob("*.db*")
    pages = []
    for file in files:
        data, key = file.read_bytes(), algorithms.AES(bytes.fromhex(found[file]))
        for start in range(0, len(data), 4096):
            body, iv = data[start or 16 : start + 4016], data[start + 4016 : start + 4032]
            pages.append(Cipher(key, modes.CBC(iv)).decryptor().update(body))
    return b"".join(pages)


def command(*arguments, typed=None):
    """Run `muster` in this process. A traceback fails the test."""
    return CliRunner().invoke(main, list(map(str, arguments)), typed, catch_exceptions=False)


def scribble(file, offset, data=b"\xa5" * 64):
    with file.open("r+b") as content:
        content.seek(offset)
        content.write(data)


def edit(folder, sql, *values):
    """Change study.db as an outside tool would."""
    with closing(sqlite3.connect(folder / "study.db")) as connection, connection:
        connection.execute(sql, values)
