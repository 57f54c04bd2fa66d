"""One presentation is parted from the next."""

import threading

import cv2
import numpy as np
import pytest

from muster_analysis.study import analyse
from muster_station.clock import Clock
from muster_station.plan import wording
from muster_station.plan.modalities import MODALITIES
from muster_station.runner.attending.views import Intent
from tests.support import needs
from tests.support.devices.camera import VirtualCamera
from tests.support.devices.driving import until
from tests.support.lab import ACCEPTED, VOID, keyed
from tests.support.needs import ROOT
from tests.support.studies import plan_text

THUMBNAILS = f"{ROOT / 'docs' / 'examples' / 'thumbnails.py'}:Thumbnails"


def test_one_still_pose_starts_no_second_transaction(make_lab):
    needs.package("dlib")
    face = cv2.imread(str(needs.data("samples/orl_faces/s01/01.png")))
    face = cv2.copyMakeBorder(face, *[30] * 4, cv2.BORDER_REPLICATE)
    with VirtualCamera((960, 720), fps=15) as camera:
        camera.show(face)
        changes = {
            "visits": [{"genuine": 1}],
            "systems.face.source.settings": {**camera.settings, "trigger": "face"},
            "systems.face.matcher": {"python": THUMBNAILS},
            "systems.face.scores": "similarity",
            "procedure.result_s": 0,
        }
        lab = make_lab(text=plan_text("face", changes), clock=Clock())
        (subject,) = lab.register()
        visit = threading.Thread(target=lab.visit, args=[subject], kwargs={"parting": [None]})
        visit.start()
        try:
            until(lambda: "parting" in lab.topics)
            frames = len(camera.exposed_s)
            until(lambda: len(camera.exposed_s) > frames + 30)
            console, shown = lab.views[-1]
            assert (console.question.topic, shown.heading) == (
                "parting",
                "Look away from the camera for a moment",
            )
            assert lab.outcomes(subject, 1, "kind, started_at IS NOT NULL") == [
                ("enrolment", 1),
                ("genuine", 0),
            ]
            camera.show(np.zeros((240, 320), np.uint8))
            until(lambda: len(lab.prompts) == 2)  # With no key pressed.
            camera.show(face)
            until(lambda: not visit.is_alive())
        finally:
            lab.runner.send(Intent("stop"))
            visit.join()
    assert lab.outcomes(subject, 1) == [ACCEPTED] * 2

    # The subject came back to the very same pose, which no person could do.
    assert lab.sql("SELECT flags FROM presentations ORDER BY id") == [None, "near_identical"]
    assert lab.events("near_identical") == ["face"]
    assert [flag.kind for flag in analyse(lab.folder).flags] == ["near_identical"]


def test_the_wait_is_in_no_time_and_never_runs_out(make_lab):
    lab = make_lab(genuine=2)
    (subject,) = lab.enrolled()

    def an_hour_later():
        lab.clock.sleep(3600)
        return "parted"

    lab.script("non_match", "match", "match")
    lab.visit(subject, parting=[an_hour_later] * 2)
    assert [shown.cue for _, shown in lab.views if shown.cue in ("present", "part")] == [
        *("present", "part", "present", "part", "present")
    ]
    # The puppet waits 1 s for each presentation, and takes 0.5 s over it.
    assert lab.outcomes(subject, 2, "accepted, duration_s") == [(1, 2.0), (1, 0.5)]


def test_there_is_no_wait_if_nothing_was_presented_or_the_plan_says_so(make_lab):
    lab = make_lab()
    first, second = lab.enrolled(2)
    lab.script("nobody", "match")
    lab.visit(first)
    assert (len(lab.prompts), lab.topics) == (2, ["turn"])
    lab.amend({"systems.a.separate_presentations": False})
    lab.script("non_match", "match")
    lab.visit(second)
    assert (len(lab.prompts), lab.topics) == (2, ["turn"])


def test_speech_is_waited_out_only_if_it_had_not_ended(make_lab):
    lab = make_lab({"systems.a.modality": "voice", "systems.a.characteristics": []})
    (subject,) = lab.enrolled()
    lab.script("non_match", "talks_on", "match")
    lab.visit(subject)
    cues = [shown.cue for _, shown in lab.views if shown.cue in ("present", "part")]
    assert cues == ["present", "present", "part", "present"]


def test_a_void_during_the_wait_hits_the_transaction_that_has_just_ended(make_lab):
    lab = make_lab(genuine=2)
    (subject,) = lab.enrolled()
    lab.visit(subject, parting=[Intent("void", "wrong_prompt")])
    assert lab.outcomes(subject, 2) == [VOID, ACCEPTED, ACCEPTED]


def test_on_a_keyed_device_the_mark_of_the_next_presentation_confirms_it(make_lab):
    lab = make_lab(keyed(scores="none"))
    (subject,) = lab.enrolled()
    lab.visit(subject, keyed_outcome=["no", "yes"])
    marks = [v for v in lab.views if v[0].question and v[0].question.topic == "keyed_presentation"]
    assert [(console.question.detail, shown.text) for console, shown in marks] == [
        ("Right index finger", ""),
        (
            "Wait for the finger to lift first. Right index finger",
            "Move away from the device first, then begin again.",
        ),
    ]


@pytest.mark.parametrize("language", ["en", "de"])
def test_every_modality_has_its_prompt_in_every_language(language):
    assert {row.parting.prompt for row in MODALITIES.values()} <= set(wording._shipped(language))


def test_the_console_shows_no_outcome_under_the_next_systems_name(make_lab):
    lab = make_lab(systems="ab")
    lab.enrolled()
    second = lab.views[-2][0].system
    under_second = [console for console, _ in lab.views if console.system == second]
    assert [console.outcome for console in under_second] == ["", "", "", "Enrolled"]
