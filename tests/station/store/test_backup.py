import os
import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import pytest

from muster_station.errors import MusterError
from muster_station.store.backup import backup
from muster_station.store.checks import verify
from muster_station.store.erasure import erasure
from muster_station.store.folder import layout, staging
from muster_station.store.vault import subject_files
from tests.support.safekeeping import (
    Station,
    command,
    contents,
    edit,
    findings,
    plain_bytes,
    scribble,
)
from tests.support.studies import PASSPHRASE, muster, query


def test_a_backup_needs_no_passphrase_and_is_restored_by_opening_it(station, tmp_path):
    (station.folder / "attachments" / "layout.svg").write_text("<svg/>")
    out = tmp_path / "disk" / "backup"
    done = command("backup", station.folder, out)
    assert done.exit_code == 0 and station.study.heads_digest in done.stdout
    assert contents(out) == contents(station.folder)
    assert (out / "attachments" / "layout.svg").read_text() == "<svg/>"
    with Station(out) as restored:
        restored.visit(*restored.due())
    assert findings(out).problems == [] and findings(out).dispositions == {"decided": 30}


def test_only_what_changed_is_copied(station, tmp_path):
    out = tmp_path / "backup"
    backup.back_up(station.folder, out)

    def files():
        return {s: subject_files.file_of(out, s).stat().st_ino for s in station.subjects}

    before = files()
    station.visit(station.subjects[1])
    backup.back_up(station.folder, out)
    assert [s for s, inode in files().items() if inode != before[s]] == [station.subjects[1]]
    subject_files.file_of(out, station.subjects[0]).write_bytes(b"spoilt")
    backup.back_up(station.folder, out)
    assert contents(out) == contents(station.folder) and findings(out).problems == []


def test_backups_taken_beside_a_running_station_are_each_whole(station, tmp_path):
    stop = threading.Event()

    def work():
        while not stop.is_set():
            station.visit(*station.register())
            stop.wait(0.02)

    station.sample_bytes = 50_000
    visits = ThreadPoolExecutor().submit(work)
    try:
        for number in range(2):
            assert muster("backup", station.folder, tmp_path / "backup").returncode == 0
            shutil.copytree(tmp_path / "backup", tmp_path / f"kept{number}")
    finally:
        stop.set()
        visits.result()
    sizes = [findings(tmp_path / f"kept{number}") for number in range(2)]
    assert [found.problems for found in sizes] == [[], []] and sizes[0].rows < sizes[1].rows


def test_nothing_else_is_ever_overwritten(station, tmp_path):
    (tmp_path / "papers").mkdir()
    (tmp_path / "papers" / "thesis.txt").write_text("mine")
    with Station.new(tmp_path / "other") as other:
        backup.back_up(other.folder, tmp_path / "theirs")
    backup.back_up(station.folder, tmp_path / "restored")
    with Station(tmp_path / "restored") as restored:
        restored.visit(restored.due()[0])
    for name, words in [
        ("papers", "not a backup"),
        ("other", "not a backup"),
        ("theirs", "another study"),
        ("restored", "holds records that"),
        ("study", "the study itself"),
        (".", "the study itself"),
    ]:
        before = plain_bytes(tmp_path / name)
        with pytest.raises(MusterError, match=words):
            backup.back_up(station.folder, tmp_path / name)
        assert plain_bytes(tmp_path / name) == before
    assert [copy.path.name for copy in backup.managed(station.folder)] == ["restored"]
    station.take_in(tmp_path / "restored")
    backup.back_up(station.folder, tmp_path / "restored")


def test_a_study_that_has_gone_bad_does_not_replace_its_good_backup(station, tmp_path):
    backup.back_up(station.folder, tmp_path / "good")
    edit(station.folder, "UPDATE attempt_ends SET score = 99 WHERE score NOT NULL")
    done = command("backup", station.folder, tmp_path / "good")
    assert done.exit_code == 1 and "therefore kept" in done.stderr
    assert findings(tmp_path / "good").problems == []
    assert command("backup", station.folder, tmp_path / "new").exit_code == 1
    assert query(tmp_path / "new", "SELECT max(score) FROM attempts") == [(99,)]


def test_verifying_a_backup_from_mid_transaction_leaves_it_a_backup(station, tmp_path):
    station.on_take = lambda: (
        (tmp_path / "b").exists() or backup.back_up(station.folder, tmp_path / "b")
    )
    station.visit(station.subjects[0])
    assert command("verify", tmp_path / "b").exit_code == 0
    backup.back_up(station.folder, tmp_path / "b")
    assert contents(tmp_path / "b") == contents(station.folder)


def test_a_backup_cut_short_while_moving_in_is_completed_on_opening(station, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(staging, "finish", lambda folder: None)
        backup.back_up(station.folder, tmp_path / "b")
    assert not (tmp_path / "b" / "study.db").exists()
    done = command("verify", tmp_path / "b")
    assert done.exit_code == 0, done.output
    assert contents(tmp_path / "b") == contents(station.folder)


def test_a_backup_inside_the_study_does_not_copy_itself(station):
    for _ in range(2):
        backup.back_up(station.folder, station.folder / "backups" / "one")
    assert len(list(station.folder.rglob("study.db"))) == 2


def test_a_destroyed_copy_can_be_forgotten(station, tmp_path):
    backup.back_up(station.folder, tmp_path / "b")
    assert command("backup", station.folder, tmp_path / "b", "--forget").exit_code == 0
    assert backup.managed(station.folder) == []
    assert command("backup", station.folder, tmp_path / "b", "--forget").exit_code == 1


def test_an_erasure_during_the_first_backup_does_not_miss_it(station, tmp_path, monkeypatch):
    check, waiting = verify.unopened_problems, station.subjects[:1]

    def erase_meanwhile(study):
        while waiting:
            erasure.erase(station.study, waiting.pop())
        return check(study)

    monkeypatch.setattr(verify, "unopened_problems", erase_meanwhile)
    backup.back_up(station.folder, tmp_path / "backup")
    assert contents(tmp_path / "backup") == contents(station.folder) and not waiting


def vault_file(station, name):
    return station.folder / ("vault/index.db" if name == "index" else "vault/subjects/S0001B.db")


@pytest.mark.parametrize("name", ["index", "subject"])
@pytest.mark.parametrize("has_passphrase", [True, False])
def test_16_damaged_bytes_in_the_vault_do_not_reach_the_backup(
    station, tmp_path, monkeypatch, name, has_passphrase
):
    if has_passphrase:
        monkeypatch.setenv("MUSTER_PASSPHRASE", PASSPHRASE)
    station.study.close()
    out, whole = tmp_path / "backup", contents(station.folder)
    assert command("backup", station.folder, out).exit_code == 0
    scribble(vault_file(station, name), 100, b"sixteen bad byte")
    done = command("backup", station.folder, out)
    assert done.exit_code == 1 and "damaged" in done.stderr and "therefore kept" in done.stderr
    assert contents(out) == whole and findings(out).problems == []


@pytest.mark.parametrize("name", ["index", "subject"])
def test_damage_that_only_the_passphrase_shows_leaves_an_earlier_version(
    station, tmp_path, monkeypatch, name
):
    station.study.close()
    out, whole = tmp_path / "backup", contents(station.folder)
    assert command("backup", station.folder, out).exit_code == 0
    for page in (1, 2):
        scribble(vault_file(station, name), 4096 * page, Random(page).randbytes(4096))
        done = command("backup", station.folder, out)
        assert done.exit_code == 0 and "earlier versions were kept" in done.stderr
    monkeypatch.setenv("MUSTER_PASSPHRASE", PASSPHRASE)
    assert command("backup", station.folder, out).exit_code == 1
    restored = shutil.copytree(out, tmp_path / "restored", ignore=shutil.ignore_patterns("copies"))
    for folder in (restored, station.folder):
        assert command("repair", folder).exit_code == 0 and contents(folder) == whole
    assert command("backup", station.folder, out).exit_code == 0
    assert contents(out) == whole and layout.earlier_versions(out) == []


def test_a_damaged_backup_is_made_good_but_not_one_that_may_hold_more(station, tmp_path):
    for name in ("idle", "used"):
        backup.back_up(station.folder, tmp_path / name)
    with Station(tmp_path / "used") as used:
        used.register()
    for name in ("idle", "used"):
        scribble(tmp_path / name / "study.db", 0)
    assert "may hold records" in command("backup", station.folder, tmp_path / "used").stderr
    backup.back_up(station.folder, tmp_path / "idle")
    assert contents(tmp_path / "idle") == contents(station.folder)


def test_every_attachment_is_taken_or_listed(station, tmp_path):
    attachments, out = station.folder / "attachments", tmp_path / "backup"
    names = ["vault/door.jpg", "layout.new", "lab-journal", "copies/a.json", "before-format-1/x"]
    for file in (*(attachments / name for name in names), tmp_path / "outside" / "p.jpg"):
        file.parent.mkdir(exist_ok=True)
        file.write_text(file.name)
    (attachments / "photos").symlink_to(tmp_path / "outside")
    (attachments / "lost.jpg").symlink_to(tmp_path / "nowhere")
    done = command("backup", station.folder, out)
    assert done.exit_code == 0 and all((out / "attachments" / name).is_file() for name in names)
    assert "photos was left out: it is a link" in done.stderr
    assert "lost.jpg was left out" in done.stderr


def test_litter_disturbs_nothing_anywhere(station, tmp_path, with_passphrase):
    folder, out = station.folder, tmp_path / "backup"
    backup.back_up(folder, out)
    station.study.close()
    (folder / "offline").mkdir()
    for path in [path for root in (folder, out) for path in (root, *root.rglob("*"))]:
        names = ["Thumbs.db", ".DS_Store"] if path.is_dir() else [f"../._{path.name}"]
        for name in names:
            Path(os.path.normpath(path / name)).write_bytes(b"\0\5\26\7\0\2\0\0Mac OS X")
    for arguments in (
        ("verify", folder),
        ("backup", folder, out),
        ("crew", "erase", folder, station.subjects[0], "--yes"),
        ("repair", folder),
        ("merge", tmp_path / "whole", folder, out),
        ("split", folder, tmp_path / "a", tmp_path / "b"),
    ):
        done = command(*arguments)
        assert done.exit_code == 0 and not re.search(r"\._|Thumbs|DS_Store", done.output), arguments


def test_no_copy_goes_among_a_study_s_own_files(station):
    station.study.close()
    for arguments in (("backup", "offline"), ("backup", "vault/b"), ("split", "copies/a", "../b")):
        name, *outs = arguments
        done = command(name, station.folder, *(station.folder / out for out in outs))
        assert done.exit_code == 1 and not (station.folder / outs[0]).exists()
