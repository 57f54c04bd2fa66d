"""A microphone, through PortAudio. It listens only while a capture is in progress."""

import math

import numpy as np

from muster_drivers.capture.audio.audio_link import AudioLink
from muster_drivers.capture.audio.speech import SpeechFinder, Utterance, is_clipped, level_db
from muster_drivers.capture.presentation import PresentationTimer
from muster_drivers.encoding import Audio, encode_audio
from muster_drivers.settings import within
from muster_station.ports import Capture, CaptureRequest, Context, Feedback, Identity

_PAUSE_AT_DEADLINE_S = 0.3
"""Speech that stopped this long before the deadline counts as finished."""


class Microphone:
    """Records from the request until `silence_s` after the speech, or until the operator's key.

    Nothing is trimmed or filtered. The presentation runs from the start of speech to its end.
    """

    def __init__(
        self,
        context: Context,
        *,
        device: str = "",
        rate: int = 48000,
        silence_s: float = 1.2,
        threshold_db: float = -50.0,
    ) -> None:
        within("silence_s", silence_s, 0.1, 30)
        within("threshold_db", threshold_db, -90, 0)
        self._context, self._rate = context, rate
        self._silence_s, self._threshold_db = silence_s, threshold_db
        self._link = AudioLink(context, "input", device, rate)

    def open(self) -> Identity:
        return self._link.open()

    def close(self) -> None:
        self._link.close()

    def capture(self, request: CaptureRequest) -> Capture:
        presentation = PresentationTimer(self._context, request)
        take = _Take(self._rate, self._threshold_db)
        with self._link.running():
            finished = self._record(take, presentation)
            self._link.check_frames()
        flags, heard = take.flags(), take.heard
        if presentation.cancelled or not finished:
            return presentation.missed(flags=(*flags, "unfinished") if heard else flags)
        if heard:
            presentation.revise(max(take.began_s + heard.start_s, presentation.requested_s))
        ended_s = take.began_s + (heard.end_s if heard else take.length_s)
        presentation.start("operator_key", ended_s)
        return presentation.captured(encode_audio(take.audio(), self._rate), ended_s, flags)

    def _record(self, take: "_Take", presentation: PresentationTimer) -> bool:
        """Whether the utterance came to an end. Only a live stream can run out of time."""
        while True:
            keyed, over = self._context.triggered.is_set(), presentation.over
            block = self._link.read()
            if not len(block):
                return False
            take.add(block, self._context.clock.now_s())
            self._context.emit(Feedback("level", value=level_db(block)))
            if heard := take.heard:
                presentation.start("speech_start", take.began_s + heard.start_s)
            if keyed or (heard and heard.has_words and heard.pause_s >= self._silence_s):
                return True
            if over:
                return heard is not None and heard.pause_s >= _PAUSE_AT_DEADLINE_S


class _Take:
    """A recording in progress. The times in `heard` count from `began_s`."""

    def __init__(self, rate: int, threshold_db: float) -> None:
        self._rate = rate
        self._finder = SpeechFinder(rate, threshold_db)
        self._blocks: list[Audio] = [np.zeros(0, np.int16)]
        self.began_s = math.inf
        self.length_s = 0.0
        self.heard: Utterance | None = None

    def add(self, block: Audio, heard_s: float) -> None:
        self._blocks.append(block)
        self.length_s += len(block) / self._rate
        # Blocks arrive late by varying amounts. The least late one dates the recording best.
        self.began_s = min(self.began_s, heard_s - self.length_s)
        self._finder.hear(block)
        self.heard = self._finder.utterance()

    def audio(self) -> Audio:
        return np.concatenate(self._blocks)

    def flags(self) -> tuple[str, ...]:
        found = {"clipped": is_clipped(self.audio()), "silent": self._finder.is_silent}
        return tuple(flag for flag, holds in found.items() if holds)
