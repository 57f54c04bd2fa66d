"""A fingerprint source for rehearsals, with prints that belong to nobody."""

import functools
import hashlib

import numpy as np

from muster_drivers.capture.fingerprint import ridges
from muster_drivers.capture.presentation import pass_time
from muster_drivers.encoding import encode_image
from muster_drivers.settings import within
from muster_station.ports import Capture, CaptureRequest, Context, Feedback, Identity, StandIn

_FINGERS_KEPT = 64  # 0.6 MB each.


class SyntheticPrints:
    """The finger depends only on the person, and the press on the person and the seed."""

    def __init__(self, context: Context, *, poor_share: float = 0.15) -> None:
        within("poor_share", poor_share, 0, 1)
        self._context = context
        self._poor_share = poor_share
        self._finger = functools.lru_cache(_FINGERS_KEPT)(
            lambda person: ridges.grow_finger(_generator("finger", person))
        )

    def open(self) -> Identity:
        return Identity(make="Muster", model="synthetic fingerprints")

    def close(self) -> None:
        self._finger.cache_clear()

    def capture(self, request: CaptureRequest) -> Capture:
        stand_in = request.stand_in or StandIn("anybody", 0)
        rng = _generator(f"press {stand_in.seed}", stand_in.person)
        poorness = rng.uniform(0.5, 1) if rng.random() < self._poor_share else rng.uniform(0, 0.2)
        reach_s = rng.lognormal(np.log(1.2), 0.3)
        hold_s = rng.lognormal(np.log(0.6 + 0.6 * poorness), 0.25)

        waited_s = pass_time(self._context, min(reach_s, request.timeout_s))
        if waited_s < reach_s:
            return Capture(None, waited_s, 0.0, "prompt", "detection")
        self._context.emit(Feedback("presented"))
        pixels = ridges.press(self._finger(stand_in.person), rng, poorness)
        sample = encode_image(pixels, ridges.DPI)
        self._context.emit(Feedback("preview", image=sample.data))
        held_s = pass_time(self._context, hold_s)
        if held_s < hold_s:
            return Capture(None, waited_s, held_s, "finger_on", "detection")
        return Capture(sample, waited_s, held_s, "finger_on")


def _generator(purpose: str, person: str) -> np.random.Generator:
    digest = hashlib.sha256(f"{purpose}:{person}".encode(errors="surrogatepass")).digest()
    return np.random.default_rng(int.from_bytes(digest))
