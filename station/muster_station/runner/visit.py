"""Runs a visit from wherever it stands. All its progress is in the store, so it can resume."""

from functools import partial
from typing import Literal

from muster_station.desk import floor, levels, reception
from muster_station.desk.recovery import void_in_flight
from muster_station.errors import MusterError
from muster_station.plan.posts import DESK
from muster_station.plan.wording import Wording
from muster_station.runner.agenda import Agenda, progress, prompts_expected, system_order, waiting
from muster_station.runner.arrival.welcome import welcome
from muster_station.runner.attending.amends import StartOver, noted_levels
from muster_station.runner.attending.dialogue import (
    Dialogue,
    StationStopped,
    SubjectLeft,
    await_storage,
)
from muster_station.runner.attending.mailbox import Mailbox
from muster_station.runner.attending.screens import ScreenState
from muster_station.runner.attending.stamps import Stamps
from muster_station.runner.attending.views import (
    Attendant,
    ConsoleView,
    Display,
    Intent,
    Reply,
    SubjectView,
)
from muster_station.runner.equipment import EquipmentPort
from muster_station.runner.journal import Journal, Place
from muster_station.runner.set_up import SetUp
from muster_station.runner.transaction import failures
from muster_station.runner.transaction.claims import Claims
from muster_station.runner.turn import Turn
from muster_station.store.records import profile_history
from muster_station.store.records.visits import Visit
from muster_station.store.study import Study

Ending = Literal["finished", "left", "stopped", "moved"]
"""With "moved", the subject has been sent to another post."""


class Runner:
    """One for each console. `run` blocks; `send` and `reply` may come from any thread."""

    def __init__(
        self,
        study: Study,
        equipment: EquipmentPort,
        attendant: Attendant,
        post: str | None = None,
        stamps: Stamps | None = None,
    ) -> None:
        self.post = post
        """It runs only this post's systems, and at the `DESK` only the welcome. None runs all."""
        self._stamps = stamps or Stamps(study.clock)
        self._study, self._equipment, self._attendant = study, equipment, attendant
        self._claims = Claims(study)
        self._dialogue: Dialogue | None = None

    def run(self, visit: Visit) -> Ending:
        self._study.check_protected_for_visit()
        self._study.check_not_running(visit.subject)
        mailbox = Mailbox(self._study.clock)
        screens = self._screens(visit, mailbox)
        on_storage_fault = partial(await_storage, screens, mailbox)
        journal = Journal(self._study, visit, on_storage_fault)
        dialogue = self._dialogue = Dialogue(journal, screens, mailbox)
        try:
            with (
                self._study.running_visit_of(visit.subject, self.post or ""),
                self._study.ledger.patiently(on_storage_fault),
            ):
                ending = self._conduct(journal, dialogue)
                if ending in ("finished", "left"):
                    _close(journal, screens, ending)
                dialogue.end()
                return ending
        finally:
            self._dialogue = None

    @property
    def latest_presented(self) -> str | None:
        """The transaction that a void would hit now."""
        dialogue = self._dialogue
        return dialogue.presented.transaction_id if dialogue else None

    def send(self, intent: Intent) -> bool:
        """A note or guidance is committed before this returns. Other intents are queued.

        False if no visit is running, so that the caller can keep what was typed.
        """
        if dialogue := self._dialogue:
            dialogue.send(intent)
        return dialogue is not None

    def reply(self, question_number: int, reply: Reply) -> None:
        if dialogue := self._dialogue:
            dialogue.mailbox.reply(question_number, reply)

    def _screens(self, visit: Visit, mailbox: Mailbox) -> ScreenState:
        study, plan = self._study, self._study.plans.plan(visit.plan_id)
        language = study.subjects.facts(visit.subject, "status").get("language")
        say = Wording(plan, study.folder, language or plan.crew.language)
        conditions = tuple(levels.choices(plan).items())
        console = ConsoleView(
            visit.subject, (visit.number, len(plan.visits)), conditions=conditions
        )
        return ScreenState(
            self._attendant, mailbox, console, say, plan.procedure.sounds, self._stamps
        )

    def _is_here(self, journal: Journal, system: str) -> bool:
        return self.post is None or self.post == floor.post_of(self._study, journal.visit, system)

    def _conduct(self, journal: Journal, dialogue: Dialogue) -> Ending:
        if self.post and self._study.visits.get(journal.visit.id).state != "open":
            raise MusterError(f"The desk has just closed the visit of {journal.visit.subject}.")
        try:
            journal.commit(void_in_flight, self._study, journal.visit)
            journal.commit(profile_history.note, self._study)
            dialogue.screens.update(systems=progress(journal))
            if not journal.visit.is_session:
                status = self._study.subjects.facts(journal.visit.subject, "status")
                dialogue.screens.display = Display.of(status)
                welcome(journal, dialogue, settle=self.post != DESK)
                dialogue.screens.expect(prompts_expected(journal))
            dialogue.screens.update(noted=noted_levels(journal))
            for name in system_order(journal):  # The station may have stopped before it could ask.
                if self._is_here(journal, name):
                    failures.review(Agenda(journal, name), dialogue)
            set_up = SetUp(journal, dialogue)
            while True:
                try:
                    dialogue.obey()
                    if not (turns := waiting(journal)):
                        return "finished"
                    if not self._is_here(journal, turns[0][0].name):
                        _send_on(journal, dialogue, turns[0][0].name)
                        return "moved"
                    turn = Turn(turns[0][0], dialogue, self._equipment, self._claims, set_up)
                    turn.run(turns[0][1], can_defer=len(turns) > 1)
                except StartOver:
                    set_up.forget()
        except StationStopped:
            return "stopped"
        except SubjectLeft:
            return "left"


def _send_on(journal: Journal, dialogue: Dialogue, system: str) -> None:
    study, visit, screens = journal.study, journal.visit, dialogue.screens
    if (post := floor.post_of(study, visit, system)) is None:
        raise MusterError(f"{system} stands at no post. Stop hosting to finish this visit.")
    journal.commit(floor.send, study, visit, post)
    screens.update(systems=progress(journal), system=None)
    say = screens.say
    view = SubjectView("wait", say("go_to_post", post=post), say("go_to_post_detail"))
    screens.show(view, title=f"Next: post {post}")


def _close(journal: Journal, screens: ScreenState, ending: Literal["finished", "left"]) -> None:
    journal.place = Place()
    journal.commit(reception.close, journal.study, journal.visit, ending)
    screens.update(systems=progress(journal), system=None)
    title = "Visit complete" if ending == "finished" else "The subject has left"
    if journal.visit.is_session:
        screens.show(title="The session of attacks is over")
        return
    screens.show(screens.waiting("goodbye", "goodbye_detail"), title=title)
