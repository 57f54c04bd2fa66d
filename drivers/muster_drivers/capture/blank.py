"""Tells a sample that holds nothing from one that is merely poor."""

import cv2
import numpy as np

from muster_drivers.encoding import decode_audio, decode_image
from muster_station.errors import MusterError
from muster_station.ports import Sample

_BLOCKS = (16, 16)
_FLAT_GREYS = 6
_FRAME_S = 0.05
_STEADY = 2.0


def is_blank(sample: Sample) -> bool:
    """A picture of one shade, or a sound of one loudness, whatever its noise."""
    try:
        if sample.media_type.startswith("image/"):
            pixels = decode_image(sample, grey=True)
            return (
                int(np.ptp(cv2.resize(pixels, _BLOCKS, None, 0, 0, cv2.INTER_AREA))) < _FLAT_GREYS
            )
        audio, rate = decode_audio(sample)
    except MusterError:
        return False
    frames = np.array_split(audio.astype(float), max(round(len(audio) / rate / _FRAME_S), 1))
    loudness = [frame.std() + 1 for frame in frames if frame.size]
    return not loudness or max(loudness) < _STEADY * min(loudness)
