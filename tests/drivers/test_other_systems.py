"""Windows' and macOS's device lists, staged, and what crosses from one system to another."""

import pickle
import sys
import threading
from types import SimpleNamespace

import pytest

from muster_drivers.capture.audio import audio_list
from muster_drivers.capture.face import camera_list
from muster_drivers.offline.pool import LocalPool, MatcherRecipe
from muster_drivers.process import trust
from muster_station.errors import MusterError
from muster_station.plan.score_rule import ScoreRule
from muster_station.plan.systems import DriverPlan
from muster_station.ports import Identity

MATCHER = """
from muster_station.ports import Identity
class Matcher:
    def open(self):
        return Identity(model="mine")
"""


@pytest.mark.parametrize("name", ["Microsoft Sound Mapper - Input", "Mappeur de sons - Input"])
def test_the_sound_mapper_is_known_by_the_device_behind_it(monkeypatch, name):
    devices = SimpleNamespace(query_devices=lambda kind: {"name": f"Headset ({kind})"})
    monkeypatch.setattr(audio_list, "portaudio", lambda: devices)
    monkeypatch.setattr(audio_list, "sys", SimpleNamespace(platform="win32"))
    assert audio_list.identify(name, "input").model == "Headset (input)"
    assert audio_list.identify("Desk microphone", "input").model == "Desk microphone"


def test_on_macos_a_camcorder_does_not_shift_the_cameras_numbers(monkeypatch):
    ids = {"video": ["c", "a"], "muxed": ["b"]}
    devices = SimpleNamespace(
        devicesWithMediaType_=lambda kind: [SimpleNamespace(uniqueID=i.__str__) for i in ids[kind]]
    )
    apple = SimpleNamespace(
        AVMediaTypeVideo="video", AVMediaTypeMuxed="muxed", AVCaptureDevice=devices
    )
    monkeypatch.setitem(sys.modules, "AVFoundation", apple)
    listed = [camera_list.VideoInput(Identity(), n, 0, path) for n, path in enumerate("ac")]
    assert [camera.address for camera in camera_list._numbered_for_macos(listed)] == [0, 2]


def test_a_worker_on_another_system_finds_the_same_plug_in_in_its_own_folder(tmp_path, monkeypatch):
    station, worker = tmp_path / "station", tmp_path / "worker"
    station.mkdir()
    (station / "mine.py").write_text(MATCHER)
    driver = DriverPlan(python="mine.py:Matcher")
    trust.approve(trust.describe(driver, station))
    recipe = MatcherRecipe(driver, station, 10, ScoreRule("similarity", 0))
    sent = pickle.dumps(LocalPool(recipe, 1, threading.Event())._recipe)
    assert b"pathlib" not in sent
    monkeypatch.chdir(station.rename(worker))
    process = pickle.loads(sent).start()
    assert process.open().identity.model == "mine"
    process.close()
    (worker / "mine.py").write_text(MATCHER + "# Another version.")
    with pytest.raises(MusterError, match="does not hold the same plug-in"):
        pickle.loads(sent).start()
