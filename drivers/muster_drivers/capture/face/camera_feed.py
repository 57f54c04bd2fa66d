"""Reads a camera without pause. Left unread, OpenCV hands out frames that are seconds old."""

import threading
import time
from dataclasses import dataclass

import cv2
import numpy as np

from muster_drivers.capture.face.camera_list import VideoInput
from muster_drivers.encoding import Pixels
from muster_drivers.hardware.selection import fault
from muster_station.errors import EquipmentFault
from muster_station.ports import Context, Feedback

STALL_S = 2.0
_OPEN_TIMEOUT_S = 5.0
_PREVIEW_HEIGHT = 480
_IDLE_S = 0.002
_RETRY_S = 0.02


@dataclass(frozen=True, slots=True)
class Frame:
    pixels: Pixels
    at_s: float
    awaited: int
    """How many frames so far the reader had to wait for. Those from a backlog do not count."""


class Feed:
    """Keeps the newest frame, and emits it as a preview. A repeated frame is no new frame."""

    def __init__(self, context: Context, camera: VideoInput, size: tuple[int, int]) -> None:
        self._context = context
        self._now_s = context.clock.now_s
        self._what = f"camera ({camera.identity.model})"
        self._can_end = isinstance(camera.address, str)
        self._changed = threading.Condition()
        self._stopped = threading.Event()
        self._repeating = False
        self.newest: Frame | None = None
        if isinstance(camera.address, str):
            options = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, int(_OPEN_TIMEOUT_S * 1000)]
            options += [cv2.CAP_PROP_READ_TIMEOUT_MSEC, int(STALL_S * 1000)]
            options += [cv2.CAP_PROP_N_THREADS, 1]  # Each further thread holds a frame back.
            self._video = cv2.VideoCapture(camera.address, camera.backend, options)
        else:
            self._video = cv2.VideoCapture(camera.address, camera.backend)
            # Uncompressed 720p fits through USB 2 at only 10 frames a second.
            self._video.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
            self._video.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
            self._video.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
        if not self._video.isOpened():
            raise fault(
                self._what,
                "cannot be opened",
                "Check its cable, and close any other program that uses it. On Windows and macOS, "
                "allow the use of the camera in the privacy settings.",
            )
        self._period_s = 1 / max(self._video.get(cv2.CAP_PROP_FPS), 1) if camera.is_file else 0.0
        self._threads = [
            threading.Thread(target=work, name="camera", daemon=True)
            for work in (self._read, self._preview)
        ]
        for thread in self._threads:
            thread.start()

    def first(self) -> Frame:
        """Wait for the camera to start."""
        if (frame := self._await_newer(None, _OPEN_TIMEOUT_S)) is None:
            raise self._fault()
        return frame

    def after(self, frame: Frame | None, timeout_s: float) -> Frame | None:
        """The newest frame once it is not `frame`, or None. Raises if the stream has stopped."""
        newest = self._await_newer(frame, timeout_s)
        if self._stopped.is_set() or (newest and self._now_s() - newest.at_s > STALL_S):
            raise self._fault()
        return None if newest is frame else newest

    def close(self) -> None:
        self._stop()
        for thread in self._threads:
            thread.join(STALL_S + 1)

    def _await_newer(self, old: Frame | None, timeout_s: float | None = None) -> Frame | None:
        """The newest frame, once it is not `old`, the feed has stopped or the time is up."""
        with self._changed:
            self._changed.wait_for(
                lambda: self.newest is not old or self._stopped.is_set(), timeout_s
            )
            return self.newest

    def _stop(self) -> None:
        with self._changed:
            self._stopped.set()
            self._changed.notify_all()

    def _fault(self) -> EquipmentFault:
        if self._repeating:
            mend = "Open its shutter if it has one, or unplug it and plug it in again."
            return fault(f"picture from the {self._what}", "is frozen", mend)
        return fault(self._what, "has stopped sending pictures")

    def _read(self) -> None:
        awaited, due_s = 0, self._now_s()
        try:
            while True:
                began_s, cpu_s = self._now_s(), time.thread_time()
                due_s = max(due_s + self._period_s, began_s)
                if self._stopped.wait(due_s - began_s):
                    return
                grabbed, at_s = self._video.grab(), self._now_s()
                waited = at_s - began_s - (time.thread_time() - cpu_s) > _IDLE_S
                if not grabbed and self._can_end:
                    return
                if not grabbed or (pixels := self._decode()) is None:
                    # A webcam may be slow to start, or send a torn JPEG. A dead one stalls.
                    self._stopped.wait(_RETRY_S)
                    continue
                self._repeating = bool(self.newest and np.array_equal(pixels, self.newest.pixels))
                if not self._repeating:
                    awaited += waited
                    with self._changed:
                        self.newest = Frame(pixels, at_s, awaited)
                        self._changed.notify_all()
        finally:
            self._stop()
            self._video.release()

    def _decode(self) -> Pixels | None:
        try:
            read, pixels = self._video.retrieve()
        except cv2.error:  # V4L2 hands the decoder an empty buffer.
            return None
        return np.asarray(pixels, np.uint8) if read else None

    def _preview(self) -> None:
        """On a thread of its own, so that a slow screen drops previews and builds no backlog."""
        frame = None
        while (frame := self._await_newer(frame)) and not self._stopped.is_set():
            small = shrink(frame.pixels, _PREVIEW_HEIGHT)
            _, jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 80])
            self._context.emit(Feedback("preview", image=jpeg.tobytes()))


def shrink(pixels: Pixels, height: int) -> Pixels:
    scale = height / len(pixels)
    if scale >= 1:
        return pixels
    return np.asarray(cv2.resize(pixels, None, fx=scale, fy=scale), np.uint8)
