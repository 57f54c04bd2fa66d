import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import butter, sosfilt

from muster_drivers.capture.audio.speech import SpeechFinder, level_db
from tests.support import needs
from tests.support.devices.audio import RATE, utterance


def heard(audio, rate=RATE, block=1000):
    finder = SpeechFinder(rate, -50)
    for start in range(0, len(audio), block):
        finder.hear(audio[start : start + block])
    return finder.utterance()


def span_s(audio, **options):
    found = heard(audio, **options)
    return found and (found.start_s, found.end_s)


def zeros(seconds, rate=RATE):
    return np.zeros(round(seconds * rate), np.int16)


def breath(seconds, band_hz, rate=RATE):
    noise = np.random.default_rng(2).standard_normal(round(seconds * rate))
    shaped = sosfilt(butter(2, band_hz, "bandpass", fs=rate, output="sos"), noise)
    return (shaped / shaped.std() * 1000).astype(np.int16)


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.floats(0, 1), st.floats(0.12, 1), st.integers(1, 1200), st.integers(300, 9000))
def test_speech_is_found_in_any_noise_and_any_blocks(start_s, length_s, noise, block):
    audio = utterance(2.5, seed=1, peak=noise) + 500
    assert span_s(audio, block=block) is None
    speech = utterance(length_s)
    audio[int(start_s * RATE) :][: len(speech)] += speech
    assert span_s(audio, block=block) == pytest.approx((start_s, start_s + length_s), abs=0.021)


@pytest.mark.parametrize("zeros_s", [0.3, 0.319])
def test_zeros_at_the_start_do_not_make_the_rooms_noise_speech(zeros_s):
    noise = utterance(2, seed=1, peak=600)
    for seconds in (0.1, 0.5, 2):
        assert heard(np.append(zeros(zeros_s), noise[: round(seconds * RATE)])) is None
    noise[RATE:][: len(utterance())] += utterance()
    expected = (zeros_s + 1, zeros_s + 1.6)
    assert span_s(np.append(zeros(zeros_s), noise)) == pytest.approx(expected, abs=0.021)


@pytest.mark.parametrize("seconds", [0.15, 0.4])
@pytest.mark.parametrize("band_hz", [(20, 300), (300, 3000)], ids=["rumble", "hiss"])
def test_a_breath_is_no_word(seconds, band_hz):
    audio = np.concatenate([zeros(0.2), breath(seconds, band_hz), zeros(1.5)])
    assert not heard(audio).has_words


def test_one_spoken_digit_between_two_breaths_is_the_utterance():
    word, rate = soundfile.read(sorted(needs.data("samples/fsdd").glob("*/*"))[0], dtype="int16")
    alone = heard(np.concatenate([zeros(1, rate), word, zeros(1, rate)]), rate)
    gasp, pause = breath(0.3, (300, 3000), rate), zeros(0.7, rate)
    found = heard(np.concatenate([gasp, pause, word, pause, gasp, pause]), rate)
    assert found.has_words
    assert (found.start_s, found.end_s) == (alone.start_s, alone.end_s)
    assert found.pause_s == pytest.approx(0.7, abs=0.041)


def test_a_click_is_no_speech():
    audio = np.zeros(RATE, np.int16)
    audio[10000:11500] = utterance()[:1500]
    assert heard(audio) is None


def test_level_of_a_full_scale_sine():
    sine = (32767 * np.sin(np.arange(4800) * 2 * np.pi / 48)).astype(np.int16)
    assert level_db(sine) == pytest.approx(-3.01, abs=0.01)
