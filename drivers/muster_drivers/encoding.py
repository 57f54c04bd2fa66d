"""Pixels to and from PNG, and 16-bit audio to and from FLAC. Both are lossless."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from muster_station.errors import MusterError
from muster_station.ports import Sample

Pixels = NDArray[np.uint8]
Audio = NDArray[np.int16]


def encode_image(array: Pixels, dpi: int | None = None) -> Sample:
    """A grey or BGR image as a PNG without metadata."""
    import cv2  # noqa: PLC0415

    _, encoded = cv2.imencode(".png", array)
    return Sample(encoded.tobytes(), "image/png", dpi)


def decode_image(sample: Sample, *, grey: bool = False) -> Pixels:
    """Rows x columns x BGR, or rows x columns if `grey`."""
    import cv2  # noqa: PLC0415

    mode = cv2.IMREAD_ANYDEPTH | (cv2.IMREAD_GRAYSCALE if grey else cv2.IMREAD_COLOR)
    pixels = cv2.imdecode(np.frombuffer(sample.data, np.uint8), mode) if sample.data else None
    if pixels is None:
        raise _unreadable(sample, "an image")
    return to_8_bits(pixels)


def to_8_bits(pixels: NDArray[Any]) -> Pixels:
    """Scanners put 10, 12 or 14 bits in a 16-bit file, so the bright pixels tell the depth.

    The brightest hundredth has no say, since it may be hot pixels. What does not fit is white.
    """
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind == "f":
        pixels = np.nan_to_num(pixels, posinf=0).clip(0, 2**31)
        pixels = np.rint(pixels * 255 if _bright(pixels) <= 1 else pixels).astype(np.int64)
    pixels = pixels.clip(0)
    bits = int(_bright(pixels)).bit_length()
    return np.asarray((pixels >> max(bits + bits % 2 - 8, 0)).clip(0, np.uint8(255)), np.uint8)


def _bright(pixels: NDArray[Any]) -> float:
    return float(np.quantile(pixels, 0.99, method="higher"))


def encode_audio(audio: Audio, rate: int) -> Sample:
    """Frames, or frames x channels, as FLAC."""
    import soundfile  # noqa: PLC0415

    encoded = io.BytesIO()
    soundfile.write(encoded, audio, rate, format="FLAC", subtype="PCM_16")
    return Sample(encoded.getvalue(), "audio/flac")


def decode_audio(sample: Sample) -> tuple[Audio, int]:
    """Frames (frames x channels, if there are several) and their rate in Hz."""
    import soundfile  # noqa: PLC0415

    try:
        audio, rate = soundfile.read(io.BytesIO(sample.data), dtype="int16")
    except soundfile.SoundFileError as error:
        raise _unreadable(sample, "audio") from error
    return audio, rate


def in_format(sample: Sample, suffix: str) -> bytes:
    """The sample as a file of this kind: its own, `.wav`, or an image format of OpenCV's."""
    if suffix in (".png", ".flac"):
        return sample.data
    if suffix == ".wav":
        import soundfile  # noqa: PLC0415

        wav = io.BytesIO()
        soundfile.write(wav, *decode_audio(sample), format="WAV", subtype="PCM_16")
        return wav.getvalue()
    import cv2  # noqa: PLC0415

    pixels = cv2.imdecode(np.frombuffer(sample.data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise _unreadable(sample, "an image")
    return cv2.imencode(suffix, pixels)[1].tobytes()


def _unreadable(sample: Sample, wanted: str) -> MusterError:
    return MusterError(
        f"A sample of type {sample.media_type} cannot be read as {wanted}. "
        "Check that the source and the matcher are for the same modality."
    )
