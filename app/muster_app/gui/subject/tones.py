"""The short tones that mark a prompt and a result, through the computer's own loudspeaker."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache

import numpy as np

from muster_drivers.encoding import encode_audio
from muster_drivers.process import host
from muster_station.errors import MusterError
from muster_station.ports import Sample

_RATE_HZ = 48_000
_PITCH_HZ = {"present": 880, "result": 587}
"""The pitch depends only on the cue, so an accept and a reject sound the same."""
_LENGTH_S = 0.15


class Tones:
    """After a fault it says so once, and stays silent."""

    def __init__(self, on_fault: Callable[[MusterError], object]) -> None:
        self._on_fault = on_fault
        self._speaker = host.start("player", "speaker")
        self._thread = ThreadPoolExecutor(1, "muster-tones")
        self._playing: Future[None] | None = None
        self._broken = False

    def play(self, cue: str, *, wait: bool) -> None:
        """A tone that would have to queue is left out: late, it would mark the wrong moment."""
        if wait or self._playing is None or self._playing.done():
            self._playing = self._thread.submit(self._play, cue)
            if wait:
                self._playing.result()

    def close(self) -> None:
        self._thread.shutdown()
        self._speaker.shut_down()

    def _play(self, cue: str) -> None:
        try:
            if not self._broken:
                self._speaker.play(_tone(_PITCH_HZ[cue]))
        except MusterError as fault:
            self._broken = True
            self._on_fault(fault)


@cache
def _tone(pitch_hz: int) -> Sample:
    time_s = np.arange(round(_LENGTH_S * _RATE_HZ)) / _RATE_HZ
    wave = np.sin(2 * np.pi * pitch_hz * time_s) * np.hanning(len(time_s))
    return encode_audio((wave * 9000).astype(np.int16), _RATE_HZ)
