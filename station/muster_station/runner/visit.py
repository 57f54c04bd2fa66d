"""Runs a visit from wherever it stands. All its progress is in the store, so it can resume."""

from dataclasses import replace
from functools import partial
from typing import Literal

from muster_station.desk import reception
from muster_station.desk.recovery import void_in_flight
from muster_station.runner.agenda import Agenda
from muster_station.runner.equipment import Equipment
from muster_station.runner.session import Left, Place, Session, Stopped
from muster_station.runner.transaction.claims import Claims
from muster_station.runner.turn import Turn
from muster_station.runner.views import Attendant, Intent, Reply, SystemProgress
from muster_station.runner.welcome import welcome
from muster_station.store.records.transactions import Transaction
from muster_station.store.records.visits import Visit
from muster_station.store.study import Study

Ending = Literal["finished", "left", "stopped"]


class Runner:
    """One for each open study. `run` blocks; `send` and `reply` may come from any thread."""

    def __init__(self, study: Study, equipment: Equipment, attendant: Attendant) -> None:
        self._study = study
        self._equipment = equipment
        self._attendant = attendant
        self._claims = Claims(study)
        self._session: Session | None = None

    def run(self, visit: Visit) -> Ending:
        self._study.check_protected_for_visit()
        session = self._session = Session(self._study, visit, self._attendant)
        try:
            with self._study.ledger.patiently(session.await_storage):
                ending = self._run(session, visit)
                session.end()
                return ending
        finally:
            self._session = None

    def _run(self, session: Session, visit: Visit) -> Ending:
        try:
            session.commit(partial(void_in_flight, self._study, visit))
            self._refresh(session, None)
            welcome(session)
            self._take_turns(session)
        except Stopped:
            return "stopped"
        except Left:
            return self._close(session, "left")
        return self._close(session, "finished")

    @property
    def latest_presented(self) -> str | None:
        """The transaction that a void would hit now."""
        session = self._session
        return session.presented.transaction_id if session else None

    def send(self, intent: Intent) -> bool:
        """A note or guidance is committed before this returns. Other intents are queued.

        False if no visit is running, so that the caller can keep what was typed.
        """
        if session := self._session:
            session.send(intent)
        return session is not None

    def reply(self, question_number: int, reply: Reply) -> None:
        if session := self._session:
            session.reply(question_number, reply)

    def _take_turns(self, session: Session) -> None:
        while True:
            session.obey()
            agendas = [Agenda(session, name) for name in self._order(session)]
            waiting = [agenda for agenda in agendas if agenda.has_work]
            if not waiting:
                return
            refresh = partial(self._refresh, session, waiting[0].name)
            turn = Turn(waiting[0], self._equipment, self._claims, refresh)
            turn.run(can_defer=len(waiting) > 1)

    def _order(self, session: Session) -> list[str]:
        """As assigned, with each deferred system moved to the end."""
        order = list(session.visit.assigned_order)
        for event in self._study.events.in_visit(session.visit.id):
            if event.kind == "deferred" and event.system in order:
                order.append(order.pop(order.index(event.system)))
        return order

    def _refresh(self, session: Session, current: str | None) -> None:
        made = self._study.transactions.in_visit(session.visit.id)
        systems = tuple(
            _progress(name, session.plan.systems[name].modality, made, name == current)
            for name in self._order(session)
        )
        session.console = replace(session.console, systems=systems, system=current)

    def _close(self, session: Session, ending: Literal["finished", "left"]) -> Ending:
        session.place = Place()
        session.commit(partial(reception.close, self._study, session.visit, ending))
        self._refresh(session, None)
        title = "Visit complete" if ending == "finished" else "The subject has left"
        session.show(session.waiting("goodbye", "goodbye_detail"), title=title, outcome="")
        return ending


def _progress(name: str, modality: str, made: list[Transaction], current: bool) -> SystemProgress:
    dispositions = [t.disposition for t in made if t.system == name and t.disposition != "void"]
    total, pending = len(dispositions), dispositions.count("pending")
    progress = SystemProgress(name, modality, "done", total - pending, total)
    if current or pending:
        return replace(progress, state="current" if current else "waiting")
    if "barred" in dispositions:
        return replace(progress, state="barred")
    return replace(progress, state="not_run") if set(dispositions) <= {"not_run"} else progress
