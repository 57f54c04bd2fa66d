"""The reference matchers' model files: where they are kept, and how they get there."""

import bz2
import hashlib
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs

from muster_station.errors import MusterError, Unavailable

_MOST_BYTES = 64_000_000  # About three times the largest model.
_DLIB = "https://github.com/davisking/dlib-models/raw/master"


@dataclass(frozen=True, slots=True)
class Model:
    name: str
    matcher: str
    url: str
    sha256: str
    """Of the file as it is used, so after a `.bz2` download is unpacked."""


FACE_LANDMARKS = Model(
    "shape_predictor_5_face_landmarks.dat",
    "dlib",
    f"{_DLIB}/shape_predictor_5_face_landmarks.dat.bz2",
    "c4b1e9804792707d3a405c2c16a80a20269e6675021f64a41d30fffafbc41888",
)
FACE_NETWORK = Model(
    "dlib_face_recognition_resnet_model_v1.dat",
    "dlib",
    f"{_DLIB}/dlib_face_recognition_resnet_model_v1.dat.bz2",
    "55533b28a95800a551ba546ba62fe69625c7e95a7061c338adffead08719da30",
)
VOICE_ENCODER = Model(
    "pretrained.pt",
    "ge2e",
    "https://github.com/resemble-ai/Resemblyzer/raw/master/resemblyzer/pretrained.pt",
    "39373b86598fa3da9fcddee6142382efe09777e8d37dc9c0561f41f0070f134e",
)
MODELS = (FACE_LANDMARKS, FACE_NETWORK, VOICE_ENCODER)


class WrongModel(MusterError):
    """A file has a model's name but not its contents."""


def folder() -> Path:
    """`MUSTER_MODELS`, or else `models` in the user's data folder."""
    if chosen := os.environ.get("MUSTER_MODELS"):
        return Path(chosen).expanduser()
    return platformdirs.user_data_path("muster", appauthor=False) / "models"


def is_installed(model: Model) -> bool:
    path = folder() / model.name
    return path.is_file() and _verified(model, path) is not None


def locate(model: Model) -> Path:
    """The installed file, with its hash checked. It never downloads."""
    path = folder() / model.name
    if not is_installed(model):
        raise Unavailable(
            f"The {model.matcher} matcher's model {path} is "
            f"{'damaged' if path.exists() else 'missing'}. Run `muster models fetch`, "
            "or without a network `muster models fetch --from FOLDER`. "
            "The station offers both under Equipment."
        )
    return path


def copies_in(source: Path, model: Model) -> Iterator[Path]:
    """The files at any depth below `source` that have the model's name, packed or not."""
    names = (model.name, f"{model.name}.bz2")
    for parent, _, files in os.walk(source):
        yield from (Path(parent, name) for name in sorted(files) if name.lower() in names)


def install(model: Model, path: Path, origin: str = "") -> None:
    """Keep a copy of the file if it is the model. A copy cut short never has the model's name."""
    data = _verified(model, path)
    if data is None:
        raise WrongModel(
            f"{origin or path} is damaged or is another version: its SHA-256 should be "
            f"{model.sha256}. It was not used."
        )
    folder().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder()) as scratch:
        staged = Path(scratch, model.name)
        staged.write_bytes(data)
        staged.replace(folder() / model.name)


def download(model: Model, progress: Any = False) -> None:
    """Fetch the model from its maker. `progress` is a bar of the kind that pooch takes."""
    import pooch  # noqa: PLC0415

    fetch = pooch.HTTPDownloader(progressbar=progress, chunk_size=65536, timeout=30)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, model.url.rpartition("/")[2])
        try:
            fetch(model.url, str(path), None)
        except OSError as error:
            raise MusterError(
                f"{model.url} could not be downloaded ({type(error).__name__}). Try again, or "
                "get it on another machine and run `muster models fetch --from FOLDER`."
            ) from error
        install(model, path, model.url)


def _verified(model: Model, path: Path) -> bytes | None:
    with path.open("rb") as file:
        try:
            data = (bz2.BZ2File(file) if path.suffix.lower() == ".bz2" else file).read(_MOST_BYTES)
        except (OSError, EOFError):
            return None
    return data if hashlib.sha256(data).hexdigest() == model.sha256 else None
