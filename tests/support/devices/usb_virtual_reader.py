"""libfprint's virtual image reader, for this process and for children started while it is open.

with VirtualReader() as reader:
    Libfprint(context, **reader.settings)
    reader.present(pixels)  # Once a capture is waiting, or just before.
"""

import contextlib
import ctypes
import os
import shutil
import socket
import struct
import tempfile
from pathlib import Path
from unittest import mock

import cv2
import numpy as np

from tests.support import needs

_RETRY, _FAIL = -1, -2


def ridges(seed=0, size=(256, 300)):
    """A made-up print. libfprint refuses an image in which it finds no minutiae."""
    noise = np.random.default_rng(seed).normal(size=size[::-1])
    bands = cv2.GaussianBlur(noise, (0, 0), 2.5) - cv2.GaussianBlur(noise, (0, 0), 3)
    y, x = np.indices(noise.shape)
    phase = np.hypot(x - size[0] / 2, y - size[1] / 2) * 0.7
    for cx, cy in np.random.default_rng(seed).uniform(40, min(size) - 40, (24, 2)):
        phase += np.arctan2(y - cy, x - cx) * (1 if cx > cy else -1)
    return (127 + 110 * np.cos(phase) + 200 * bands).clip(0, 255).astype(np.uint8)


class VirtualReader:
    def __init__(self):
        try:
            ctypes.CDLL("libfprint-2.so.2")
        except OSError:
            needs.missing("libfprint")
        # Not under pytest's folder: a socket's path may have only about 100 characters.
        self._root = Path(tempfile.mkdtemp(prefix="reader"))
        self._socket = self._root / "port" / "image.sock"
        self.settings = {"dpi": 500, "device": "virtual image"}
        self.plug()
        self._environment = mock.patch.dict(os.environ, FP_VIRTUAL_IMAGE=str(self._socket))
        self._environment.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def present(self, pixels):
        """Touch the reader with a grey image, and lift."""
        self._send(struct.pack("ii", *pixels.shape[::-1]) + pixels.tobytes())

    def smudge(self):
        """A touch that the reader asks to have repeated."""
        self._send(struct.pack("ii", _RETRY, 0))

    def pull(self):
        """Fail the capture in progress, or the next. The reader cannot be opened until `plug`."""
        with contextlib.suppress(OSError):
            self._send(struct.pack("ii", _FAIL, 0))
        shutil.rmtree(self._socket.parent)

    def plug(self):
        self._socket.parent.mkdir(exist_ok=True)

    def close(self):
        self._environment.stop()
        shutil.rmtree(self._root)

    def _send(self, data):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(20)
            connection.connect(str(self._socket))
            connection.sendall(data)
