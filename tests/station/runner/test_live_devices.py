"""A visit with a fingerprint reader, a camera, a microphone and a sensor all live."""

import threading

import cv2
import pytest

from muster_app.operations.checks import preflight
from muster_drivers.capture.sample_files import load_sample
from muster_drivers.encoding import decode_audio, decode_image
from muster_drivers.equipment import Equipment
from muster_station.clock import Clock
from muster_station.errors import MusterError
from muster_station.runner.room import RoomLog
from tests.support import needs
from tests.support.devices.audio import RATE, VirtualMicrophone
from tests.support.devices.camera import VirtualCamera
from tests.support.devices.digits import spoken_digits
from tests.support.devices.driving import until
from tests.support.devices.serial_devices import OMRON_VALUES, VirtualLogger, VirtualOmron
from tests.support.devices.usb_virtual_reader import VirtualReader
from tests.support.models import installed_models  # noqa: F401
from tests.support.studies import open_rehearsal, plan_text


@pytest.mark.usefixtures("installed_models")
def test_each_device_is_pulled_in_turn_and_nothing_is_lost(make_lab):
    finger = decode_image(load_sample(needs.data("samples/fvc2002_db1_b/101/2.png")), grey=True)
    with (
        VirtualReader() as reader,
        VirtualCamera((640, 480)) as camera,
        VirtualMicrophone() as microphone,
        VirtualOmron() as stick,
    ):
        face = cv2.imread(str(needs.data("samples/orl_faces/s01/01.png")))
        camera.show(cv2.copyMakeBorder(face, *[30] * 4, cv2.BORDER_REPLICATE))
        changes = {
            "visits": [{"genuine": 1}],
            "systems.fingerprint.source": {"driver": "libfprint", "settings": reader.settings},
            "systems.face.source.settings": {**camera.settings, "trigger": "face"},
            "systems.voice.source.settings": {**microphone.settings, "silence_s": 0.6},
            "environment.sensors": {"room": {"driver": "omron-2jcie", "settings": stick.settings}},
            "environment.interval_s": 0.2,
            "environment.longest_gap_s": 5,
            "procedure.result_s": 0,
        }
        lab = make_lab(text=plan_text("multimodal", changes), clock=Clock())
        devices = {"fingerprint": reader, "face": camera, "voice": microphone}
        room, prompts, to_say = RoomLog(lab.study, lab.equipment), [], []

        touched = threading.Event()

        def touch():
            """A touch that comes before the reader is ready is dropped, so try again."""
            pause_s = 0.3
            while not touched.wait(pause_s):
                reader.present(finger)
                pause_s = 5

        def on_prompt(_):
            system = lab.views[-1][0].system
            prompts.append(system)
            if prompts.count(system) == 2:
                devices[system].pull()
            elif system == "fingerprint":
                touched.clear()
                threading.Thread(target=touch, daemon=True).start()
            elif system == "voice":
                to_say.append(spoken_digits("4071", rate=RATE))

        def on_feedback(feedback):
            if feedback.kind == "presented":
                touched.set()
            if feedback.kind == "level" and to_say:
                microphone.say(*decode_audio(to_say.pop()))

        def plug_in():
            if not lab.events("sensor_silent"):
                stick.pull()
                until(lambda: lab.events("sensor_silent"))
                assert {condition.state for condition in room.conditions()} == {"silent"}
                stick.plug()
                until(lambda: lab.events("sensor_back"))
            devices[prompts[-1]].plug()
            return "retry"

        lab.on_feedback = on_feedback
        (subject,) = lab.register()
        room.start()
        try:
            until(lambda: lab.sql("SELECT 1 FROM environment"))
            assert lab.visit(subject, on_prompt, fault=[plug_in] * 9) == "finished"
        finally:
            touched.set()
            room.stop()

    assert lab.outcomes(subject, 1, "kind, disposition, accepted, reason") == 3 * [
        ("enrolment", "decided", 1, "result"),
        ("genuine", "void", None, "equipment"),
        ("genuine", "decided", 1, "result"),
    ]
    digests = lab.sql("SELECT sample_sha256 FROM presentations")
    assert len(digests) == 6 and all(
        lab.study.vault.files.get(subject, digest) for digest in digests
    )
    assert set(lab.sql("SELECT DISTINCT quantity, value FROM environment")) == set(
        OMRON_VALUES.items()
    )
    assert lab.sql("SELECT count(*) FROM attempt_environment") == [6 * 4]
    gap = lab.events("sensor_silent", "time") + lab.events("sensor_back", "time")
    assert len(lab.sql("SELECT 1 FROM environment WHERE time > ? AND time <= ?", *gap)) <= 4


def test_a_gap_in_the_readings_stays_a_gap(make_lab):
    environment = {"by_hand": ["temperature"], "limits": {"temperature": {"most": 26}}}
    lab = make_lab({"environment": environment})
    room, (first, second) = RoomLog(lab.study, lab.equipment), lab.register(2)
    with pytest.raises(MusterError, match="not a possible temperature"):
        room.key_in_all({"temperature": 2150})
    room.key_in_all({"temperature": 27})
    assert [(c.state, c.value) for c in room.conditions()] == [("out_of_range", 27)]
    lab.visit(first)
    lab.clock.sleep(3 * 60 + 1)
    lab.visit(second)
    assert [(c.state, c.value) for c in room.conditions()] == [("silent", None)]
    assert lab.sql("SELECT attempt_id, value FROM attempt_environment") == [
        (*lab.sql("SELECT min(id) FROM attempts"), 27)
    ]


def test_a_room_at_68_degrees_is_questioned_without_any_limit_in_the_plan(tmp_path):
    with VirtualLogger(b"temp=68 C\n") as logger:
        sensors = {"room": {"driver": "lines", "settings": logger.settings}}
        text = plan_text("door", {"environment.sensors": sensors})
        with open_rehearsal(tmp_path / "s", text) as study, Equipment(study.folder) as equipment:
            *_, check = preflight.check_devices(study, equipment)
            room = RoomLog(study, equipment)
            assert check.state == "warning" and "Fahrenheit" in check.detail
            for value, state in [(68, "out_of_range"), (45, "ok")]:
                room.key_in_all({"temperature": value})
                assert [condition.state for condition in room.conditions()] == [state]
