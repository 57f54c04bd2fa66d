"""Stand-in Android phones, behind a real adb server that has a port of its own.

The server looks for no USB device, emulator or mDNS service. A phone speaks the device's side of
adb's protocol, on the loopback interface.

    with AdbServer() as adb, VirtualPhone(adb) as phone:
        AndroidPhone(**phone.settings)
"""

import contextlib
import json
import os
import shutil
import socket
import struct
import subprocess
import tempfile
import threading
from unittest import mock

import adbutils

from tests.support import needs
from tests.support.devices.driving import until

_HEADER = struct.Struct("<4sIIIII")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class AdbServer:
    def __init__(self):
        program, self.port = needs.tool("adb"), free_port()
        self._home = tempfile.mkdtemp(prefix="adb")
        own = {"ANDROID_ADB_SERVER_PORT": str(self.port), "ANDROID_ADB_SERVER_HOST": "127.0.0.1"}
        own |= dict.fromkeys(("ADB_MDNS", "ADB_EMU", "ADB_USB"), "0")
        self._environment = mock.patch.dict(os.environ, own)
        self._environment.start()
        self._process = subprocess.Popen(
            [program, "-P", str(self.port), "nodaemon", "server"],
            env={**os.environ, "HOME": self._home, "TMPDIR": self._home},
            stderr=subprocess.DEVNULL,
        )
        until(self._listens)
        self.client = adbutils.AdbClient("127.0.0.1", self.port)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        self._environment.stop()
        shutil.rmtree(self._home)

    def state(self, serial):
        return {phone.serial: phone.state for phone in self.client.list()}.get(serial)

    def _listens(self):
        assert self._process.poll() is None, "the adb server did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class VirtualPhone:
    """`counters` are those of its one sensor. Without `adb` it starts a server of its own."""

    def __init__(self, adb=None, serial="STANDIN1", service="fingerprint", authorised=True):
        self._stack = contextlib.ExitStack()
        self._adb = adb or self._stack.enter_context(AdbServer())
        self.service, self.authorised = service, authorised
        self.properties = {
            "ro.product.manufacturer": "Test",
            "ro.product.model": "Stand-in",
            "ro.serialno": serial,
            "ro.build.fingerprint": "test/14/1",
        }
        keys = ("count", "accept", "reject", "acquire", "lockout", "acceptCrypto", "rejectCrypto")
        self.counters = dict.fromkeys(keys, 0)
        self._listener = self._stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.settings = {"serial": self.address}
        self.plug()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.pull()
        self._stack.close()

    def decide(self, accepted, crypto=False):
        self.counters[("accept" if accepted else "reject") + ("Crypto" if crypto else "")] += 1

    def plug(self):
        threading.Thread(target=self._serve, daemon=True).start()
        self._adb.client.connect(self.address)
        state = "device" if self.authorised else "unauthorized"
        until(lambda: self._adb.state(self.address) == state)

    def pull(self):
        self._adb.client.disconnect(self.address)
        until(lambda: self._adb.state(self.address) is None)

    def _serve(self):
        link, _ = self._listener.accept()
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

        def send(command, first, second, data=b""):
            magic = int.from_bytes(command, "little") ^ 0xFFFFFFFF
            link.sendall(_HEADER.pack(command, first, second, len(data), sum(data), magic) + data)

        with contextlib.suppress(OSError), link, link.makefile("rb") as incoming:
            while len(header := incoming.read(_HEADER.size)) == _HEADER.size:
                command, theirs, ours, size, *_ = _HEADER.unpack(header)
                data = incoming.read(size)
                if command == b"CNXN" and self.authorised:
                    send(b"CNXN", 0x01000000, 4096, b"device::ro.product.model=Stand-in;")
                elif command == b"CNXN" or (command, theirs) == (b"AUTH", 2):
                    send(b"AUTH", 1, 0, os.urandom(20))  # No signature is known to it.
                elif command == b"OPEN":
                    line = data.decode().rstrip("\0").removeprefix("shell:")
                    send(b"OKAY", theirs, theirs)
                    send(b"WRTE", theirs, theirs, "".join(map(self._run, line.split(";"))).encode())
                elif command == b"OKAY":
                    send(b"CLSE", ours, theirs)

    def _run(self, command):
        program, argument = command.split()
        if program == "getprop":
            return f"{self.properties[argument]}\n"
        if argument != self.service:
            return f"Can't find service: {argument}\n"
        sensor = {"service": "Provider/default", "prints": [{"id": 0, **self.counters}]}
        return f"Dumping for sensorId: 0\n{json.dumps(sensor)}\nHAL deaths since last reboot: 0\n"
