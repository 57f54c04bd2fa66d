"""Ignores a key that is pressed twice by accident."""

import math
import time
from collections.abc import Callable


class PressGuard:
    """The same key again counts only after a moment, and once the new view could be seen."""

    def __init__(self, now_s: Callable[[], float] = time.monotonic) -> None:
        self.repeat_s = 0.5
        self.reading_s = 0.25
        self._now_s = now_s
        self._key = ""
        self._pressed_s = self._changed_s = -math.inf

    def view_changed(self) -> None:
        self._changed_s = self._now_s()

    def forget(self) -> None:
        self._key = ""

    def admits(self, key: str) -> bool:
        now_s = self._now_s()
        ready_s = max(self._pressed_s + self.repeat_s, self._changed_s + self.reading_s)
        if key == self._key and now_s < ready_s:
            return False
        self._key, self._pressed_s = key, now_s
        return True
