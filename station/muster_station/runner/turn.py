"""One system's turn in a visit: runs each pending transaction, or records why it cannot."""

from contextlib import suppress
from random import Random

from muster_station.crew import members
from muster_station.desk.assignment import chance_for
from muster_station.desk.attack_sessions import giver_in
from muster_station.desk.recovery import void_in_flight
from muster_station.runner import turn_questions
from muster_station.runner.agenda import ALREADY_ENROLLED, Agenda, progress
from muster_station.runner.attending.dialogue import Dialogue, StationStopped, SubjectLeft
from muster_station.runner.device import FAULTS, DeviceKeeper, TurnOver
from muster_station.runner.equipment import EquipmentPort, Rig
from muster_station.runner.journal import Place
from muster_station.runner.presenter import Presenter
from muster_station.runner.set_up import SetUp
from muster_station.runner.transaction import failures
from muster_station.runner.transaction.claims import Claims
from muster_station.runner.transaction.keyed import KeyedRig
from muster_station.runner.transaction.parting import Separator
from muster_station.runner.transaction.running import TransactionRun
from muster_station.store.records.references import Reference
from muster_station.store.records.transactions import Transaction

CAME_INSTEAD = "came instead/{}/{}"
"""By subject and visit, a rehearsal's note of whose stand-in attends in error."""
_VOID_REASONS: dict[type, str] = {StationStopped: "station_stopped", SubjectLeft: "subject_left"}


class _NotRun(Exception):
    """A transaction cannot be run. The message is the reason that is stored."""


def _played_as(modality: str, instance: str | None) -> str:
    return f"corpus {modality} {instance}" if instance else f"corpus {modality}"


class Turn:
    _separator: Separator

    def __init__(
        self,
        agenda: Agenda,
        dialogue: Dialogue,
        equipment: EquipmentPort,
        claims: Claims,
        set_up: SetUp,
    ) -> None:
        self._agenda, self._equipment, self._claims = agenda, equipment, claims
        self._journal, self._study = agenda.journal, agenda.journal.study
        self._dialogue, self._screens = dialogue, dialogue.screens
        self._set_up, self._presenter = set_up, Presenter(agenda, dialogue)
        self._introduced = False
        self._instance: str | None = None
        """The one that the last introduction named."""

    def run(self, stage: tuple[int, ...], *, can_defer: bool) -> None:
        """Returns when nothing is pending up to this stage, or when the system is put off."""
        agenda, journal, dialogue = self._agenda, self._journal, self._dialogue
        journal.place = Place(agenda.name)
        self._set_up.forget(keep_slow=True)
        if self._settle_without_device():
            return
        monitors = self._equipment.monitors(agenda.name, agenda.system)
        rig = dialogue.rig = self._equipment.rig(agenda.name, agenda.system) or KeyedRig(
            journal, dialogue, agenda.system, monitors
        )
        device = DeviceKeeper(agenda, dialogue, rig, monitors, can_defer=can_defer)
        self._separator = Separator(journal, dialogue, self._equipment, rig)
        try:
            while (transaction := agenda.next()) is not None:
                if agenda.stage_of(transaction) > stage:
                    return
                self._step(device, transaction)
                dialogue.obey()
            if self._introduced and journal.plan.procedure.satisfaction:
                self._refresh()
                turn_questions.ask_rating(agenda, dialogue)
            with suppress(*FAULTS):  # What is not wiped now stays listed under Data.
                device.handsets.close_study()
        except TurnOver:
            self._set_up.forget()
        finally:
            dialogue.rig = None
            rig.close()

    def _refresh(self) -> None:
        name = self._agenda.name
        self._screens.update(systems=progress(self._journal, name), system=name)

    def _settle_without_device(self) -> bool:
        """True if nothing that needs the device is left."""
        agenda = self._agenda
        if all(agenda.standing(instance) == "failed" for instance in agenda.instances):
            agenda.end_pending("barred", "failed_to_enrol")
        elif not agenda.agreed(agenda.system.modality):
            agenda.end_pending("not_run", "no_consent")
        else:
            return False
        return True

    def _step(self, device: DeviceKeeper, transaction: Transaction) -> None:
        agenda, enrolling, instance = self._agenda, transaction.is_enrolment, transaction.instance
        self._refresh()
        self._journal.place = Place(agenda.name)
        on_protocol = transaction.purpose != "off_protocol"
        if on_protocol and self._settle_without_device():
            return
        standing = agenda.standing(instance)
        tries_handset = bool(agenda.system.handsets) and transaction.trial.claims == "target"
        if on_protocol and standing == "failed":
            agenda.end_pending("barred", "failed_to_enrol", lambda t: t.instance == instance)
        elif enrolling and transaction.counts and standing == "enrolled":
            agenda.end(transaction, "not_run", ALREADY_ENROLLED)  # An earlier failure's repeat.
        elif enrolling and agenda.characteristic(instance) == members.LACKS:
            agenda.end(transaction, "undecided", "lacks_characteristic")
        elif standing == "needed" and not (enrolling or tries_handset):
            agenda.end_pending("not_run", "not_enrolled", lambda t: t.instance == instance)
        else:
            try:
                self._use(device, transaction)
            except FAULTS as fault:
                self._introduced = False
                device.recover(fault)
            except _NotRun as reason:
                agenda.end(transaction, "not_run", str(reason))

    def _use(self, device: DeviceKeeper, transaction: Transaction) -> None:
        agenda = self._agenda
        if self._set_up.prepare(agenda, transaction):
            return
        is_new_instance = transaction.is_enrolment and transaction.instance != self._instance
        if self._introduced and not is_new_instance:
            configuration_id = device.open()
            self._separator.wait()
            if self._presenter.fetch(transaction):
                return
            needs_room = transaction.is_enrolment and agenda.system.handsets
            handset = device.handsets.make_room() if needs_room else ""
            if agenda.next() == transaction:  # Each may have waited, and a void come meanwhile.
                self._transact(device, transaction, configuration_id, handset)
                self._after(device, self._study.transactions.get(transaction.id))
        else:
            self._screens.show(title=f"Preparing {agenda.name}")
            device.open()
            self._instance = transaction.instance
            self._introduced = turn_questions.introduce(agenda, self._dialogue, device, transaction)
            self._screens.update(outcome="")

    def _transact(
        self, device: DeviceKeeper, transaction: Transaction, configuration_id: str, handset: str
    ) -> None:
        agenda, journal, study = self._agenda, self._journal, self._study
        tries = [t.id for t in agenda.transactions() if t.sequence == transaction.sequence]
        place = (transaction.visit, agenda.name, transaction.sequence, tries.index(transaction.id))
        chance = chance_for(study, transaction.subject, *place)
        if journal.visit.is_session:
            claimed: Reference | None = (source := self._source(device.rig, transaction))
            person = self._person(device.rig, transaction.instance, source.subject)
        else:
            person = self._person(device.rig, transaction.instance, transaction.subject)
            claimed = self._claimed(device.rig, transaction, chance)
        tools = (self._dialogue, self._equipment, device.rig, self._separator, self._claims)
        run = TransactionRun(agenda, *tools, transaction, person, claimed, chance, handset)
        try:
            run.run(configuration_id)
        except (*FAULTS, StationStopped, SubjectLeft) as cause:
            reason = _VOID_REASONS.get(type(cause), "equipment")
            journal.commit(void_in_flight, study, journal.visit, reason)
            if isinstance(cause, SubjectLeft):
                failures.review(agenda, self._dialogue)
            raise

    def _claimed(self, rig: Rig, transaction: Transaction, chance: Random) -> Reference | None:
        if transaction.is_enrolment:
            return None
        subject, of = transaction.subject, (transaction.system, transaction.instance)
        at_hand, enrolled = self._claims.at_hand(*of), subject in self._study.references.valid(*of)
        if transaction.trial.claims == "self" and enrolled and subject not in at_hand:
            raise _NotRun("reference_elsewhere")
        if self._agenda.system.mode != "verification":
            if not self._claims.willing(self._journal.plan, *of):
                raise _NotRun("no_target")
            return None
        if transaction.trial.claims == "self":
            return at_hand[subject]
        if rig.corpus_people is not None and transaction.trial.uses_targets_words:
            raise _NotRun("needs_a_person")
        target = self._claims.target(self._journal.plan, transaction, chance)
        if target is None:
            raise _NotRun("no_target")
        voids = [t for t in self._agenda.transactions() if t.id == transaction.repeats]
        if any(void.claimed != target.subject for void in voids):
            self._journal.log("target_substituted", transaction_id=transaction.id)
        return target

    def _source(self, rig: Rig, transaction: Transaction) -> Reference:
        """In a session, the reference of whoever's characteristic is presented."""
        if rig.corpus_people is not None:
            raise _NotRun("needs_a_person")
        journal, of = self._journal, (transaction.system, transaction.instance)
        who = transaction.subject if transaction.artefact else giver_in(self._study, journal.visit)
        if who is None or who not in self._claims.willing(journal.plan, *of, transaction.trial):
            raise _NotRun("no_target")
        return self._claims.at_hand(*of)[who]

    def _person(self, rig: Rig, instance: str | None, subject: str) -> str | None:
        """Whom a stand-in plays. With a corpus, a subject is always the same person in it.

        A corpus has one characteristic of each person, so each instance takes a person of its own.
        """
        study = self._study
        if rig.plan.source is None or not rig.plan.source.stands_in:
            return None
        instead = study.station.recall(CAME_INSTEAD.format(subject, self._journal.visit.number))
        subject = instead if instead and study.subjects.exists(instead) else subject
        if rig.corpus_people is None:
            return f"{study.fact('seed') or study.id}/{subject}"
        modality, plan = rig.plan.modality, self._journal.plan
        about = _played_as(modality, instance)
        if about not in study.vault.facts(subject):
            listed = {None, *(one for system in plan.systems.values() for one in system.instances)}
            facts = (_played_as(modality, one) for one in listed)
            played = {person for fact in facts for person in study.vault.fact_values(fact)}
            free = next((person for person in rig.corpus_people if person not in played), None)
            if free is None:
                raise _NotRun("no_samples")
            self._journal.commit(study.vault.put_facts, subject, {about: free})
        return study.vault.facts(subject)[about]

    def _after(self, device: DeviceKeeper, transaction: Transaction) -> None:
        agenda, journal = self._agenda, self._journal
        self._refresh()
        for incident in device.rig.take_incidents():
            journal.log_failure("system_failure", incident, "stray")
        voided = not transaction.accepted and failures.review(agenda, self._dialogue)
        might_lock_out = journal.plan.procedure.hide_outcome or not transaction.accepted
        if transaction.is_enrolment:
            device.forget_unused()
            if transaction.was_run and agenda.standing(transaction.instance) == "failed":
                voided = failures.tell_of_failure_to_enrol(
                    agenda, self._dialogue, transaction.instance
                )
        elif agenda.system.cool_down_s and might_lock_out:
            self._screens.show(title="Letting the device cool down")
            self._dialogue.mailbox.sleep(agenda.system.cool_down_s)
        if voided:  # The operator mends the system and starts it again, or puts it off.
            device.rig.close()
            self._introduced = False
