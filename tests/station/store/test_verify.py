import math
import os
import sqlite3
import tracemalloc
from contextlib import closing

import pytest
import sqlcipher3

from muster_station.store.checks import verify
from muster_station.store.db import schema
from muster_station.store.folder import layout
from muster_station.store.snapshot import Snapshot
from muster_station.store.vault import subject_files
from tests.support import safekeeping
from tests.support.safekeeping import KEY, command, edit, findings, plain_bytes
from tests.support.studies import query

pytestmark = pytest.mark.usefixtures("with_passphrase")


@pytest.fixture
def folder(station):
    station.study.close()
    return station.folder


def test_a_sound_study_passes_with_its_dispositions_and_digest(station):
    done = command("verify", station.folder)
    assert done.exit_code == 0
    assert "30 planned = 18 decided + 12 pending" in done.stdout
    assert station.study.heads_digest in done.stdout
    assert "open elsewhere" in done.stderr


def test_without_the_passphrase_it_says_what_it_could_not_check(folder, station, monkeypatch):
    monkeypatch.delenv("MUSTER_PASSPHRASE")
    done = command("verify", folder)
    assert done.exit_code == 0 and "need the passphrase" in done.stderr
    subject_files.file_of(folder, station.subjects[0]).unlink()
    done = command("verify", folder)
    assert done.exit_code == 1 and f"{station.subjects[0]}.db is missing" in done.stdout


@pytest.mark.parametrize(
    ("table", "sql", "words"),
    [
        ("attempt_ends", "UPDATE attempt_ends SET score = 51.5 WHERE id = ?", "edited"),
        ("transaction_ends", "UPDATE transaction_ends SET accepted = NULL WHERE id = ?", "edited"),
        ("subject_facts", "UPDATE subject_facts SET at = '2020' WHERE id = ?", "edited"),
        ("transaction_ends", "DELETE FROM transaction_ends WHERE id = ?", "removed"),
        ("transaction_records", "DELETE FROM transaction_records WHERE id = ?", "removed"),
        ("attempt_ends", "DELETE FROM audit WHERE id = ?", "added"),
        ("attempt_ends", "UPDATE audit SET digest = x'00' WHERE id = ?", "breaks"),
    ],
)
def test_a_row_changed_from_outside_is_named(folder, table, sql, words):
    ((id,),) = query(folder, f"SELECT id FROM {table} ORDER BY id LIMIT 1 OFFSET 3")
    edit(folder, sql, id)
    before = plain_bytes(folder)
    done = command("verify", folder)
    assert done.exit_code == 1
    assert any(id in line and words in line for line in done.stdout.splitlines()), done.stdout
    assert plain_bytes(folder) == before


def test_a_row_removed_with_its_entry_breaks_the_chain_and_the_sum(folder):
    ((id,),) = query(folder, "SELECT max(id) FROM transaction_records")
    for table in ("transaction_records", "audit"):
        edit(folder, f"DELETE FROM {table} WHERE id = ?", id)
    problems = "\n".join(findings(folder).problems)
    assert "chain breaks" in problems and "has 1 dispositions, not 2" in problems


def test_a_cut_tail_shows_in_the_digest_and_to_a_later_chain(station):
    digest = station.study.heads_digest
    ((id, table),) = query(station.folder, "SELECT max(id), source FROM audit")
    station.study.ledger.restart()
    station.study.events.add("hand_over")
    for name in (table, "audit"):
        edit(station.folder, f"DELETE FROM {name} WHERE id = ?", id)
    assert any(id in problem for problem in findings(station.folder).problems)
    for name in ("chains", "event_records", "audit"):
        edit(station.folder, f"DELETE FROM {name} WHERE id > ?", id)
    assert "study.db is behind" in command("verify", station.folder).stderr
    (station.folder / layout.STAMP).unlink()
    assert findings(station.folder).heads_digest != digest


def test_a_changed_view_is_named(folder):
    edit(folder, "DROP VIEW duplicates")
    edit(folder, "CREATE VIEW duplicates AS SELECT subject, '' AS original FROM subject_records")
    done = command("verify", folder)
    assert done.exit_code == 1 and "view duplicates" in done.stderr


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("UPDATE items SET data = x'00'", "was changed in"),
        ("DELETE FROM items", "is behind study.db"),
    ],
)
def test_a_changed_sample_is_named(station, sql, words):
    subject = station.subjects[1]
    digest = min(station.study.vault.files.held(subject))
    with station.study.vault.files._open(subject) as connection:
        connection.execute(f"{sql} WHERE sha256 = ?", (digest,))
    (problem,) = findings(station.folder).problems
    assert digest[:16] in problem and words in problem and subject in problem


def cut(size):
    return lambda file: os.truncate(file, size if size >= 0 else file.stat().st_size + size)


def scribble(offset):
    return lambda file: safekeeping.scribble(file, offset)


def other_database(file):
    file.unlink()
    with closing(sqlite3.connect(file)) as connection:
        connection.execute("CREATE TABLE recipes (name)")


def newer(file):
    edit(file.parent, f"PRAGMA user_version = {schema.FORMAT + 1}")


def newer_index(file):
    with closing(sqlcipher3.connect(file)) as index:
        index.executescript(f'PRAGMA key = "{KEY.literal}"; PRAGMA user_version = 99')


@pytest.mark.parametrize(
    ("name", "harm", "words"),
    [
        ("study.db", cut(0), "damaged or cut short"),
        ("study.db", cut(60), "damaged or cut short"),
        ("study.db", cut(8192), "damaged or cut short"),
        ("study.db", cut(-100), "damaged or cut short"),
        ("study.db", scribble(4096 * 20), "damaged or cut short"),
        ("study.db", lambda file: file.write_text("name,age\n" * 99), "not a Muster study"),
        ("study.db", other_database, "not a Muster study"),
        ("study.db", newer, "newer Muster"),
        ("study.db", lambda file: file.unlink(), "has a vault but no study.db"),
        ("vault/index.db", cut(5000), "damaged or cut short"),
        ("vault/index.db", cut(4096), "damaged or cut short"),
        ("vault/index.db", scribble(0), "damaged or cut short"),
        ("vault/index.db", scribble(500), "damaged or cut short"),
        ("vault/index.db", scribble(4096 + 500), "damaged or cut short"),
        ("vault/index.db", newer_index, "newer Muster"),
    ],
)
def test_each_kind_of_bad_file_has_its_message_and_is_left_as_it_was(
    folder, station, tmp_path, name, harm, words
):
    harm(folder / name)
    before = plain_bytes(folder)
    commands = [("verify", folder), ("crew", "erase", folder, station.subjects[0], "--yes")]
    commands += [("merge", tmp_path / "merged", folder)]
    if name == "study.db":
        commands += [
            ("backup", folder, tmp_path / "b"),
            ("split", folder, tmp_path / "1", tmp_path / "2"),
        ]
    for arguments in commands:
        done = command(*arguments)
        assert done.exit_code == 1 and words in done.output, (arguments, done.output)
        assert plain_bytes(folder) == before, arguments


def test_a_wrong_passphrase_has_its_own_message(folder, monkeypatch):
    before = plain_bytes(folder)
    monkeypatch.setenv("MUSTER_PASSPHRASE", "not the right one")
    done = command("verify", folder)
    assert done.exit_code == 1 and "not the passphrase" in done.stderr
    assert plain_bytes(folder) == before


@pytest.mark.parametrize("harm", [cut(0), cut(5000), scribble(100), scribble(2 * 4096 + 100)])
def test_a_damaged_subject_file_is_named_and_left(folder, station, harm):
    harm(subject_files.file_of(folder, station.subjects[2]))
    before = plain_bytes(folder)
    done = command("verify", folder)
    assert done.exit_code == 1 and f"{station.subjects[2]}.db" in done.stdout
    assert station.subjects[0] not in done.stdout and plain_bytes(folder) == before


def test_a_folder_that_is_no_study_is_left_empty(tmp_path):
    for arguments in (("verify", tmp_path), ("backup", tmp_path, tmp_path.parent / "out")):
        done = command(*arguments)
        assert done.exit_code == 1 and "is not a study" in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_doubled_row_cannot_stand_in_for_a_removed_one(folder):
    (first,), (second,), *_ = query(folder, "SELECT id FROM subject_facts ORDER BY id")
    edit(folder, "CREATE TABLE kept AS SELECT * FROM subject_facts")
    edit(folder, "DROP TABLE subject_facts")
    edit(folder, "CREATE TABLE subject_facts AS SELECT * FROM kept WHERE id <> ?", second)
    edit(folder, "INSERT INTO subject_facts SELECT * FROM kept WHERE id = ?", first)
    edit(folder, "DROP TABLE kept")
    doubled, removed = findings(folder).problems
    assert first in doubled and "added" in doubled and second in removed and "removed" in removed


VALUES = [1e-7, 1e16, 1e300, -0.0, 2.0, 0.1 + 0.2, math.inf, 2**62, 'Zoë \x7f\t"\\', "1", b"\0"]


def test_every_kind_of_value_passes_and_no_change_of_one_does(station):
    ids = [station.study.events.add("note", value=value) for value in VALUES]
    assert findings(station.folder).problems == []
    for id, other in zip(ids, [*VALUES[1:], VALUES[0]], strict=True):
        edit(station.folder, "UPDATE event_records SET value = ? WHERE id = ?", other, id)
    assert [problem.split()[1] for problem in findings(station.folder).problems] == ids


def test_checking_holds_no_table_in_memory(station):
    def peak_bytes():
        with Snapshot(station.folder) as study:
            tracemalloc.start()
            try:
                assert verify.record_problems(study) == []
                return tracemalloc.get_traced_memory()[1]
            finally:
                tracemalloc.stop()

    before = peak_bytes()
    with station.study.atomic():
        for _ in range(5000):
            station.study.events.add("note")
    assert peak_bytes() < before + 100_000
