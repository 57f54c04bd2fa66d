"""Runs one transaction: prompt, take, judge, commit, show."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from random import Random

from muster_station.desk import corrections, floor
from muster_station.errors import Exhausted, SystemFailure
from muster_station.ports import Enrolled, Request, StandIn
from muster_station.protocol import transaction as rules
from muster_station.protocol.decision import Method, fault_in
from muster_station.protocol.presentation import NEAR_IDENTICAL, Presented, failed, judge
from muster_station.runner.agenda import Agenda
from muster_station.runner.attending.dialogue import Dialogue
from muster_station.runner.equipment import EquipmentPort, FailedPresentation, Rig
from muster_station.runner.journal import Place
from muster_station.runner.transaction.claims import Claims
from muster_station.runner.transaction.parting import Separator
from muster_station.runner.transaction.prompts import Prompts
from muster_station.runner.transaction.recording import Recorder
from muster_station.runner.transaction.speech import Speech, SpokenPrompt
from muster_station.runner.transaction.timekeeping import Pacing, tell_of_jump
from muster_station.store.records.references import Reference
from muster_station.store.records.transactions import Transaction


@dataclass
class TransactionRun:
    agenda: Agenda
    dialogue: Dialogue
    equipment: EquipmentPort
    rig: Rig
    separator: Separator
    claims: Claims
    transaction: Transaction
    person: str | None
    """Whom a stand-in plays. None with a real person."""
    claim: Reference | None
    """None in enrolment, and in a visit's searches."""
    chance: Random
    handset: str = ""
    """The one to enrol on, if the system has handsets."""

    def __post_init__(self) -> None:
        journal, transaction, system = self.agenda.journal, self.transaction, self.rig.plan
        self._journal, self._study, self._system = journal, journal.study, system
        enrolling, verifying = transaction.is_enrolment, system.mode == "verification"
        self._method: Method = "enrol" if enrolling else "verify" if verifying else "identify"
        hidden = journal.plan.procedure.hide_outcome
        self._rules = rules.Rules.of(system, enrolling=enrolling, hide_outcome=hidden)
        self.claimed = self.claim.subject if self.claim else None
        owner = self.claimed if transaction.trial.claims == "source" else transaction.subject
        self._characteristic = self.agenda.characteristic(transaction.instance, owner)
        about = (system, transaction, self.claimed, self._characteristic)
        self._prompts = Prompts(self.dialogue.screens, journal.plan, *about)
        self._speech: Speech | None = None
        valid = self._study.references.valid(transaction.system, transaction.instance)
        self._reference = None if enrolling else self.claim or valid.get(transaction.subject)
        known = self._reference.handle if self._reference else None
        self._handle = (
            self.claims.new_handle(self.handset, typed=system.keyed) if enrolling else known
        )
        keep = journal.plan.data.keep_samples and self.agenda.agreed("keep_samples")
        keep &= owner == transaction.subject  # Nobody's sample goes into another person's file.
        listed = system.identification.candidates
        self._recorder = Recorder(journal, transaction, self._handle, keep, listed)

    def run(self, configuration_id: str) -> None:
        """Leaves the transaction ended, unless it raises. The caller then voids it."""
        journal, dialogue, state = self._journal, self.dialogue, rules.State()
        try:
            journal.place = journal.commit(self._start, configuration_id)
            if self._system.has_words:
                target = self.claimed or self.transaction.subject
                about = (self.equipment, self._system, self.transaction, target)
                self._speech = Speech(journal, dialogue, *about, audible=self.person is None)
                self._speech.train()
            pacing = Pacing(journal, dialogue, self._rules.effort)
            while self._recorder.is_pending:
                if step := self._present(state):
                    is_over = step.verdict is not None
                    is_thanked = bool(step.attempt_end) and not is_over and self._prompts.thank()
                    pacing.after(step, shows_result=is_over or is_thanked)
                    state = step.state
                dialogue.obey()
                if self._recorder.is_pending:
                    with pacing.stopped():
                        self.separator.wait()
        except Exhausted:
            journal.commit(self._run_out, state)

    def _start(self, configuration_id: str) -> Place:
        self._study.transactions.start(
            self.transaction.id,
            configuration_id,
            claimed=self.claimed,
            handle=self._handle,
            reference_id=self._reference.id if self._reference else None,
            characteristic=self._characteristic,
            post=floor.post_of(self._study, self._journal.visit, self.transaction.system),
        )
        return self._recorder.open_attempt(rules.State())

    def _present(self, state: rules.State) -> rules.Transition | None:
        """Take one presentation. None if it was interrupted before anything was presented."""
        spoken, watch = self._spoken(state), self._journal.watch
        if (jump_s := watch.jump_s()) is not None:  # Between presentations, it spoils no time.
            tell_of_jump(self._journal, self.dialogue, jump_s)
            return None
        presented = self._take(state, spoken)
        if presented is None:
            return None
        self.separator.note(presented)
        if (jump_s := watch.jump_s()) is None:
            return self._record(state, rules.within_time(self._rules, state, presented), spoken)
        self._recorder.timed = False
        step = self._record(state, presented, spoken)
        tell_of_jump(self._journal, self.dialogue, jump_s)
        return step

    def _take(self, state: rules.State, spoken: SpokenPrompt) -> Presented | None:
        mailbox, speech = self.dialogue.mailbox, self._speech
        request, stand_in = self._request(state, spoken), self._stand_in()
        self.rig.arm()
        if mailbox.intents:
            self.rig.cancel()
        self._prompts.present(self._rules, state, spoken, afresh=self.separator.is_held)
        with speech.replaying(spoken) if speech else nullcontext():
            presented = self._ask_system(request, stand_in)
        if not (presented.saw_nothing and mailbox.intents):
            return presented
        if presented.failure is not None:
            self._journal.log_failure("cancel_ignored", presented.failure, None)
        if not mailbox.take("not_detected"):
            return None
        answer = replace(presented.answer, clock_start="operator_key")
        return Presented("not_detected", presented.spent_s, 0.0, "detection", answer)

    def _ask_system(self, request: Request, stand_in: StandIn | None) -> Presented:
        try:
            answer = self.rig.take(self._method, request, stand_in)
        except FailedPresentation as broken:
            return failed(broken.so_far, broken.failure)
        if fault := fault_in(answer, self._method, request, self._system.rule):
            return failed(answer, SystemFailure(fault, log=self.rig.log))
        mate = self._handle if self.transaction.trial.is_mated else None
        return judge(answer, self._method, request, self._system, mate)

    def _record(
        self, state: rules.State, presented: Presented, spoken: SpokenPrompt
    ) -> rules.Transition:
        journal, speech, answer = self._journal, self._speech, presented.answer
        step = rules.advance(self._rules, state, presented)
        heard = speech.misheard(spoken, answer.sample) if speech and not presented.failure else None
        if heard is not None:
            presented = presented.flagged("digits_differ")
        if not self.transaction.trial.is_imitated and self.separator.repeats_last(answer.sample):
            presented = presented.flagged(NEAR_IDENTICAL)
        place, write = journal.place, self._recorder.presentation
        journal.place = journal.commit(write, state.presentation, presented, spoken, step)
        journal.last_presented, self.rig.presenting = place, False
        self._prompts.after(presented)
        study, id = self._study, self.transaction.id
        if speech and heard is not None and not speech.stands(spoken, heard):
            void = corrections.void_and_repeat
            journal.commit(void, study, id, "wrong_words", study.station.operator)
        if step.verdict is not None and study.transactions.get(id).was_run:
            self._prompts.conclude(step.verdict, presented)
        return step

    def _run_out(self, state: rules.State) -> None:
        """Attempts that were made stand: dropping failed ones would flatter the system."""
        if any(state.outcomes):
            self._recorder.end(rules.conclude(self._rules, state, "no_samples"))
        else:
            self._study.transactions.end(self.transaction.id, "not_run", "no_samples")

    def _spoken(self, state: rules.State) -> SpokenPrompt:
        if self._speech is None:
            return SpokenPrompt()
        levels = self._system.levels
        index = state.collected % len(levels) if self._method == "enrol" else state.level - 1
        return self._speech.prompt(levels[index], self.chance)

    def _request(self, state: rules.State, spoken: SpokenPrompt) -> Request:
        if self._method == "enrol":
            references: tuple[Enrolled, ...] = (Enrolled(str(self._handle)),)
        elif self.claim is not None and self._method == "verify":
            references = (self.claims.reference(self.claim),)
        else:
            references = self.claims.gallery(
                self._journal.plan, self.agenda.name, self.transaction.instance
            )
        return Request(
            rules.time_left_s(self._rules, state),
            references,
            spoken.utterance,
            spoken.challenge,
            state.collected,
            self._system.enrolment_samples,
        )

    def _stand_in(self) -> StandIn | None:
        if self.person is None:
            return None
        spent: list[str] = []
        if self.rig.corpus_people is not None:
            made = self._study.transactions
            spent = made.spent_samples(self.transaction.subject, self.agenda.name, self.claimed)
        block, seed = self.transaction.block, self.chance.getrandbits(48)
        return StandIn(
            self.person,
            seed,
            tuple(spent),
            block.instance or "",
            self._groups() | dict(block.levels),
            self.transaction.species or "",
        )

    def _groups(self) -> dict[str, str]:
        """The subject's groups, in those fields by which a simulated driver's rates differ."""
        fields = self._journal.plan.crew.fields
        if not (planted := self._system.planted_by & fields.keys()):
            return {}
        known = self._study.subjects.facts(self.transaction.subject, "demographic")
        return {name: fields[name].group_of(known[name]) for name in sorted(planted & known.keys())}
