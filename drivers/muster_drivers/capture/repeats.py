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
"""As a share of the cells that stand out, so that a plain background counts for nothing."""


def are_near_identical(one: Sample, other: Sample) -> bool:
    """Pictures are if hardly any part of them has changed. Other samples must be equal."""
    if one.data == other.data:
        return True
    try:
        before, after = _small(one), _small(other)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):  # It is no picture.
        return False
    levels = ImageStat.Stat(before)
    step = max(round(_CONTRAST_SHARE * levels.stddev[0]), _LEAST_STEP)
    background = Image.new("L", _CELLS, levels.median[0])
    changed, standing_out = (
        sum(ImageChops.difference(before, picture).histogram()[step:])
        for picture in (after, background)
    )
    return changed <= _MOST_CHANGED * standing_out


def _small(sample: Sample) -> Image.Image:
    with Image.open(io.BytesIO(sample.data), formats=["PNG"]) as picture:
        small = picture.convert("F").resize(_CELLS, Image.Resampling.BOX)
    scale = 255 / max(255, cast(float, small.getextrema()[1]))  # It may have 16 bits.
    return small.point(lambda level: level * scale).convert("L")
