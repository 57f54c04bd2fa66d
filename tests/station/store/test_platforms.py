"""What SQLite and the file systems do on other machines, as far as it can be staged on this one."""

import errno
import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from muster_station.errors import MusterError
from muster_station.store import snapshot
from muster_station.store.backup import backup
from muster_station.store.db import schema
from muster_station.store.folder import layout, staging
from tests.support.safekeeping import Station, findings, merged

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="It stages other platforms")


@pytest.mark.parametrize("name", ["a?mode=ro#b %41 'ü'", "latin \udce4"])
def test_a_study_works_under_any_path(tmp_path, name):
    # Two slashes begin a network path on Windows, and an authority in a URI.
    place = Path(f"/{tmp_path}") / name
    with Station.new(place / "study") as station:
        station.visit(*station.register())
        backup.back_up(station.folder, place / "backup")
    assert findings(merged(place / "merged", place / "backup")).problems == []
    assert list(tmp_path.iterdir()) == [tmp_path / name]


def test_a_snapshot_gives_up_on_a_lock_that_is_taken_while_it_copies(station):
    file = station.folder / schema.DATABASE
    with (
        closing(schema.connect(file, wait_s=0.01)) as source,
        closing(sqlite3.connect(file)) as other,
        closing(sqlite3.connect(":memory:")) as copy,
    ):
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(MusterError, match="Another program"), schema.faults(file):
            snapshot._copy(source, copy)


def test_a_study_that_cannot_be_opened_has_a_message(tmp_path):
    with pytest.raises(MusterError, match="cannot be written"):
        schema.connect(tmp_path / "no" / schema.DATABASE)


def test_a_full_disk_is_named_in_any_language():
    assert "is full" in schema.explain(OSError(errno.ENOSPC, "Kein Platz"), Path("study.db"))


def test_a_backup_inside_the_study_is_not_backed_up_once_its_lock_file_has_gone(station):
    backup.back_up(station.folder, station.folder / "inner")
    (station.folder / "inner" / layout.LOCK_FILE).unlink()
    assert layout.shared_files(station.folder) == ["plan.toml"]


def test_a_file_that_a_scanner_holds_for_a_moment_is_still_replaced(tmp_path, monkeypatch):
    refusals, replace = [PermissionError()] * 2, Path.replace

    def held(source, target):
        if refusals:
            raise refusals.pop()
        return replace(source, target)

    monkeypatch.setattr(staging, "_PAUSES_S", (0, 0))
    monkeypatch.setattr(Path, "replace", held)
    staging.replace_file(tmp_path / "file", b"new")
    assert (tmp_path / "file").read_bytes() == b"new"


def test_only_a_folder_may_refuse_to_be_synced(tmp_path, monkeypatch):
    def refuse(descriptor):
        raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "fsync", refuse)
    with staging.staged(tmp_path):
        pass
    with pytest.raises(OSError, match="Invalid"):
        staging.replace_file(tmp_path / "file", b"new")
