"""Asks the operator questions, and acts on what the operator does unasked."""

from collections.abc import Callable
from dataclasses import replace

from muster_station.desk import corrections
from muster_station.errors import MusterError, StorageFault
from muster_station.runner.equipment import Rig
from muster_station.runner.journal import Journal, Place
from muster_station.runner.mailbox import INTERRUPTED, Mailbox
from muster_station.runner.screens import ScreenState
from muster_station.runner.views import Choice, Intent, Question, Reply, SubjectView

_DOUBLE_PRESS_S = 0.6
_LOGGED = (
    "guidance",
    "extra_guidance",
    "wrong_presentation",
    "note",
    "read_aloud",
    "condition",
)


class StationStopped(Exception):
    """The station is closing. The visit stays open."""


class SubjectLeft(Exception):
    pass


class Dialogue:
    """`send` may come from any thread; the rest belongs to the runner's."""

    def __init__(self, journal: Journal, screens: ScreenState, mailbox: Mailbox) -> None:
        self.screens, self.mailbox = screens, mailbox
        self.rig: Rig | None = None
        """The system whose turn it is. An intent cancels the presentation that it waits for."""
        self.paused_s = 0.0
        self._journal, self._clock = journal, journal.study.clock
        self._sent_s: dict[Intent, float] = {}

    @property
    def presented(self) -> Place:
        """Where the latest presentation was made, or is being made."""
        journal, rig = self._journal, self.rig
        return journal.place if rig and rig.presenting else journal.last_presented or journal.place

    def send(self, intent: Intent) -> None:
        if intent.kind == "trigger":
            if (rig := self.rig) is not None:
                rig.trigger()
            return
        if intent.kind == "void" and intent.reason not in corrections.VOID_REASONS:
            raise MusterError("A void needs one of the listed reasons.")
        if self._is_double_press(intent):
            return
        journal, presented = self._journal, self.presented
        if intent.kind == "shared_display":  # It holds for the visit, not for one transaction.
            journal.study.note(intent.event_kind, "", visit_id=journal.visit.id)
            return
        if intent.kind in _LOGGED:
            wrong = intent.kind == "wrong_presentation"
            about = vars(presented if wrong else journal.place)
            journal.study.note(intent.event_kind, intent.text, visit_id=journal.visit.id, **about)
            if not (wrong and journal.plan.procedure.wrong_presentation == "voids"):
                return
            intent = Intent("void", "wrong_presentation")
        if intent.kind == "void" and intent.transaction_id is None:
            intent = replace(intent, transaction_id=presented.transaction_id)
        if not self.mailbox.post(intent):
            self._void(intent)
        elif (rig := self.rig) is not None:
            rig.cancel()

    def end(self) -> None:
        """The visit is over. A void that came after its last step, or comes now, still stands."""
        for intent in self.mailbox.close():
            self._journal.commit(self._void, intent)

    def obey(self) -> None:
        """Act on the intents that are waiting."""
        while self.mailbox.intents:
            intent, asked = self.mailbox.intents.popleft(), self.screens.console.question
            if intent.kind == "stop":
                raise StationStopped
            if intent.kind == "leave":
                raise SubjectLeft
            if intent.kind == "pause" and not (asked and asked.topic == "paused"):
                self._pause()
            elif intent.kind == "void" and (system := self._journal.commit(self._void, intent)):
                outcome = f"A transaction on {system} is void, and will be repeated"
                self.screens.update(outcome=outcome, tone="neutral")

    def ask(
        self,
        question: Question,
        subject: SubjectView | None = None,
        until: Callable[[], object] | None = None,
    ) -> Reply:
        """Wait for the reply, or `until` that holds, acting on intents meanwhile."""
        began_s = self._clock.now_s()
        while (reply := self.screens.pose(question, subject, until)) is INTERRUPTED:
            self.obey()
            if question.wait_s is not None:
                now_s = self._clock.now_s()
                left_s, began_s = max(question.wait_s - (now_s - began_s), 0), now_s
                question = replace(question, wait_s=left_s)
                if subject and subject.countdown_s:
                    subject = replace(subject, countdown_s=left_s)
        return reply

    def _void(self, intent: Intent) -> str | None:
        """If the intent is a void and voids something, gives that transaction's system."""
        if intent.kind != "void" or intent.transaction_id is None:
            return None
        study = self._journal.study
        made = study.transactions.get(intent.transaction_id)
        hit = made.started_at and corrections.sign_void(study, made, intent.reason, intent.text)
        return made.system if hit else None

    def _pause(self) -> None:
        began_s, resume = self._clock.now_s(), (Choice("resume", "Resume"),)
        self._journal.log("pause")
        question = Question("paused", "Paused", "No clock is running.", resume)
        self.ask(question, self.screens.waiting("paused"))
        self.paused_s += self._clock.now_s() - began_s

    def _is_double_press(self, intent: Intent) -> bool:
        now_s = self._clock.now_s()
        last_s, self._sent_s[intent] = self._sent_s.get(intent), now_s
        return last_s is not None and now_s - last_s < _DOUBLE_PRESS_S


def await_storage(screens: ScreenState, mailbox: Mailbox, fault: StorageFault) -> None:
    """Ask the operator to mend the disk. Intents wait, since they need it too; a stop gives up."""
    detail = f"{fault} Nothing is lost while the station stays open."
    question = Question("storage", "Cannot save", detail, (Choice("retry", "Try again"),))
    while True:
        with mailbox.holding_back():
            if screens.pose(question, None) is not INTERRUPTED:
                return
            if mailbox.take("stop"):
                raise fault
