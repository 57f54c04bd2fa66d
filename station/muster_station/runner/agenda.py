"""What the subject still has to do in this visit, and in which order of systems."""

from collections.abc import Callable
from dataclasses import replace

from muster_station.crew import members
from muster_station.desk.assignment import group_of
from muster_station.desk.enrolment import Standing, standing
from muster_station.protocol.blocks import Block, Design
from muster_station.protocol.schedule import enrolment_number
from muster_station.protocol.trial_kinds import ENROLMENT, IMPOSTOR
from muster_station.runner.attending.views import SystemProgress
from muster_station.runner.journal import Journal
from muster_station.store.records.events import EventKind
from muster_station.store.records.transactions import Disposition, Purpose, Transaction

ALREADY_ENROLLED = "already_enrolled"
TO_THE_END = 1
"""The value of a `deferred` event that puts a system after all the stages, and not just its own."""


class Agenda:
    """Read from the store at every step, so it follows corrections and restarts by itself."""

    def __init__(self, journal: Journal, name: str) -> None:
        self.journal, self.name = journal, name
        self.system = journal.plan.systems[name]
        self._study, self._visit = journal.study, journal.visit
        self._design = Design(journal.plan)

    @property
    def stage(self) -> tuple[int, ...] | None:
        """The earliest stage in which it has work, if it has any."""
        made = self.transactions()
        stages = [self.stage_of(t) for t in made if t.disposition == "pending"]
        owed = (Block(self.name, (), instance) for instance in self._owed_enrolments(made))
        return min([*stages, *(self._design.stage(one, 0, {}) for one in owed)], default=None)

    def stage_of(self, made: Transaction) -> tuple[int, ...]:
        phase = 0 if self._precedes_wipe(made) else made.trial.phase
        return self._design.stage(made.block, phase, self._visit.block_orders)

    @property
    def instances(self) -> tuple[str | None, ...]:
        return self._design.instances(self.name)

    def standing(self, instance: str | None) -> Standing:
        return standing(self._study, self._visit.subject, self.name, self.system, instance)

    def characteristic(self, instance: str | None, of: str | None = None) -> str | None:
        """Without instances: the one that was enrolled, the subject's own, or the plan's first."""
        study, subject = self._study, of or self._visit.subject
        if reference := study.references.valid(self.name, instance).get(subject):
            return instance or study.transactions.get(reference.transaction_id).characteristic
        own = study.subjects.facts(subject, "characteristic").get(self.name)
        return own or instance or next(iter(self.system.characteristics), None)

    def agreed(self, scope: str) -> bool:
        answers = members.consents(self._study, self._visit.subject, self.journal.plan)
        return answers.get(scope, False)

    def transactions(self) -> list[Transaction]:
        made = self._study.transactions.in_visit(self._visit.id)
        return [transaction for transaction in made if transaction.system == self.name]

    def next(self) -> Transaction | None:
        made = self.transactions()
        for instance in self._owed_enrolments(made):
            self.add_enrolment("extra", instance)
            made = self.transactions()
        return min((t for t in made if t.disposition == "pending"), key=self._rank, default=None)

    def happened(self, kind: EventKind) -> list[str | None]:
        """The details of such events on this system, in any of the subject's visits."""
        events = self._study.events.in_visits_of(self._visit.subject, kind)
        return [event.detail for event in events if event.system == self.name]

    def add_enrolment(self, purpose: Purpose, instance: str | None) -> None:
        def write() -> None:
            group = group_of(self._study, self.journal.plan, self._visit.subject)
            block = self._design.enrolment(self.name, instance, group)
            sequence = -1 if purpose == "practice" else enrolment_number(self.system, block)
            self._study.transactions.add(self._visit.id, block, ENROLMENT, sequence, purpose)

        self.journal.commit(write)

    def end(self, transaction: Transaction, disposition: Disposition, reason: str) -> None:
        self.journal.commit(self._study.transactions.end, transaction.id, disposition, reason)

    def end_pending(
        self,
        disposition: Disposition,
        reason: str,
        only: Callable[[Transaction], bool] = lambda transaction: True,
    ) -> list[Transaction]:
        """Gives those that it ended."""

        def write() -> list[Transaction]:
            ended = [t for t in self.transactions() if t.disposition == "pending" and only(t)]
            for transaction in ended:
                self.end(
                    transaction, "not_run" if transaction.is_enrolment else disposition, reason
                )
            return ended

        return self.journal.commit(write)

    def make_pending(self, ended: list[Transaction]) -> None:
        def write() -> None:
            author = self._study.station.operator
            for transaction in ended:
                self._study.transactions.end(transaction.id, "pending", "reopened", author=author)

        self.journal.commit(write)

    def _rank(self, made: Transaction) -> tuple[int, ...]:
        rank = self._design.rank(made.block, made.trial.phase, self._visit.block_orders)
        return (-1, *rank) if self._precedes_wipe(made) else rank

    def _precedes_wipe(self, made: Transaction) -> bool:
        """The only handset holds the only target, until it is wiped for this subject."""
        if len(self.system.handsets) != 1 or made.trial is not IMPOSTOR:
            return False
        valid = self._study.references.valid(self.name)
        return bool(valid) and made.subject not in valid

    def _is_done_with_handset(self, made: list[Transaction]) -> bool:
        """After a wipe, only a comparison with their own reference calls for a new enrolment."""
        if not self.system.handsets:
            return False
        had = any(r.system == self.name for r in self._study.references.of(self._visit.subject))
        return had and not any(
            t.disposition == "pending" and t.trial.claims == "self" for t in made
        )

    def _owed_enrolments(self, made: list[Transaction]) -> list[str | None]:
        """The instances to add one for: after a failure, a skipped visit, or a void reference."""
        if self._visit.is_session:
            return []
        unrun = {
            t.instance
            for t in made
            if t.is_enrolment and t.counts and t.disposition in ("pending", "not_run")
            if t.reason != ALREADY_ENROLLED
        }
        planned = (one for one in self.instances if made and one not in unrun)
        needed = [one for one in planned if self.standing(one) == "needed"]
        is_owed = needed and self.agreed(self.system.modality)
        return needed if is_owed and not self._is_done_with_handset(made) else []


def waiting(journal: Journal) -> list[tuple[Agenda, tuple[int, ...]]]:
    """The systems that have work, each with its stage, in the order of their next turns."""
    events = journal.study.events.in_visit(journal.visit.id)
    put_off = [e.system for e in events if (e.kind, e.value) == ("deferred", TO_THE_END)]
    last = {system: place for place, system in enumerate(put_off, 1)}
    agendas = (Agenda(journal, name) for name in system_order(journal))
    found = [(agenda, stage) for agenda in agendas if (stage := agenda.stage) is not None]
    return sorted(found, key=lambda one: (last.get(one[0].name, 0), one[1]))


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


def prompts_expected(journal: Journal) -> dict[str, int]:
    """By system, about how many prompts this visit takes. An impostor uses up every attempt."""
    expected = dict.fromkeys(journal.plan.systems, 0)
    for made in journal.study.transactions.in_visit(journal.visit.id):
        system = journal.plan.systems[made.system]
        effort, runs_all = system.recognition, journal.plan.procedure.hide_outcome
        runs_all |= not made.trial.is_mated
        attempts = effort.attempts_per_transaction if runs_all else effort.least_attempts
        prompts = system.enrolment_samples if made.is_enrolment else attempts * len(system.levels)
        expected[made.system] += prompts
    return expected
