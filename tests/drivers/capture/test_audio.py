import builtins
import itertools
import threading
import time
from dataclasses import replace

import numpy as np
import pytest

from muster_drivers.capture.audio import audio_list
from muster_drivers.capture.audio.microphone import Microphone
from muster_drivers.capture.audio.speaker import Speaker
from muster_drivers.encoding import decode_audio, encode_audio
from muster_station.errors import BadSetting, EquipmentFault, Unavailable
from muster_station.ports import CaptureRequest
from tests.support.devices.audio import RATE, VirtualMicrophone, contains, heard, utterance
from tests.support.devices.driving import until


@pytest.fixture
def room():
    with VirtualMicrophone() as microphone:
        yield microphone


def listen(bench, microphone, timeout_s=20):
    bench.feedback.clear()
    pending = bench.start(microphone, timeout_s)
    until(lambda: bench.shown("level") or pending.done())
    return pending


def test_a_known_wav_is_stored_bit_for_bit(room, bench):
    microphone = bench.open(Microphone, silence_s=0.5, **room.settings)
    assert bench.identity.model == "mic.monitor"
    pending = listen(bench, microphone)
    room.say(utterance())
    capture = pending.result()
    audio, rate = decode_audio(capture.sample)
    assert contains(audio, utterance()) and np.count_nonzero(audio) == np.count_nonzero(utterance())
    assert (rate, capture.sample.media_type, capture.flags) == (RATE, "audio/flac", ())
    assert capture.clock_start == "speech_start"
    assert capture.duration_s == pytest.approx(0.6, abs=0.045)
    # Uniform noise of this peak has an RMS of 8000 / sqrt(3).
    assert max(shown.value for shown in bench.shown("level")) == pytest.approx(-17.0, abs=0.5)


def test_a_breath_before_the_words_neither_ends_the_recording_nor_starts_the_clock(room, bench):
    pending = listen(bench, bench.open(Microphone, silence_s=0.3, **room.settings))
    pause = np.zeros(round(0.7 * RATE), np.int16)
    room.say(np.concatenate([utterance(0.15, seed=1, peak=1500), pause, utterance()]))
    capture = pending.result()
    assert contains(decode_audio(capture.sample)[0], utterance())
    assert capture.duration_s == pytest.approx(0.6, abs=0.045)


def test_frames_that_are_lost_without_a_flag_are_the_labs_fault(room, bench, monkeypatch):
    """As under MME, the stream drops 0.3 s and reports no overflow."""
    microphone, calls = bench.open(Microphone, **room.settings), itertools.count()
    read = audio_list.portaudio().InputStream.read

    def lossy(stream, frames):
        if next(calls) == 5:
            read(stream, round(0.3 * RATE))
            bench.context.triggered.set()
        return read(stream, frames)[0], False

    monkeypatch.setattr(audio_list.portaudio().InputStream, "read", lossy)
    with pytest.raises(EquipmentFault, match="lost part of the recording"):
        microphone.capture(CaptureRequest(20))


def test_a_card_that_another_program_holds_is_busy_and_not_missing(bench, monkeypatch, tmp_path):
    (tmp_path / "card1/pcm0c").mkdir(parents=True)
    (tmp_path / "cards").write_text(" 1 [Microphone     ]: USB-Audio - Yeti Stereo Microphone\n")
    monkeypatch.setattr(audio_list, "_ALSA", tmp_path)
    for device, free, said in [("yeti", 0, "in use"), ("yeti", 1, "not found"), ("x9", 0, "not f")]:
        info = f"name: USB Audio\nsubname: subdevice #0\nsubdevices_avail: {free}\n"
        (tmp_path / "card1/pcm0c/info").write_text(info)
        with pytest.raises(EquipmentFault, match=said):
            bench.open(Microphone, device=device)


def test_a_listed_device_that_will_not_open_is_busy(room, bench, monkeypatch):
    sounddevice = audio_list.portaudio()

    def refuse(*arguments):
        raise sounddevice.PortAudioError("Device unavailable", -9985)

    monkeypatch.setattr(sounddevice, "InputStream", refuse)
    with pytest.raises(EquipmentFault, match="in use by another program"):
        bench.open(Microphone, **room.settings)


def test_nothing_said_before_the_prompt_is_kept(room, bench):
    microphone = bench.open(Microphone, **room.settings)
    assert microphone.capture(CaptureRequest(0.1)).sample is None
    room.say(utterance(0.3)).wait()
    pending = listen(bench, microphone)
    bench.context.triggered.set()
    capture = pending.result()
    assert not decode_audio(capture.sample)[0].any()
    assert (capture.flags, capture.clock_start) == (("silent",), "operator_key")


def test_the_key_ends_a_recording_and_clipping_is_flagged(room, bench):
    pending = listen(bench, bench.open(Microphone, silence_s=30, **room.settings))
    room.say(utterance(0.3, peak=40000))
    until(lambda: bench.shown("presented"))
    bench.context.triggered.set()
    capture = pending.result()
    assert (capture.flags, capture.clock_start) == (("clipped",), "speech_start")


def test_silence_times_out(room, bench):
    capture = bench.open(Microphone, **room.settings).capture(CaptureRequest(0.3))
    assert (capture.sample, capture.stage, capture.flags) == (None, "detection", ("silent",))


def test_pulled_in_mid_attempt_and_plugged_in_again(room, bench):
    microphone = bench.open(Microphone, silence_s=0.5, **room.settings)
    pending = listen(bench, microphone)
    room.pull()
    with pytest.raises(EquipmentFault, match="microphone failed"):
        pending.result()
    with pytest.raises(EquipmentFault, match="not found"):
        microphone.open()
    room.plug()
    assert microphone.open() == bench.identity
    pending = listen(bench, microphone)
    room.say(utterance())
    assert contains(decode_audio(pending.result().sample)[0], utterance())


def test_pulled_between_attempts(room, bench):
    microphone = bench.open(Microphone, **room.settings)
    room.pull()
    with pytest.raises(EquipmentFault, match="microphone failed"):
        microphone.capture(CaptureRequest(0.1))


def test_a_sound_server_s_fallback_microphone_is_refused(room, bench):
    microphone = bench.open(Microphone, **room.settings)
    pending = listen(bench, microphone)
    room.swap()
    bench.context.triggered.set()
    with pytest.raises(EquipmentFault, match=r"mic\.monitor.*other\.monitor"):
        pending.result()
    with pytest.raises(EquipmentFault, match=r"mic\.monitor.*other\.monitor"):
        microphone.open()


def test_a_card_keeps_its_name_under_a_new_number(monkeypatch):
    def cards(*names):
        devices = [
            {"name": name, "index": index, "hostapi": 0, "max_input_channels": 1}
            for index, name in enumerate(names)
        ]
        monkeypatch.setattr(audio_list.portaudio(), "query_devices", lambda: devices)
        return audio_list.matching("yeti", "input")

    (before,) = cards("Yeti: USB Audio (hw:1,0)", "Built-in (hw:0,0)")
    (after,) = cards("Built-in (hw:0,0)", "Yeti: USB Audio (hw:2,0)")
    assert before.identity == after.identity and (before.index, after.index) == (0, 1)


@pytest.mark.parametrize("values", [{"device": "2"}, {"device": "hw:1,0"}, {"rate": 1}])
def test_bad_settings(bench, values):
    with pytest.raises(BadSetting):
        bench.build(Microphone, **values)


@pytest.mark.parametrize(
    ("error", "kind", "said"),
    [(OSError, Unavailable, "libportaudio2"), (Exception, EquipmentFault, "did not start")],
)
def test_a_portaudio_that_does_not_load_names_its_mend(bench, monkeypatch, error, kind, said):
    def without_portaudio(name, *args, real=builtins.__import__, **kwargs):
        if name == "sounddevice":
            raise error("PortAudio")
        return real(name, *args, **kwargs)

    monkeypatch.setattr(builtins, "__import__", without_portaudio)
    with pytest.raises(kind, match=said):
        bench.open(Microphone)


def test_portaudio_is_started_again_after_it_failed_to_start(room, bench, monkeypatch):
    sounddevice = audio_list.portaudio()

    def refuse():
        raise sounddevice.PortAudioError("no sound server")

    with monkeypatch.context() as patch, pytest.raises(EquipmentFault, match="no sound server"):
        patch.setattr(sounddevice, "_initialize", refuse)
        bench.open(Microphone, **room.settings)
    assert bench.build(Microphone, **room.settings).open().model == "mic.monitor"


def heard_whole(room, tmp_path, speaker, sample):
    """A loaded machine may leave a gap. The station would then play it again, and so does this."""
    for _ in range(5):
        try:
            return heard(room, tmp_path, lambda: speaker.play(sample))
        except EquipmentFault as fault:
            assert "gap" in str(fault)
    raise AssertionError("it was never played without a gap")


@pytest.mark.parametrize("seconds", [0.05, 1.7], ids=["within the buffer", "beyond it"])
def test_the_speaker_plays_a_recording_to_its_end(room, bench, tmp_path, seconds):
    speaker, spoken = bench.open(Speaker, **room.settings), utterance(seconds)
    audio = heard_whole(room, tmp_path, speaker, encode_audio(spoken, RATE))
    # Without the silence, since a loaded machine may also hold up the sound server itself.
    assert np.array_equal(audio[audio != 0], spoken[spoken != 0])


def hold_up(bench, monkeypatch, poll):
    """Stop the driver for longer than its buffers last, as a busy computer would."""
    polls, wait = itertools.count(), bench.context.cancelled.wait
    monkeypatch.setattr(
        bench.context.cancelled, "wait", lambda s: wait(0.8 if next(polls) == poll else s)
    )


@pytest.mark.parametrize("flagged", [True, False], ids=["flagged", "as under MME"])
def test_a_gap_in_a_recording_is_the_labs_fault(room, bench, monkeypatch, flagged):
    if not flagged:
        stream = audio_list.portaudio().OutputStream
        monkeypatch.setattr(stream, "write", lambda *a, write=stream.write: write(*a) and False)
        found = [replace(one, hides_gaps=True) for one in audio_list.matching("pulse", "output")]
        monkeypatch.setattr(audio_list, "matching", lambda *_: found)
    speaker = bench.open(Speaker, **room.settings)
    hold_up(bench, monkeypatch, poll=3)
    with pytest.raises(EquipmentFault, match=r"left a gap.*too busy"):
        speaker.play(encode_audio(utterance(30), RATE))


def test_a_gap_after_a_recording_is_no_fault(room, bench, monkeypatch, tmp_path):
    speaker, spoken = bench.open(Speaker, **room.settings), utterance(0.1)
    hold_up(bench, monkeypatch, poll=2)
    assert contains(heard(room, tmp_path, lambda: speaker.play(encode_audio(spoken, RATE))), spoken)


def test_the_speaker_keeps_the_pitch_of_another_rate(room, bench, tmp_path):
    speaker = bench.open(Speaker, **room.settings)
    tone = (8000 * np.sin(2 * np.pi * 440 * np.arange(3200) / 8000)).astype(np.int16)
    audio = heard_whole(room, tmp_path, speaker, encode_audio(tone, 8000))
    assert np.abs(np.fft.rfft(audio)).argmax() * RATE / len(audio) == pytest.approx(440, abs=5)
    assert np.sum(audio**2.0) / RATE == pytest.approx(np.sum(tone**2.0) / 8000, rel=0.01)


def test_the_speaker_stops_when_cancelled_and_notices_a_pulled_cable(room, bench):
    speaker, long = bench.open(Speaker, **room.settings), encode_audio(utterance(30), RATE)
    bench.context.cancelled.set()
    began_s = time.monotonic()
    speaker.play(long)
    assert time.monotonic() - began_s < 15
    bench.context.cancelled.clear()
    pulling = threading.Timer(0.3, room.pull)
    pulling.start()
    with pytest.raises(EquipmentFault, match="loudspeaker failed"):
        speaker.play(long)
    pulling.join()
