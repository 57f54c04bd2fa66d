"""The clock by which the operator's keys are timed."""

from muster_station.clock import Clock


class Stamps:
    """Keys that are pressed on this computer are timed as the runner gets them.

    A post's are stamped at the post, and its subclass gives the stamp that the runner last met.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock

    def now_s(self) -> float:
        return self._clock.now_s()

    def shown_s(self, sent_s: float) -> float:
        """When the view that was sent at this time appeared."""
        return sent_s

    def note(self, at_s: float | None) -> None:
        """The runner has come to a key with this stamp."""

    def catch_up(self) -> None:
        """Return once every key that has been pressed by now has reached the runner."""
