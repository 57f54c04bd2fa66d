"""What one subject still has to do on one system in this visit."""

from functools import partial

from muster_station.crew import members
from muster_station.desk.enrolment import Standing, standing
from muster_station.protocol.trial_kinds import ENROLMENT
from muster_station.runner.session import Session
from muster_station.store.records.events import EventKind
from muster_station.store.records.transactions import Disposition, Purpose, Transaction

ALREADY_ENROLLED = "already_enrolled"


class Agenda:
    """Read from the store at every step, so a correction or a restart needs no other telling."""

    def __init__(self, session: Session, name: str) -> None:
        self.session, self.name = session, name
        self.system = session.plan.systems[name]
        self._study, self._visit = session.study, session.visit

    @property
    def has_work(self) -> bool:
        made = self.transactions()
        return any(t.disposition == "pending" for t in made) or self._owes_enrolment(made)

    @property
    def standing(self) -> Standing:
        return standing(self._study, self._visit.subject, self.name, self.system)

    @property
    def characteristic(self) -> str | None:
        """The one that was enrolled, or else the subject's own, or else the plan's first."""
        study, subject = self._study, self._visit.subject
        if reference := study.references.valid(self.name).get(subject):
            return study.transactions.get(reference.transaction_id).characteristic
        own = study.subjects.facts(subject, "characteristic").get(self.name)
        return own or next(iter(self.system.characteristics), None)

    def agreed(self, scope: str) -> bool:
        return bool(
            members.consents(self._study, self._visit.subject, self.session.plan).get(scope)
        )

    def transactions(self) -> list[Transaction]:
        made = self._study.transactions.in_visit(self._visit.id)
        return [transaction for transaction in made if transaction.system == self.name]

    def next(self) -> Transaction | None:
        made = self.transactions()
        if self._owes_enrolment(made):
            self.add_enrolment("extra")
            made = self.transactions()
        return next((t for t in made if t.disposition == "pending"), None)

    def happened(self, kind: EventKind) -> list[str | None]:
        """The details of such events on this system, in any of the subject's visits."""
        events = self._study.events.in_visits_of(self._visit.subject, kind)
        return [event.detail for event in events if event.system == self.name]

    def add_enrolment(self, purpose: Purpose) -> None:
        place = (self._visit.id, self.name, ENROLMENT, -1 if purpose == "practice" else 0)
        self.session.commit(partial(self._study.transactions.add, *place, purpose))

    def end(self, transaction: Transaction, disposition: Disposition, reason: str) -> None:
        end = self._study.transactions.end
        self.session.commit(partial(end, transaction.id, disposition, reason))

    def end_pending(self, disposition: Disposition, reason: str) -> None:
        def write() -> None:
            for transaction in self.transactions():
                if transaction.disposition == "pending":
                    enrolling = transaction.is_enrolment
                    self.end(transaction, "not_run" if enrolling else disposition, reason)

        self.session.commit(write)

    def _owes_enrolment(self, made: list[Transaction]) -> bool:
        """After a failure within the limit, a skipped first visit, or a void reference."""
        unrun = any(
            t.is_enrolment and t.counts and t.disposition in ("pending", "not_run")
            for t in made
            if t.reason != ALREADY_ENROLLED
        )
        needed = bool(made) and not unrun and self.standing == "needed"
        return needed and self.agreed(self.system.modality)
