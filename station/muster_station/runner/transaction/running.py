"""Runs one transaction: prompt, take, judge, commit, show."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from random import Random

from muster_station.desk import corrections
from muster_station.errors import Exhausted
from muster_station.ports import Enrolled, Request, StandIn
from muster_station.protocol import transaction as rules
from muster_station.protocol.decision import Method
from muster_station.runner.equipment import Equipment, Rig
from muster_station.runner.session import Place, Session
from muster_station.runner.timekeeping import Pacing, tell_of_jump
from muster_station.runner.transaction.claims import Claims
from muster_station.runner.transaction.judging import Judged, judge
from muster_station.runner.transaction.prompts import Prompts
from muster_station.runner.transaction.recording import Recorder
from muster_station.runner.transaction.speech import Line, Speech
from muster_station.store.records.transactions import Transaction


@dataclass(frozen=True)
class Bench:
    """What a transaction is run with."""

    session: Session
    equipment: Equipment
    rig: Rig
    claims: Claims
    configuration_id: str
    characteristic: str | None
    keep_samples: bool
    person: str | None
    """Whom a stand-in plays. None with a real person."""


class TransactionRun:
    """`claimed` is None in enrolment and identification."""

    def __init__(
        self, bench: Bench, transaction: Transaction, claimed: str | None, chance: Random
    ) -> None:
        self._bench, self._transaction, self._claimed = bench, transaction, claimed
        self._session = session = bench.session
        self._study = study = session.study
        self._system = system = bench.rig.plan
        self._chance = chance
        enrolling, verifying = transaction.is_enrolment, system.mode == "verification"
        self._method: Method = "enrol" if enrolling else "verify" if verifying else "identify"
        hidden = session.plan.procedure.hide_outcome
        self._rules = rules.Rules.of(system, enrolling=enrolling, hide_outcome=hidden)
        self._prompts = Prompts(session, system, transaction, claimed, bench.characteristic)
        self._speech: Speech | None = None
        self._reference = study.references.valid(transaction.system).get(
            claimed or transaction.subject
        )
        handle = self._reference.handle if self._reference else None
        if enrolling:
            self._reference, handle = None, bench.claims.new_handle(typed=system.keyed)
        listed = system.identification.candidates
        self._recorder = Recorder(study, transaction, handle, bench.keep_samples, listed)

    def run(self) -> None:
        """Leaves the transaction ended, unless it raises. The caller then voids it."""
        session, state = self._session, rules.State()
        try:
            session.place = session.commit(partial(self._start, state))
            if self._system.has_words:
                self._speech = self._prepare_speech()
                self._speech.train()
            pacing = Pacing(session, self._rules.effort)
            while self._recorder.is_pending:
                if step := self._present(state):
                    pacing.after(step)
                    state = step.state
                session.obey()
        except Exhausted:
            session.commit(partial(self._run_out, state))

    def _start(self, state: rules.State) -> Place:
        self._study.transactions.start(
            self._transaction.id,
            self._bench.configuration_id,
            claimed=self._claimed,
            handle=self._recorder.handle,
            reference_id=self._reference.id if self._reference else None,
            characteristic=self._bench.characteristic,
        )
        return self._recorder.open_attempt(state)

    def _present(self, state: rules.State) -> rules.Step | None:
        """Take one presentation. None if something broke in before anything was presented."""
        line, watch = self._line(state), self._session.watch
        if (jump_s := watch.jump_s()) is not None:  # Between presentations, it spoils no time.
            tell_of_jump(self._session, jump_s)
            return None
        judged = self._take(state, line)
        if judged is None:
            return None
        jump_s = watch.jump_s()
        if jump_s is None:
            presented = rules.within_time(self._rules, state, judged.presented)
            return self._record(state, replace(judged, presented=presented), line)
        self._recorder.timed = False
        step = self._record(state, judged, line)
        tell_of_jump(self._session, jump_s)
        return step

    def _take(self, state: rules.State, line: Line) -> Judged | None:
        session, rig, speech = self._session, self._bench.rig, self._speech
        request, stand_in = self._request(state, line), self._stand_in()
        rig.arm()
        if session.interrupted:
            rig.cancel()
        self._prompts.present(self._rules, state, line, silent=bool(speech and speech.replays))
        with speech.replaying(line) if speech else nullcontext():
            taken = rig.take(self._method, request, stand_in)
        mate = self._recorder.handle if self._transaction.trial.claims == "self" else None
        judged = judge(taken, self._method, request, self._system, mate)
        if not (judged.saw_nothing and session.interrupted):
            return judged
        if judged.failure is not None:
            session.log("cancel_ignored", f"{judged.failure}\n{judged.failure.log}")
        if not session.take("not_detected"):
            return None
        missed = rules.Presented("not_detected", judged.presented.spent_s, 0.0, "detection")
        return Judged(missed, replace(judged.answer, clock_start="operator_key"))

    def _record(self, state: rules.State, judged: Judged, line: Line) -> rules.Step:
        session, speech, answer = self._session, self._speech, judged.answer
        step = rules.advance(self._rules, state, judged.presented)
        heard = speech.misheard(line, answer.sample) if speech and not judged.failure else None
        if heard is not None:
            judged = replace(judged, answer=replace(answer, flags=("digits_differ", *answer.flags)))
        place = session.place
        write = partial(self._recorder.presentation, place, state.presentation, judged, line, step)
        session.place, session.last_presented = session.commit(write), place
        self._prompts.after(judged.presented)
        if speech and heard is not None and not speech.stands(line, heard):
            void = (self._study, self._transaction.id, "wrong_words", self._study.station.operator)
            session.commit(partial(corrections.void_and_repeat, *void))
        if step.verdict is not None and self._study.transactions.get(self._transaction.id).was_run:
            self._prompts.conclude(step.verdict, judged.presented)
        return step

    def _run_out(self, state: rules.State) -> None:
        """Attempts that were made stand: dropping failed ones would flatter the system."""
        if any(state.outcomes):
            self._recorder.end(rules.conclude(self._rules, state, "no_samples"))
        else:
            self._study.transactions.end(self._transaction.id, "not_run", "no_samples")

    def _line(self, state: rules.State) -> Line:
        if self._speech is None:
            return Line()
        levels = self._system.levels
        index = state.collected % len(levels) if self._method == "enrol" else state.level - 1
        return self._speech.line(levels[index], self._chance)

    def _request(self, state: rules.State, line: Line) -> Request:
        claims, name = self._bench.claims, self._transaction.system
        if self._method == "enrol":
            references: tuple[Enrolled, ...] = (Enrolled(str(self._recorder.handle)),)
        elif self._claimed is not None:
            references = (claims.reference(name, self._claimed),)
        else:
            references = claims.gallery(self._session.plan, name)
        return Request(
            rules.time_left_s(self._rules, state),
            references,
            line.utterance,
            line.challenge,
            state.collected,
            self._system.enrolment.samples * len(self._system.levels),
        )

    def _stand_in(self) -> StandIn | None:
        transaction, person = self._transaction, self._bench.person
        if person is None:
            return None
        spent: list[str] = []
        if self._bench.rig.corpus_people is not None:
            made = self._study.transactions
            spent = made.spent_samples(transaction.subject, transaction.system, self._claimed)
        return StandIn(person, self._chance.getrandbits(48), tuple(spent))

    def _prepare_speech(self) -> Speech:
        bench = self._bench
        arguments = (self._system, self._transaction, self._claimed)
        return Speech(self._session, bench.equipment, *arguments, audible=bench.person is None)
