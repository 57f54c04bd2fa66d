"""Asks the operator questions, and acts on what the operator does unasked."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial

from muster_station.desk import corrections, levels
from muster_station.errors import MusterError, StorageFault
from muster_station.ports import Answer, Enrolled
from muster_station.runner.attending import amends
from muster_station.runner.attending.amends import LastKey, StartOver
from muster_station.runner.attending.mailbox import INTERRUPTED, WAITED, Mailbox
from muster_station.runner.attending.screens import ScreenState
from muster_station.runner.attending.views import Choice, Intent, Question, Reply, SubjectView
from muster_station.runner.equipment import Rig
from muster_station.runner.journal import Journal, Place

_DOUBLE_PRESS_S = 0.6
_RETRACTABLE = {
    "guidance": "Guidance given",
    "extra_guidance": "Other help given",
    "wrong_presentation": "Wrong finger, pose",
    "read_aloud": "Prompt read out",
}
"""views.sql lists the kinds of event that can be retracted."""
_LOGGED = (*_RETRACTABLE, "note", "condition")
_BETWEEN_TRANSACTIONS = ("turn", "set_up", "room")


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
        self.last_key: LastKey | None = None
        self.rekeyed: dict[str, tuple[tuple[Enrolled, ...], list[Answer]]] = {}
        """By void transaction: its references, and the answers that its repeat begins with."""
        self._journal, self._clock = journal, journal.study.clock
        self._amends = 0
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
        if intent.kind == "level":
            levels.check(self._journal.plan, intent.reason, intent.level)
        if intent.display is not None:  # It interrupts nothing, least of all a presentation.
            self.screens.display = intent.display
            subjects, asked = self._journal.study.subjects, asdict(intent.display)
            wanted = {field: 1 if is_on else None for field, is_on in asked.items()}
            if not self._journal.visit.is_session:
                subjects.set_facts(self._journal.visit.subject, "status", wanted)
            return
        if self._is_double_press(intent):
            return
        journal, presented = self._journal, self.presented
        if intent.kind == "shared_display":  # It holds for the visit, not for one transaction.
            journal.study.note(intent.event_kind, "", visit_id=journal.visit.id)
            return
        if intent.kind in _LOGGED:
            wrong = intent.kind == "wrong_presentation"
            about = vars(presented if wrong else journal.place)
            if intent.transaction_id not in (None, about["transaction_id"]):
                made = journal.study.transactions.get(str(intent.transaction_id))
                about = vars(Place(made.system, made.id))
            id = journal.study.note(
                intent.event_kind, intent.text, visit_id=journal.visit.id, **about
            )
            if not (wrong and journal.plan.procedure.wrong_presentation == "voids"):
                if label := _RETRACTABLE.get(intent.kind):
                    self.last_key = LastKey(label, partial(amends.retract, journal, id))
                return
            intent = Intent("void", "wrong_presentation", transaction_id=about["transaction_id"])
        if intent.kind == "void" and intent.transaction_id is None:
            intent = replace(intent, transaction_id=presented.transaction_id)
        if not self.mailbox.post(intent):
            self._record_late(intent)
        elif (rig := self.rig) is not None:
            rig.cancel()

    def end(self) -> None:
        """The visit is over. A correction from after its last step, or from now on, stands."""
        for intent in self.mailbox.close():
            self._journal.commit(self._record_late, intent)

    def obey(self) -> None:
        """Act on the intents that are waiting."""
        while self.mailbox.intents:
            intent, asked = self.mailbox.intents.popleft(), self.screens.console.question
            self.screens.stamps.note(intent.at_s)
            if intent.kind == "stop":
                raise StationStopped
            if intent.kind == "leave":
                raise SubjectLeft
            if intent.kind == "pause" and not (asked and asked.topic == "paused"):
                self._pause()
            elif intent.kind == "void" and (system := self._journal.commit(self._void, intent)):
                outcome = f"A transaction on {system} is void, and will be repeated"
                self.screens.update(outcome=outcome, tone="neutral")
                self.last_key = None
            elif intent.kind == "level":
                self._correct_level(intent)
                self._amends += 1
            elif intent.kind == "undo" and not (asked and asked.topic == "undo"):
                self._amends += self._undo()

    def ask(
        self,
        question: Question,
        subject: SubjectView | None = None,
        until: Callable[[], object] | None = None,
    ) -> Reply:
        """Wait for the reply, or `until` that holds, acting on intents meanwhile."""
        began_s, amends_before = self._clock.now_s(), self._amends
        while (reply := self.screens.pose(question, subject, until)) is INTERRUPTED:
            self.obey()
            if self._amends != amends_before and question.topic in _BETWEEN_TRANSACTIONS:
                raise StartOver
            if question.wait_s is not None:
                now_s = self._clock.now_s()
                left_s, began_s = max(question.wait_s - (now_s - began_s), 0), now_s
                question = replace(question, wait_s=left_s)
                if subject and subject.countdown_s:
                    subject = replace(subject, countdown_s=left_s)
        if reply is not WAITED and question.topic not in ("paused", "undo"):
            self.last_key = None
        return reply

    def _undo(self) -> bool:
        last, began_s = self.last_key, self.screens.stamps.now_s()
        if last is None:
            self.screens.update(outcome="There is no key that can be undone", tone="neutral")
            return False
        choices = (Choice("keep", "Keep it"), Choice("undo", "Undo it", "Y"))
        detail = f"{last.effect} The correction is logged. No clock is running.".strip()
        question = Question("undo", f"Undo “{last.label}”?", detail, choices)
        paused_s = self.paused_s
        is_wanted = self.ask(question).choice == "undo" and self.last_key is last
        self.paused_s = paused_s + self.screens.stamps.now_s() - began_s
        if is_wanted:
            self.last_key = None
            self._journal.log("key_undone", last.label, transaction_id=None, attempt_id=None)
            self.screens.update(outcome=f"Undone: {last.label}", tone="neutral")
            last.undo()
        return is_wanted

    def _correct_level(self, intent: Intent) -> None:
        journal, condition, shown = self._journal, intent.reason, self.screens.console
        told = journal.commit(amends.correct_level, journal, condition, intent.level, shown)
        still_set = tuple(pair for pair in shown.levels if pair[0] != condition)
        noted, self.last_key = amends.noted_levels(journal), None
        self.screens.update(levels=still_set, noted=noted, outcome=told, tone="neutral")

    def _record_late(self, intent: Intent) -> None:
        if intent.kind == "level":
            with self._journal.study.atomic():
                amends.correct_level(
                    self._journal, intent.reason, intent.level, self.screens.console
                )
        self._void(intent)

    def _void(self, intent: Intent) -> str | None:
        """If the intent is a void and voids something, gives that transaction's system."""
        if intent.kind != "void" or intent.transaction_id is None:
            return None
        study = self._journal.study
        made = study.transactions.get(intent.transaction_id)
        hit = made.started_at and corrections.sign_void(study, made, intent.reason, intent.text)
        return made.system if hit else None

    def _pause(self) -> None:
        began_s, resume = self.screens.stamps.now_s(), (Choice("resume", "Resume"),)
        self._journal.log("pause")
        question = Question("paused", "Paused", "No clock is running.", resume)
        self.ask(question, self.screens.waiting("paused"))
        self.paused_s += self.screens.stamps.now_s() - began_s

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
