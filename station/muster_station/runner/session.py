"""The runner's side of the conversation with the operator during one visit."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from muster_station.clock import VirtualClock, Watch
from muster_station.desk import corrections
from muster_station.errors import MusterError, StorageFault
from muster_station.plan.wording import Wording
from muster_station.runner.equipment import Rig
from muster_station.runner.views import (
    Attendant,
    Choice,
    ConsoleView,
    Intent,
    Question,
    Reply,
    SubjectView,
)
from muster_station.store.records.events import EventKind
from muster_station.store.records.visits import Visit
from muster_station.store.study import Study

T = TypeVar("T")
WAITED = Reply("waited")
INTERRUPTED = Reply("interrupted")
_DOUBLE_PRESS_S = 0.6
_LOGGED = ("guidance", "extra_guidance", "wrong_presentation", "note", "read_aloud", "condition")


class Stopped(Exception):
    """The station is closing. The visit stays open."""


class Left(Exception):
    """The subject has gone."""


@dataclass(frozen=True)
class Place:
    """Where in the visit something happened."""

    system: str | None = None
    transaction_id: str | None = None
    attempt_id: str | None = None


class Session:
    """`send` and `reply` may come from any thread; the rest belongs to the runner's."""

    def __init__(self, study: Study, visit: Visit, attendant: Attendant) -> None:
        self.study = study
        self.visit = visit
        self.plan = study.plans.plan(visit.plan_id)
        language = study.subjects.facts(visit.subject, "status").get("language")
        self.say = Wording(self.plan, study.folder, language or self.plan.crew.language)
        self.console = ConsoleView(visit.subject, (visit.number, len(self.plan.visits)))
        self.subject_view = self.waiting("welcome")
        self.rig: Rig | None = None
        self.watch = Watch(study.clock)
        self.place = Place()
        self.last_presented: Place | None = None
        self.paused_s = 0.0
        self._over = False
        self._attendant = attendant
        self._changed = threading.Condition()
        self._intents: deque[Intent] = deque()
        self._sent: dict[Intent, float] = {}
        self._question: Question | None = None
        self._questions = 0
        self._reply: Reply | None = None

    def send(self, intent: Intent) -> None:
        if intent.kind == "trigger":
            if (rig := self.rig) is not None:
                rig.trigger()
            return
        if intent.kind == "void" and intent.reason not in corrections.VOID_REASONS:
            raise MusterError("A void needs one of the listed reasons.")
        if self._is_double_press(intent):
            return
        presented = self.presented
        if intent.kind in _LOGGED:
            place = presented if intent.kind == "wrong_presentation" else self.place
            self.study.note(intent.event_kind, intent.text, visit_id=self.visit.id, **vars(place))
            if (
                intent.kind != "wrong_presentation"
                or self.plan.procedure.wrong_presentation != "voids"
            ):
                return
            intent = Intent("void", "wrong_presentation")
        if intent.kind == "void" and intent.transaction_id is None:
            intent = replace(intent, transaction_id=presented.transaction_id)
        with self._changed:
            over = self._over
            self._intents.append(intent)
            self._changed.notify_all()
        if over:
            self._void(intent)
        elif (rig := self.rig) is not None:
            rig.cancel()

    def end(self) -> None:
        """The visit is over. A void that came behind its last step, or comes now, still stands."""
        with self._changed:
            self._over, late = True, list(self._intents)
        for intent in late:
            self.commit(partial(self._void, intent))

    def reply(self, number: int, reply: Reply) -> None:
        with self._changed:
            asked = self._question
            if asked is None or asked.number != number or self._reply is not None:
                return
            if reply.choice in (choice.value for choice in asked.choices):
                self._reply = reply
                self._changed.notify_all()

    @property
    def presented(self) -> Place:
        """Where the latest presentation was made, or is being made."""
        rig = self.rig
        return self.place if rig and rig.presenting else self.last_presented or self.place

    @property
    def interrupted(self) -> bool:
        return bool(self._intents)

    def take(self, kind: str) -> bool:
        """Whether such an intent was waiting. It is used up."""
        with self._changed:
            found = [intent for intent in self._intents if intent.kind == kind]
            for intent in found:
                self._intents.remove(intent)
        return bool(found)

    def obey(self) -> None:
        """Act on the intents that are waiting."""
        while self._intents:
            intent = self._intents.popleft()
            if intent.kind == "stop":
                raise Stopped
            if intent.kind == "leave":
                raise Left
            if intent.kind == "pause" and not self._is_asking("paused"):
                self._pause()
            elif intent.kind == "void" and (system := self.commit(partial(self._void, intent))):
                outcome = f"A transaction on {system} is void, and will be repeated"
                self.console = replace(self.console, outcome=outcome, tone="neutral")

    def show(self, subject: SubjectView, **console: Any) -> None:
        """Show both screens. The console keeps its systems and its latest outcome."""
        self._question = console.get("question")
        blank: dict[str, Any] = {"title": "", "detail": "", "step": None, "question": None}
        self.console = replace(self.console, **blank | console)
        sound = self.plan.procedure.sounds and subject.cue in ("present", "result")
        self.subject_view = replace(subject, language=self.say.language, sound=sound)
        self._attendant.show(self.console, self.subject_view)

    def waiting(self, heading: str = "please_wait", text: str = "") -> SubjectView:
        return SubjectView("wait", self.say(heading), text and self.say(text))

    def ask(self, question: Question, subject: SubjectView, **console: Any) -> Reply:
        """Wait for the reply, acting on intents meanwhile."""
        began_s = self.study.clock.now_s()
        while (reply := self.ask_once(question, subject, **console)) is INTERRUPTED:
            self.obey()
            if question.wait_s is not None:
                now_s = self.study.clock.now_s()
                left_s, began_s = max(question.wait_s - (now_s - began_s), 0), now_s
                question = replace(question, wait_s=left_s)
                subject = replace(subject, countdown_s=subject.countdown_s and left_s)
        return reply

    def ask_once(self, question: Question, subject: SubjectView, **console: Any) -> Reply:
        """Wait for the reply, or give `INTERRUPTED` as soon as there is an intent to act on."""
        with self._changed:
            if self._question != replace(question, number=self._questions):
                self._questions += 1
                self._question, self._reply = replace(question, number=self._questions), None
        reply = INTERRUPTED
        try:
            self.show(subject, question=self._question, **console)
            self._wait(question.wait_s, lambda: self._reply is not None or self.interrupted)
            reply = self._reply or (INTERRUPTED if self.interrupted else WAITED)
            return reply
        finally:
            # A fault's question is still on show while the device is tried again. It stays open.
            if reply is not WAITED:
                self._question = None

    def hold(self, seconds: float) -> None:
        """Leave the screens as they are for a while. Only stopping or leaving cuts it short."""
        self._wait(seconds, lambda: any(i.kind in ("stop", "leave") for i in self._intents))

    def commit(self, write: Callable[[], T]) -> T:
        """Write all or nothing. While the disk refuses, keep what is to be written, and ask."""
        if self.study.ledger.is_writing:  # Only the outermost write can be tried again.
            return write()
        while True:
            try:
                with self.study.atomic():
                    return write()
            except StorageFault as fault:
                self.await_storage(fault)

    def log(self, kind: EventKind, note: str = "", **details: Any) -> None:
        about = {"visit_id": self.visit.id, **vars(self.place), **details}
        self.commit(lambda: self.study.note(kind, note, **about))

    def await_storage(self, fault: StorageFault) -> None:
        detail = f"{fault} Nothing is lost while the station stays open."
        question = Question("storage", "Cannot save", detail, (Choice("retry", "Try again"),))
        with self._changed:
            held, self._intents = self._intents, deque()
        try:
            while self.ask_once(question, self.waiting()) is INTERRUPTED:
                if self.take("stop"):
                    raise fault
                with self._changed:
                    held.extend(self._intents)
                    self._intents.clear()
        finally:
            self._intents.extendleft(reversed(held))

    def _void(self, intent: Intent) -> str | None:
        """Gives the transaction's system, if this is a void that hits one."""
        if intent.kind != "void" or intent.transaction_id is None:
            return None
        made = self.study.transactions.get(intent.transaction_id)
        hit = made.started_at and corrections.sign_void(
            self.study, made, intent.reason, intent.text
        )
        return made.system if hit else None

    def _pause(self) -> None:
        began_s, resume = self.study.clock.now_s(), (Choice("resume", "Resume"),)
        self.log("pause")
        self.ask(
            Question("paused", "Paused", "No clock is running.", resume), self.waiting("paused")
        )
        self.paused_s += self.study.clock.now_s() - began_s

    def _is_asking(self, topic: str) -> bool:
        return self.console.question is not None and self.console.question.topic == topic

    def _is_double_press(self, intent: Intent) -> bool:
        now_s = self.study.clock.now_s()
        last_s, self._sent[intent] = self._sent.get(intent), now_s
        return last_s is not None and now_s - last_s < _DOUBLE_PRESS_S

    def _wait(self, seconds: float | None, done: Callable[[], bool]) -> None:
        clock = self.study.clock
        with self._changed:
            if seconds is not None and isinstance(clock, VirtualClock):
                clock.sleep(0 if done() else seconds)
            else:
                self._changed.wait_for(done, seconds)
