"""One plain SQLite file for each offline run, with one packed row of scores for each probe.

Runs are kept apart from study.db, which every analysis copies and every visit backs up. The audit
chain holds each finished run's seal.
"""

import hashlib
import math
import re
import sqlite3
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Final, Self

import msgspec

from muster_station.errors import MusterError, StorageFault
from muster_station.ports.offline import SearchCost
from muster_station.store.db import schema
from muster_station.store.db.ledger import timestamp
from muster_station.store.folder import staging
from muster_station.store.folder.layout import OFFLINE
from muster_station.store.offline.records import (
    SCORE_BYTES,
    OfflineRun,
    RunLayout,
    SampleRecord,
    Setup,
    Sitting,
    SubjectRecord,
)
from muster_station.store.records import tombstones
from muster_station.store.records.records import Records

EVENT: Final = "offline_run"
"""Its detail is the run's id, and its value the seal."""

_TABLES = """
CREATE TABLE about (key TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
CREATE TABLE people (number INTEGER PRIMARY KEY, record TEXT NOT NULL) STRICT;
CREATE TABLE samples (number INTEGER PRIMARY KEY, record TEXT NOT NULL) STRICT;
CREATE TABLE sittings (number INTEGER PRIMARY KEY, record TEXT NOT NULL) STRICT;
CREATE TABLE scores (probe INTEGER PRIMARY KEY, record TEXT NOT NULL, scores BLOB NOT NULL) STRICT;
"""
_NO_SCORE = struct.pack("<d", math.nan)


def file_of(folder: Path, id: str) -> Path:
    return folder / OFFLINE / f"run-{id}.db"


def files(folder: Path) -> list[Path]:
    return sorted(file for file in (folder / OFFLINE).glob("*") if is_run(file.relative_to(folder)))


def is_run(name: Path) -> bool:
    """By its path from the study's folder. A sync tool's conflicting copy is none."""
    return bool(re.fullmatch(rf"{OFFLINE}/run-[0-9a-f]+\.db", name.as_posix()))


def current(folder: Path) -> dict[Path, Setup]:
    """The last finished run of each system, collection and matcher, oldest first."""
    found = []
    for file in files(folder):
        with RunFile(file) as run:
            if run.is_finished:
                found.append((run.turn, file, run.setup()))
    found.sort(key=lambda each: each[:2])
    latest = {(s.system, s.origin.place, s.maker): file for _, file, s in found}
    return {file: setup for _, file, setup in found if file in latest.values()}


def is_last_unfinished(folder: Path) -> bool:
    for file in sorted(files(folder), key=lambda file: file.stat().st_mtime_ns)[-1:]:
        with RunFile(file) as run:
            return not run.is_finished
    return False


def alike(folder: Path, made: Sequence[OfflineRun]) -> list[OfflineRun]:
    """The other current runs on the same samples as any of these."""
    digests = {run.layout.setup.origin.digest for run in made}
    same = {(run.layout.setup.system, run.layout.setup.maker) for run in made}
    return [
        load(file)
        for file, setup in current(folder).items()
        if setup.origin.digest in digests and (setup.system, setup.maker) not in same
    ]


def is_vouched_for(study: Records, id: str, seal: str, setup: Setup) -> bool:
    """Erasure changes a seal, so after one the audit chain shows only that the run was made."""
    seals = {event.value for event in study.events.of_kind(EVENT) if event.detail == id}
    cut = setup.erased_samples and tombstones.erased_ids(study)
    return bool(seals and (cut or seal in seals))


def load(file: Path) -> OfflineRun:
    with RunFile(file) as run:
        return run.load()


class RunFile:
    """A run is unfinished until it is sealed. Every write is all or nothing."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.id = file.stem.removeprefix("run-")
        with self._faults():
            self._connection = sqlite3.connect(file, timeout=30, isolation_level=None)
            schema.set_durability(self._connection, durable=True)
        try:
            schema.check_version(self._rows("PRAGMA user_version")[0][0], file)
        except MusterError:
            self._connection.close()
            raise

    @classmethod
    def create(cls, file: Path, layout: RunLayout) -> Self:
        """It is a draft until it holds the layout, so that erasure can always tell who is in it."""
        draft = file.parent / "run.new"
        file.parent.mkdir(mode=0o700, exist_ok=True)
        discard_draft(file.parent.parent)
        draft.touch(mode=0o600)
        with cls(draft) as run, run._faults():
            run._connection.executescript(
                f"BEGIN; {_TABLES} PRAGMA user_version = {schema.FORMAT};"
            )
            run._put_layout(layout)
            run._connection.commit()
        schema.remove(file)  # A killed run's journal would otherwise be played onto the new file.
        staging.put_in_place(draft, file)
        return cls(file)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._connection.close()

    @property
    def is_finished(self) -> bool:
        return bool(self._about("seal"))

    @property
    def turn(self) -> tuple[int, str]:
        """Sorts runs in the order of finishing. The time only breaks ties between stations."""
        return int(self._about("turn") or 0), self._about("finished_at")

    def setup(self) -> Setup:
        with self._faults():
            return msgspec.json.decode(self._about("setup"), type=Setup)

    def layout(self) -> RunLayout:
        people = self._records("people", SubjectRecord)
        return RunLayout(self.setup(), people, self._records("samples", SampleRecord))

    def done(self) -> set[int]:
        """The probes whose scores are stored."""
        return {probe for (probe,) in self._rows("SELECT probe FROM scores")}

    def add_sitting(self, sitting: Sitting) -> None:
        self._rows("INSERT INTO sittings (record) VALUES (?)", _text(sitting))

    def add_scores(self, rows: Iterable[tuple[int, SearchCost, bytes]]) -> None:
        with self._atomic():
            values = ((probe, _text(search), scores) for probe, search, scores in rows)
            self._connection.executemany("INSERT INTO scores VALUES (?, ?, ?)", values)

    def finish(self, layout: RunLayout, study: Records) -> OfflineRun:
        """Seal the run. Its layout may differ from before in what no score depends on."""
        if self.is_finished and not is_vouched_for(study, self.id, self.seal(), self.setup()):
            raise self._damaged()  # A new seal must not cover it up.
        turn = str(_last_turn(study.folder) + 1)
        with self._atomic():
            self._put_layout(layout)
            run = self._read()
            if not any(event.value == run.seal for event in study.events.of_kind(EVENT)):
                study.events.add(EVENT, detail=self.id, value=run.seal)
            self._put_about(seal=run.seal, turn=turn, finished_at=timestamp(study.clock.date()))
        return run

    def load(self) -> OfflineRun:
        run = self._read()
        if run.seal != self._about("seal"):
            raise self._damaged()
        return run

    def seal(self) -> str:
        """Checked against the whole file, which is never in memory at once."""
        if (found := self._digest()) != self._about("seal"):
            raise self._damaged()
        return found

    def erase(self, subjects: set[str], labels: set[str]) -> None:
        """Remove these people, as probes and as references, and these further samples."""
        layout = self.layout()
        kept = _without(layout, subjects, labels)
        if kept != layout:
            with self._atomic():
                intact = self.is_finished and self._digest() == self._about("seal")
                self._cut_scores(layout, kept)
                self._put_layout(kept)
                self._put_about(vacuum="due", **({"seal": self._digest()} if intact else {}))
        if self._about("vacuum"):
            self._rows("VACUUM")
            self._put_about(vacuum="")

    def _cut_scores(self, before: RunLayout, after: RunLayout) -> None:
        gone = set(before.gallery) - set(after.gallery)
        cuts = [SCORE_BYTES * at for at, owner in enumerate(before.gallery) if owner in gone]
        numbers, probes = {entry: n for n, entry in enumerate(after.probes)}, before.probes
        for probe in sorted(self.done()):
            sql = "DELETE FROM scores WHERE probe = ? RETURNING record, scores"
            ((record, packed),) = self._rows(sql, probe)
            if probe < len(probes) and (number := numbers.get(probes[probe])) is not None:
                scores = bytearray(packed)
                for cut in reversed(cuts):
                    del scores[cut : cut + SCORE_BYTES]
                self._rows("INSERT INTO scores VALUES (?, ?, ?)", number, record, scores)

    def _read(self) -> OfflineRun:
        layout, scores = self.layout(), bytearray()
        seal = self._digest(scores.extend)
        searches = self._records("scores", SearchCost)
        return OfflineRun(
            self.id, layout, scores, searches, self._records("sittings", Sitting), seal
        )

    def _digest(self, take: Callable[[bytes], object] = len) -> str:
        """The seal that the contents give. `take` gets each probe's row of scores in turn."""
        layout, searches = self.layout(), self._records("scores", SearchCost)
        seal = hashlib.sha256(
            msgspec.json.encode([layout, searches, self._records("sittings", Sitting)])
        )
        blank, found = _NO_SCORE * len(layout.gallery), 0
        for probe in range(len(layout.probes)):
            stored = self._rows("SELECT scores FROM scores WHERE probe = ?", probe)
            row, found = stored[0][0] if stored else blank, found + len(stored)
            if len(row) != len(blank):
                raise self._damaged()
            seal.update(row)
            take(row)
        if found != len(searches):
            raise self._damaged()
        return seal.hexdigest()

    def _put_layout(self, layout: RunLayout) -> None:
        self._put_about(setup=_text(layout.setup))
        for table, records in (("people", layout.people), ("samples", layout.entries)):
            self._rows(f"DELETE FROM {table}")
            rows = enumerate(map(_text, records))
            self._connection.executemany(f"INSERT INTO {table} VALUES (?, ?)", rows)

    def _records(self, table: str, kind: Any) -> list[Any]:
        rows = self._rows(f"SELECT record FROM {table} ORDER BY rowid")
        with self._faults():
            return [msgspec.json.decode(record, type=kind) for (record,) in rows]

    def _about(self, key: str) -> str:
        return "".join(row[0] for row in self._rows("SELECT value FROM about WHERE key = ?", key))

    def _put_about(self, **values: str) -> None:
        for key, value in values.items():
            self._rows("INSERT OR REPLACE INTO about VALUES (?, ?)", key, value)

    def _rows(self, sql: str, *values: object) -> list[Any]:
        with self._faults():
            return self._connection.execute(sql, values).fetchall()

    @contextmanager
    def _atomic(self) -> Iterator[None]:
        with self._faults(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            if schema.is_damage(error) or "no such" in str(error):
                raise self._damaged() from error
            raise StorageFault(schema.explain(error, self.file)) from error
        except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
            raise self._damaged() from error

    def _damaged(self) -> "DamagedRun":
        return DamagedRun(
            f"{self.file} is damaged, or was changed from outside. Restore it from a backup, or "
            "delete it and repeat the offline run."
        )


class DamagedRun(MusterError):
    pass


def discard_draft(folder: Path) -> None:
    for stale in (folder / OFFLINE).glob("run.new*"):
        stale.unlink()


def _last_turn(folder: Path) -> int:
    last = 0
    for file in files(folder):
        with suppress(DamagedRun), RunFile(file) as run:
            last = max(last, run.turn[0])
    return last


def _without(layout: RunLayout, subjects: set[str], labels: set[str]) -> RunLayout:
    people = [person for person in layout.people if person.subject not in subjects]
    entries = [e for e in layout.entries if e.subject not in subjects and e.label not in labels]
    setup = replace(
        layout.setup,
        erased_people=layout.setup.erased_people + len(layout.people) - len(people),
        erased_samples=layout.setup.erased_samples + len(layout.entries) - len(entries),
    )
    return RunLayout(setup, people, entries)


def _text(record: object) -> str:
    return msgspec.json.encode(record).decode()
