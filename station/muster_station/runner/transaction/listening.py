"""Decides whether what a closed device reports is the outcome of the presentation under way.

Nothing in a report says which presentation it is about. So wherever there is doubt, the report is
only logged, and the operator keys the outcome.
"""

from collections.abc import Callable

from muster_station.ports import Request
from muster_station.ports.monitor import Decision, Monitor
from muster_station.protocol.decision import Method
from muster_station.runner.attending.dialogue import Dialogue
from muster_station.runner.attending.mailbox import WAITED
from muster_station.runner.attending.views import Reply
from muster_station.runner.journal import Journal

_EARLY = "The device answered before your mark. Key its first answer to this presentation."
_LATE = "The device's answer may be a late one for the last presentation. Key what it shows."
_PAUSED = "The device may have answered during the pause. Key what it showed."
_STRANGER = (
    "The device named a user whom Muster does not expect. Key what it shows. If this keeps "
    "happening, check the card format in the monitor's settings."
)


class Listener:
    """One for each device. `report_s` is the longest that the device takes to report."""

    def __init__(
        self, journal: Journal, dialogue: Dialogue, monitor: Monitor, report_s: float
    ) -> None:
        self._journal, self._dialogue = journal, dialogue
        self._monitor, self._report_s = monitor, report_s
        self._now_s = dialogue.screens.stamps.now_s
        self._keyed_s = self._owed_until_s = -float("inf")
        self._gallery: set[str] | None = None
        self._paused_s = 0.0
        self._doubt = ""
        """Why the operator must key this presentation's outcome."""
        self._decision: Decision | None = None
        self.decided_s = 0.0

    def prompt(self, method: Method, request: Request) -> None:
        """Whatever the device has reported so far is of no presentation."""
        self._log(self._monitor.decisions())
        self._gallery = {one.handle for one in request.references} if method == "identify" else None
        # The report of an outcome that was keyed may still be on its way.
        self._owed_until_s = -float("inf") if self._decision else self._keyed_s + self._report_s
        self._decision, self._doubt = None, ""

    def await_outcome(self, ask: Callable[[Callable[[], bool]], Reply]) -> str:
        """Call it at the mark. Gives the operator's key, or nothing once the device has decided."""
        screens, self._paused_s = self._dialogue.screens, self._dialogue.paused_s
        try:
            if early := self._monitor.decisions():
                self._log(early)
                self._doubt = _EARLY
            while self._decision is None:
                screens.update(warning=self._doubt)
                if (reply := ask(self._has_news)) is not WAITED:
                    return reply.choice
            return ""
        finally:
            self._keyed_s = self._now_s()
            screens.update(warning="")

    def last_word(self) -> Decision | None:
        """A key must neither overrule the device, nor turn a dead line into a rejection."""
        if self._decision is None:
            self._has_news()
        return self._decision

    def _has_news(self) -> bool:
        """The first decision after the mark is the presentation's, unless it is in doubt."""
        doubt, heard = self._doubt, self._monitor.decisions()
        if heard and not doubt:
            self.decided_s = self._now_s() - heard[0].ago_s
            self._doubt = self._doubt_of(heard[0])
            self._decision = None if self._doubt else heard.pop(0)
        self._log(heard)
        return self._decision is not None or self._doubt != doubt

    def _doubt_of(self, decision: Decision) -> str:
        if self._dialogue.paused_s != self._paused_s:
            return _PAUSED
        if self.decided_s < self._owed_until_s:
            return _LATE
        if not decision.accepted:
            return ""
        if self._gallery is not None:
            return "" if decision.user in self._gallery else _STRANGER
        is_known = decision.user is None or self._journal.study.references.is_taken(decision.user)
        return "" if is_known else _STRANGER

    def _log(self, strays: list[Decision]) -> None:
        for stray in strays:
            self._journal.log("stray_decision", detail="accepted" if stray.accepted else "rejected")
