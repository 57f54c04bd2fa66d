"""Fingerprints that belong to nobody: growing a finger's ridges, and pressing it on a sensor."""

import cv2
import numpy as np
from numpy.typing import NDArray

from muster_drivers.encoding import Pixels

Field = NDArray[np.float32]

DPI = 500
_SENSOR = (352, 288)
_FINGER = (416, 352)
# Ridges are grown at half size, which is many times faster and loses nothing of so smooth a wave.
_GROWN = (_FINGER[0] // 2, _FINGER[1] // 2)
_DIRECTIONS = 16
_ROUNDS = 14


def grow_finger(rng: np.random.Generator) -> Field:
    """A wave that is near +1 on ridges and -1 in valleys.

    Filters that follow the ridge flow spread stripes from random specks. Minutiae form where
    the stripes from different specks meet.
    """
    direction = np.rint(_flow(rng) / np.pi * _DIRECTIONS).astype(np.intp) % _DIRECTIONS
    period_px = rng.uniform(4.3, 4.9)
    filters = [
        (_stripe_filter(np.pi * index / _DIRECTIONS, period_px), direction == index)
        for index in range(_DIRECTIONS)
    ]
    wave = (rng.random(_GROWN) < 0.004).astype(np.float32)
    for _ in range(_ROUNDS):
        saturated = np.tanh(3 * wave)
        for kernel, where in filters:
            np.copyto(wave, cv2.filter2D(saturated, -1, kernel), where=where)
    enlarged = cv2.resize(wave, _FINGER[::-1], interpolation=cv2.INTER_CUBIC)
    return _blur(np.asarray(enlarged / np.abs(wave).mean() * 0.64, np.float32), 0.8)


def press(finger: Field, rng: np.random.Generator, poorness: float) -> Pixels:
    """One impression, dark on white. From `poorness` 0 to 1 it gets smaller, and dry or wet."""
    wave = _place(finger, rng, poorness)
    contact = _contact(rng, poorness)
    moisture = rng.normal(0.05, 0.08) + poorness * rng.choice([-0.75, 0.75])
    pressure = moisture + (0.1 + 0.25 * poorness) * _noise(rng, _SENSOR, 40)
    grain = (0.17 + 0.4 * poorness) * _noise(rng, _SENSOR, 3)
    ink = 0.5 + 0.5 * np.tanh(2.2 * (wave + pressure + grain - 1.2 * (1 - contact)))
    darkness = _blur(ink * np.minimum(3 * contact, 1), 0.6)
    return np.asarray(250 - 225 * darkness, np.uint8)


def _flow(rng: np.random.Generator) -> Field:
    """The ridges' angle, which turns by half a circle around each core and each delta."""
    rows, columns = np.indices(_GROWN)
    place = (columns - _GROWN[1] / 2) + 1j * (rows - _GROWN[0] / 2)

    def near(x: float, y: float) -> complex:
        return complex(rng.normal(x, 5), rng.normal(y, 5))

    if rng.random() < 0.65:  # A loop, to the left or the right; otherwise a whorl.
        cores, deltas = [near(0, -12)], [near(rng.choice([-42, 42]), 48)]
    else:
        cores, deltas = [near(0, -16), near(0, 6)], [near(-58, 56), near(58, 56)]
    turn = sum(np.angle(place - c) for c in cores) - sum(np.angle(place - d) for d in deltas)
    return np.asarray(turn / 2 + 0.08 * _noise(rng, _GROWN, 50), np.float32)


def _stripe_filter(angle: float, period_px: float) -> Field:
    """A Gabor filter with a gain of 1 for stripes that run along `angle`."""
    y, x = np.mgrid[-5:6, -5:6]
    stripes = np.cos(2 * np.pi * (y * np.cos(angle) - x * np.sin(angle)) / period_px)
    window = np.exp(-(x**2 + y**2) / (2 * 2.2**2))
    kernel = window * (stripes - np.average(stripes, weights=window))
    return np.asarray(kernel / (kernel * stripes).sum(), np.float32)


def _place(finger: Field, rng: np.random.Generator, poorness: float) -> Field:
    """Turn, shift and stretch the skin."""
    y, x = _from_centre()
    angle = rng.normal(0, 0.07 + 0.08 * poorness)
    cos, sin = np.cos(angle), np.sin(angle)
    maps = [
        turned + side / 2 + rng.normal(0, 9) + (1.2 + 3.5 * poorness) * _noise(rng, _SENSOR, 90)
        for turned, side in ((x * cos - y * sin, _FINGER[1]), (x * sin + y * cos, _FINGER[0]))
    ]
    across, down = (each.astype(np.float32) for each in maps)
    placed = cv2.remap(finger, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    return np.asarray(placed, np.float32)


def _contact(rng: np.random.Generator, poorness: float) -> Field:
    """1 where the finger lies on the glass, fading to 0 at a ragged oval edge."""
    y, x = _from_centre()
    size = rng.uniform(0.92, 1.0) - 0.42 * poorness
    off_x, off_y = rng.normal(0, 4 + 22 * poorness, 2)
    reach = np.abs((x - off_x) / (128 * size)) ** 2.3 + np.abs((y - off_y) / (165 * size)) ** 2.3
    return np.asarray(np.clip(3 * (1 - reach + 0.04 * _noise(rng, _SENSOR, 24)), 0, 1), np.float32)


def _from_centre() -> tuple[Field, Field]:
    rows, columns = np.indices(_SENSOR, np.float32, sparse=True)
    return rows - _SENSOR[0] / 2, columns - _SENSOR[1] / 2


def _noise(rng: np.random.Generator, shape: tuple[int, int], scale_px: int) -> Field:
    """Smooth noise of about unit size, with blotches about `scale_px` across."""
    coarse = rng.standard_normal([side // scale_px + 2 for side in shape], np.float32)
    return np.asarray(cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC), np.float32)


def _blur(field: Field, sigma_px: float) -> Field:
    return np.asarray(cv2.GaussianBlur(field, (0, 0), sigma_px), np.float32)
