"""Drives a source in the test's own process, as the station would."""

import threading
import time
from concurrent.futures import Future

import psutil

from muster_station.ports import CaptureRequest, Context


def until(condition, timeout_s=60):
    deadline_s = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline_s, "the condition never came true"
        time.sleep(0.005)


class Bench:
    """A context that records feedback, and the drivers opened on it."""

    def __init__(self):
        self.feedback = []
        self.context = Context(emit=self.feedback.append)
        self._drivers = []

    def build(self, driver_class, **settings):
        self._drivers.append(driver_class(self.context, **settings))
        return self._drivers[-1]

    def open(self, driver_class, **settings):
        driver = self.build(driver_class, **settings)
        self.identity = driver.open()
        return driver

    def shown(self, kind):
        return [feedback for feedback in self.feedback if feedback.kind == kind]

    def start(self, source, timeout_s=20):
        """Begin a capture, and return its future."""
        self.context.triggered.clear()
        self.context.cancelled.clear()
        future = Future()

        def capture():
            future.set_running_or_notify_cancel()
            try:
                future.set_result(source.capture(CaptureRequest(timeout_s)))
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=capture, daemon=True).start()
        until(lambda: future.running() or future.done())
        return future

    def close(self):
        self.context.cancelled.set()
        for driver in self._drivers:
            driver.close()


def children_of(pid):
    return [child.pid for child in psutil.Process(pid).children()]


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
