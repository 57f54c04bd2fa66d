import numpy as np
import pytest

from muster_drivers.encoding import encode_audio
from muster_drivers.matchers.digits import SpokenDigits
from tests.support import needs
from tests.support.devices.digits import spoken_digits, synthesised_digits


@pytest.fixture(scope="module")
def transcriber():
    needs.package("pocketsphinx")
    transcriber = SpokenDigits()
    transcriber.open()
    return transcriber


@pytest.mark.parametrize("rate", [8000, 16_000, 48_000])
def test_telephone_speech_is_heard_at_any_rate(transcriber, rate):
    rng = np.random.default_rng(rate)
    right = 0
    for seed, speaker in enumerate(["jackson", "lucas", "theo", "yweweler"] * 2):
        said = "".join(map(str, rng.integers(10, size=5)))
        heard = transcriber.hear_digits(spoken_digits(said, speaker, seed=seed, rate=rate), 5)
        right += sum(a == b for a, b in zip(said, heard, strict=True))
    assert right >= 35


@pytest.mark.parametrize(
    ("words", "digits"),
    [
        ("seven", "7"),
        ("six oh five", "605"),
        ("zero one two three four five six seven eight nine", "0123456789"),
    ],
)
def test_wideband_speech_is_heard(transcriber, tmp_path, words, digits):
    sample = synthesised_digits(words, tmp_path / "said.wav", "slt")
    assert transcriber.hear_digits(sample, len(digits)) == digits


def test_what_is_heard_does_not_depend_on_the_sample_before(transcriber):
    samples = [spoken_digits("86420", "nicolas", seed=seed) for seed in range(4)]
    forwards = [transcriber.hear_digits(each, 5) for each in samples]
    assert [transcriber.hear_digits(each, 5) for each in samples[::-1]] == forwards[::-1]


@pytest.mark.parametrize(("level", "frames"), [(0, 32_000), (3000, 32_000), (3000, 5)])
def test_nothing_is_heard_without_speech(transcriber, level, frames):
    noise = np.random.default_rng(0).normal(0, level, frames).astype(np.int16)
    assert transcriber.hear_digits(encode_audio(noise, 16_000), 4) == ""


def test_one_word_is_not_stretched_into_many(transcriber):
    assert transcriber.hear_digits(spoken_digits("3"), 20) == ""
