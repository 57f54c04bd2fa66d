"""Spoken digit strings: joined from the Free Spoken Digit Dataset, or synthesised."""

import subprocess

import numpy as np
import soundfile
from scipy.signal import resample_poly

from muster_drivers.encoding import encode_audio
from tests.support import needs

SPEAKERS = ("george", "jackson", "lucas", "nicolas", "theo", "yweweler")
RECORDED_HZ = 8000


def spoken_digits(digits, speaker="jackson", *, seed=0, rate=RECORDED_HZ):
    """A sample of `speaker` saying `digits`, with pauses of 0.15 to 0.35 s and faint room noise."""
    folder = needs.data("samples/fsdd") / speaker
    rng = np.random.default_rng(seed)

    def pause():
        return np.zeros(int(rng.uniform(0.15, 0.35) * RECORDED_HZ))

    parts = [pause()]
    for digit in digits:
        word, _ = soundfile.read(folder / f"{digit}_{rng.integers(12):02}.flac", dtype="int16")
        parts += [word, pause()]
    wave = resample_poly(np.concatenate(parts), rate, RECORDED_HZ)
    wave += rng.normal(0, 3, len(wave))
    return encode_audio(np.rint(wave).clip(-32768, 32767).astype(np.int16), rate)


def synthesised_digits(words, path, voice="rms"):
    """A 16 kHz sample of one of Flite's voices (`rms`, `slt`, `awb`) saying `words`."""
    subprocess.run([needs.tool("flite"), "-voice", voice, "-t", words, "-o", path], check=True)
    return encode_audio(*soundfile.read(path, dtype="int16"))
