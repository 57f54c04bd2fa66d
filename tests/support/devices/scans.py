"""Prints of 500 dpi, saved as readers of other resolutions and depths would have given them."""

import numpy as np
from PIL import Image


def save_scan(source, target, dpi=500, bits=8, *, stated=True):
    """By Pillow's bicubic filter, which is not the matcher's way back."""
    with Image.open(source) as image:
        size = [round(side * dpi / 500) for side in image.size]
        pixels = np.asarray(image.convert("F").resize(size, Image.Resampling.BICUBIC))
    pixels = np.rint(pixels.clip(0, 255) / 255 * (2**bits - 1))
    target.parent.mkdir(parents=True, exist_ok=True)
    scan = Image.fromarray(pixels.astype(np.uint8 if bits == 8 else np.uint16))
    scan.save(target, **{"dpi": (dpi, dpi)} if stated else {})
    return target
