"""A loudspeaker, through PortAudio. It plays recordings back for replay attacks."""

import numpy as np

from muster_drivers.capture.audio.audio_link import AudioLink
from muster_drivers.encoding import Audio, decode_audio
from muster_station.ports import Context, Identity, Sample


class Speaker:
    """A mono recording at `rate` is played unchanged. Any other is mixed down and resampled."""

    def __init__(self, context: Context, *, device: str = "", rate: int = 48000) -> None:
        self._rate = rate
        self._link = AudioLink(context, "output", device, rate)

    def open(self) -> Identity:
        return self._link.open()

    def close(self) -> None:
        self._link.close()

    def play(self, sample: Sample) -> None:
        audio = _converted(*decode_audio(sample), self._rate)
        with self._link.running():
            self._link.write(audio)


def _converted(audio: Audio, rate: int, wanted_rate: int) -> Audio:
    mono = audio.mean(axis=1) if audio.ndim > 1 else audio.astype(float)
    if rate != wanted_rate:
        # By FFT, since importing SciPy would hold up a replay whose time limit is running.
        seconds = len(mono) // rate + 2
        spectrum = np.fft.rfft(mono, seconds * rate) * (wanted_rate / rate)
        mono = np.fft.irfft(spectrum, seconds * wanted_rate)[: len(mono) * wanted_rate // rate]
    return np.asarray(np.clip(np.round(mono), -32768, 32767), np.int16)
