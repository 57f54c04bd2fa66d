import functools
import hashlib
import os

import pytest

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
# Qt would hold GLib's main context, which libfprint waits for. Only tests put both in one process.
os.environ["QT_NO_GLIB"] = "1"
# Deriving a key is slow on purpose, and tests open one study many times.
hashlib.pbkdf2_hmac = functools.cache(hashlib.pbkdf2_hmac)
SLOW_FILES = ("test_real_samples.py", "test_experimenter.py", "test_packaging.py", "test_docs.py")


def pytest_collection_modifyitems(items):
    """The slowest files go first, so that the processes end together."""
    items.sort(key=lambda item: item.path.name not in SLOW_FILES)


@pytest.fixture(autouse=True)
def own_settings(tmp_path_factory, monkeypatch):
    """No test reads or changes the user's own settings, keyring or passphrase."""
    monkeypatch.setenv("MUSTER_CONFIG", str(tmp_path_factory.mktemp("settings")))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    monkeypatch.delenv("MUSTER_PASSPHRASE", raising=False)
