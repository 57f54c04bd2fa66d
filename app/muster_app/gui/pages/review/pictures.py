"""A sample as a picture: an image as it is, and a recording as its spectrogram.

This runs off the GUI thread.
"""

import hashlib
import json
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PySide6.QtGui import QImage

from muster_app.operations.review import cases
from muster_app.operations.review.cases import Case, Shown
from muster_drivers.capture.sample_files import load_sample
from muster_drivers.capture.simulated import MEDIA_TYPE as SIMULATED
from muster_drivers.encoding import decode_audio
from muster_station.errors import MusterError
from muster_station.ports import Sample
from muster_station.store.study import Study

_WINDOW_S, _STEP_S, _MOST_STEPS = 0.032, 0.005, 2000
_TOP_HZ, _RANGE_DB = 8000, 70
_SPECTROGRAM = (900, 540)


@dataclass(frozen=True)
class Picture:
    caption: str
    image: QImage | None = None
    about: str = ""
    """Its size or length, or why there is no image."""
    recording: Sample | None = None


def of(study: Study, case: Case, shown: Shown | None) -> Picture:
    if shown is None:
        return Picture("", about="No sample was kept.")
    try:
        if case.corpus:
            sample = load_sample(case.corpus.paths[shown.subject, shown.key])
        else:
            sample = cases.stored(study, shown)
        if sample.media_type.startswith("audio/"):
            return Picture(shown.caption, *_spectrogram(sample), sample)
    except MusterError as error:
        return Picture(shown.caption, about=str(error))
    if sample.media_type == SIMULATED:
        return Picture(shown.caption, _pattern(sample), "simulated")
    if (image := QImage.fromData(sample.data)).isNull():
        return Picture(shown.caption, about="This sample is neither an image nor a recording.")
    return Picture(shown.caption, image, f"{image.width()} × {image.height()} pixels")


def _spectrogram(sample: Sample) -> tuple[QImage, str]:
    """Time runs to the right and frequency upwards. Darker is louder."""
    audio, rate = decode_audio(sample)
    wave = audio.reshape(len(audio), -1).mean(axis=1)
    size = max(round(_WINDOW_S * rate), 2)
    step = max(round(_STEP_S * rate), len(wave) // _MOST_STEPS, 1)
    frames = sliding_window_view(np.pad(wave, size // 2 + 1), size)[::step] * np.hanning(size)
    top_hz = min(_TOP_HZ, rate // 2)
    spectra = np.abs(np.fft.rfft(frames, 2 * size))[:, : 2 * size * top_hz // rate + 1]
    level_db = 20 * np.log10(spectra.T[::-1] + 1)
    quiet = (max(level_db.max(), _RANGE_DB) - level_db) / _RANGE_DB
    about = f"{len(wave) / rate:.1f} s, 0 to {top_hz / 1000:g} kHz"
    return _grey(255 * quiet.clip(0, 1)).scaled(*_SPECTROGRAM), about


def _pattern(sample: Sample) -> QImage:
    """A simulated sample has no picture, so each simulated person gets a pattern."""
    digest = hashlib.sha256(json.loads(sample.data)["person"].encode()).digest()
    half = np.frombuffer(digest[:18], np.uint8).reshape(6, 3) // 128 * 160 + 70
    return _grey(np.pad(np.hstack([half, half[:, ::-1]]), 1, constant_values=230)).scaled(320, 320)


def _grey(values: NDArray[np.generic]) -> QImage:
    pixels, (height, width) = values.astype(np.uint8).tobytes(), values.shape
    return QImage(pixels, width, height, width, QImage.Format.Format_Grayscale8).copy()
