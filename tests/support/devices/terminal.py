"""libosdp's own terminal, on a pseudo-terminal that can be pulled and plugged in again."""

import os
import select
import shutil
import tempfile
import threading
from pathlib import Path

import osdp

from tests.support.devices.serial_devices import raw_terminal

KEY = bytes.fromhex("5c1e0a77d4b2938f60e1a9c3b7f84d21")
_ADDRESS = 7


class VirtualTerminal(osdp.Channel):
    def __init__(self, key=KEY):
        self._folder, self._key, self.is_silent = Path(tempfile.mkdtemp(prefix="osdp")), key, False
        self._delivered = threading.Semaphore(0)
        self.key_file, self.sent = self._folder / "door.key", b""
        self.key_file.write_text(f"{KEY.hex()}\n")
        self.settings = {"port": str(self._folder / "port"), "address": _ADDRESS}
        self.settings |= {"key_file": str(self.key_file)} if key else {"secure": False}
        self.device = None
        self.plug()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.pull()
        shutil.rmtree(self._folder)

    def name_user(self, number, bits=26):
        """Report a match, in Wiegand's layout. Gives the bytes, once the panel has them."""
        body = f"{int(number):0{bits - 2}b}"
        half = len(body) // 2
        frame = f"{body[:half].count('1') % 2}{body}{1 - body[half:].count('1') % 2}"
        size = (bits + 7) // 8
        data = int(frame.ljust(8 * size, "0"), 2).to_bytes(size)
        assert self.device.submit_event(osdp.events.CardRead(data=data, bits=bits))
        assert self._delivered.acquire(timeout=30)
        return data

    def plug(self):
        self._master, self._slave = raw_terminal()
        Path(self.settings["port"]).symlink_to(os.ttyname(self._slave))
        identity = osdp.PdId(2, 5, 0x0A0B0C, 0x1234, 0x010203)
        info = osdp.PDInfo(_ADDRESS, self, self._key, id=identity)
        able = osdp.PDCapabilities([(osdp.Capability.CardDataFormat, 1, 0)])
        self.device = osdp.PeripheralDevice(info, able, osdp.LogLevel.Emergency)
        self.device.set_event_completion_handler(lambda *_: self._delivered.release())
        self.device.start()

    def pull(self):
        if self.device is not None:
            self.device.teardown()
            self.device = None
            os.close(self._master)
            os.close(self._slave)
            Path(self.settings["port"]).unlink()

    def read(self, max_bytes):
        ready = select.select([self._master], [], [], 0)[0]
        data = os.read(self._master, max_bytes) if ready else b""
        return b"" if self.is_silent else data

    def write(self, buf):
        self.sent += buf
        return os.write(self._master, buf)

    def flush(self):
        pass
