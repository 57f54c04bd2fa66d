"""Outside data and tools. Where one is absent a test skips, and in CI it fails."""

import importlib.util
import os
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("MUSTER_TEST_DATA", ROOT.parent / "shared" / "data"))


def missing(what):
    if os.environ.get("CI") and sys.platform == "linux":
        pytest.fail(f"CI must have {what}")
    pytest.skip(f"needs {what}")


def linux(what):
    if sys.platform != "linux":
        pytest.skip(f"needs Linux, for {what}")


def data(relative):
    path = DATA / relative
    if not path.exists():
        missing(f"the outside data {relative}")
    return path


def tool(name):
    linux(f"the program {name}")
    return shutil.which(name) or missing(f"the program {name}")


def package(name):
    """The folder of an installed package, found without importing it."""
    spec = importlib.util.find_spec(name) or missing(f"the Python package {name}")
    return Path(spec.origin).parent
