import json
import os
import subprocess
import sys
import wave
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from muster_app.cli.main import main
from muster_drivers.capture.fingerprint import libfprint_api
from muster_drivers.hardware import discovery
from tests.support import needs
from tests.support.devices.audio import VirtualMicrophone, contains, utterance
from tests.support.devices.camera import VirtualCamera
from tests.support.devices.serial_devices import OMRON_VALUES, VirtualOmron, VirtualXyMd02
from tests.support.devices.usb_recordings import NB1010, URU4500, recorded_image, replay

DEVICES = [sys.executable, "-m", "muster_app", "devices"]


def invoke(*words):
    return CliRunner().invoke(main, ["devices", *map(str, words)], catch_exceptions=False)


def test_read_prints_the_published_omron_values():
    with VirtualOmron() as stick:
        as_json = invoke("read", "omron-2jcie", "--port", stick.port, "--json")
        as_text = invoke("read", "OMRON-2JCIE", "--port", stick.port)
    assert json.loads(as_json.stdout) == OMRON_VALUES
    expected = "temperature 18.33 degC humidity 75.16 % illuminance 91 lx sound level 72.45 dB"
    assert as_text.stdout.split() == expected.split()


def test_read_takes_a_register_table_and_gives_null_for_the_rest():
    rows = [{"quantity": "temperature", "address": 1, "scale": 0.1, "offset": -0.5}]
    settings = ["--set", "preset=xy-md02", "--set", f"registers={json.dumps(rows)}"]
    with VirtualXyMd02() as sensor:
        run = invoke("read", "modbus", "--port", sensor.port, "--json", *settings)
    assert list(json.loads(run.stdout).values()) == [30, 54.6, None, None]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("read thermos --port x", "omron-2jcie, modbus, lines"),
        ("read lines --port {tmp}/absent", "not found at"),
        ("read lines --port x --set baud=fast", "'baud' cannot be 'fast'"),
        ("read lines --port x --set baud", "KEY=VALUE"),
        ("read modbus --port x --set registers=[{{", "not JSON"),
        ("capture libfprint --out {tmp}/a.png", "`dpi`"),
        ("capture camera --out {tmp}/a.jpg", ".png"),
        ("capture microphone --out {tmp}/absent/a.wav", "no folder"),
    ],
)
def test_mistakes_get_a_message(line, message, tmp_path):
    run = invoke(*line.format(tmp=tmp_path).split())
    assert run.exit_code != 0 and message in run.stderr and not run.stdout
    assert not list(tmp_path.iterdir())


def test_capture_a_fingerprint(tmp_path):
    run = replay(NB1010, [*DEVICES, "capture", "nb1010", "--out", tmp_path / "a.tif"])
    assert run.returncode == 0, run.stderr
    saved = cv2.imread(str(tmp_path / "a.tif"), cv2.IMREAD_UNCHANGED)
    assert np.array_equal(saved, recorded_image(NB1010))
    assert (tmp_path / "a.tif").stat().st_mode & 0o077 == 0


def test_capture_a_picture_without_a_terminal(tmp_path):
    with VirtualCamera() as camera:
        run = invoke("capture", "camera", "--out", tmp_path / "a.png", f"--set=device={camera.url}")
    assert cv2.imread(run.stdout.strip()).shape == (240, 320, 3)


def test_enter_takes_the_picture_at_a_terminal(tmp_path):
    needs.linux("a pseudo-terminal")
    keyboard, terminal = os.openpty()
    with VirtualCamera() as camera:
        command = [*DEVICES, "capture", "camera", "--out=a.png", f"--set=device={camera.url}"]
        with subprocess.Popen(command, cwd=tmp_path, stdin=terminal, stderr=subprocess.PIPE) as run:
            assert b"Enter takes" in run.stderr.readline()
            os.write(keyboard, b"\n")
            assert run.wait() == 0
    os.close(keyboard)
    os.close(terminal)
    assert (tmp_path / "a.png").exists()


def test_capture_speech_as_a_wav(tmp_path):
    command = [*DEVICES, "capture", "microphone", "--out=a.wav", "--set=silence_s=0.5"]
    with (
        VirtualMicrophone() as room,
        subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE) as run,
    ):
        assert b"is ready" in run.stderr.readline()
        room.say(np.pad(utterance(), (48000, 0)))
        assert run.wait() == 0
    with wave.open(str(tmp_path / "a.wav")) as saved:
        assert contains(np.frombuffer(saved.readframes(-1), np.int16), utterance())


def test_list_gives_the_settings_that_select_a_reader():
    run = replay(URU4500, [*DEVICES, "list", "--json"], libfprint=True)
    found = {device["driver"]: device for device in json.loads(run.stdout)}
    serial = "{FB0B9071-2E08-7742-BC16-2FAA247CEF66}"
    assert found["uru4500"]["settings"] == {"serial": serial}
    assert (found["libfprint"]["settings"]["serial"], found["libfprint"]["needs"]) == (
        serial,
        ["dpi"],
    )


def test_a_search_that_hangs_is_named(monkeypatch):
    monkeypatch.setattr(discovery, "_TIMEOUT_S", 0.001)
    run = invoke("list", "--json")
    assert json.loads(run.stdout) == [] and "search for cameras hung" in run.stderr


def test_list_goes_on_without_a_library(monkeypatch):
    def port(device, vid, pid, serial_number):
        names = {"manufacturer": None, "product": "Adapter", "location": None}
        return SimpleNamespace(
            device=device, vid=vid, pid=pid, serial_number=serial_number, **names
        )

    ports = [port("COM3", 0x0590, 0x00D4, "MY1"), port("COM4", 0x1A86, 0x7523, None)]
    cameras = [SimpleNamespace(index=90, name="HD Webcam", path="/dev/video90")]
    monkeypatch.setattr("serial.tools.list_ports.comports", lambda: ports)
    monkeypatch.setattr("cv2_enumerate_cameras.enumerate_cameras", lambda backend: cameras)
    monkeypatch.setattr(libfprint_api, "LIBRARY", "libfprint-absent.so")
    monkeypatch.setattr(discovery, "_search_apart", discovery.search)
    with VirtualMicrophone():
        run = invoke("list")
    assert run.exit_code == 0 and "libfprint-2-2" in run.stderr
    shown = " ".join(run.stdout.split())
    assert "camera HD Webcam --set 'device=HD Webcam'" in shown
    assert "microphone mic.monitor --set device=pulse" in shown
    assert "omron-2jcie Adapter (serial number MY1) on COM3 --set serial=MY1" in shown
    assert "modbus Adapter on COM4 --set port=COM4 --set preset=..." in shown
