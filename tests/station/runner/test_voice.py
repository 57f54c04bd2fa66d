"""Tacke and Wolf's protocol: prompts, levels, digit challenges and the four kinds of impostor."""

import json

import pytest

from muster_drivers.encoding import decode_audio
from muster_station.clock import Clock
from muster_station.protocol import words
from tests.support import needs
from tests.support.devices.audio import RATE, VirtualMicrophone, contains
from tests.support.devices.digits import spoken_digits
from tests.support.lab import puppet
from tests.support.models import installed_models  # noqa: F401
from tests.support.needs import ROOT
from tests.support.studies import muster, plan_text

SPEAKER = f"{ROOT / 'tests' / 'support' / 'puppet.py'}:Speaker"


def voice_lab(make_lab, levels, **visit):
    system = puppet(modality="voice", characteristics=[])
    system["voice"] = {"levels": levels, "combine": "majority", "check_digits": False}
    system["voice"]["speaker"] = {"python": SPEAKER}
    system["enrolment"] = {"samples": 2, "presentations_per_attempt": 9}
    system["recognition"]["attempts_per_transaction"] = 1
    return make_lab({"systems.a": system, "visits": [{}, visit]})


def said(lab):
    return [subject.words for _, subject in lab.prompts]


def test_each_level_is_enrolled_in_repeats_and_verified_in_turn(make_lab):
    lab = voice_lab(make_lab, ["id", "name", "digits"], genuine=2)
    (subject,) = lab.enrolled()
    id, name, first_challenge, *again = said(lab)
    assert again[:2] == [id, name] and again[2] != first_challenge
    lab.script("match", "non_match", "match", "non_match", "non_match", "match")
    lab.visit(subject)
    assert lab.outcomes(subject, 2, "accepted") == [1, 0]
    assert said(lab)[:2] == [id, name]
    stored = lab.sql("SELECT utterance, challenge FROM presentations ORDER BY id")[-3:]
    assert stored == [("id", None), ("name", None), ("digits", said(lab)[-1].replace(" ", ""))]
    assert name not in json.dumps(lab.sent()) and id.replace(" ", "") not in json.dumps(lab.sent())


def test_the_four_impostor_levels(make_lab):
    lab = voice_lab(make_lab, ["phrase"], impostor=1, informed=1, trained=1, replay=1)
    impostor, target, unwilling = lab.register(3)
    phrases = {}
    for subject in (impostor, target, unwilling):
        lab.visit(subject, consent=["yes", "yes", "no" if subject == unwilling else "yes"])
        phrases[subject] = said(lab)[0]
    lab.visit(impostor)
    assert said(lab) == [phrases[impostor], phrases[target], phrases[target], ""]
    assert [console.step.replay for console, _ in lab.prompts] == [False, False, False, True]
    assert lab.outcomes(impostor, 2, "impostor_level, claimed")[1:] == [
        (n, target) for n in (2, 3, 4)
    ]
    recording = lab.study.transactions.recordings(target, "a")[0][1]
    assert lab.events("playback", "detail, value") == [(recording, 2)]
    assert lab.events("replay", "detail") == [recording]
    assert (lab.folder / "speaker.log").read_text().split() == [recording] * 3


@pytest.mark.parametrize("level", ["trained", "replay"])
def test_a_recording_that_was_not_played_whole_voids_its_transaction(make_lab, level):
    lab = voice_lab(make_lab, ["phrase"], **{level: 1})
    impostor, _ = lab.enrolled(2)
    (lab.folder / "gap").touch()
    lab.visit(impostor, fault=["retry"])
    assert lab.outcomes(impostor, 2, "disposition, reason") == [
        ("void", "equipment"),
        ("decided", "result"),
    ]


def test_without_a_consenting_target_higher_levels_are_not_run(make_lab):
    lab = voice_lab(make_lab, ["phrase"], impostor=1, informed=1)
    impostor, target = lab.register(2)
    for subject in (impostor, target):
        lab.visit(subject, consent=["yes", "yes", "no"])
    lab.visit(impostor)
    assert lab.outcomes(impostor, 2, "claimed, reason") == [(target, "result"), (None, "no_target")]


@pytest.fixture
def room(installed_models):  # noqa: F811
    with VirtualMicrophone() as microphone:
        yield microphone


def live_lab(make_lab, room, level, **visit):
    changes = {
        "visits": [{}, visit],
        "systems.voice.source.settings": {**room.settings, "silence_s": 0.6},
        "systems.voice.voice.levels": [level],
        "systems.voice.voice.speaker": {"driver": "speaker", "settings": room.settings},
        "systems.voice.enrolment.samples": 1,
        "procedure.result_s": 0.01,
    }
    return make_lab(text=plan_text("voice", changes), clock=Clock())


def speak_when_listening(lab, room, recordings):
    """The first level that the microphone reports shows that it is listening."""
    due = []

    def on_feedback(feedback):
        if feedback.kind == "level" and due:
            room.say(*decode_audio(due.pop()))

    lab.on_feedback = on_feedback
    return lambda prompt: due.extend(filter(None, [recordings(prompt)]))


def test_wrong_digits_are_flagged_at_once(make_lab, room, monkeypatch):
    needs.package("pocketsphinx")
    monkeypatch.setattr(words, "digits", lambda count, chance: "407192")
    lab = live_lab(make_lab, room, "digits", genuine=1)
    spoken = {1: "863550", 2: "407192"}
    speak = speak_when_listening(lab, room, lambda n: spoken_digits(spoken[n], rate=RATE))
    (subject,) = lab.register()
    lab.visit(subject, speak, words=["void"])
    assert lab.topics.count("words") == 1
    assert [view.cue for _, view in lab.views].count("result") == 1  # None for the void.
    assert lab.outcomes(subject, 1, "disposition, reason") == [
        ("void", "wrong_words"),
        ("decided", "result"),
    ]
    assert [
        "digits_differ" in (f or "") for f in lab.sql("SELECT flags FROM presentations ORDER BY id")
    ] == [True, False]


def test_a_replay_goes_through_speaker_and_microphone_and_is_reported_apart(make_lab, room):
    lab = live_lab(make_lab, room, "phrase", impostor=1, replay=1)
    impostor, target = lab.register(2)
    voices = {
        impostor: spoken_digits("5082", "george", rate=RATE),
        target: spoken_digits("4071", rate=RATE),
    }
    for subject in voices:
        lab.visit(subject, speak_when_listening(lab, room, lambda _, s=subject: voices[s]))
    lab.visit(
        impostor, speak_when_listening(lab, room, lambda n: voices[impostor] if n == 1 else None)
    )
    assert lab.outcomes(impostor, 2, "impostor_level, accepted") == [(1, 0), (4, 1)]
    captured = lab.study.vault.files.get(
        impostor, *lab.sql("SELECT sample_sha256 FROM presentations ORDER BY id DESC LIMIT 1")
    )
    assert contains(decode_audio(captured)[0], decode_audio(voices[target])[0][RATE // 2 : RATE])
    far = json.loads(muster("results", lab.folder, "--json").stdout)["systems"]["voice"]["far"]
    assert (far["errors"], far["trials"]) == (0, 1)
    assert "replay" in muster("results", lab.folder).stdout.casefold()
