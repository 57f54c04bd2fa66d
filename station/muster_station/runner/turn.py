"""One system's turn in a visit: each pending transaction is run, or is given its reason."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from random import Random

from muster_station.crew import members
from muster_station.desk.reception import chance_for
from muster_station.desk.recovery import void_in_flight
from muster_station.runner import courtesies
from muster_station.runner.agenda import ALREADY_ENROLLED, Agenda
from muster_station.runner.device import FAULTS, Device, TurnOver
from muster_station.runner.equipment import Equipment, Rig
from muster_station.runner.session import Left, Place, Stopped
from muster_station.runner.transaction.claims import Claims
from muster_station.runner.transaction.keyed import KeyedRig
from muster_station.runner.transaction.running import Bench, TransactionRun
from muster_station.store.records.transactions import Transaction

_VOID_REASONS: dict[type, str] = {Stopped: "station_stopped", Left: "subject_left"}


class _NotRun(Exception):
    """Holds the reason."""


class Turn:
    def __init__(
        self, agenda: Agenda, equipment: Equipment, claims: Claims, refresh: Callable[[], None]
    ) -> None:
        self._agenda, self._equipment, self._claims = agenda, equipment, claims
        self._session, self._study = agenda.session, agenda.session.study
        self._refresh = refresh
        self._introduced = False

    def run(self, *, can_defer: bool) -> None:
        """Returns when nothing is pending on this system, or when it is put off."""
        agenda, session = self._agenda, self._session
        session.place = Place(agenda.name)
        if self._settle_without_device():
            return
        rig = self._equipment.rig(agenda.name, agenda.system) or KeyedRig(session, agenda.system)
        session.rig, device = rig, Device(agenda, rig, can_defer=can_defer)
        try:
            while (transaction := agenda.next()) is not None:
                self._step(device, transaction)
                session.obey()
            if self._introduced and session.plan.procedure.satisfaction:
                self._refresh()
                courtesies.ask_rating(agenda)
        except TurnOver:
            pass
        finally:
            session.rig = None
            rig.close()

    def _settle_without_device(self) -> bool:
        agenda = self._agenda
        if agenda.standing == "failed":
            agenda.end_pending("barred", "failed_to_enrol")
        elif not agenda.agreed(agenda.system.modality):
            agenda.end_pending("not_run", "no_consent")
        else:
            return False
        return True

    def _step(self, device: Device, transaction: Transaction) -> None:
        agenda, session = self._agenda, self._session
        self._refresh()
        session.place = Place(agenda.name)
        enrolling = transaction.is_enrolment
        if transaction.purpose != "off_protocol" and self._settle_without_device():
            return
        if enrolling and transaction.counts and agenda.standing == "enrolled":
            agenda.end(transaction, "not_run", ALREADY_ENROLLED)  # An earlier failure's repeat.
        elif enrolling and agenda.characteristic == members.LACKS:
            agenda.end(transaction, "undecided", "lacks_characteristic")
        elif not enrolling and agenda.standing == "needed":
            agenda.end_pending("not_run", "not_enrolled")
        else:
            try:
                self._use(device, transaction)
            except FAULTS as fault:
                self._introduced = False
                device.recover(fault)
            except _NotRun as reason:
                agenda.end(transaction, "not_run", str(reason))

    def _use(self, device: Device, transaction: Transaction) -> None:
        agenda, session = self._agenda, self._session
        if self._introduced:
            configuration_id = device.open()
            if agenda.next() == transaction:  # Opening may have waited, and a void come meanwhile.
                self._transact(device, transaction, configuration_id)
                self._after(device, self._study.transactions.get(transaction.id))
        else:
            session.show(session.waiting(), title=f"Preparing {agenda.name}")
            device.open()
            enrolling = transaction.is_enrolment
            self._introduced = courtesies.introduce(agenda, device, enrolling=enrolling)
            # Another system's outcome would pass for this one's.
            session.console = replace(session.console, outcome="")

    def _transact(self, device: Device, transaction: Transaction, configuration_id: str) -> None:
        agenda, session, study = self._agenda, self._session, self._study
        tries = [t.id for t in agenda.transactions() if t.sequence == transaction.sequence]
        place = (transaction.visit, agenda.name, transaction.sequence, tries.index(transaction.id))
        chance = chance_for(study, transaction.subject, *place)
        bench = Bench(
            session,
            self._equipment,
            device.rig,
            self._claims,
            configuration_id,
            agenda.characteristic,
            session.plan.data.keep_samples and agenda.agreed("keep_samples"),
            self._person(device.rig),
        )
        claimed = self._claimed(device.rig, transaction, chance)
        try:
            TransactionRun(bench, transaction, claimed, chance).run()
        except (*FAULTS, Stopped, Left) as cause:
            reason = _VOID_REASONS.get(type(cause), "equipment")
            session.commit(partial(void_in_flight, study, session.visit, reason))
            raise

    def _claimed(self, rig: Rig, transaction: Transaction, chance: Random) -> str | None:
        if transaction.is_enrolment:
            return None
        at_hand = self._claims.at_hand(transaction.system)
        enrolled = transaction.subject in self._study.references.valid(transaction.system)
        if transaction.trial.claims == "self" and enrolled and transaction.subject not in at_hand:
            raise _NotRun("reference_elsewhere")
        if self._agenda.system.mode != "verification":
            if not self._claims.willing(self._session.plan, transaction.system):
                raise _NotRun("no_target")
            return None
        if transaction.trial.claims == "self":
            return transaction.subject
        if rig.corpus_people is not None and transaction.trial.uses_targets_words:
            raise _NotRun("needs_a_person")
        target = self._claims.target(self._session.plan, transaction, chance)
        if target is None:
            raise _NotRun("no_target")
        voids = [t for t in self._agenda.transactions() if t.id == transaction.repeats]
        if any(void.claimed != target for void in voids):
            self._session.log("target_substituted", transaction_id=transaction.id)
        return target

    def _person(self, rig: Rig) -> str | None:
        """Whom a stand-in plays. Each subject keeps one of a corpus's people for good."""
        study, subject = self._study, self._session.visit.subject
        if rig.plan.source is None or not rig.plan.source.stands_in:
            return None
        if rig.corpus_people is None:
            return f"{study.fact('seed') or study.id}/{subject}"
        about = f"corpus {rig.plan.modality}"
        if about not in study.vault.facts(subject):
            played = study.vault.fact_values(about)
            free = next((person for person in rig.corpus_people if person not in played), None)
            if free is None:
                raise _NotRun("no_samples")
            self._session.commit(partial(study.vault.put_facts, subject, {about: free}))
        return study.vault.facts(subject)[about]

    def _after(self, device: Device, transaction: Transaction) -> None:
        agenda, session = self._agenda, self._session
        for incident in device.rig.take_incidents():
            session.log("system_failure", f"{incident}\n{incident.log}", detail="stray")
        might_lock_out = session.plan.procedure.hide_outcome or not transaction.accepted
        if transaction.is_enrolment:
            device.forget_unused()
            if transaction.was_run and agenda.standing == "failed":
                courtesies.offer_off_protocol(agenda)
        elif agenda.system.cool_down_s and might_lock_out:
            session.show(session.waiting(), title="Letting the device cool down")
            session.hold(agenda.system.cool_down_s)
