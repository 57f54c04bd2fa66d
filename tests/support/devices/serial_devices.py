"""Room sensors on pseudo-terminals, which can be pulled and plugged in again.

with VirtualOmron() as stick:
    Omron2jcie(context, **stick.settings)
"""

import contextlib
import os
import select
import shutil
import struct
import tempfile
import threading
import time
from pathlib import Path

from pymodbus.framer import FramerRTU

from tests.support import needs

# Published in the tests of CANDY-LINE/node-red-contrib-omron-2jcie-bu (Apache-2.0).
OMRON_READ_LATEST = bytes.fromhex("52420500012150e24b")
OMRON_READ_INFO = bytes.fromhex("52420500010a18fc8d")
OMRON_CRC_ERROR = bytes.fromhex("5242060081215001237a")
OMRON_LATEST = bytes.fromhex(
    "524236000121503729075c1d5b00fe4b0f004d1c00009001031967070000000000"
    "0000000000000000000000000000000000000000000000d632"
)
OMRON_VALUES = {"temperature": 18.33, "humidity": 75.16, "illuminance": 91, "sound_level": 72.45}


def with_crc(data):
    """By pymodbus, so that it is independent of the drivers."""
    return data + FramerRTU.compute_CRC(data).to_bytes(2, "big")


def omron_frame(payload):
    return with_crc(b"RB" + struct.pack("<H", len(payload) + 2) + payload)


def raw_terminal():
    needs.linux("a pseudo-terminal")
    import tty

    master, slave = os.openpty()
    tty.setraw(slave)
    return master, slave


class VirtualPort:
    """Answers each request in `replies`, and sends `stream` over and over.

    `port` is a link, like those in /dev/serial/by-id, so it outlasts the terminal behind it.
    """

    def __init__(self, replies=None, stream=b"", every_s=0.05):
        self.replies, self.stream, self.every_s = dict(replies or {}), stream, every_s
        self.byte_gap_s = 0
        self._folder = Path(tempfile.mkdtemp(prefix="serial"))
        self.port = str(self._folder / "port")
        self.settings = {"port": self.port}
        self._thread = None
        self.plug()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def plug(self):
        if self._thread:
            return
        self._master, self._slave = raw_terminal()
        os.set_blocking(self._master, False)
        self.terminal = os.ttyname(self._slave)
        Path(self.port).symlink_to(self.terminal)
        self._pulled = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def pull(self):
        if not self._thread:
            return
        self._pulled.set()
        self._thread.join()
        self._thread = None
        Path(self.port).unlink()
        os.close(self._master)
        os.close(self._slave)

    def close(self):
        self.pull()
        shutil.rmtree(self._folder)

    def send(self, data):
        pieces = [bytes([byte]) for byte in data] if self.byte_gap_s else [data]
        for piece in pieces:
            with contextlib.suppress(BlockingIOError):  # As on a wire, unread bytes are lost.
                os.write(self._master, piece)
            time.sleep(self.byte_gap_s)

    def answer(self, reply):
        self.send(reply)

    def _serve(self):
        asked = b""
        while not self._pulled.is_set():
            if select.select([self._master], [], [], self.every_s)[0]:
                asked += os.read(self._master, 4096)
                for request, reply in list(self.replies.items()):
                    if asked.endswith(request):
                        self.answer(reply)
            if self.stream:
                self.send(self.stream)


class VirtualOmron(VirtualPort):
    sequence, step = OMRON_LATEST[7], 1

    def __init__(self, serial="10Y3MY4127"):
        info = b"\x01\x0a\x18" + b"2JCIE-BU01" + serial.encode() + b"00.6901.00OMRON"
        super().__init__({OMRON_READ_LATEST: OMRON_LATEST, OMRON_READ_INFO: omron_frame(info)})

    def answer(self, reply):
        """The first measurement is the published one, and each later one has the next number."""
        if reply == OMRON_LATEST:
            reply = omron_frame(reply[4:7] + bytes([self.sequence]) + reply[8:-2])
            self.sequence = (self.sequence + self.step) % 256
        self.send(reply)


class VirtualLogger(VirtualPort):
    def __init__(self, line=b"temperature=21.5 humidity=45 illuminance=500 sound_level=40\r\n"):
        super().__init__(stream=line)


class VirtualXyMd02(VirtualPort):
    """The request in the sensor's manual, answered with 30.5 degC and 54.6 %."""

    def __init__(self):
        super().__init__({bytes.fromhex("010400010002200b"): bytes.fromhex("010404013102222ace")})
        self.settings["preset"] = "xy-md02"
