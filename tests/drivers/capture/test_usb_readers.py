import errno
import sys
import time

import cv2
import numpy as np
import pytest
import usb.core
from hypothesis import given, settings
from hypothesis import strategies as st

from muster_drivers.capture.fingerprint import uru4500_frame
from muster_drivers.capture.fingerprint.nb1010 import Nb1010, is_message
from muster_drivers.capture.fingerprint.uru4500 import Uru4500
from muster_drivers.encoding import decode_image
from muster_station.errors import EquipmentFault, Unavailable
from muster_station.ports import CaptureRequest
from tests.support.devices.usb import ScriptedBus, ScriptedNb, ScriptedUru, scrambler, uru_transfer
from tests.support.devices.usb_recordings import NB1010, URU4500, recorded_image, replay

quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)

CAPTURE = """
import pathlib, sys
from muster_drivers import contract
from muster_drivers.process import host
name, out = sys.argv[1:]
with host.start("source", name, {"dpi": 500}) as source:
    print(source.open())
    def keeping(request, capture=source.capture):
        taken = capture(request)
        print(taken.clock_start)
        pathlib.Path(out).write_bytes(taken.sample.data)
        return taken
    source.capture = keeping
    assert contract.check(source, contract.CheckInputs(timeout_s=30, reopen=False)).broken == []
"""
SERIAL = "{FB0B9071-2E08-7742-BC16-2FAA247CEF66}"


@pytest.mark.parametrize(
    ("driver", "reader", "identity"),
    [
        ("uru4500", URU4500, f"serial='{SERIAL}', firmware='0115/0010'"),
        ("nb1010", NB1010, "model='NB-1010-U'"),
        ("libfprint", URU4500, f"serial='{SERIAL}'"),
        ("libfprint", NB1010, "make='NEXT Biometrics'"),
    ],
    ids=["uru4500", "nb1010", "libfprint-uru4500", "libfprint-nb1010"],
)
def test_a_recording_gives_its_exact_image_under_the_contract(driver, reader, identity, tmp_path):
    out = tmp_path / "print.png"
    command = [sys.executable, "-c", CAPTURE, driver, out]
    run = replay(reader, command, libfprint=driver == "libfprint")
    assert run.returncode == 0, run.stderr
    assert identity in run.stdout and "finger_on" in run.stdout
    assert np.array_equal(cv2.imread(str(out), cv2.IMREAD_UNCHANGED), recorded_image(reader))


def test_the_recorded_key_stream():
    keys, _ = uru4500_frame.key_stream(0x544409D6, 8)
    assert keys.tobytes().hex() == "17a04103d9a04025"
    assert uru4500_frame.key_stream(0x544409D6, 8)[1] == 0x26544409


@quick
@given(st.integers(0, 2**32 - 1), st.integers(0, 3000))
def test_the_fast_key_stream_equals_the_shift_register(state, steps):
    keys, after = uru4500_frame.key_stream(state, steps)
    expected_keys, expected_after = scrambler(state, steps)
    assert np.array_equal(keys, expected_keys) and after == expected_after


def test_blocks_that_hold_the_key_still_or_change_it():
    states = {7: 0x12345678, 8: 0x0BADCAFE}
    plain = np.full((289, 384), 40, np.uint8)
    sent = plain.copy()
    first, state = scrambler(states[7], 2 * 384)
    for row, keys in ((0, first), (5, scrambler(state, 768)[0]), (7, scrambler(states[8], 768)[0])):
        sent[row : row + 2].reshape(-1)[1:] = 40 ^ keys[:-1]
        plain[row + 1, -1] = 0
    blocks = [(0x02, 2), (0x06, 3), (0x02, 2), (0x82, 2), (0x04, 200), (0x04, 80)]
    frame = uru4500_frame.parse(uru_transfer(sent, blocks, key_number=7))
    assert np.array_equal((~uru4500_frame.to_pixels(frame, states.get))[::-1, ::-1][:289], plain)


WHOLE = uru_transfer(np.zeros((289, 384), np.uint8), [(0, 200), (1, 1), (0, 89)])


@quick
@given(st.integers(0, 70) | st.integers(0, len(WHOLE) - 1))
def test_a_short_transfer_is_no_frame(length):
    assert uru4500_frame.parse(WHOLE)
    assert uru4500_frame.parse(WHOLE[:length]) is None


@quick
@given(st.dictionaries(st.integers(4, 24), st.integers(0, 255), max_size=3))
def test_any_header_gives_a_whole_image_or_none(changes):
    transfer = bytearray(WHOLE[:64] + np.random.default_rng(0).bytes(289 * 384))
    for index, value in changes.items():
        transfer[index] = value
    if frame := uru4500_frame.parse(bytes(transfer)):
        assert uru4500_frame.to_pixels(frame, lambda number: 1).shape == (290, 384)


@quick
@given(st.integers(0, 539), st.sampled_from([0, 1, 4, 5, 6, 7]), st.integers(1, 255))
def test_a_cut_or_mislabelled_packet_is_no_message(length, index, flip):
    packet = bytearray(bytes.fromhex("802100001c020000") + bytes(532))
    assert is_message(bytes(packet), 0x21, 540)
    assert not is_message(bytes(packet[:length]), 0x21, 540)
    packet[index] ^= flip
    assert not is_message(bytes(packet), 0x21, 540)


@pytest.fixture
def bus(monkeypatch):
    scripted = ScriptedBus()
    monkeypatch.setattr("libusb_package.get_libusb1_backend", lambda: scripted)
    return scripted


@pytest.fixture(params=["uru4500", "nb1010"])
def rig(request, bus):
    """A driver's class, its reader, and a finger whose rows are all alike."""
    driver, reader, shape = {
        "uru4500": (Uru4500, ScriptedUru("A"), (290, 384)),
        "nb1010": (Nb1010, ScriptedNb(), (180, 256)),
    }[request.param]
    bus.readers.append(reader)
    return driver, reader, np.broadcast_to(np.arange(shape[1]) % 50, shape).astype(np.uint8)


def test_the_clock_starts_at_the_touch(rig, bench):
    driver, reader, finger = rig
    source = bench.open(driver)
    began_s = time.perf_counter()
    pending = bench.start(source)
    time.sleep(0.3)
    reader.present(finger)
    capture = pending.result()
    assert np.array_equal(decode_image(capture.sample, grey=True), finger)
    assert capture.clock_start == "finger_on" and capture.waited_s > 0.1
    assert capture.waited_s + capture.duration_s < time.perf_counter() - began_s
    assert [shown.kind for shown in bench.feedback] == ["presented", "lift"]


def test_a_finger_left_down_is_not_captured_twice(rig, bench):
    driver, reader, finger = rig
    source = bench.open(driver)
    reader.present(finger)
    assert source.capture(CaptureRequest(20)).sample
    for _ in range(2):
        missed = source.capture(CaptureRequest(0.1))
        assert (missed.sample, missed.stage, missed.flags) == (None, "detection", ("not_lifted",))
    pending = bench.start(source)
    reader.lift()
    time.sleep(0.5)
    reader.present(finger + 1)
    assert np.array_equal(decode_image(pending.result().sample, grey=True), finger + 1)


def test_the_reader_sees_the_lift_between_captures(rig, bench):
    driver, reader, finger = rig
    source = bench.open(driver)
    reader.present(finger)
    assert source.capture(CaptureRequest(20)).sample
    assert source.is_parted() is False
    reader.lift()
    assert source.is_parted() is True
    reader.present(finger + 1)
    again = source.capture(CaptureRequest(20))
    assert np.array_equal(decode_image(again.sample, grey=True), finger + 1)


def test_a_touch_before_the_prompt_is_no_presentation(rig, bench):
    driver, reader, finger = rig
    source = bench.open(driver)
    assert source.capture(CaptureRequest(0.05)).sample is None
    reader.present(finger)
    reader.lift()
    assert source.capture(CaptureRequest(0.3)).sample is None


def test_short_transfers_are_a_fault_and_leave_nothing_behind(rig, bench):
    driver, reader, finger = rig
    source = bench.open(driver)
    reader.spoil = lambda transfer: transfer[:-1]
    reader.present(finger)
    with pytest.raises(EquipmentFault, match=r"no whole image|broken message"):
        source.capture(CaptureRequest(20))
    reader.spoil = lambda transfer: transfer
    reader.lift()
    source.open()
    pending = bench.start(source)
    time.sleep(0.3)
    reader.present(finger + 1)
    assert np.array_equal(decode_image(pending.result().sample, grey=True), finger + 1)


def test_pulled_in_mid_attempt_and_plugged_in_again(rig, bench):
    driver, reader, finger = rig
    source = bench.open(driver)
    pending = bench.start(source)
    reader.pull()
    with pytest.raises(EquipmentFault, match="unplugged"):
        pending.result()
    with pytest.raises(EquipmentFault, match="not found"):
        source.open()
    reader.plug()
    assert source.open() == bench.identity
    reader.present(finger)
    assert source.capture(CaptureRequest(20)).sample


@pytest.mark.parametrize(
    ("code", "error", "mend"),
    [(errno.EACCES, Unavailable, "70-muster.rules"), (errno.EBUSY, EquipmentFault, "fprintd")],
)
def test_a_refusal_names_its_mend(rig, bench, code, error, mend):
    driver, reader, _ = rig
    reader.open_errno = code
    with pytest.raises(error, match=mend):
        bench.open(driver)


def test_a_missing_libusb_names_the_package(bench, monkeypatch):
    def find(**_):
        raise usb.core.NoBackendError

    monkeypatch.setattr(usb.core, "find", find)
    with pytest.raises(Unavailable, match=r"libusb-1\.0-0"):
        bench.open(Nb1010)


def test_a_twin_is_never_taken_for_the_reader_in_use(bus, bench):
    ours, twin = ScriptedUru("A"), ScriptedUru("B")
    bus.readers[:] = [ours]
    source = bench.open(Uru4500)
    bus.readers[:] = [twin]
    with pytest.raises(EquipmentFault, match=r"number A.*number B"):
        source.open()
    bus.readers[:] = [twin, ours]
    assert source.open().serial == "A"
    with pytest.raises(EquipmentFault, match="More than one"):
        bench.open(Uru4500)
    assert bench.build(Uru4500, serial="B").open().serial == "B"


def test_one_bad_frame_is_read_again_and_a_stuck_reader_is_woken(bus, bench):
    reader, lengths = ScriptedUru("A"), iter([100, None])
    reader.status = 0x84
    reader.spoil = lambda transfer: transfer[: next(lengths)]
    bus.readers.append(reader)
    source = bench.open(Uru4500)
    reader.present(np.full((290, 384), 9, np.uint8))
    assert (decode_image(source.capture(CaptureRequest(20)).sample) == 9).all()
    source.close()
    assert reader.mode == 0x70


def test_a_reader_that_lists_no_language_still_gives_its_serial_number(bus, bench, monkeypatch):
    monkeypatch.setattr("usb.util.get_langids", lambda device: ())
    bus.readers.append(ScriptedUru("A"))
    assert bench.build(Uru4500).open().serial == "A"
