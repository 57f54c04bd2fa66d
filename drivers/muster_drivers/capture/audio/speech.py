"""Finds the start and end of speech by its level above the room's noise. No I/O."""

from dataclasses import dataclass

import numpy as np

from muster_drivers.encoding import Audio

_WINDOW_S = 0.02
_SHORTEST_WINDOWS = 4
"""Anything shorter is a click or a key."""
_GAP_WINDOWS = 15
"""A shorter pause lies within a word, or between two words."""
_WORD_WINDOWS = 10
"""Less voice than this may be a cough, or the start of a word."""
_WHISPER_WINDOWS = 25
"""Without a voice it takes this much sound to be more than a breath."""
_VOICED_WINDOWS = 3
_PITCH_HZ = (70, 400)
_PERIODIC = 0.65
_ABOVE_NOISE_DB = 12.0
_DIGITAL_SILENCE_DB = -85.0
_FLOOR_DB = -96.0
_FULL_SCALE = 32768


def level_db(audio: Audio) -> float:
    """RMS level in dBFS, without any constant offset."""
    return float(20 * np.log10(max(float(np.std(audio)) / _FULL_SCALE, 10 ** (_FLOOR_DB / 20))))


def is_clipped(audio: Audio) -> bool:
    return int(np.count_nonzero((audio >= _FULL_SCALE - 1) | (audio <= 1 - _FULL_SCALE))) >= 3


@dataclass(frozen=True, slots=True)
class Utterance:
    """What has been heard so far. Times count from the start of the recording."""

    start_s: float
    end_s: float
    has_words: bool
    """False while there has only been a breath, a cough or the like."""
    pause_s: float
    """Since the last sound of any kind."""


class SpeechFinder:
    def __init__(self, rate: int, threshold_db: float) -> None:
        self._window = round(rate * _WINDOW_S)
        self._rate, self._threshold_db = rate, threshold_db
        self._rest = np.zeros(0, np.int16)
        self._last = np.zeros(self._window, np.int16)
        self._levels_db: list[float] = []
        self._voiced: list[bool] = []

    def hear(self, block: Audio) -> None:
        audio = np.concatenate([self._rest, block])
        whole = len(audio) - len(audio) % self._window
        for window in audio[:whole].reshape(-1, self._window):
            self._levels_db.append(level_db(window))
            is_loud = self._levels_db[-1] > self._threshold_db
            self._voiced.append(is_loud and _has_pitch(np.append(self._last, window), self._rate))
            self._last = window
        self._rest = audio[whole:]

    @property
    def is_silent(self) -> bool:
        return not self._sounds_above(self._threshold_db)

    def utterance(self) -> Utterance | None:
        """From the first word to the last so far, or without words from first sound to last."""
        sounds = self._sounds_above(max(self._threshold_db, self._noise_db() + _ABOVE_NOISE_DB))
        if not sounds:
            return None
        words = [sound for sound in sounds if self._is_word(sound)]
        kept, window_s = words or sounds, self._window / self._rate
        return Utterance(
            kept[0][0] * window_s,
            (kept[-1][-1] + 1) * window_s,
            sum(map(len, words)) >= _WORD_WINDOWS or sum(map(len, sounds)) >= 2 * _WHISPER_WINDOWS,
            (len(self._levels_db) - 1 - sounds[-1][-1]) * window_s,
        )

    def _noise_db(self) -> float:
        """Many devices send zeros while they wake, which are not the room's noise."""
        levels_db = np.array(self._levels_db or [_FLOOR_DB])
        awake = int(np.argmax(levels_db > _DIGITAL_SILENCE_DB))
        # The window in which it woke is partly zeros too.
        return float(np.percentile(levels_db[min(awake + bool(awake), len(levels_db) - 1) :], 10))

    def _sounds_above(self, threshold_db: float) -> list[list[int]]:
        """The loud windows of each sound."""
        if len(self._levels_db) < _SHORTEST_WINDOWS:
            return []
        runs = np.lib.stride_tricks.sliding_window_view(self._levels_db, _SHORTEST_WINDOWS)
        loud = np.flatnonzero(np.convolve(runs.min(axis=1) > threshold_db, [1] * _SHORTEST_WINDOWS))
        sounds = np.split(loud, np.flatnonzero(np.diff(loud) > _GAP_WINDOWS) + 1)
        return [sound.tolist() for sound in sounds if sound.size]

    def _is_word(self, sound: list[int]) -> bool:
        is_voiced = sum(self._voiced[window] for window in sound) >= _VOICED_WINDOWS
        return is_voiced or len(sound) >= _WHISPER_WINDOWS


def _has_pitch(audio: Audio, rate: int) -> bool:
    """Whether the sound repeats itself at the pitch of a voice. A breath is noise, and does not."""
    wave, size = audio - audio.mean(), len(audio)
    products = np.fft.irfft(np.abs(np.fft.rfft(wave, 2 * size)) ** 2)
    energy = np.cumsum(wave**2)
    lags = np.arange(1, rate // _PITCH_HZ[0])
    likeness = products[lags] / np.sqrt(energy[-1 - lags] * (energy[-1] - energy[lags - 1]) + 1)
    # A rumble is like itself at every short lag. A voice is unlike itself in between.
    counts = (np.minimum.accumulate(likeness) < 0) & (lags >= rate // _PITCH_HZ[1])
    return bool((likeness[counts] > _PERIODIC).any())
