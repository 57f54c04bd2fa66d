"""On Windows a pipe has a legacy code page, and files are opened by other rules."""

import subprocess
import sys

import pytest

from muster_station.errors import MusterError
from muster_station.store.folder import layout

TITLE = "Zkouška čteček 試験"


def muster(*words):
    command = [sys.executable, "-m", "muster_app", *map(str, words)]
    return subprocess.run(command, capture_output=True, check=True).stdout.decode("utf-8")


def test_a_study_is_made_and_reported_in_a_folder_of_any_name(tmp_path):
    folder = tmp_path / TITLE
    muster("new", folder, "--template", "door")
    muster("simulate", folder, "--subjects", "2")
    assert TITLE in muster("report", folder, "--out", folder / f"{TITLE}.pdf")
    assert (folder / f"{TITLE}.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.skipif(sys.platform != "win32", reason="Only Windows has this limit")
def test_a_folder_that_leaves_windows_no_room_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(layout.windows, "has_long_paths", lambda: False)
    with pytest.raises(MusterError, match="at most 170"), layout.lock(tmp_path / ("x" * 170)):
        pass
