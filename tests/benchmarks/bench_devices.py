"""The camera's preview rate and key delay at 720p, and the U.are.U's unscrambling."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from muster_drivers.capture.fingerprint.uru4500_frame import key_stream
from muster_drivers.encoding import decode_image
from muster_drivers.process import host
from muster_station.ports import CaptureRequest
from tests.support.devices.camera import VirtualCamera, frame_number
from tests.support.devices.usb import scrambler


def previews(lens, trigger):
    """Through the driver's child process, while a capture waits."""
    arrivals = []
    settings = {**lens.settings, "trigger": trigger}
    with host.start("source", "camera", settings, emit=arrivals.append) as camera:
        camera.open()
        shown, sent, began_s = len(arrivals), len(lens.exposed_s), time.perf_counter()
        camera.capture(CaptureRequest(5))
        shown, sent = len(arrivals) - shown, len(lens.exposed_s) - sent
        fps = shown / (time.perf_counter() - began_s)
    print(f"preview, {trigger} trigger: {fps:.1f} fps, {shown / sent:.0%} of the frames sent")


def key_delay(lens):
    delays_s = []
    with host.start("source", "camera", lens.settings) as camera, ThreadPoolExecutor() as pool:
        camera.open()
        for pause_s in np.random.default_rng(0).uniform(0.4, 0.5, 15):
            pending = pool.submit(camera.capture, CaptureRequest(5))
            time.sleep(pause_s)
            pressed_s = time.perf_counter()
            camera.supervisor.signal("trigger")
            number = frame_number(decode_image(pending.result().sample))
            delays_s.append(lens.exposed_s[number] - pressed_s)
    low, middle, high = (1000 * of(delays_s) for of in (min, statistics.median, max))
    print(f"frame exposed {middle:.0f} ms after the key ({low:.0f} to {high:.0f}, 15 presses)")


def unscrambling():
    times_s = []
    for work in (key_stream, scrambler):
        began_s = time.process_time()
        work(0x544409D6, 384 * 290)
        times_s.append(time.process_time() - began_s)
    print(f"key stream: {times_s[0] * 1000:.0f} ms, {times_s[1] / times_s[0]:.0f} times a loop")


if __name__ == "__main__":
    with VirtualCamera((1280, 720)) as virtual:
        grain = np.random.default_rng(0).integers(0, 256, (720, 1280, 3), np.uint8)
        virtual.show(cv2.GaussianBlur(grain, (0, 0), 1.5))
        previews(virtual, "key")
        previews(virtual, "face")
        key_delay(virtual)
    unscrambling()
