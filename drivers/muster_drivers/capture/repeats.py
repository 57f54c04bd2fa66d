"""Tells whether two samples show one and the same presentation."""

import io
from typing import cast

from PIL import Image, ImageChops, ImageStat

from muster_station.ports import Sample

_CELLS = (96, 96)
"""Pictures are compared at this size, where the sensor's noise has averaged out."""
_CONTRAST_SHARE, _LEAST_STEP = 0.25, 4
"""A cell has changed if it moved by this share of the picture's contrast, and this many levels."""
_MOST_CHANGED = 0.03


def are_near_identical(one: Sample, other: Sample) -> bool:
    """Pictures are if hardly any part of them has changed. Other samples must be equal."""
    if one.data == other.data:
        return True
    try:
        before, after = _small(one), _small(other)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):  # It is no picture.
        return False
    step = max(round(_CONTRAST_SHARE * ImageStat.Stat(before).stddev[0]), _LEAST_STEP)
    by_difference = ImageChops.difference(before, after).histogram()
    return sum(by_difference[step:]) < _MOST_CHANGED * sum(by_difference)


def _small(sample: Sample) -> Image.Image:
    with Image.open(io.BytesIO(sample.data), formats=["PNG"]) as picture:
        small = picture.convert("F").resize(_CELLS, Image.Resampling.BOX)
    scale = 255 / max(255, cast(float, small.getextrema()[1]))  # It may have 16 bits.
    return small.point(lambda level: level * scale).convert("L")
