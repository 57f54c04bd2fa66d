"""Time: a monotonic clock for durations, and UTC with an offset for dates."""

import sys
import time
from datetime import datetime, timedelta

_JUMP_S = 2.0


class Clock:
    """The real clock."""

    skipped_s = 0.0

    def now_s(self) -> float:
        """Monotonic seconds. Unlike `time.monotonic`, finer than 1 ms on Windows too."""
        return time.perf_counter() + self.skipped_s

    def awake_s(self) -> float:
        """Monotonic seconds that stop while the computer sleeps. On Windows `now_s` runs on."""
        if sys.platform == "win32":
            from ctypes import byref, c_ulonglong, windll  # noqa: PLC0415 (Windows only)

            ticks = c_ulonglong()
            windll.kernel32.QueryUnbiasedInterruptTime(byref(ticks))
            return ticks.value * 1e-7 + self.skipped_s
        return self.now_s()

    def date(self) -> datetime:
        """The local date and time, with its UTC offset."""
        return (datetime.now().astimezone() + timedelta(seconds=self.skipped_s)).astimezone()

    def sleep(self, seconds: float) -> None:
        time.sleep(max(seconds, 0.0))


class VirtualClock(Clock):
    """Runs like the real clock, but skips every wait."""

    def sleep(self, seconds: float) -> None:
        self.skipped_s += max(seconds, 0.0)


class Watch:
    """The calendar and the monotonic clock part ways across a clock step or a suspend."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._date, self._awake_s = clock.date(), clock.awake_s()

    def jump_s(self) -> float | None:
        """How far they have parted since this was last asked."""
        date, awake_s = self._clock.date(), self._clock.awake_s()
        jump_s = (date - self._date).total_seconds() - (awake_s - self._awake_s)
        self._date, self._awake_s = date, awake_s
        return jump_s if abs(jump_s) > _JUMP_S else None
