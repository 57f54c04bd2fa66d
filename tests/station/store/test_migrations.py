"""Studies of every released format open whole, and an upgrade that would harm one is undone."""

import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from muster_station.errors import MusterError, NeedsRepair
from muster_station.ports import Sample
from muster_station.store.checks import verify
from muster_station.store.db import migrations, schema
from muster_station.store.erasure import amendments, erasure
from muster_station.store.snapshot import Snapshot
from muster_station.store.study import Study
from muster_station.store.vault.vault import Vault
from tests.station.store.test_faults import linux_only, read_only
from tests.support import released
from tests.support.safekeeping import (
    KEY,
    Station,
    command,
    contents,
    decrypted_bytes,
    edit,
    findings,
    merged,
    plain_bytes,
)
from tests.support.studies import query

pytestmark = pytest.mark.usefixtures("with_passphrase")
NAMES = ["live", "backup", "early-backup", "station-1", "station-2", "offline"]


@pytest.fixture
def old(tmp_path):
    return released.format_1(tmp_path)


def assert_whole(folder, expected):
    key = None if folder.name == "offline" else KEY
    with Snapshot(folder) as study, closing(Vault(folder, key)) as vault:
        assert study.heads_digest == expected["digest"]
        assert verify.verify(study, vault).problems == []
        for view, rows in expected["views"].items():
            found = study.table(view, *(rows[0] if rows else ()))[1]
            assert sorted(map(repr, found)) == sorted(repr(tuple(r.values())) for r in rows), view
        assert {s: vars(person) for s, person in vault.people().items()} == expected["people"]
        assert vault.notes() == expected["notes"]
        assert {s: sorted(vault.files.held(s)) for s in vault.people()} == expected["items"]


@pytest.mark.parametrize("name", NAMES)
def test_a_study_of_format_1_is_read_unchanged_and_is_whole_after_its_upgrade(old, tmp_path, name):
    folder = tmp_path / name
    before = plain_bytes(folder)
    assert_whole(folder, old[name])
    assert command("verify", folder).exit_code == 0
    assert plain_bytes(folder) == before
    with Study(folder) as study:
        study.unlock(None if name == "offline" else KEY)
    assert query(folder, "PRAGMA user_version") == [(schema.FORMAT,)]
    assert_whole(folder, old[name])
    assert query(folder / "before-format-1", "PRAGMA user_version") == [(1,)]
    kept = shutil.copytree(folder / "before-format-1", tmp_path / "kept" / name)
    assert_whole(kept, old[name])


def layout_of(connection):
    found = connection.execute("SELECT name, sql FROM sqlite_schema WHERE sql NOTNULL")
    return {name: re.sub(r"\s", "", sql) for name, sql in found}


def test_an_upgraded_study_has_the_layout_of_a_new_one(old, tmp_path):
    with Station(tmp_path / "live") as upgraded, Station.new(tmp_path / "new") as new:
        layouts = []
        for station in (upgraded, new):
            station.visit(subject := (station.due() or station.register())[0])
            study = station.study
            with study.vault.files._open(subject) as samples:
                files = study.ledger.connection, study.vault._index, samples
                layouts.append([*map(layout_of, files)])
    assert layouts[0] == layouts[1]
    assert findings(tmp_path / "live").problems == []


@linux_only
def test_an_old_study_is_analysed_on_a_read_only_disk(old, tmp_path):
    folder = tmp_path / "live"
    before = plain_bytes(folder)
    private = "--format=csv", "--names", "--notes", "--samples"
    with read_only(type("Closed", (), {"folder": folder})):
        for arguments in (
            ("results", folder, "--full"),
            ("report", folder, "--out", tmp_path / "report.html"),
            ("export", folder, tmp_path / "tables", *private),
            ("verify", folder),
            ("backup", folder, tmp_path / "new-backup"),
        ):
            done = command(*arguments)
            assert done.exit_code == 0, (arguments, done.output)
    assert plain_bytes(folder) == before
    assert "has a bandage" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Test Alpha" in (tmp_path / "tables" / "names.csv").read_text(encoding="utf-8")
    assert findings(tmp_path / "new-backup").problems == []


def test_old_copies_merge_with_each_other_and_into_an_upgraded_one(old, tmp_path):
    sources = [tmp_path / name for name in ("station-1", "station-2", "early-backup")]
    before = [
        plain_bytes(folder / "vault") + (folder / "study.db").read_bytes() for folder in sources
    ]
    whole = merged(tmp_path / "whole", *sources)
    with Station(tmp_path / "live") as live:
        live.take_in(*sources)
    assert contents(whole)[1:] == contents(live.folder)[1:]
    names = sorted(person.name[5:] for person in contents(whole)[1].values())
    assert names == ["Alpha", "Bravo", "Charlie", "Delta", "Foxtrot", "Golf"]
    assert findings(whole).problems == findings(live.folder).problems == []
    assert findings(whole).heads_digest == findings(live.folder).heads_digest
    assert before == [plain_bytes(f / "vault") + (f / "study.db").read_bytes() for f in sources]


def test_an_old_recovery_key_and_an_old_offline_run_still_serve(old, tmp_path):
    with Study(tmp_path / "live") as study:
        study.unlock(released.RECOVERY_KEY)
    done = command("report", tmp_path / "offline", "--technology", "--out", tmp_path / "r.html")
    assert done.exit_code == 0, done.output


def test_a_reason_of_format_1_loses_an_erased_name_in_every_copy(old, tmp_path):
    (delta,) = [s for s, person in old["live"]["people"].items() if person["name"] == "Test Delta"]
    with Station(tmp_path / "live") as live, Station(tmp_path / "station-1") as first:
        erasure.erase(live.study, delta)
        first.take_in(live.folder)
        live.take_in(tmp_path / "station-2")
        for station in (live, first):
            assert amendments.reasons(station.study, station.study.vault) == {
                2: "[erased] has a bandage, so we recruit one more"
            }
    whole = merged(tmp_path / "whole", tmp_path / "station-2", live.folder)
    for folder in (live.folder, first.folder, tmp_path / "backup", whole):
        assert b"Test Delta" not in plain_bytes(folder) + decrypted_bytes(folder)
        assert findings(folder).problems == []
    edit(whole, "UPDATE plan_versions SET author = 'XY' WHERE number = 2")
    assert "edited" in findings(whole).problems[0]


def test_an_old_study_db_beside_a_later_vault_of_format_1_is_refused_and_repaired(old, tmp_path):
    folder = tmp_path / "station-1"
    good = (folder / "study.db").rename(tmp_path / "good.db")
    shutil.copy(tmp_path / "live" / "study.db", folder)
    assert "study.db is behind" in command("verify", folder).stdout
    with pytest.raises(NeedsRepair, match=r"study\.db is behind"):
        Station(folder)
    assert command("repair", folder).exit_code == 1
    assert command("repair", folder, "--from", good).exit_code == 0
    assert_whole(folder, old["station-1"])
    with Study(folder) as study:
        assert study.station.name == "station-1"


def test_samples_without_rows_show_that_a_study_db_of_format_1_is_behind(old, tmp_path):
    folder, subject = tmp_path / "station-1", min(old["station-1"]["people"])
    with closing(Vault(folder, KEY)) as vault:
        vault.files.put(subject, [Sample(b"of a later visit", "image/png")])
    assert f"lacks records of {subject}" in command("verify", folder).stdout


def test_a_reason_of_format_1_goes_out_only_with_the_notes(old, tmp_path, monkeypatch):
    folder = tmp_path / "live"
    command("export", folder, tmp_path / "with", "--format=csv", "--notes")
    command("export", folder, tmp_path / "without", "--format=csv")
    monkeypatch.delenv("MUSTER_PASSPHRASE")
    assert command("report", folder, "--out", tmp_path / "without" / "r.html").exit_code == 0
    assert b"bandage" in plain_bytes(tmp_path / "with")
    assert b"has a bandage" not in plain_bytes(tmp_path / "without")


def rebuilding(condition="1", sequence="sequence"):
    """A step that gives the transactions' table another kind, as only a rebuild can."""
    tables = schema._script("tables.sql")
    table = re.search(r"CREATE TABLE transaction_records (.*?;)", tables, re.DOTALL)[1]
    table = table.replace("ROW,", f"{schema._ROW},").replace("'impostor',", "'impostor', 'more',")
    return f"""CREATE TABLE rebuilt {table}
        INSERT INTO rebuilt SELECT id, at, offset_min, salt, visit_id, system, kind, impostor_level,
            {sequence}, purpose, repeats, levels, instance, artefact, species
            FROM transaction_records WHERE {condition};
        DROP TABLE transaction_records;
        ALTER TABLE rebuilt RENAME TO transaction_records;
        CREATE INDEX transaction_records_by_visit ON transaction_records (visit_id);"""


def upgrade_with(monkeypatch, study, more=""):
    step = migrations.FormatStep(study, more, more)
    monkeypatch.setattr(migrations, "STEPS", {**migrations.STEPS, schema.FORMAT: step})
    monkeypatch.setattr(schema, "FORMAT", schema.FORMAT + 1)


def test_a_step_that_rebuilds_the_transactions_keeps_every_row(station, monkeypatch, tmp_path):
    folder, (first, second) = station.folder, station.split(tmp_path / "a", tmp_path / "b")
    station.study.close()
    with Station(second) as other:
        other.visit(*other.register())
    edit(folder, "DROP VIEW attempts")
    tables = [
        name for (name,) in query(folder, "SELECT name FROM sqlite_schema WHERE type = 'table'")
    ]
    before = {table: query(folder, f"SELECT * FROM {table}") for table in tables}
    upgrade_with(monkeypatch, rebuilding(), "CREATE TABLE more (x)")
    with Station(folder) as upgraded:
        assert {table: query(folder, f"SELECT * FROM {table}") for table in tables} == before
        assert len(query(folder, "SELECT * FROM attempts")) == len(before["attempt_records"]) > 0
        assert upgraded.study.vault._read("SELECT * FROM more") == []
        upgraded.take_in(first, second)
        upgraded.visit(*upgraded.due(anywhere=True))
        erasure.erase(upgraded.study, station.subjects[0])
    assert findings(folder).problems == [] and not list(folder.glob("before-format-*"))
    monkeypatch.undo()
    with pytest.raises(MusterError, match="newer Muster"):
        Station(folder)


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (
            rebuilding("id > (SELECT min(id) FROM transaction_records)"),
            "rows of transaction_records",
        ),
        (rebuilding(sequence="sequence + 1"), "break the audit chain"),
        ("ALTER TABLE visit_states ADD post TEXT DEFAULT 'one'", "break the audit chain"),
        ("CREATE TABLE x (v REFERENCES visit_records); INSERT INTO x VALUES (1)", "refers to"),
        ("DROP TABLE no_such_table", "no such table"),
    ],
    ids=["lost row", "changed row", "filled column", "broken key", "error"],
)
def test_a_step_that_would_do_harm_is_rolled_back(station, monkeypatch, step, words):
    station.study.close()
    before = (station.folder / "study.db").read_bytes()
    upgrade_with(monkeypatch, step)
    with pytest.raises(MusterError, match=f"could not be upgraded .*{words}"):
        Station(station.folder)
    assert (station.folder / "study.db").read_bytes() == before


def test_a_study_that_was_edited_from_outside_is_upgraded_with_its_fault(old, tmp_path):
    edit(tmp_path / "live", "UPDATE attempt_ends SET score = 1 WHERE score = 80")
    before = findings(tmp_path / "live").problems
    Study(tmp_path / "live").close()
    assert findings(tmp_path / "live").problems == before != []


def test_an_old_sqlite_is_named_as_the_cause(station, tmp_path, monkeypatch):
    assert command("new", tmp_path / "new").exit_code == 0
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.31.1")
    for arguments in (("verify", station.folder), ("results", tmp_path / "new")):
        said = command(*arguments).stderr
        assert "SQLite 3.31.1" in said and "3.37" in said and "damaged" not in said
