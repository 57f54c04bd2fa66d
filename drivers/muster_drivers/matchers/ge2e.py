"""Voices: Resemblyzer's GE2E speaker encoder, on the speech that Silero finds."""

import numpy as np
from scipy.ndimage import binary_dilation

from muster_drivers.matchers import models, speech, voice_encoder
from muster_drivers.matchers.checkpoint import Weights, read_weights
from muster_drivers.matchers.embeddings import EmbeddingMatcher, pack
from muster_drivers.matchers.libraries import use_one_thread
from muster_drivers.settings import within
from muster_station.ports import Features, Identity, Sample

_LEVEL_DBFS = -30  # The level that the encoder was trained at.
_MARGIN_CHUNKS = 3  # The detector clips soft consonants at the edges of words.


class Ge2e(EmbeddingMatcher):
    """Scores are cosine similarities. Quality is the seconds of speech in the sample."""

    dimensions = 256
    metric = "cosine"
    scores = "similarity"
    _voice: speech.VoiceDetector

    def __init__(self, *, least_speech_s: float = 1.0) -> None:
        within("least_speech_s", least_speech_s, 0, 600)
        self._least_speech_s = least_speech_s
        self._weights: Weights = {}

    def open(self) -> Identity:
        self._voice = speech.VoiceDetector()
        use_one_thread()
        self._weights = read_weights(models.locate(models.VOICE_ENCODER).read_bytes())
        return Identity(make="Resemblyzer", model="GE2E", firmware=self._voice.version)

    def close(self) -> None:
        self._weights = {}

    def extract(self, sample: Sample) -> Features:
        wave = speech.at_level(speech.read_wave(sample), _LEVEL_DBFS)
        speaks = self._voice.speaks(wave)
        speech_s = int(speaks.sum()) * speech.CHUNK / speech.RATE_HZ
        if not speech_s:
            return Features(None, speech_s, "detection")
        if speech_s < self._least_speech_s:
            return Features(None, speech_s, "quality")
        kept = np.repeat(binary_dilation(speaks, iterations=_MARGIN_CHUNKS), speech.CHUNK)
        return Features(pack(voice_encoder.embed(wave[: len(kept)][kept], self._weights)), speech_s)
