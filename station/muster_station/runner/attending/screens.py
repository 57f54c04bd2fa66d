"""What the console and the subject's screen show now."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from muster_station.plan.wording import Wording
from muster_station.runner.attending.mailbox import INTERRUPTED, WAITED, Mailbox
from muster_station.runner.attending.stamps import Stamps
from muster_station.runner.attending.views import (
    Attendant,
    ConsoleView,
    Display,
    Question,
    Reply,
    SubjectView,
)

_BLANK = {"title": "", "detail": "", "step": None, "question": None}
_NO_NEWS = {"outcome": "", "tone": "neutral", "warning": ""}
_POLL_S = 0.05


class ScreenState:
    def __init__(
        self,
        attendant: Attendant,
        mailbox: Mailbox,
        console: ConsoleView,
        say: Wording,
        sounds: bool,
        stamps: Stamps,
    ) -> None:
        self.stamps, self.shown_s = stamps, 0.0
        self.say = say
        self.console = console
        self.display = Display()
        self._expected: dict[str, int] = {}
        self._prompted: Counter[str] = Counter()
        self._progress = 0
        self.subject = self.waiting("welcome")
        self._attendant, self._mailbox, self._sounds = attendant, mailbox, sounds

    def waiting(self, heading: str = "please_wait", text: str = "") -> SubjectView:
        return SubjectView("wait", self.say(heading), text and self.say(text))

    def expect(self, prompts: dict[str, int]) -> None:
        """From now on the subject sees the visit's progress, by these numbers for each system."""
        self._expected = prompts
        for system in self.console.systems:
            self._prompted[system.name] = prompts[system.name] * system.done // (system.total or 1)

    def count_prompt(self, system: str) -> None:
        self._prompted[system] += 1

    def _with_progress(self, view: SubjectView) -> SubjectView:
        """Every prompt moves it alike. A step for each transaction would show who is retrying."""
        systems, expected = self.console.systems, self._expected
        if not (total := sum(expected.values())):
            return view
        done = sum(
            expected[one.name]
            if one.done == one.total and one.state != "current"
            else min(self._prompted[one.name], expected[one.name] - 0.5)
            for one in systems
        )
        self._progress = max(self._progress, round(100 * done / total))
        place = next((n for n, one in enumerate(systems, 1) if one.state == "current"), 0)
        is_numbered = place and len(systems) > 1
        part = self.say("part", number=place, total=len(systems)) if is_numbered else ""
        return replace(view, progress=self._progress, part=part or self.say("progress"))

    def update(self, **console: Any) -> None:
        """Change the console's fields, for the next time that it is shown."""
        if console.get("system", self.console.system) != self.console.system:
            console = _NO_NEWS | console  # One system's would pass for the next one's.
        self.console = replace(self.console, **console)

    def show(self, subject: SubjectView | None = None, **console: Any) -> None:
        """By default the subject is asked to wait. The console keeps its systems and outcome."""
        if "question" not in console:
            self._mailbox.close_question()
        self.update(**_BLANK | console)
        subject = replace(self._with_progress(subject or self.waiting()), display=self.display)
        sound = self._sounds and subject.cue in ("present", "result")
        self.subject = replace(subject, language=self.say.language, sound=sound)
        sent_s = self.stamps.now_s()
        self._attendant.show(self.console, self.subject)
        self.shown_s = self.stamps.shown_s(sent_s)

    def pose(
        self,
        question: Question,
        subject: SubjectView | None,
        until: Callable[[], object] | None = None,
        **console: Any,
    ) -> Reply:
        """Show the question, and wait for its reply, for an intent, or `until` that holds."""
        reply = INTERRUPTED
        try:
            self.show(subject, question=self._mailbox.open_question(question), **console)
            reply = self._watch(until) if until else self._mailbox.await_reply(question.wait_s)
            if reply is WAITED and not until:  # A key may be on its way, or the link be broken.
                self.stamps.catch_up()
                reply = self._mailbox.await_reply(0)
            self.stamps.note(reply.at_s)
            return reply
        finally:
            # A fault's question is still on show while the device is tried again. It stays open.
            if reply is not WAITED:
                self._mailbox.close_question()

    def _watch(self, until: Callable[[], object]) -> Reply:
        while (reply := self._mailbox.await_reply(_POLL_S)) is WAITED and not until():
            pass
        return reply
