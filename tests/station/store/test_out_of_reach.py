"""An erasure never gives a false all-clear."""

import re
import shutil

from muster_station.crew import members
from muster_station.store.backup import backup
from muster_station.store.erasure import erasure, out_of_reach
from muster_station.store.folder import layout
from tests.station.store.test_erasure import left_of, traces
from tests.support.safekeeping import (
    command,
    plan,
)


def left_to_do(folder, subject):
    done = command("crew", "erase", folder, subject, "--yes")
    assert done.exit_code == 0, done.output
    return done.stdout


def test_conflicting_copies_and_bak_files_are_listed_and_spread_no_further(
    station, tmp_path, with_passphrase
):
    folder, gone, out = station.folder, station.subjects[0], tmp_path / "backup"
    station.study.close()
    strays = [
        shutil.copy(folder / name, folder / name.replace(".db", ending))
        for name in ("study.db", "vault/index.db", f"vault/subjects/{gone}.db")
        for ending in (" (conflicted copy).db", ".db.bak", ".sync-conflict-20270101.db")
    ]
    strays.append(shutil.copytree(folder / "vault", folder / "vault copy"))
    assert command("backup", folder, out).exit_code == 0
    assert not [file for file in out.glob("vault/**/*") if re.search("conflict|bak", file.name)]
    strays.append(shutil.copy(out / "vault/index.db", out / "vault/index (1).db"))
    said = left_to_do(folder, gone)
    assert all(f"To check: {stray}\n" in said for stray in strays)


def test_a_study_restored_from_one_backup_reaches_its_sibling(station, tmp_path, with_passphrase):
    folder, gone = station.folder, station.subjects[0]
    marks = traces(station.study, gone)
    station.study.close()
    for name in ("first", "second"):
        backup.back_up(folder, tmp_path / name)
    shutil.rmtree(folder)
    shutil.copytree(tmp_path / "first", folder)
    assert "copies made since" in left_to_do(folder, gone)
    assert left_of(marks, tmp_path / "first") == left_of(marks, tmp_path / "second") == []


def test_an_erasure_in_a_backup_lists_the_study_it_came_from(station, tmp_path, with_passphrase):
    backup.back_up(station.folder, tmp_path / "backup")
    assert f"Another copy: {station.folder}." in left_to_do(
        tmp_path / "backup", station.subjects[0]
    )


def test_what_was_made_from_a_backup_is_listed_too(station, tmp_path, with_passphrase):
    first, second, names = tmp_path / "first", tmp_path / "second", tmp_path / "names.db"
    backup.back_up(station.folder, first)
    backup.back_up(first, second)
    assert command("export", first, names, "--names").exit_code == 0
    station.study.close()
    left = left_to_do(station.folder, station.subjects[0])
    assert f"Backup not reached: {second}." in left and f"Issued earlier: {names}" in left
    shutil.rmtree(second)
    assert command("backup", station.folder, second, "--forget").exit_code == 0
    backup.back_up(station.folder, first)
    assert str(second) not in command("crew", "erase", station.folder).output


def test_earlier_versions_in_a_backup_are_cleared_or_listed(station, tmp_path):
    gone, out = station.subjects[0], tmp_path / "backup"
    for subject in station.subjects[:2]:
        backup.back_up(station.folder, out)
        station.visit(subject, *station.register())
    backup.back_up(station.folder, out)
    marks = traces(station.study, gone)
    assert len(layout.earlier_versions(out)) == 2
    out.rename(tmp_path / "drawer")
    erasure.erase(station.study, gone)
    (tmp_path / "drawer").rename(out)
    assert "may hold what has since been erased" in backup.back_up(station.folder, out).remarks[0]
    assert list(out_of_reach.other_copies(station.study).values()) == [out]
    erasure.finish(station.study)
    assert layout.earlier_versions(out) == left_of(marks, out) == []
    assert out_of_reach.other_copies(station.study) == {}


def test_a_backup_that_was_put_back_to_before_an_erasure_is_reached_again(station, tmp_path):
    gone, out = station.subjects[0], tmp_path / "backup"
    marks = traces(station.study, gone)
    backup.back_up(station.folder, out)
    older = shutil.copytree(out, tmp_path / "older")
    erasure.erase(station.study, gone)
    shutil.rmtree(out)
    older.rename(out)
    erasure.finish(station.study)
    assert left_of(marks, out) == []


def test_what_names_the_person_and_cannot_be_changed_is_listed(station, with_passphrase):
    study, gone = station.study, station.subjects[0]
    person = study.vault.person(gone)
    (twice,) = members.register(study, [members.Registration(person)])
    study.set_plan(plan({"title": f"With {person.name}"}), "AB", "A new title")
    (station.folder / "copies").mkdir()
    (station.folder / "copies" / "0123.json").write_text("{")
    study.close()
    said = left_to_do(station.folder, gone)
    assert f"{twice} may be an erased person" in said and "version 2 of the plan" in said
    assert "0123.json is damaged" in said


def test_the_disk_that_took_turns_at_one_path_is_listed(station, tmp_path, with_passphrase):
    folder, out, away = station.folder, tmp_path / "disk", tmp_path / "in-the-safe"
    station.study.close()
    backup.back_up(folder, out)
    out.rename(away)
    for _ in range(2):
        backup.back_up(folder, out)
    assert left_to_do(folder, station.subjects[0]).count(f"another disk's {out}") == 1
    out.rename(tmp_path / "second")
    away.rename(out)
    assert "not reached" not in command("crew", "erase", folder).stdout
    assert "another disk's" in left_to_do(folder, station.subjects[1])
    assert command("backup", folder, out, "--forget").exit_code == 0
    assert "not reached" not in command("crew", "erase", folder).stdout
    assert [copy.path for copy in backup.managed(folder)] == [out]


def test_a_restored_study_db_admits_that_it_may_lack_exports(station, tmp_path, with_passphrase):
    station.study.close()
    backup.back_up(station.folder, tmp_path / "backup")
    (station.folder / "copies" / "roster.csv").touch()
    (station.folder / "study.db").unlink()
    assert command("repair", station.folder).exit_code == 0
    left = left_to_do(station.folder, station.subjects[0])
    assert "Look for exports" in left and "roster.csv" in left
