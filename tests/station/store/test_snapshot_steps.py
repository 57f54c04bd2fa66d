"""A snapshot lets the station write while it is being taken, and is still consistent."""

import sqlite3

import pytest

from muster_station.store import snapshot
from muster_station.store.db import schema
from tests.support.studies import open_rehearsal, plan_text


@pytest.mark.parametrize("writes", [1, 10**6])
def test_the_station_writes_between_the_steps(tmp_path, monkeypatch, writes):
    written = []

    class Interrupted(sqlite3.Connection):
        def backup(self, target, progress=None, **options):
            def between_steps(status, remaining, pages):
                if remaining and len(written) < writes:
                    written.append(study.events.add("note"))
                progress(status, remaining, pages)

            super().backup(target, progress=progress and between_steps, **options)

    with open_rehearsal(tmp_path / "s", plan_text()) as study:
        monkeypatch.setattr(snapshot, "_STEP_PAGES", 8)
        monkeypatch.setattr(
            schema, "connect", lambda file, wait_s: sqlite3.connect(file, factory=Interrupted)
        )
        with snapshot.Snapshot(study.folder) as copy:
            assert [event.id for event in copy.events.of_kind("note")] == written != []
            assert copy.ledger.value("PRAGMA integrity_check") == "ok"
