"""Carries the operator's intents and replies from any thread to the runner's."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from muster_station.clock import Clock, VirtualClock
from muster_station.runner.attending.views import Intent, IntentKind, Question, Reply

WAITED = Reply("waited")
INTERRUPTED = Reply("interrupted")


class Mailbox:
    """`post` and `reply` may come from any thread; the rest belongs to the runner's."""

    def __init__(self, clock: Clock) -> None:
        self.intents: deque[Intent] = deque()
        self._clock = clock
        self._changed = threading.Condition()
        self._closed = False
        self._question: Question | None = None
        self._questions = 0
        self._reply: Reply | None = None

    def post(self, intent: Intent) -> bool:
        """False if the mailbox is closed, so that nobody will read it."""
        with self._changed:
            self.intents.append(intent)
            self._changed.notify_all()
            return not self._closed

    def close(self) -> list[Intent]:
        """Gives the intents that were never read."""
        with self._changed:
            self._closed = True
            return list(self.intents)

    def take(self, kind: IntentKind) -> bool:
        """Whether such an intent was waiting. It is used up."""
        with self._changed:
            found = [intent for intent in self.intents if intent.kind == kind]
            for intent in found:
                self.intents.remove(intent)
        return bool(found)

    @contextmanager
    def holding_back(self) -> Iterator[None]:
        """Hide the intents that are waiting, and put them back in front afterwards."""
        with self._changed:
            held, self.intents = self.intents, deque()
        try:
            yield
        finally:
            self.intents.extendleft(reversed(held))

    def open_question(self, question: Question) -> Question:
        """Number it. A question that is open already keeps its number, and any reply."""
        with self._changed:
            if self._question != replace(question, number=self._questions):
                self._questions += 1
                self._question, self._reply = replace(question, number=self._questions), None
            return self._question

    def close_question(self) -> None:
        self._question = None

    def reply(self, number: int, reply: Reply) -> None:
        with self._changed:
            asked = self._question
            if asked is None or asked.number != number or self._reply is not None:
                return
            if reply.choice in (choice.value for choice in asked.choices):
                self._reply = reply
                self._changed.notify_all()

    def await_reply(self, seconds: float | None) -> Reply:
        """Gives `INTERRUPTED` as soon as there is an intent, and `WAITED` when the time is up."""
        self._wait(seconds, lambda: self._reply is not None or bool(self.intents))
        return self._reply or (INTERRUPTED if self.intents else WAITED)

    def sleep(self, seconds: float) -> None:
        """Only stopping or leaving cuts it short."""
        self._wait(seconds, lambda: any(i.kind in ("stop", "leave") for i in self.intents))

    def _wait(self, seconds: float | None, done: Callable[[], bool]) -> None:
        with self._changed:
            if seconds is not None and isinstance(self._clock, VirtualClock):
                self._clock.sleep(0 if done() else seconds)
            else:
                self._changed.wait_for(done, seconds)
