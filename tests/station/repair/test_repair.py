"""Files of different ages are refused, and a repair brings them in step or says what is lost."""

import shutil
from contextlib import closing

import pytest

from muster_station.crew import members
from muster_station.desk import corrections
from muster_station.errors import NeedsRepair
from muster_station.protocol.person import Person
from muster_station.repair import mending
from muster_station.store.checks import verify
from muster_station.store.erasure import erasure
from muster_station.store.folder import layout
from muster_station.store.snapshot import Snapshot
from muster_station.store.vault import keys
from muster_station.store.vault.vault import Vault
from tests.support.safekeeping import (
    Station,
    command,
    contents,
    decrypted_bytes,
    findings,
    open_vault,
    plain_bytes,
    scribble,
)
from tests.support.studies import PASSPHRASE, query

pytestmark = pytest.mark.usefixtures("with_passphrase")


@pytest.fixture
def earlier(station, tmp_path):
    """A copy of the study, after which a late subject joined and S0004E had a second visit."""
    station.subjects[:0] = station.register()
    station.visit(station.subjects[0])
    copy = shutil.copytree(station.folder, tmp_path / "earlier")
    (station.late,) = members.register(station.study, [members.Registration(Person("Test Late"))])
    station.visit(station.late, station.subjects[0])
    station.study.close()
    return copy


def put_back(earlier, station, *names):
    for name in names:
        shutil.copy(earlier / name, station.folder / name)


def back_up(station, out):
    done = command("backup", station.folder, out)
    assert done.exit_code == 0, done.output
    return out


def test_an_older_study_db_gives_nobody_s_pseudonym_away(station, earlier, tmp_path):
    folder, roster = station.folder, tmp_path / "roster.csv"
    roster.write_text("name\nTest Later\n")
    newer, whole = shutil.copy(folder / "study.db", tmp_path), contents(folder)
    put_back(earlier, station, "study.db")
    before = plain_bytes(folder)
    for arguments in (
        ("verify", folder),
        ("verify", folder, "--no-passphrase"),
        ("results", folder),
        ("crew", "import", folder, roster),
        ("backup", folder, tmp_path / "backup"),
        ("merge", tmp_path / "whole", folder),
    ):
        done = command(*arguments)
        assert done.exit_code == 1, arguments
        assert "study.db is behind the vault" in done.stderr and "muster repair" in done.stderr
    assert plain_bytes(folder) == before
    shutil.copy(newer, folder)
    assert contents(folder) == whole and findings(folder).problems == []


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (["study.db", "vault/stamp.txt"], "study.db is behind the vault's index"),
        (["study.db", "vault/stamp.txt", "vault/index.db"], "index.db is behind the rest"),
        (["vault/index.db"], "index.db is behind study.db"),
        (["vault/subjects/S0004E.db"], "S0004E.db is behind study.db"),
        (["study.db"], "study.db is behind the vault"),
    ],
)
def test_whatever_is_behind_is_named_and_restored_from_a_backup(
    station, earlier, tmp_path, names, words
):
    folder, whole = station.folder, contents(station.folder)
    back_up(station, tmp_path / "backup")
    put_back(earlier, station, *names)
    done = command("verify", folder)
    assert done.exit_code == 1 and words in done.output
    with pytest.raises(NeedsRepair, match="behind"), Station(folder) as opened:
        opened.visit(station.subjects[0])
    assert command("backup", folder, tmp_path / "backup").exit_code == 1
    done = command("repair", folder)
    assert done.exit_code == 0 and "has been repaired" in done.stdout, done.output
    assert findings(folder).problems == []
    assert contents(folder)[1] == whole[1] and set(whole[0]) <= set(contents(folder)[0])
    assert "needs no repair" in command("repair", folder).stdout


def test_a_sync_tool_s_conflicting_copies_are_enough(station, earlier):
    folder, whole = station.folder, contents(station.folder)
    for name in ("study.db", "vault/index.db", "vault/subjects/S0004E.db"):
        (folder / name).rename(folder / name.replace(".db", " (conflicted copy).db"))
        put_back(earlier, station, name)
    assert command("repair", folder).exit_code == 0
    assert contents(folder) == whole and findings(folder).problems == []


def test_a_loss_is_named_and_waits_for_a_person_s_word(station, earlier, tmp_path):
    folder = station.folder
    with Station(folder) as later:
        erasure.erase(later.study, gone := station.subjects[1])
    put_back(earlier, station, "study.db")
    before, done = plain_bytes(folder), command("repair", folder)
    assert done.exit_code == 1 and "what was recorded after" in done.stderr
    assert "--accept-loss" in done.stderr and plain_bytes(folder) == before
    assert command("repair", folder, "--accept-loss").exit_code == 0
    assert gone.encode() not in plain_bytes(folder) + decrypted_bytes(folder)
    with Station(folder) as repaired:
        assert repaired.study.vault.person(station.late).name == "Test Late"
        assert repaired.register() not in ([station.late], [gone])
        repaired.visit(*repaired.due())
    done = command("verify", folder)
    assert done.exit_code == 0 and "a repair went on without what was recorded" in done.stderr


def test_a_damaged_study_db_keeps_the_rows_that_came_after_the_backup(station, tmp_path):
    folder = station.folder
    back_up(station, tmp_path / "backup")
    station.visit(*station.register(), *station.subjects)
    station.study.close()
    whole, ((first,),) = contents(folder), query(folder, "SELECT min(salt) FROM plan_slots")
    at = (folder / "study.db").read_bytes().index(first)
    scribble(folder / "study.db", at, bytes(8))
    assert command("verify", folder).exit_code == 1
    done = command("repair", folder)
    assert done.exit_code == 0 and "later rows that could still be read" in done.stdout
    assert contents(folder) == whole and findings(folder).problems == []


def test_rows_joined_with_another_station_s_make_one_person_of_two_registrations(station, tmp_path):
    copies = station.split(tmp_path / "a", tmp_path / "b")
    station.study.close()
    shutil.rmtree(station.folder)
    for folder in copies:
        with Station(folder) as one:
            members.register(one.study, [members.Registration(Person("Test Twice", "", "id-7"))])
    folder = copies[0]
    ((first,),) = query(folder, "SELECT min(salt) FROM plan_slots")
    scribble(folder / "study.db", (folder / "study.db").read_bytes().index(first), bytes(8))
    done = command("repair", folder, "--from", copies[1])
    assert done.exit_code == 0 and "now one person" in done.stdout, done.output
    assert len(query(folder, "SELECT * FROM subjects")) == len(station.subjects) + 1


@pytest.mark.parametrize(
    ("text", "harm"),
    [
        (b"[[visits]]", b"\xff"),
        (b"[[visits]]", b"\0"),
        (b"decided", b"\xff"),
        (b'{"0000', bytes(8)),
        (b"visit_holdersvisit_holders", b"\xff" * 30),
    ],
)
def test_damage_inside_a_row_is_found_before_anything_is_issued(station, tmp_path, text, harm):
    folder = station.folder
    station.study.close()
    with Station(folder) as again:  # A second chain names the first one's head.
        again.register()
    back_up(station, tmp_path / "backup")
    whole = contents(folder)
    scribble(folder / "study.db", (folder / "study.db").read_bytes().rindex(text), harm)
    for name, *more in (["verify"], ["export", tmp_path / "out.db"]):
        done = command(name, folder, *more)
        assert done.exit_code == 1 and "repair" in done.output
    assert not (tmp_path / "out.db").exists()
    assert command("repair", folder).exit_code == 0 and contents(folder) == whole


def test_lost_samples_leave_the_results_and_come_back_with_a_backup_that_was_away(
    station, tmp_path
):
    folder, subject = station.folder, station.subjects[0]
    station.study.close()
    backup, results = back_up(station, tmp_path / "backup"), query(folder, "SELECT * FROM attempts")
    held = contents(folder)[3]
    backup.rename(tmp_path / "drawer")
    (folder / "vault" / "subjects" / f"{subject}.db").unlink()
    assert f"{backup} may have it" in command("repair", folder).stderr
    assert "has to enrol again" in command("repair", folder, "--accept-loss").stdout
    assert query(folder, "SELECT * FROM attempts") == results and findings(folder).problems == []
    with Station(folder) as repaired:
        repaired.visit(*station.subjects)
        assert subject in repaired.study.references.valid("a")
    (tmp_path / "drawer").rename(backup)
    assert "may still hold what" in command("backup", folder, backup).stderr
    assert command("repair", folder).exit_code == 0
    assert held[subject] < contents(back_up(station, backup))[3][subject]


def test_an_older_subject_file_brings_back_no_sample_that_was_removed(station, tmp_path):
    folder, (badge, really, _) = station.folder, station.subjects
    station.visit(badge)
    file = station.study.vault.files.path(badge)
    older = file.read_bytes()
    corrections.reassign(station.study, station.study.visits.of(badge)[-1].id, really, "The log")
    station.study.close()
    whole = contents(folder)
    file.write_bytes(older)
    assert "samples that were since removed" in findings(folder).problems[0]
    assert command("repair", folder).exit_code == 0 and contents(folder) == whole


def test_another_station_s_or_study_s_file_is_refused_and_replaced(station, tmp_path):
    a, b = station.split(tmp_path / "a", tmp_path / "b")
    with Station.new(tmp_path / "other") as other:
        other.register()
    assert command("backup", a, tmp_path / "backup").exit_code == 0
    whole = contents(a)
    for source, name, words in (
        (b, "study.db", "different stations"),
        (other.folder, "study.db", "different studies"),
        (other.folder, "vault/index.db", "different studies"),
    ):
        shutil.copy(source / name, a / name)
        assert words in command("verify", a).output
        done = command("repair", a)
        assert done.exit_code == 0 and contents(a) == whole, done.output
        with Station(a) as repaired:
            assert repaired.study.station.share == (0, 2)


def test_a_damaged_keys_json_shuts_nobody_out_and_gets_its_recovery_key_back(station, tmp_path):
    folder, key = station.folder, keys.new_recovery_key()
    keys.set_recovery_key(folder, station.study.vault.key, key)
    station.study.close()
    back_up(station, tmp_path / "backup")
    file = folder / layout.KEYS
    at = file.read_text().index('"check": "') + 10
    scribble(file, at, b"0000")
    open_vault(folder).close()
    assert "keys.json is damaged" in command("backup", folder, tmp_path / "backup").stderr
    assert command("repair", folder).exit_code == 0 and findings(folder).problems == []
    with closing(open_vault(folder, key)) as opened:
        assert len(opened.people()) == 3


@pytest.mark.parametrize("accepts_first", [False, True])
def test_a_backup_with_the_earlier_passphrase_is_asked_for_and_never_overwritten(
    station, tmp_path, monkeypatch, accepts_first
):
    folder, out = station.folder, back_up(station, tmp_path / "backup")
    people = station.study.vault.people()
    station.study.vault.change_passphrase("the later one")
    station.study.close()
    scribble(folder / layout.INDEX, 5000)
    with pytest.raises(mending.Incomplete, match="has another passphrase") as refusal:
        mending.repair(folder, "the later one", "AB")
    assert refusal.value.locked == [out]
    monkeypatch.setenv("MUSTER_PASSPHRASE", "the later one")
    if accepts_first:
        mending.repair(folder, "the later one", "AB", accept_loss=True)
        assert "may still hold" in command("backup", folder, out).output
        assert "has another passphrase" in command("repair", folder).output
    mending.repair(folder, "the later one", "AB", accept_loss=True, of_copies=[PASSPHRASE])
    with closing(Vault(folder, "the later one")) as vault, Snapshot(folder) as study:
        assert vault.people() == people
        found = verify.verify(study, vault)
        assert found.problems == []
        assert found.items == sum(len(study.vault_items(subject)) for subject in people) > 0
    back_up(station, out)


def test_a_repair_that_cannot_know_of_an_erasure_names_whose_file_was_gone(station, tmp_path):
    folder, gone, out = station.folder, station.subjects[0], back_up(station, tmp_path / "backup")
    out.rename(tmp_path / "away")
    erasure.erase(station.study, gone)
    station.study.close()
    for name in ("study.db", layout.INDEX):
        (folder / name).unlink()
    done = command("repair", folder, "--from", tmp_path / "away", "--accept-loss")
    assert done.stdout.count("was gone") == 1 and f"if {gone} had been erased" in done.stdout


def test_one_station_never_replaces_another_s_backup(station, tmp_path):
    a, b = station.split(tmp_path / "a", tmp_path / "b")
    assert command("backup", a, tmp_path / "backup").exit_code == 0
    assert "is the backup of station-1" in command("backup", b, tmp_path / "backup").output


def test_opening_and_checking_delete_nothing_that_a_kill_left(station):
    study, subject = station.study, station.subjects[0]
    sample = study.vault.files.get(subject, min(study.vault.files.held(subject)))
    with pytest.raises(KeyboardInterrupt), study.atomic():
        members.register(study, [members.Registration(Person("Test Unfinished"))])
        study.vault.files.put(station.subjects[1], [sample])
        raise KeyboardInterrupt
    study.close()
    before = contents(station.folder)
    assert command("verify", station.folder).exit_code == 0
    with Station(station.folder) as again:
        assert contents(station.folder) == before
        (new,) = again.register()
        assert again.study.vault.person(new).name != "Test Unfinished"


def test_a_wrong_passphrase_repairs_nothing(station, earlier, monkeypatch):
    scribble(station.folder / layout.INDEX, 100)
    before = plain_bytes(station.folder)
    monkeypatch.setenv("MUSTER_PASSPHRASE", "not the right one")
    done = command("repair", station.folder, "--from", earlier, "--accept-loss")
    assert "not the passphrase" in done.stderr and plain_bytes(station.folder) == before
