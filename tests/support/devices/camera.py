"""A camera on the loopback interface: an MJPEG stream that can be frozen, stalled and pulled.

with VirtualCamera() as camera:
    camera.show(pixels)
    Camera(context, **camera.settings)
"""

import contextlib
import socket
import threading
import time

import cv2
import numpy as np

_BITS, _CELL = 16, 16
_RESPONSE = b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=f\r\n\r\n"


def frame_number(pixels):
    """Reads the counter that every frame carries along its top edge."""
    cells = pixels[_CELL // 2, _CELL // 2 : _BITS * _CELL : _CELL].reshape(_BITS, -1)
    return sum(1 << bit for bit in range(_BITS) if cells[bit, 0] > 127)


class VirtualCamera:
    def __init__(self, size=(320, 240), fps=30):
        self.size, self.fps = size, fps
        self.exposed_s = []
        """When each frame was made, by its number, on `time.perf_counter`."""
        self.show(np.full((size[1], size[0]), 128, np.uint8))
        self._state = "live"
        self._clients = []
        self._closed = threading.Event()
        # The port stays bound while the camera is pulled, so that nothing else can take it.
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.setblocking(False)
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}/video"
        self.settings = {"device": self.url}
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def show(self, pixels):
        """Put a grey or BGR picture in front of the lens, as large as fits."""
        if pixels.ndim == 2:
            pixels = cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR)
        width, height = self.size
        scale = min(width / pixels.shape[1], height / pixels.shape[0])
        pixels = cv2.resize(pixels, None, fx=scale, fy=scale)[:height, :width]
        scene = np.full((height, width, 3), 128, np.uint8)
        top, left = (height - pixels.shape[0]) // 2, (width - pixels.shape[1]) // 2
        scene[top : top + pixels.shape[0], left : left + pixels.shape[1]] = pixels
        self._scene = scene

    def pull(self):
        self._state = "pulled"

    def plug(self):
        """Work again. Frames held back by `stall` arrive in one burst."""
        self._state = "live"

    def freeze(self):
        """Send the last frame over and over."""
        self._state = "frozen"

    def stall(self):
        """Keep the connection, and hold the frames back."""
        self._state = "stalled"

    def close(self):
        self._closed.set()
        self._thread.join()
        for connection in (self._listener, *self._clients):
            connection.close()

    def _serve(self):
        due_s, part, held = time.perf_counter(), b"", b""
        while not self._closed.wait(max(due_s - time.perf_counter(), 0)):
            due_s = max(due_s + 1 / self.fps, time.perf_counter())
            self._accept()
            if self._state == "pulled":
                while self._clients:
                    self._clients.pop().close()
            if not self._clients:
                held = b""
                continue
            part = part if self._state == "frozen" and part else self._expose()
            held += part
            if self._state != "stalled":
                self._send(held)
                held = b""

    def _accept(self):
        with contextlib.suppress(OSError):
            client, _ = self._listener.accept()
            client.settimeout(5)
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._clients.append(client)
            client.recv(4096)
            if self._state != "pulled":
                client.sendall(_RESPONSE)

    def _expose(self):
        number = len(self.exposed_s)
        self.exposed_s.append(time.perf_counter())
        pixels = self._scene.copy()
        for bit in range(_BITS):
            pixels[:_CELL, bit * _CELL : (bit + 1) * _CELL] = 255 * (number >> bit & 1)
        jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()
        head = b"--f\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
        return head + jpeg + b"\r\n"

    def _send(self, data):
        for client in list(self._clients):
            try:
                client.sendall(data)
            except OSError:
                self._clients.remove(client)
                client.close()
