"""Scripted readers behind pyusb's backend interface, for what no recording holds.

They show how a driver handles mishaps, not that it suits the real reader: recordings do that.
"""

import errno
import time
from array import array
from collections import deque
from types import SimpleNamespace

import numpy as np
import usb.backend
import usb.core


def scrambler(state, steps):
    """The U.are.U's key bytes and final state, one step at a time."""
    keys = []
    for _ in range(steps):
        keys.append(
            sum((state >> b & 1) << i for i, b in enumerate((4, 8, 11, 14, 18, 21, 24, 29)))
        )
        state = state >> 1 | ((state & 0x9248144D).bit_count() & 1) << 31
    return np.array(keys, np.uint8), state


def uru_transfer(rows, blocks, key_number=0):
    header = bytearray(b"\x02" * 64)  # The unused pairs look like blocks, as on the real reader.
    header[4:7] = len(rows).to_bytes(2, "little") + bytes([key_number])
    header[16 : 16 + 2 * len(blocks)] = bytes(value for block in blocks for value in block)
    return bytes(header) + rows.tobytes()


class _Reader:
    def __init__(self, serial=""):
        self.serial, self.plugged, self.open_errno = serial, True, None
        self.queues = {endpoint: deque() for endpoint, _ in self.endpoints}
        self.finger = None
        self.spoil = lambda transfer: transfer
        """Changes each transfer of image data on its way."""

    def pull(self):
        self.plugged = False

    def plug(self):
        self.plugged = True

    def present(self, pixels):
        self.finger = pixels

    def lift(self):
        self.finger = None


class ScriptedUru(_Reader):
    ids, endpoints = (0x05BA, 0x000A), ((0x81, 3), (0x82, 2))
    status, mode = 0x01, 0x70

    def present(self, pixels):
        self.finger = pixels
        self._report()

    def lift(self):
        self.finger = None
        self._report()

    def _report(self):
        if (self.mode, self.finger is None) in ((0x10, False), (0x12, True)):
            self.queues[0x81].append(b"\x02\x00" if self.finger is None else b"\x01\x01")

    def control(self, register, data):
        if data is None:
            return bytes([self.status]) if register == 0x07 else bytes(range(16))
        if register == 0x07:
            if self.status & 0x80 and not data[0] & 0x80:
                self.queues[0x81].append(b"\x56\xaa")
            self.status = data[0] | 0x01
        elif register == 0x4E:
            self.mode = data[0]
            self._report()
        return None

    def read(self, endpoint):
        if endpoint == 0x82 and self.mode == 0x20:
            seen = np.zeros((290, 384), np.uint8) if self.finger is None else self.finger
            rows = np.delete(~seen[::-1, ::-1], 100, axis=0)
            return self.spoil(uru_transfer(rows, [(0, 100), (1, 1), (0, 189)]))
        return self.queues[endpoint].popleft() if self.queues[endpoint] else None


class ScriptedNb(_Reader):
    ids, endpoints = (0x298D, 0x1010), ((0x02, 2), (0x83, 2))

    def write(self, command):
        def message(opcode, body):
            return bytes([0x80, opcode, 0, 0]) + (len(body) + 8).to_bytes(4, "little") + body

        replies = self.queues[0x83]
        if command[1] == 0x38:
            replies.append(message(0x37, bytes([0] * 4 + [0 if self.finger is None else 0xF7] * 4)))
            return
        replies.append(message(0x20, bytes(8)))
        if command[1] == 0x12:
            for rows in self.finger.reshape(90, 512):
                replies.append(self.spoil(message(0x21, bytes(17) + rows.tobytes() + bytes(3))))

    def read(self, endpoint):
        return self.queues[endpoint].popleft() if self.queues[endpoint] else None


class _Descriptor(SimpleNamespace):
    def __getattr__(self, name):
        return 0


class ScriptedBus(usb.backend.IBackend):
    """Patch it in as the result of `libusb_package.get_libusb1_backend`."""

    def __init__(self, *readers):
        self.readers = list(readers)

    def enumerate_devices(self):
        return [reader for reader in self.readers if reader.plugged]

    def get_device_descriptor(self, reader):
        vendor, product = reader.ids
        return _Descriptor(
            idVendor=vendor,
            idProduct=product,
            bNumConfigurations=1,
            iSerialNumber=3 if reader.serial else 0,
            address=self.readers.index(reader),
            port_numbers=None,
        )

    def get_configuration_descriptor(self, reader, config):
        return _Descriptor(bNumInterfaces=1, bConfigurationValue=1)

    def get_interface_descriptor(self, reader, interface, alternate, config):
        if alternate:
            raise IndexError
        return _Descriptor(bNumEndpoints=2)

    def get_endpoint_descriptor(self, reader, endpoint, interface, alternate, config):
        address, kind = reader.endpoints[endpoint]
        return _Descriptor(bEndpointAddress=address, bmAttributes=kind)

    def open_device(self, reader):
        if reader.open_errno:
            raise usb.core.USBError("refused", errno=reader.open_errno)
        return reader

    def get_configuration(self, reader):
        return 1

    def close_device(self, reader, *_):
        pass

    claim_interface = release_interface = close_device

    def ctrl_transfer(self, reader, kind, request, value, index, data, timeout):
        self._check(reader)
        if kind == 0x40:
            reader.control(value, bytes(data))
            return len(data)
        if kind == 0xC0:
            return self._fill(data, reader.control(value, None))
        text = reader.serial.encode("utf-16-le") if value & 0xFF else b"\x09\x04"
        return self._fill(data, bytes([len(text) + 2, 3]) + text)

    def bulk_write(self, reader, endpoint, interface, data, timeout):
        self._check(reader)
        reader.write(bytes(data))
        return len(data)

    def bulk_read(self, reader, endpoint, interface, buffer, timeout):
        deadline_s = time.monotonic() + timeout / 1000
        while True:
            self._check(reader)
            if (data := reader.read(endpoint)) is not None:
                return self._fill(buffer, data)
            if time.monotonic() > deadline_s:
                raise usb.core.USBTimeoutError("timed out", errno=errno.ETIMEDOUT)
            time.sleep(0.002)

    intr_read = bulk_read

    def _check(self, reader):
        if not reader.plugged:
            raise usb.core.USBError("no such device", errno=errno.ENODEV)

    def _fill(self, buffer, data):
        data = data[: len(buffer)]
        buffer[: len(data)] = array("B", data)
        return len(data)
