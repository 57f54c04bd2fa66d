"""How far one stage of a long run has come, and how long it still needs."""

import time
from collections.abc import Callable


class Pace:
    """What a resumed stage had done before does not count toward its speed."""

    def __init__(self, now_s: Callable[[], float] = time.monotonic) -> None:
        self._now_s = now_s
        self.stage, self.done, self.total = "", 0, 0
        self._first, self._began_s = 0, 0.0

    def see(self, stage: str, done: int, total: int) -> bool:
        """True if a stage begins."""
        if begins := stage != self.stage or done < self.done:
            self._first, self._began_s = done, self._now_s()
        self.stage, self.done, self.total = stage, done, total
        return begins

    def __str__(self) -> str:
        text = f"{self.stage}: {self.done:,} of {self.total:,}"
        if not self._first < self.done < self.total:
            return text
        each_s = (self._now_s() - self._began_s) / (self.done - self._first)
        left_s = each_s * (self.total - self.done)
        left = f"{max(left_s, 1):.0f} s" if left_s < 90 else f"{left_s / 60:,.0f} min"
        return f"{text}, about {left} left"
