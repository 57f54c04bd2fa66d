from contextlib import ExitStack

import pytest

from muster_app.posts import host
from tests.support.posts import Floor, floor_changes


@pytest.fixture
def open_floor(tmp_path, monkeypatch):
    monkeypatch.setattr(host, "GUESS_S", 0.05)
    with ExitStack() as stack:

        def open_floor(changes=None, subjects=2, posts="AB", name="study", **shape):
            planned = floor_changes(posts, **shape) | (changes or {})
            return stack.enter_context(Floor(tmp_path / name, planned, subjects))

        yield open_floor
