"""A webcam or a video stream, through OpenCV."""

import math
from collections.abc import Callable, Iterator
from typing import Literal

import cv2

from muster_drivers.capture.face import camera_list
from muster_drivers.capture.face.camera_feed import Feed, Frame, shrink
from muster_drivers.capture.presentation import PresentationTimer
from muster_drivers.encoding import Pixels, encode_image
from muster_drivers.hardware.selection import Selection, fault, refuse_index
from muster_drivers.settings import within
from muster_station.errors import BadSetting, EquipmentFault, Unavailable
from muster_station.ports import Capture, CaptureRequest, ClockStart, Context, Feedback, Identity

_USUAL_SIZE = (1280, 720)
_QUEUED_FRAMES = 5
"""More than a camera's driver holds (V4L2: 4), so the next one was exposed after the request."""
_CATCH_UP_S = 5.0
_POLL_S = 0.005
_DETECTION_HEIGHT = 270
_AWAY_S, _AWAY_FRAMES = 0.5, 3
"""A face has gone once it has been missed for this long, since a detector misses single frames."""


class Camera:
    """Captures on the operator's key, after a countdown, or once a face has stayed for `hold_s`.

    `latency_s` is the longest that a frame takes from the lens to this computer. Frames that
    arrive sooner after the request may show the previous subject, and are never used.
    """

    def __init__(
        self,
        context: Context,
        *,
        device: str = "",
        serial: str = "",
        trigger: Literal["key", "countdown", "face"] = "key",
        countdown_s: float = 3.0,
        hold_s: float = 0.3,
        width: int = 0,
        height: int = 0,
        latency_s: float = 0.2,
    ) -> None:
        refuse_index("camera", device)
        within("countdown_s", countdown_s, 0, 60)
        within("hold_s", hold_s, 0, 10)
        within("latency_s", latency_s, 0, 10)
        within("width", width, 0, 8192)
        within("height", height, 0, 8192)
        if bool(width) != bool(height):
            raise BadSetting("Give the camera both `width` and `height`, or neither.")
        self._context = context
        self._device, self._serial = device, serial
        self._trigger, self._hold_s = trigger, hold_s
        self._countdown_s = countdown_s if trigger == "countdown" else None
        self._size = (width, height) if width else None
        self._latency_s = latency_s
        self._selection = Selection("camera", "device")
        self._feed: Feed | None = None
        self._count_faces: Callable[[Pixels], int] | None = None
        self._missed_s: list[float] | None = None
        """When each frame without the captured face came. None if no face was detected."""

    def open(self) -> Identity:
        self.close()
        if self._trigger == "face" and self._count_faces is None:
            self._count_faces = _face_counter()
        cameras = camera_list.matching(self._device, self._serial)
        camera_list.check_permission(cameras)
        camera = self._selection.choose(cameras, lambda found: found.identity)
        self._feed = Feed(self._context, camera, self._size or _USUAL_SIZE)
        try:
            self._check_size(self._feed.first())
        except (EquipmentFault, BadSetting):
            self.close()
            raise
        return self._selection.keep(camera.identity)

    def close(self) -> None:
        feed, self._feed = self._feed, None
        if feed:
            feed.close()

    def capture(self, request: CaptureRequest) -> Capture:
        if self._feed is None:
            raise fault("camera", "is not connected")
        presentation = PresentationTimer(self._context, request)
        shutter = _Shutter(self._context, presentation, self._countdown_s, self._hold_s)
        self._missed_s = None
        for frame in self._frames(self._feed, presentation):
            shutter.poll()
            if frame and self._count_faces and not shutter.is_pressed:
                shutter.see(self._count_faces(frame.pixels), frame.at_s)
            if frame and frame.at_s >= shutter.opens_s:
                flags = ("several_faces",) if shutter.faces > 1 else ()
                self._missed_s = [] if shutter.faces else None
                return presentation.captured(encode_image(frame.pixels), frame.at_s, flags)
        missed = presentation.missed()
        # A stream that died just before the deadline is the lab's fault, not the subject's.
        last = self._feed.newest
        while not presentation.cancelled and self._feed.after(last, _POLL_S) is None:
            pass
        return missed

    def is_parted(self) -> bool | None:
        """Looks at the next frame. Only the `face` trigger has a detector to tell by."""
        feed, missed_s = self._feed, self._missed_s
        if feed is None or missed_s is None or self._count_faces is None:
            return None
        if frame := feed.after(feed.newest, _AWAY_S):
            missed_s[:] = [] if self._count_faces(frame.pixels) else [*missed_s, frame.at_s]
        return len(missed_s) >= _AWAY_FRAMES and missed_s[-1] - missed_s[0] >= _AWAY_S

    def _frames(self, feed: Feed, presentation: PresentationTimer) -> Iterator[Frame | None]:
        """Each frame exposed after the request. In between None, so that a key is seen at once."""
        last = feed.first()
        fresh_count = last.awaited + _QUEUED_FRAMES
        fresh_s = presentation.requested_s + self._latency_s
        while not presentation.over:
            frame = feed.after(last, _POLL_S)
            last = frame or last
            if last.awaited < fresh_count and last.at_s > fresh_s + _CATCH_UP_S:
                raise EquipmentFault(
                    "The camera's picture lags too far behind. Close other programs, or set a "
                    "smaller `width` and `height`."
                )
            yield frame if last.awaited >= fresh_count and last.at_s >= fresh_s else None

    def _check_size(self, frame: Frame) -> None:
        height, width = frame.pixels.shape[:2]
        if self._size not in (None, (width, height)):
            raise BadSetting(
                f"The camera gives {width} × {height} pixels, not the size that was set. "
                "Change `width` and `height` to a size that it has, or leave both out."
            )


class _Shutter:
    """Decides from which moment on a frame is taken, and starts the presentation's clock."""

    def __init__(
        self,
        context: Context,
        presentation: PresentationTimer,
        countdown_s: float | None,
        hold_s: float,
    ) -> None:
        self._context, self._presentation = context, presentation
        self._countdown_s, self._hold_s = countdown_s, hold_s
        self._shown_s = 0
        self.is_pressed = False
        self.opens_s = math.inf
        self.faces = 0

    def poll(self) -> None:
        if self.is_pressed:
            return
        now_s = self._context.clock.now_s()
        if self._context.triggered.is_set():
            self._press("operator_key", now_s)
        elif self._countdown_s is not None:
            left_s = math.ceil(self._presentation.requested_s + self._countdown_s - now_s)
            if left_s <= 0:
                self._press("countdown", now_s)
            elif left_s != self._shown_s:
                self._shown_s = left_s
                self._context.emit(Feedback("countdown", value=float(left_s)))

    def see(self, faces: int, at_s: float) -> None:
        self.faces = faces
        self.opens_s = min(self.opens_s, at_s + self._hold_s) if faces else math.inf
        if faces:
            self._presentation.start("face_detected", at_s)

    def _press(self, event: ClockStart, now_s: float) -> None:
        self.is_pressed, self.opens_s = True, now_s
        self._presentation.start(event, now_s)


def _face_counter() -> Callable[[Pixels], int]:
    try:
        import dlib  # noqa: PLC0415
    except ImportError as error:
        raise Unavailable(
            "The camera's `face` trigger needs dlib. Install Muster's `reference` extra, or set "
            "`trigger` to `key` or `countdown`."
        ) from error
    detect = dlib.get_frontal_face_detector()
    return lambda pixels: len(
        detect(cv2.cvtColor(shrink(pixels, _DETECTION_HEIGHT), cv2.COLOR_BGR2GRAY))
    )
