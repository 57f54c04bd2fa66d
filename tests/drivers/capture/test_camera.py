import os
import sys
import time
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from muster_drivers.capture.face import camera_feed, camera_list
from muster_drivers.capture.face.camera import Camera
from muster_drivers.encoding import decode_image
from muster_station.errors import BadSetting, EquipmentFault, Unavailable
from muster_station.ports import CaptureRequest, Context
from tests.support import needs
from tests.support.devices.camera import VirtualCamera, frame_number
from tests.support.devices.driving import until


@pytest.fixture
def lens():
    with VirtualCamera() as camera:
        yield camera


def exposed_s(lens, capture):
    return lens.exposed_s[frame_number(decode_image(capture.sample))]


def test_the_key_takes_a_frame_of_that_moment(lens, bench):
    camera = bench.open(Camera, **lens.settings)
    began_s = time.perf_counter()
    pending = bench.start(camera)
    time.sleep(0.5)
    assert not pending.done()
    bench.context.triggered.set()
    capture = pending.result()
    assert (capture.clock_start, capture.sample.media_type) == ("operator_key", "image/png")
    assert exposed_s(lens, capture) > began_s
    assert capture.waited_s + capture.duration_s <= time.perf_counter() - began_s
    assert len(bench.shown("presented")) == 1


def test_a_backlog_from_before_the_prompt_is_never_captured(lens, bench):
    camera = bench.open(Camera, latency_s=0, **lens.settings)
    lens.stall()
    time.sleep(0.5)
    prompt_s = time.perf_counter()
    pending = bench.start(camera)
    bench.context.triggered.set()
    time.sleep(0.1)
    lens.plug()
    assert exposed_s(lens, pending.result()) > prompt_s


def test_a_picture_that_never_catches_up_is_a_fault(lens, bench, monkeypatch):
    monkeypatch.setattr(camera_feed, "_IDLE_S", 60)
    monkeypatch.setattr("muster_drivers.capture.face.camera._CATCH_UP_S", 0.1)
    with pytest.raises(EquipmentFault, match="lags"):
        bench.open(Camera, **lens.settings).capture(CaptureRequest(20))


def test_previews_flow_between_captures_and_stop_on_close(lens, bench):
    camera = bench.open(Camera, **lens.settings)
    until(lambda: len(bench.shown("preview")) >= 5)
    camera.close()
    previews = bench.shown("preview")
    numbers = [frame_number(cv2.imdecode(np.frombuffer(p.image, np.uint8), 1)) for p in previews]
    assert numbers == sorted(set(numbers))
    time.sleep(0.1)
    assert bench.shown("preview") == previews


def test_countdown(lens, bench):
    camera = bench.open(Camera, trigger="countdown", countdown_s=1.3, **lens.settings)
    capture = camera.capture(CaptureRequest(20))
    assert [shown.value for shown in bench.shown("countdown")] == [2, 1]
    assert capture.clock_start == "countdown" and capture.waited_s >= 1.3 and capture.sample


def test_the_key_cuts_a_countdown_short(lens, bench):
    pending = bench.start(bench.open(Camera, trigger="countdown", countdown_s=60, **lens.settings))
    bench.context.triggered.set()
    assert pending.result().clock_start == "operator_key"


def test_a_face_triggers_and_an_empty_room_does_not(lens, bench):
    needs.package("dlib")
    face = cv2.imread(str(min(needs.data("samples/orl_faces").glob("*/*"))))
    camera = bench.open(Camera, trigger="face", **lens.settings)
    assert camera.capture(CaptureRequest(0.5)).stage == "detection"
    lens.show(face)
    capture = camera.capture(CaptureRequest(20))
    assert (capture.clock_start, capture.flags) == ("face_detected", ())
    assert capture.duration_s >= 0.3
    lens.show(np.hstack([face, face]))
    assert camera.capture(CaptureRequest(20)).flags == ("several_faces",)


def test_the_face_trigger_names_the_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "dlib", None)
    with pytest.raises(Unavailable, match="`reference` extra"):
        Camera(Context(), trigger="face").open()


@pytest.mark.parametrize(
    ("mishap", "message"), [("freeze", "frozen"), ("pull", "stopped"), ("stall", "stopped")]
)
def test_a_dead_stream_is_a_fault_even_at_the_deadline(lens, bench, monkeypatch, mishap, message):
    camera = bench.open(Camera, **lens.settings)
    with monkeypatch.context() as patch:
        patch.setattr(camera_feed, "STALL_S", 0.8)
        getattr(lens, mishap)()
        with pytest.raises(EquipmentFault, match=message):
            camera.capture(CaptureRequest(0.5))
    lens.plug()
    assert camera.open() == bench.identity
    bench.context.triggered.set()
    assert camera.capture(CaptureRequest(20)).sample


def test_a_stream_s_password_is_in_no_message(lens):
    lens.pull()
    with pytest.raises(EquipmentFault, match="cannot be opened") as fault:
        Camera(Context(), device=lens.url.replace("//", "//lab:hunter2@")).open()
    assert "hunter2" not in str(fault.value)


def test_a_size_that_the_camera_lacks_is_refused(lens, bench):
    with pytest.raises(BadSetting, match="320 × 240"):
        bench.open(Camera, width=1920, height=1080, **lens.settings)


@pytest.mark.parametrize(
    "settings",
    [{"device": "0"}, {"device": "/dev/video2"}, {"width": 640}, {"countdown_s": float("nan")}],
)
def test_bad_settings(settings):
    with pytest.raises(BadSetting):
        Camera(Context(), **settings)


def test_a_file_plays_at_its_own_pace_and_its_end_is_a_fault(tmp_path, bench):
    path = str(tmp_path / "clip.avi")
    writer = cv2.VideoWriter(path, cv2.VideoWriter.fourcc(*"MJPG"), 30, (64, 48))
    for number in range(24):
        writer.write(np.full((48, 64, 3), number * 10, np.uint8))
    writer.release()
    began_s = time.perf_counter()
    camera = bench.open(Camera, device=path)
    with pytest.raises(EquipmentFault, match="stopped"):
        camera.capture(CaptureRequest(20))
    assert time.perf_counter() - began_s >= 23 / 30


def test_a_camera_is_found_again_under_a_new_index_and_never_swapped(
    lens, bench, monkeypatch, tmp_path
):
    """The system's list and sysfs are staged; every index opens the loopback stream."""
    plugged, opened, video_capture = [], [], cv2.VideoCapture

    def plug(*cameras):
        plugged.clear()
        for index, name, serial in cameras:
            (tmp_path / f"video{index}/device").mkdir(parents=True, exist_ok=True)
            (tmp_path / f"video{index}/serial").write_text(serial + "\n")
            plugged.append(SimpleNamespace(index=index, name=name, path=f"/dev/video{index}"))

    def open_index(index, backend):
        opened.append(index)
        return video_capture(lens.url, cv2.CAP_FFMPEG)

    monkeypatch.setattr("cv2_enumerate_cameras.enumerate_cameras", lambda backend: plugged)
    monkeypatch.setattr(camera_list, "_SYSFS", tmp_path)
    monkeypatch.setattr(cv2, "VideoCapture", open_index)
    plug((90, "Integrated Camera", ""), (92, "HD Pro Webcam C920", "A1"))
    camera = bench.open(Camera, device="c920")
    assert (bench.identity.model, bench.identity.serial) == ("HD Pro Webcam C920", "A1")
    plug((90, "Integrated Camera", ""), (92, "HD Pro Webcam C920", "B2"))
    with pytest.raises(EquipmentFault, match=r"A1.*B2"):
        camera.open()
    plug((92, "HD Pro Webcam C920", "B2"), (94, "HD Pro Webcam C920", "A1"))
    camera.open()
    assert opened == [92, 94]
    with pytest.raises(EquipmentFault, match="More than one"):
        Camera(Context(), device="c920").open()


def webcam(monkeypatch, *paths):
    """Stage the system's list: one camera, with a node at each path."""
    nodes = [SimpleNamespace(index=90 + n, name="Webcam", path=p) for n, p in enumerate(paths)]
    monkeypatch.setattr("cv2_enumerate_cameras.enumerate_cameras", lambda backend: nodes)


def test_a_webcam_outlasts_a_slow_start_and_torn_frames_but_not_its_cable(lens, bench, monkeypatch):
    stream = cv2.VideoCapture(lens.url, cv2.CAP_FFMPEG)
    grabs = iter([lambda: False])
    decodings = iter([lambda: (False, None), lambda: cv2.imdecode(np.zeros(0, np.uint8), 1)])
    flawed = SimpleNamespace(
        grab=lambda: next(grabs, stream.grab)(),
        retrieve=lambda: next(decodings, stream.retrieve)(),
        **{name: getattr(stream, name) for name in ("isOpened", "set", "release")},
    )
    webcam(monkeypatch, "")
    monkeypatch.setattr(cv2, "VideoCapture", lambda index, backend: flawed)
    camera = bench.open(Camera)
    bench.context.triggered.set()
    assert camera.capture(CaptureRequest(20)).sample
    monkeypatch.setattr(camera_feed, "STALL_S", 0.3)
    bench.context.triggered.clear()
    lens.pull()
    with pytest.raises(EquipmentFault, match="stopped"):
        camera.capture(CaptureRequest(20))


def test_a_forbidden_camera_is_not_taken_for_two(bench, monkeypatch):
    """The refusal is staged, since root is never refused."""
    webcam(monkeypatch, os.devnull, os.devnull)
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    with pytest.raises(Unavailable, match="usermod -aG video"):
        bench.open(Camera)
