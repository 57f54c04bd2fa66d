"""The minimum times of 7.1.3, and noticing when the computer's clock cannot be trusted."""

from collections.abc import Iterator
from contextlib import contextmanager

from muster_station.plan.systems import Effort
from muster_station.protocol.transaction import Transition
from muster_station.runner.attending.dialogue import Dialogue
from muster_station.runner.attending.views import Choice, Question
from muster_station.runner.journal import Journal


class Pacing:
    """Waits until each presentation, attempt and transaction has lasted its minimum."""

    def __init__(self, journal: Journal, dialogue: Dialogue, effort: Effort) -> None:
        self._dialogue, self._effort = dialogue, effort
        self._now_s, self._result_s = journal.study.clock.now_s, journal.plan.procedure.result_s
        self._began_s = dict.fromkeys(("presentation", "attempt", "transaction"), self._now_s())

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """Time spent in here counts towards no minimum."""
        stopped_s = self._now_s()
        yield
        gap_s = self._now_s() - stopped_s
        self._began_s = {level: began_s + gap_s for level, began_s in self._began_s.items()}

    def after(self, step: Transition, *, shows_result: bool) -> None:
        effort = self._effort
        ended = {"presentation": effort.presentation_s}
        if step.attempt_end is not None:
            ended["attempt"] = effort.attempt_s
        if step.verdict is not None:
            ended["transaction"] = effort.transaction_s
        until_s = max(self._began_s[level] + limit.least for level, limit in ended.items())
        wait_s = until_s - self._now_s()
        if shows_result and self._result_s:
            wait_s = max(wait_s, self._result_s)
        elif wait_s > 0:
            self._dialogue.screens.show(title="Waiting for the least time to pass")
        if wait_s > 0:
            self._dialogue.mailbox.sleep(wait_s)
        self._began_s |= dict.fromkeys(ended, self._now_s())


def tell_of_jump(journal: Journal, dialogue: Dialogue, jump_s: float) -> None:
    journal.log("clock_jump", value=round(jump_s))
    detail = (
        f"The computer slept, or its clock was moved, by {abs(jump_s):.0f} s. Results stand; "
        "a time measured across the jump is left out. Check the date and time."
    )
    dialogue.ask(Question("clock", "The clock jumped", detail, (Choice("go_on", "Go on"),)))
