"""One PortAudio stream that stays open, and runs only while it records or plays.

Staying open ties it to the physical device. Starting afresh empties every buffer on the way.
It has no callback: with one, PortAudio hangs when it starts a stream whose device has gone.
"""

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from muster_drivers.capture.audio import audio_list
from muster_drivers.capture.audio.audio_list import AudioDevice, Direction
from muster_drivers.encoding import Audio
from muster_drivers.hardware.selection import Selection, fault, refuse_index
from muster_drivers.settings import within
from muster_station.errors import BadSetting, EquipmentFault
from muster_station.ports import Context, Identity

_STALL_S = 3.0
_POLL_S = 0.01
_BLOCK_S = 0.02
_BUFFER_S = {"input": 0.5, "output": 0.15}
_TAIL_S = 0.2
_LOST_S = 0.1
_DRIFT = 0.001
"""The most that a sound card's clock differs from the computer's."""
_CATCH_UP_S = 1.0
_INVALID_RATE, _UNAVAILABLE = -9997, -9985
_TOO_BUSY = "The computer may be too busy: close other programs."


class _FrameTally:
    """How far the frames lag behind the clock, beyond the least that they ever did."""

    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._length_s, self._least_lag_s = 0.0, math.inf
        self.is_behind = False

    def add(self, frames: int, now_s: float) -> None:
        self._length_s += frames / self._rate
        lag_s = now_s - self._length_s
        self._least_lag_s = min(self._least_lag_s, lag_s)
        self.is_behind = lag_s - self._least_lag_s > _LOST_S + _DRIFT * self._length_s


class AudioLink:
    """Mono, 16 bits."""

    def __init__(self, context: Context, direction: Direction, device: str, rate: int) -> None:
        self._what = "microphone" if direction == "input" else "loudspeaker"
        refuse_index(self._what, device)
        within("rate", rate, 8000, 192000)
        self._direction, self._name, self._rate = direction, device, rate
        self._context = context
        self._selection = Selection(self._what, "device")
        self._device: AudioDevice | None = None
        self._stream: Any = None
        self._tally = _FrameTally(rate)

    def open(self) -> Identity:
        self.close()
        sounddevice = audio_list.portaudio()
        devices = audio_list.matching(self._name, self._direction)
        if not devices and audio_list.is_busy(self._name, self._direction):
            raise self._busy()
        self._device = self._selection.choose(devices, lambda found: found.identity)
        kind = sounddevice.InputStream if self._direction == "input" else sounddevice.OutputStream
        block, buffer_s = round(self._rate * _BLOCK_S), _BUFFER_S[self._direction]
        try:
            self._stream = kind(self._rate, block, self._device.index, 1, "int16", buffer_s)
        except sounddevice.PortAudioError as error:
            if _INVALID_RATE in error.args:
                message = f"The {self._what} cannot run at {self._rate} Hz. Set another `rate`."
                raise BadSetting(message) from error
            if _UNAVAILABLE in error.args:
                raise self._busy() from error
            raise fault(self._what, f"failed ({error.args[0]})") from error
        return self._selection.keep(self._device.identity)

    def close(self) -> None:
        stream, self._stream = self._stream, None
        if stream is not None:
            stream.close()

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        if self._stream is None or self._device is None:
            raise fault(self._what, "is not connected")
        with audio_list.faults(self._what):
            self._stream.start()
            self._tally = _FrameTally(self._rate)
            try:
                yield
            finally:
                self._stream.abort()
        self._check_same_device()

    def read(self) -> Audio:
        """All that has been recorded since the last call. Empty only after a cancel."""
        frames = self._await(lambda: self._stream.read_available)
        if not frames:
            return np.zeros(0, np.int16)
        data, overflowed = self._stream.read(frames)
        if overflowed:
            raise self._lost()
        self._tally.add(frames, self._context.clock.now_s())
        return np.asarray(data[:, 0])

    def check_frames(self) -> None:
        """Hold what was read against the clock, since Windows' MME does not report an overflow.

        Frames that are only late arrive in the end. Lost ones leave the count behind for good.
        """
        deadline_s = self._context.clock.now_s() + _CATCH_UP_S
        while self._tally.is_behind and len(self.read()):
            if self._tally.is_behind and self._context.clock.now_s() > deadline_s:
                self._check_same_device()
                raise self._lost()

    def write(self, audio: Audio) -> None:
        """Returns once all has been played without a gap, or after a cancel."""
        # PortAudio drops what is buffered when it stops, and a sound server buffers more than
        # twice what it declares. So silence follows, to push the recording all the way through.
        tail_s = 3 * self._stream.latency + _TAIL_S
        padded, sent = np.pad(audio, (0, round(tail_s * self._rate))), 0
        written_s = self._context.clock.now_s()
        while sent < len(padded) and (frames := self._await(lambda: self._stream.write_available)):
            ran_dry = self._stream.write(padded[sent : sent + frames])
            if self._device and self._device.hides_gaps:  # It holds no more than it declares.
                ran_dry = self._context.clock.now_s() - written_s > self._stream.latency + _BLOCK_S
                written_s = self._context.clock.now_s()
            if ran_dry and 0 < sent < len(audio):  # A gap before it or after it is only silence.
                raise fault(self._what, "left a gap in the recording", _TOO_BUSY)
            sent += frames

    def _check_same_device(self) -> None:
        """A sound server moves a stream to another device, unasked, when its own is unplugged."""
        if self._device:
            self._selection.keep(audio_list.identify(self._device.name, self._direction))

    def _lost(self) -> EquipmentFault:
        return fault(self._what, "lost part of the recording", _TOO_BUSY)

    def _busy(self) -> EquipmentFault:
        mend = "Close that program. If it is the sound server, set `device` to `default`."
        return fault(self._what, "is in use by another program", mend)

    def _await(self, available: Callable[[], int]) -> int:
        """A dead stream may show only by falling silent, so no call is left to block on it."""
        deadline_s = self._context.clock.now_s() + _STALL_S
        while not self._context.cancelled.wait(_POLL_S):
            if frames := available():
                return frames
            if self._context.clock.now_s() > deadline_s:
                raise fault(self._what, "failed (its stream stopped)")
        return 0
