"""What the release of format 1 stored of its offline runs is still read, and is not made again."""

import pytest

from muster_drivers.offline.matcher_process import MatcherProcess
from muster_station.store.offline import runs, upkeep
from muster_station.store.snapshot import Snapshot
from tests.support import released
from tests.support.offline import run_offline


def test_a_released_run_and_its_features_are_used_again(tmp_path, monkeypatch):
    released.format_1(tmp_path)
    folder = tmp_path / "offline"
    (file,) = runs.files(folder)
    stored = runs.load(file)
    for job in ("extract", "make_reference", "compare"):
        monkeypatch.setattr(MatcherProcess, job, lambda *_, job=job: pytest.fail(f"{job} ran"))

    again = run_offline(folder)

    assert (again.id, again.seal, again.scores) == (stored.id, stored.seal, stored.scores)
    with Snapshot(folder) as study:
        assert list(upkeep.faults(study, runs.files(folder))) == []
