"""The timing of one call to `capture`."""

import math

from muster_station.ports import (
    Capture,
    CaptureRequest,
    ClockStart,
    Context,
    Feedback,
    Sample,
    Stage,
)

_STEP_S = 0.02


def pass_time(context: Context, seconds: float) -> float:
    """Wait as a simulated person would. Gives the time spent, which is less only after a cancel."""
    spent_s = 0.0
    while spent_s < seconds and not context.cancelled.is_set():
        until_s = min(spent_s + _STEP_S, seconds)
        context.clock.sleep(until_s - spent_s)
        spent_s = until_s
    return spent_s


class PresentationTimer:
    """Holds the time of the request, its deadline, and the event that started the clock."""

    def __init__(self, context: Context, request: CaptureRequest) -> None:
        self._context = context
        self.requested_s = context.clock.now_s()
        self._deadline_s = self.requested_s + request.timeout_s
        self._started_s = self.requested_s
        self._event: ClockStart = "prompt"

    @property
    def cancelled(self) -> bool:
        return self._context.cancelled.is_set()

    @property
    def over(self) -> bool:
        return self.cancelled or self._context.clock.now_s() >= self._deadline_s

    @property
    def started(self) -> bool:
        return self._event != "prompt"

    def start(self, event: ClockStart, at_s: float | None = None) -> None:
        """Start the clock. Only the first event counts."""
        if not self.started:
            self._started_s = self._context.clock.now_s() if at_s is None else at_s
            self._event = event
            self._context.emit(Feedback("presented"))

    def revise(self, at_s: float) -> None:
        """Move the start, for a device that knows it better in hindsight."""
        self._started_s = at_s

    def captured(self, sample: Sample, at_s: float, flags: tuple[str, ...] = ()) -> Capture:
        """`at_s` is when the device had the sample."""
        waited_s = max(self._started_s - self.requested_s, 0.0)
        return Capture(sample, waited_s, max(at_s - self._started_s, 0.0), self._event, None, flags)

    def missed(
        self, stage: Stage = "detection", flags: tuple[str, ...] = (), at_s: float = math.inf
    ) -> Capture:
        now_s = min(self._context.clock.now_s(), at_s)
        started_s = self._started_s if self.started else now_s
        waited_s = max(started_s - self.requested_s, 0.0)
        return Capture(None, waited_s, max(now_s - started_s, 0.0), self._event, stage, flags)
