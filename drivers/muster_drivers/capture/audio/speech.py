"""Finds the start and end of speech by its level above the room's noise. No I/O."""

import numpy as np

from muster_drivers.encoding import Audio

_WINDOW_S = 0.02
_SHORTEST_WINDOWS = 4
"""Anything shorter is a click or a key."""
_ABOVE_NOISE_DB = 12.0
_FLOOR_DB = -96.0
_FULL_SCALE = 32768


def level_db(audio: Audio) -> float:
    """RMS level in dBFS, without any constant offset."""
    return float(20 * np.log10(max(float(np.std(audio)) / _FULL_SCALE, 10 ** (_FLOOR_DB / 20))))


def is_clipped(audio: Audio) -> bool:
    return int(np.count_nonzero((audio >= _FULL_SCALE - 1) | (audio <= 1 - _FULL_SCALE))) >= 3


class SpeechFinder:
    def __init__(self, rate: int, threshold_db: float) -> None:
        self._window = round(rate * _WINDOW_S)
        self._rate, self._threshold_db = rate, threshold_db
        self._rest = np.zeros(0, np.int16)
        self.levels_db: list[float] = []

    def hear(self, block: Audio) -> None:
        audio = np.concatenate([self._rest, block])
        whole = len(audio) - len(audio) % self._window
        self.levels_db += map(level_db, audio[:whole].reshape(-1, self._window))
        self._rest = audio[whole:]

    @property
    def is_silent(self) -> bool:
        return len(self._runs_above(self._threshold_db)) == 0

    def span_s(self) -> tuple[float, float] | None:
        """From the first speech to the last so far. The noise is estimated anew each time."""
        noise_db = float(np.percentile(self.levels_db or [_FLOOR_DB], 10))
        runs = self._runs_above(max(self._threshold_db, noise_db + _ABOVE_NOISE_DB))
        if not runs:
            return None
        window_s = self._window / self._rate
        return runs[0] * window_s, (runs[-1] + _SHORTEST_WINDOWS) * window_s

    def _runs_above(self, threshold_db: float) -> list[int]:
        if len(self.levels_db) < _SHORTEST_WINDOWS:
            return []
        windows = np.lib.stride_tricks.sliding_window_view(self.levels_db, _SHORTEST_WINDOWS)
        runs: list[int] = np.flatnonzero(windows.min(axis=1) > threshold_db).tolist()
        return runs
