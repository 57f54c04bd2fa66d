"""Nothing of a real person is in a vault that opens without a passphrase."""

import os
import shutil
import subprocess
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
import sqlcipher3

from muster_app.gui.pages.plan import scratch_window
from muster_app.operations import passphrase
from muster_app.operations.rehearsing import scratch
from muster_station.crew import members
from muster_station.desk import reception
from muster_station.errors import NeedsPassphrase
from muster_station.protocol.person import Person
from muster_station.runner.visit import Runner
from muster_station.store.study import Study, create
from muster_station.store.vault import keys
from muster_station.store.vault.vault import Vault
from tests.support import gui
from tests.support.station import QUICK, at_the_station
from tests.support.studies import PASSPHRASE, muster, open_rehearsal, plan_text, query, simulated

NAME = "Zebedee Quixote"
FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1" / "studies.tar.xz"


@pytest.fixture
def operator(qtbot):
    with at_the_station(qtbot) as operator:
        yield operator


def with_passphrase(*arguments):
    done = muster(*arguments, env=os.environ | {"MUSTER_PASSPHRASE": PASSPHRASE})
    assert done.returncode == 0, done.stderr
    return done


def without_key(index):
    connection = sqlcipher3.connect(index, isolation_level=None)
    connection.execute("PRAGMA cipher_log_level = NONE")
    connection.execute(f'PRAGMA key = "{keys.derive(None, keys.salt_of(index)).literal}"')
    return closing(connection)


def readable(root):
    """The files that give the name away, and the indexes that anyone can open."""
    found = [f for f in root.rglob("*") if f.is_file() and NAME.encode() in f.read_bytes()]
    for index in root.rglob("index.db"):
        with without_key(index) as connection:
            try:
                connection.execute("SELECT name FROM people")
            except sqlcipher3.DatabaseError:
                continue
        found.append(index)
    return [file for file in found if file.suffix != ".csv"]


def names(folder):
    with closing(Vault(folder, PASSPHRASE)) as vault:
        return {person.name for person in vault.people().values()} - {""}


def name_everyone(folder):
    """As the release of format 1 allowed."""
    with without_key(folder / "vault" / "index.db") as connection:
        connection.execute("UPDATE people SET name = ?", (NAME,))


@pytest.mark.parametrize("field", ["name", "contact", "roster_id"])
def test_the_vault_refuses_a_registration_and_a_correction(tmp_path, field):
    typed = members.Registration(Person(**{field: "x"}))
    with open_rehearsal(tmp_path / "s", plan_text()) as study:
        (subject,) = members.register(study, [members.Registration()])
        with pytest.raises(NeedsPassphrase):
            members.register(study, [typed])
        with pytest.raises(NeedsPassphrase):
            members.update(study, subject, typed)
        assert study.subjects.all() == [subject]
        assert not study.vault.person(subject).is_identified


@pytest.mark.parametrize("template", ["face", "door"])
def test_a_person_has_no_visit_on_a_real_device(tmp_path, template):
    with open_rehearsal(tmp_path / "s", plan_text(template, QUICK)) as study:
        (subject,) = members.register(study, [members.Registration()])
        with pytest.raises(NeedsPassphrase):
            reception.check_in(study, subject)
        study.crew_is_made_up = True
        visit = reception.check_in(study, subject)
        study.crew_is_made_up = False
        with pytest.raises(NeedsPassphrase):
            Runner(study, None, None).run(visit)


def test_an_import_protects_the_rehearsal_and_its_backup(tmp_path):
    folder, roster = simulated(tmp_path / "s", 2, template="face"), tmp_path / "roster.csv"
    roster.write_text(f"name\n{NAME}\n")
    assert muster("backup", folder, tmp_path / "backup").returncode == 0
    assert len(readable(tmp_path)) == 2
    refused = muster("crew", "import", folder, roster)
    assert (refused.returncode, "MUSTER_PASSPHRASE" in refused.stderr) == (1, True)
    with_passphrase("crew", "import", folder, roster)
    assert (readable(tmp_path), names(folder)) == ([], {NAME})
    with_passphrase("verify", folder)


def test_a_named_rehearsal_of_format_1_is_protected_when_it_is_written(tmp_path):
    with tarfile.open(FORMAT_1) as archive:
        files = [each for each in archive if each.name.startswith("offline")]
        archive.extractall(tmp_path, files, filter="data")
    name_everyone(folder := tmp_path / "offline")
    assert muster("verify", folder).returncode == 0
    refused = muster("crew", "badges", folder)
    assert (refused.returncode, "holds names" in refused.stderr) == (1, True)
    with_passphrase("crew", "badges", folder)
    assert readable(tmp_path) == []
    assert names(folder) == names(folder / "before-format-1") == {NAME}
    with_passphrase("verify", folder)


def test_a_merge_takes_no_name_into_an_unprotected_study(tmp_path):
    name_everyone(folder := simulated(tmp_path / "s", 2))
    merged = tmp_path / "merged"
    assert "MUSTER_PASSPHRASE" in muster("merge", merged, folder).stderr
    with_passphrase("merge", merged, folder)
    assert (readable(merged), names(merged)) == ([], {NAME})


def choose_a_passphrase(operator):
    operator.dialog("Protect this rehearsal")
    operator.type(f"{PASSPHRASE}\n{PASSPHRASE}\n")
    operator.click(operator.dialog("recovery key"), "Later")


def test_the_window_asks_at_check_in_and_goes_on(operator, tmp_path):
    with open_rehearsal(folder := tmp_path / "s", plan_text("door", QUICK)) as study:
        (subject,) = members.register(study, [members.Registration()])
    operator.open(folder).station.show_page("Desk")
    operator.settle()
    operator.type(f"{subject}\n")
    operator.click(operator.dialog("Protect this rehearsal"), "Cancel")
    operator.until(lambda: "needs a passphrase" in gui.texts(operator.desk))
    assert query(folder, "SELECT * FROM visit_records") == []
    operator.click(operator.desk, "Check in")
    choose_a_passphrase(operator)
    operator.until(lambda: operator.workspace.visit_running)
    assert readable(folder) == []


def test_the_window_asks_at_registration_and_keeps_what_was_typed(operator, tmp_path):
    open_rehearsal(folder := tmp_path / "s", plan_text()).close()
    operator.open(folder).station.show_page("Crew")
    operator.click(operator.station.page("Crew"), "Register…")
    operator.dialog("Register")
    operator.type(f"{NAME}\n")
    choose_a_passphrase(operator)
    operator.until(lambda: query(folder, "SELECT * FROM subjects"))
    assert (readable(folder), names(folder)) == ([], {NAME})


def test_the_window_protects_a_rehearsal_that_has_had_a_real_visit(operator, tmp_path):
    folder = simulated(tmp_path / "s", 2, template="door")
    with Study(folder) as study:
        assert not passphrase.is_exposed(study)
        study.crew_is_made_up = True  # As the release of format 1 allowed.
        study.station.sign_in("AB")
        (subject,) = members.register(study, [members.Registration()])
        visit = reception.check_in(study, subject, study.vault.person(subject).pin)
        first = study.transactions.in_visit(visit.id)[0]
        study.transactions.start(first.id, study.station.configuration(first.system).id)
    operator.window.open_study(folder)
    choose_a_passphrase(operator)
    operator.opened()
    assert readable(folder) == []


@pytest.fixture
def scratch_study(tmp_path):
    create(tmp_path / "real", text := plan_text())
    folder, key = scratch.make(tmp_path / "real", text, 2, lambda done, total: None)
    yield folder, key
    shutil.rmtree(folder, ignore_errors=True)


def test_a_scratch_rehearsal_takes_names_with_no_question(operator, scratch_study):
    folder, line = scratch_study
    (key,) = passphrase.from_parent(line)
    passphrase.hold_in_memory(folder, key)
    operator.window.open_study(folder)
    operator.until(lambda: operator.station)
    operator.settle()
    assert gui.open_dialog() is None
    members.register(operator.workspace.study, [members.Registration(Person(NAME))])
    operator.station.show_page("Data")
    operator.settle()
    assert not gui.find_button(operator.station, "Make a recovery key…")
    assert readable(folder) == []
    stored = b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())
    assert key.value not in stored and line.strip() not in stored


def test_the_scratch_window_gets_its_key_through_a_pipe(qtbot, scratch_study, monkeypatch):
    (folder, line), started, popen = scratch_study, [], subprocess.Popen

    def start(command, **options):
        assert line.strip().decode() not in str((command, options, os.environ))
        started.append(popen(command, **options))
        return started[0]

    def readings():
        return query(folder, "SELECT count(*) FROM environment")

    before = readings()
    monkeypatch.setattr(subprocess, "Popen", start)
    scratch_window.show(folder, line)
    try:
        qtbot.waitUntil(lambda: readings() > before, timeout=60_000)  # The study is open there.
    finally:
        started[0].terminate()
        assert started[0].wait(60) == 0
    assert not folder.exists()
