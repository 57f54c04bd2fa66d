import functools
import hashlib

import pytest

from tests.support.safekeeping import Station
from tests.support.studies import PASSPHRASE

_derive = functools.cache(hashlib.pbkdf2_hmac)


@pytest.fixture(autouse=True)
def quick_passphrases(monkeypatch):
    """The same derivation, done once for each passphrase and salt."""
    monkeypatch.setattr(hashlib, "pbkdf2_hmac", _derive)


@pytest.fixture
def with_passphrase(monkeypatch, own_settings):
    monkeypatch.setenv("MUSTER_PASSPHRASE", PASSPHRASE)


@pytest.fixture
def station(tmp_path):
    """Three subjects, who have had two of their three visits."""
    with Station.new(tmp_path / "study") as made:
        made.subjects = made.register(3)
        made.visit(*made.subjects * 2)
        yield made
