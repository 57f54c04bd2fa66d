"""What the subject still has to do in this visit, and in which order of systems."""

from dataclasses import replace

from muster_station.crew import members
from muster_station.desk.enrolment import Standing, standing
from muster_station.protocol.trial_kinds import ENROLMENT
from muster_station.runner.journal import Journal
from muster_station.runner.views import SystemProgress
from muster_station.store.records.events import EventKind
from muster_station.store.records.transactions import Disposition, Purpose, Transaction

ALREADY_ENROLLED = "already_enrolled"


class Agenda:
    """Read from the store at every step, so it follows corrections and restarts by itself."""

    def __init__(self, journal: Journal, name: str) -> None:
        self.journal, self.name = journal, name
        self.system = journal.plan.systems[name]
        self._study, self._visit = journal.study, journal.visit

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
        answers = members.consents(self._study, self._visit.subject, self.journal.plan)
        return answers.get(scope, False)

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
        add, sequence = self._study.transactions.add, -1 if purpose == "practice" else 0
        self.journal.commit(add, self._visit.id, self.name, ENROLMENT, sequence, purpose)

    def end(self, transaction: Transaction, disposition: Disposition, reason: str) -> None:
        self.journal.commit(self._study.transactions.end, transaction.id, disposition, reason)

    def end_pending(self, disposition: Disposition, reason: str) -> None:
        def write() -> None:
            for transaction in self.transactions():
                if transaction.disposition == "pending":
                    enrolling = transaction.is_enrolment
                    self.end(transaction, "not_run" if enrolling else disposition, reason)

        self.journal.commit(write)

    def _owes_enrolment(self, made: list[Transaction]) -> bool:
        """Whether to add an enrolment: after a failure, a skipped visit, or a void reference."""
        unrun = any(
            t.is_enrolment and t.counts and t.disposition in ("pending", "not_run")
            for t in made
            if t.reason != ALREADY_ENROLLED
        )
        needed = bool(made) and not unrun and self.standing == "needed"
        return needed and self.agreed(self.system.modality)


def system_order(journal: Journal) -> list[str]:
    """As assigned, with each deferred system moved to the end."""
    order = list(journal.visit.assigned_order)
    for event in journal.study.events.in_visit(journal.visit.id):
        if event.kind == "deferred" and event.system in order:
            order.append(order.pop(order.index(event.system)))
    return order


def progress(journal: Journal, current: str | None = None) -> tuple[SystemProgress, ...]:
    made, systems = journal.study.transactions.in_visit(journal.visit.id), journal.plan.systems
    order = system_order(journal)
    return tuple(_progress(name, systems[name].modality, made, name == current) for name in order)


def _progress(name: str, modality: str, made: list[Transaction], current: bool) -> SystemProgress:
    dispositions = [t.disposition for t in made if t.system == name and t.disposition != "void"]
    total, pending = len(dispositions), dispositions.count("pending")
    done = SystemProgress(name, modality, "done", total - pending, total)
    if current or pending:
        return replace(done, state="current" if current else "waiting")
    if "barred" in dispositions:
        return replace(done, state="barred")
    return replace(done, state="not_run") if set(dispositions) <= {"not_run"} else done
