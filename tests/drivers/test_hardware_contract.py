"""Each hardware driver in its child process. The USB readers' turn is in test_usb_readers.py."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from muster_drivers import contract
from muster_drivers.encoding import decode_audio, encode_audio
from muster_drivers.process import host
from muster_station.errors import BadSetting, EquipmentFault
from muster_station.ports import CaptureRequest
from tests.support.devices.audio import RATE, VirtualMicrophone, utterance
from tests.support.devices.camera import VirtualCamera
from tests.support.devices.driving import until
from tests.support.devices.phone import VirtualPhone
from tests.support.devices.serial_devices import VirtualLogger, VirtualOmron, VirtualXyMd02
from tests.support.devices.terminal import VirtualTerminal
from tests.support.devices.usb_virtual_reader import VirtualReader

DRIVERS = [
    ("source", "camera", VirtualCamera),
    ("source", "microphone", VirtualMicrophone),
    ("source", "libfprint", VirtualReader),
    ("player", "speaker", VirtualMicrophone),
    ("sensor", "omron-2jcie", VirtualOmron),
    ("sensor", "modbus", VirtualXyMd02),
    ("sensor", "lines", VirtualLogger),
    ("monitor", "android", VirtualPhone),
    ("monitor", "osdp", VirtualTerminal),
]


@pytest.mark.parametrize(("role", "name", "stand_in"), DRIVERS, ids=[row[1] for row in DRIVERS])
def test_the_contract_holds_and_a_pulled_device_is_found_again(role, name, stand_in):
    trial = contract.CheckInputs(samples=[encode_audio(utterance(0.1), RATE)], timeout_s=0.2)
    with stand_in() as device, host.start(role, name, device.settings) as driver:
        assert contract.check(driver, trial).broken == []
        identity, pid = driver.open(), driver.supervisor.pid
        device.pull()
        use = {
            "source": lambda: driver.capture(CaptureRequest(20)),
            "player": lambda: driver.play(trial.samples[0]),
            "sensor": driver.read,
            "monitor": driver.decisions,
        }[role]
        with pytest.raises(EquipmentFault, match="plug it in"):
            use()
        device.plug()
        assert driver.open() == identity
        assert driver.supervisor.pid == pid  # It noticed by itself: no deadline had to kill it.


def test_a_replay_reaches_the_microphone_from_another_process():
    levels, spoken = [], utterance(0.2)  # It fits the buffer, so no load can part it.
    with (
        VirtualMicrophone() as room,
        host.start("source", "microphone", {"silence_s": 0.6}, emit=levels.append) as microphone,
        host.start("player", "speaker", room.settings) as speaker,
        ThreadPoolExecutor() as pool,
    ):
        speaker.open()
        pending = pool.submit(microphone.capture, CaptureRequest(20))
        until(lambda: levels or pending.done())
        speaker.play(encode_audio(spoken, RATE))
        heard, _ = decode_audio(pending.result().sample)
    assert np.array_equal(heard[heard != 0], spoken[spoken != 0])


@pytest.mark.parametrize(("name", "stand_in"), [row[1:] for row in DRIVERS[:3]])
def test_a_cancel_ends_the_wait(name, stand_in):
    with (
        stand_in() as device,
        host.start("source", name, device.settings) as source,
        ThreadPoolExecutor() as pool,
    ):
        source.open()
        source.supervisor.arm()
        pending = pool.submit(source.capture, CaptureRequest(200))
        time.sleep(0.2)
        source.supervisor.signal("cancel")
        assert (pending.result().sample, pending.result().stage) == (None, "detection")


def test_a_misspelt_column_of_a_register_table_is_refused():
    row = {"quantity": "humidity", "address": 2, "scal": 0.1}
    with (
        host.start("sensor", "modbus", {"port": "COM3", "registers": [row]}) as sensor,
        pytest.raises(BadSetting, match="unknown field `scal`"),
    ):
        sensor.open()
