import contextlib
import sys
import time

import numpy as np
import pytest

from muster_drivers.capture.fingerprint import libfprint, libfprint_api
from muster_drivers.capture.fingerprint.libfprint import Libfprint
from muster_drivers.encoding import decode_image
from muster_station.clock import VirtualClock
from muster_station.errors import BadSetting, EquipmentFault, Unavailable
from muster_station.ports import CaptureRequest, Context
from tests.support.devices.usb_recordings import NB1010, replay
from tests.support.devices.usb_virtual_reader import VirtualReader, ridges


@pytest.fixture
def reader():
    with VirtualReader() as virtual:
        yield virtual


def test_each_image_comes_back_unchanged_and_timed_from_the_touch(reader, bench):
    source = bench.open(Libfprint, **reader.settings)
    for seed in range(2):
        pending = bench.start(source)
        time.sleep(0.3)
        reader.present(ridges(seed))
        capture = pending.result()
        assert np.array_equal(decode_image(capture.sample, grey=True), ridges(seed))
        assert (capture.clock_start, capture.sample.dpi) == ("finger_on", 500)
        assert capture.waited_s > 0.1
    assert [shown.kind for shown in bench.feedback] == ["presented", "lift"] * 2
    assert source.is_parted() is True


def test_a_driver_that_reports_the_lift_at_once_is_not_believed():
    script = """
from muster_drivers.capture.fingerprint.libfprint import Libfprint
from muster_station.ports import CaptureRequest, Context
source = Libfprint(Context(), dpi=385)
source.open()
print(source.capture(CaptureRequest(20)).sample.media_type, source.is_parted())
"""
    assert replay(NB1010, [sys.executable, "-c", script]).stdout.split() == ["image/png", "None"]


def test_an_enlarged_image_has_the_higher_resolution(reader, bench, monkeypatch):
    monkeypatch.setitem(libfprint._ENLARGED_BY, "virtual_image", 3)
    pending = bench.start(bench.open(Libfprint, **reader.settings | {"dpi": 250}))
    reader.present(ridges())
    assert pending.result().sample.dpi == 750


def test_a_timeout_and_a_smudge_are_results(reader, bench):
    source = bench.open(Libfprint, **reader.settings)
    assert source.capture(CaptureRequest(0.1)).stage == "detection"
    pending = bench.start(source)
    reader.smudge()
    assert pending.result().stage == "quality"


NEEDED, PRESENT = libfprint_api.FINGER_NEEDED, libfprint_api.FINGER_PRESENT
TOUCH = [(1, NEEDED), (20, NEEDED | PRESENT), (3, PRESENT), (40, 0)]
"""Seconds since the last, and libfprint's status: ready, touched, imaged and lifted."""


@pytest.mark.parametrize(
    ("statuses", "retry", "waited_s"),
    [
        (TOUCH, False, 21),
        (TOUCH, True, 21),
        ([(1, PRESENT), (5, NEEDED | PRESENT), *TOUCH[2:]], False, 6),
        ([(1, PRESENT), (5, 0), *TOUCH], False, 27),
    ],
    ids=["image", "retry", "finger down while it wakes", "finger gone before it woke"],
)
def test_a_presentation_runs_from_a_wanted_touch_to_its_image(
    reader, monkeypatch, statuses, retry, waited_s
):
    """The statuses are staged, since the virtual reader lifts the finger at once."""
    clock = VirtualClock()

    def capture(session, reader, on_finger, give_up):
        for after_s, status in statuses:
            clock.sleep(after_s)
            on_finger(status)
        if retry:
            raise libfprint_api.LibfprintError("Minutiae detection failed", retry=True)
        return ridges()

    monkeypatch.setattr(libfprint_api.LibfprintSession, "capture", capture)
    with contextlib.closing(Libfprint(Context(clock), **reader.settings)) as source:
        source.open()
        taken = source.capture(CaptureRequest(100))
    assert (taken.clock_start, taken.stage) == ("finger_on", "quality" if retry else None)
    assert (taken.waited_s, taken.duration_s) == pytest.approx((waited_s, 3), abs=0.9)


def test_pulled_in_mid_attempt_and_plugged_in_again(reader, bench):
    source = bench.open(Libfprint, **reader.settings)
    pending = bench.start(source)
    reader.pull()
    with pytest.raises(EquipmentFault, match="plug it in again"):
        pending.result()
    with pytest.raises(EquipmentFault, match="cannot be opened"):
        source.open()
    reader.plug()
    assert source.open() == bench.identity
    pending = bench.start(source)
    reader.present(ridges())
    assert pending.result().sample


def test_the_resolution_must_be_given(bench):
    with pytest.raises(BadSetting, match="dpi"):
        bench.build(Libfprint)


def test_a_forbidden_reader_gets_its_own_rule():
    """libusb's refusal is staged, since root is never refused."""
    script = """
from muster_drivers.capture.fingerprint import libfprint, libfprint_api
from muster_station.ports import Context
def refuse(session, reader):
    raise libfprint_api.LibfprintError("USB error: Access denied (insufficient permissions) [-3]")
libfprint_api.LibfprintSession.open = refuse
libfprint.Libfprint(Context(), dpi=500).open()
"""
    run = replay(NB1010, [sys.executable, "-c", script])
    assert 'ATTR{idVendor}=="298d", ATTR{idProduct}=="1010", TAG+="uaccess"' in run.stderr


def test_a_missing_library_names_the_package(bench, monkeypatch):
    monkeypatch.setattr(libfprint_api, "LIBRARY", "libfprint-absent.so")
    with pytest.raises(Unavailable, match="libfprint-2-2"):
        bench.open(Libfprint, dpi=500)
