"""Finds cameras by name. OpenCV knows only indices, and they move when a camera is added."""

import importlib
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from muster_drivers.hardware import udev
from muster_drivers.hardware.selection import named
from muster_station.errors import Unavailable
from muster_station.ports import Identity

_SYSFS = Path("/sys/class/video4linux")


@dataclass(frozen=True, slots=True)
class VideoInput:
    """`address` and `backend` are what OpenCV opens."""

    identity: Identity
    address: int | str
    backend: int
    path: str = ""
    is_file: bool = False


def attached() -> list[VideoInput]:
    import cv2  # noqa: PLC0415
    from cv2_enumerate_cameras import enumerate_cameras  # noqa: PLC0415

    backends = {"win32": cv2.CAP_MSMF, "darwin": cv2.CAP_AVFOUNDATION}
    backend = backends.get(sys.platform, cv2.CAP_V4L2)
    cameras = [
        VideoInput(_identity(camera.name, camera.index), camera.index, backend, camera.path or "")
        for camera in enumerate_cameras(backend)  # type: ignore[no-untyped-call, unused-ignore]
    ]
    return _numbered_for_macos(cameras) if sys.platform == "darwin" else cameras


def _numbered_for_macos(cameras: list[VideoInput]) -> list[VideoInput]:
    """OpenCV numbers all video and muxed devices in the order of their unique ids.

    The list of cameras leaves out some kinds, such as a camcorder, so its own numbers can differ.
    """
    apple = importlib.import_module("AVFoundation")
    kinds = apple.AVMediaTypeVideo, apple.AVMediaTypeMuxed
    devices = (d for kind in kinds for d in apple.AVCaptureDevice.devicesWithMediaType_(kind))
    ids = sorted(device.uniqueID() for device in devices)
    return [replace(c, address=ids.index(c.path)) for c in cameras if c.path in ids]


def matching(device: str, serial: str) -> list[VideoInput]:
    """The inputs that the settings `device` and `serial` describe."""
    import cv2  # noqa: PLC0415

    if "://" in device:
        # The host and path alone: a stream's address may hold a password.
        url = urlsplit(device)
        identity = Identity(model=f"Stream {url.hostname}{url.path}")
        return [VideoInput(identity, device, cv2.CAP_FFMPEG)]
    if Path(device).is_file():
        identity = Identity(model=f"Video file {Path(device).name}")
        return [VideoInput(identity, device, cv2.CAP_FFMPEG, is_file=True)]
    cameras = [c for c in attached() if not serial or c.identity.serial == serial]
    at_path = [c for c in cameras if device and c.path in (device, os.path.realpath(device))]
    return at_path or named(cameras, device, lambda camera: camera.identity.model)


def stable_path(camera: VideoInput) -> str:
    """Names the USB socket, which alone tells two cameras without serial numbers apart."""
    links = sorted(Path("/dev/v4l/by-path").glob("*"))
    return next((str(link) for link in links if str(link.resolve()) == camera.path), camera.path)


def check_permission(cameras: Sequence[VideoInput]) -> None:
    """Without it, a camera's metadata node is listed too, and looks like a second camera."""
    if sys.platform == "linux" and cameras and all(map(_is_forbidden, cameras)):
        raise Unavailable(
            f"This account may not use the camera {cameras[0].identity.model}. "
            "Run `sudo usermod -aG video $USER`, then log in again."
        )


def _is_forbidden(camera: VideoInput) -> bool:
    return Path(camera.path).is_char_device() and not os.access(camera.path, os.R_OK | os.W_OK)


def _identity(name: str, index: int) -> Identity:
    """Only Linux tells more than the name."""
    usb = (_SYSFS / f"video{index}" / "device").resolve().parent
    return replace(udev.identity_in(usb), model=name)
