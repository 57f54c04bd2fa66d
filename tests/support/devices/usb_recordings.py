"""Runs a program against a real reader's recorded USB traffic, under umockdev."""

import os
import subprocess

import cv2

from tests.support import needs

URU4500, NB1010 = "uru4000-4500", "nb1010"


def replay(reader, command, *, libfprint=False):
    folder = needs.data(f"usb/{reader}")
    if reader == NB1010:
        traffic = ["-i", f"/dev/bus/usb/001/003={folder / 'capture.ioctl'}"]
    else:
        # libfprint overlaps its transfers, as the original recording does. pyusb blocks.
        name = "capture.pcapng" if libfprint else "capture-sequential.pcapng"
        traffic = ["-p", f"/sys/devices/pci0000:00/0000:00:14.0/usb1/1-10={folder / name}"]
    return subprocess.run(
        [needs.tool("umockdev-run"), "-d", folder / "device", *traffic, "--", *command],
        env={**os.environ, "FP_DEVICE_EMULATION": "1"},
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )


def recorded_image(reader):
    """What libfprint's authors made of the same traffic."""
    return cv2.imread(str(needs.data(f"usb/{reader}/capture.png")), cv2.IMREAD_GRAYSCALE)
