"""The optional libraries behind the reference matchers."""

import importlib
import locale
import sys
from importlib import metadata
from typing import Any

import cv2
from threadpoolctl import threadpool_limits

from muster_station.errors import Unavailable


def load_library(module: str, distribution: str) -> tuple[Any, str]:
    """The module, and its distribution's name and version for an `Identity`."""
    if sys.platform == "win32":
        # Else C code opens only ASCII paths, and the models' may hold the user's name.
        locale.setlocale(locale.LC_CTYPE, ".UTF-8")
    try:
        return importlib.import_module(module), f"{distribution} {metadata.version(distribution)}"
    except (ImportError, OSError) as error:
        raise Unavailable(
            f"The library {distribution} cannot be loaded ({error}). Install Muster's `reference` "
            "extra: in Muster's source folder, run `pip install '.[reference]'`."
        ) from error


def use_one_thread() -> None:
    """Idle pool threads spin, taking the cores from capture and from the other matchers."""
    cv2.setNumThreads(1)
    threadpool_limits(1)
