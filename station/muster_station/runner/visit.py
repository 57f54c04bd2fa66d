"""Runs a visit from wherever it stands. All its progress is in the store, so it can resume."""

from functools import partial
from typing import Literal

from muster_station.desk import levels, reception
from muster_station.desk.recovery import void_in_flight
from muster_station.plan.wording import Wording
from muster_station.runner.agenda import Agenda, progress, system_order, waiting
from muster_station.runner.amends import StartOver, noted_levels
from muster_station.runner.dialogue import Dialogue, StationStopped, SubjectLeft, await_storage
from muster_station.runner.equipment import EquipmentPort
from muster_station.runner.journal import Journal, Place
from muster_station.runner.mailbox import Mailbox
from muster_station.runner.screens import ScreenState
from muster_station.runner.set_up import SetUp
from muster_station.runner.transaction import failures
from muster_station.runner.transaction.claims import Claims
from muster_station.runner.turn import Turn
from muster_station.runner.views import Attendant, ConsoleView, Intent, Reply
from muster_station.runner.welcome import welcome
from muster_station.store.records.visits import Visit
from muster_station.store.study import Study

Ending = Literal["finished", "left", "stopped"]


class Runner:
    """One for each open study. `run` blocks; `send` and `reply` may come from any thread."""

    def __init__(self, study: Study, equipment: EquipmentPort, attendant: Attendant) -> None:
        self._study, self._equipment, self._attendant = study, equipment, attendant
        self._claims = Claims(study)
        self._dialogue: Dialogue | None = None

    def run(self, visit: Visit) -> Ending:
        self._study.check_protected_for_visit()
        mailbox = Mailbox(self._study.clock)
        screens = self._screens(visit, mailbox)
        on_storage_fault = partial(await_storage, screens, mailbox)
        journal = Journal(self._study, visit, on_storage_fault)
        dialogue = self._dialogue = Dialogue(journal, screens, mailbox)
        try:
            with self._study.ledger.patiently(on_storage_fault):
                ending = self._conduct(journal, dialogue)
                if ending != "stopped":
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
        return ScreenState(self._attendant, mailbox, console, say, plan.procedure.sounds)

    def _conduct(self, journal: Journal, dialogue: Dialogue) -> Ending:
        try:
            journal.commit(void_in_flight, self._study, journal.visit)
            dialogue.screens.update(systems=progress(journal))
            if not journal.visit.is_session:
                welcome(journal, dialogue)
            dialogue.screens.update(noted=noted_levels(journal))
            for name in system_order(journal):  # The station may have stopped before it could ask.
                failures.review(Agenda(journal, name), dialogue)
            set_up = SetUp(journal, dialogue)
            while True:
                try:
                    dialogue.obey()
                    if not (turns := waiting(journal)):
                        return "finished"
                    turn = Turn(turns[0][0], dialogue, self._equipment, self._claims, set_up)
                    turn.run(turns[0][1], can_defer=len(turns) > 1)
                except StartOver:
                    set_up.forget()
        except StationStopped:
            return "stopped"
        except SubjectLeft:
            return "left"


def _close(journal: Journal, screens: ScreenState, ending: Literal["finished", "left"]) -> None:
    journal.place = Place()
    journal.commit(reception.close, journal.study, journal.visit, ending)
    screens.update(systems=progress(journal), system=None)
    title = "Visit complete" if ending == "finished" else "The subject has left"
    if journal.visit.is_session:
        screens.show(title="The session of attacks is over")
        return
    screens.show(screens.waiting("goodbye", "goodbye_detail"), title=title)
