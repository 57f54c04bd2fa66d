"""A corpus's file as a sample."""

import io
import warnings
from pathlib import Path

import numpy as np

from muster_drivers.capture import wsq_decoder
from muster_drivers.encoding import encode_audio, encode_image, to_8_bits
from muster_station.ports import Sample
from muster_station.user_files import resolution
from muster_station.user_files.corpus import MEDIA, UnreadableSample, read_file

MOST_PIXELS = 64_000_000
MOST_AUDIO_S = 600
MOST_AUDIO_VALUES = MOST_AUDIO_S * 96_000 * 2
_WSQ_START = b"\xff\xa0"
_PHOTOMETRIC = 262


def load_sample(path: Path, dpi: int | None = None, default_dpi: int | None = None) -> Sample:
    """The file's pixels (8 bits, upright) or audio (16 bits), and no metadata but its dpi."""
    return decode_file(path, read_file(path), resolution.of_file(path, dpi, default_dpi))


def decode_file(path: Path, data: bytes, dpi: int | None = None) -> Sample:
    """Only the name of `path` is used, so the file may be on another machine."""
    is_audio = MEDIA.get(path.suffix.lower()) == "audio"
    return _audio(path, data) if is_audio else _image(path, data, dpi)


def _image(path: Path, data: bytes, dpi: int | None) -> Sample:
    import cv2  # noqa: PLC0415

    mode = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
    data, white_is_zero = _vetted(path, data)
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), mode)
    if pixels is None:
        raise UnreadableSample(path, "is damaged, or is not an image")
    is_negative = white_is_zero and pixels.dtype != np.uint8  # OpenCV turns only 8 bits round.
    return encode_image(~to_8_bits(pixels) if is_negative else to_8_bits(pixels), dpi)


def _vetted(path: Path, data: bytes) -> tuple[bytes, bool]:
    """What OpenCV cannot do: check the size first, read WSQ, and show transparency as white.

    It also tells whether the file is a TIFF in which 0 is white.
    """
    from PIL import Image, ImageOps  # noqa: PLC0415

    try:
        import wsq  # noqa: F401, PLC0415
    except ImportError:  # It has no wheel for macOS.
        if data.startswith(_WSQ_START):
            raise UnreadableSample(path, "is WSQ, which needs `pip install wsq`") from None

    too_large = UnreadableSample(path, f"has more than {MOST_PIXELS // 1_000_000} million pixels")
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data)) as image:
            if image.width * image.height > MOST_PIXELS:
                raise too_large
            if image.format == "WSQ":
                return wsq_decoder.as_pgm(data), False
            if not image.has_transparency_data:
                return data, image.format == "TIFF" and image.getexif().get(_PHOTOMETRIC) == 0
            # Some scanners save a print as black ink on nothing.
            ink = ImageOps.exif_transpose(image).convert("RGBA")
            page, flat = Image.new("RGBA", ink.size, "white"), io.BytesIO()
            Image.alpha_composite(page, ink).convert("RGB").save(flat, "BMP")
            return flat.getvalue(), False
    except Image.DecompressionBombError:
        raise too_large from None
    # The last is how the WSQ plug-in says that a file has no frame.
    except (OSError, ValueError, SyntaxError, UnboundLocalError) as error:
        raise UnreadableSample(path, "is damaged, or is not an image") from error


def _audio(path: Path, data: bytes) -> Sample:
    import soundfile  # noqa: PLC0415

    try:
        with soundfile.SoundFile(io.BytesIO(data)) as file:
            rate = file.samplerate
            if file.frames > MOST_AUDIO_S * rate:
                raise UnreadableSample(path, f"is longer than {MOST_AUDIO_S // 60} minutes")
            if file.frames * file.channels > MOST_AUDIO_VALUES:
                raise UnreadableSample(path, "has too many channels, or too high a rate")
            # Asked for integers, libsndfile does not scale a floating-point file: it gives silence.
            wave = file.read(file.frames, dtype="float32")
        if not wave.size or not np.isfinite(wave).all():
            raise UnreadableSample(path, "holds no audio")
        return encode_audio(np.rint(wave * 32768).clip(-32768, 32767).astype(np.int16), rate)
    except soundfile.SoundFileError as error:
        raise UnreadableSample(path, "is damaged, or is not audio") from error
