"""A closed device: the operator marks each presentation, and keys what the device shows.

Where a monitor reads an outcome from the device, that key is not needed.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from muster_station.desk import corrections
from muster_station.errors import EquipmentFault, MusterError, SystemFailure
from muster_station.plan.systems import SystemPlan
from muster_station.ports import Answer, Candidate, Identity, Request, StandIn
from muster_station.ports.monitor import Decision, Monitor
from muster_station.protocol.decision import Method
from muster_station.protocol.handsets import handset_of
from muster_station.protocol.presentation import (
    KEYED_BY_OPERATOR,
    NAMED_ANOTHER_USER,
    READ_FROM_DEVICE,
)
from muster_station.runner.attending.amends import LastKey
from muster_station.runner.attending.dialogue import Dialogue
from muster_station.runner.attending.mailbox import INTERRUPTED, WAITED
from muster_station.runner.attending.views import Choice, Question, Reply, StepView, SubjectView
from muster_station.runner.equipment import FailedPresentation
from muster_station.runner.journal import Journal
from muster_station.runner.transaction.listening import Listener
from muster_station.typed import typed_number

_NO_SAMPLE = Choice("not_acquired", "No usable sample", "F")
_DETECTED = Choice("attack_detected", "Attack detected", "D")
_HUNG = Choice("hung", "The device hung", "H")
_WORDS: dict[Method, tuple[str, str, str]] = {
    "enrol": ("Enrol user {handle} on the device", "Enrolled", "Refused"),
    "verify": ("Enter user {handle} on the device", "Accepted", "Rejected"),
    "identify": ("Start a search on the device", "Named someone", "No match"),
}
"""The operator's instruction, and the labels for yes and for no."""
_ON_HANDSET = {"enrol": "Enrol the subject on handset {}", "verify": "Hand over handset {}, locked"}


class _Voided(Exception):
    """Nothing more is asked about a transaction that the operator has voided."""


class _Unmarked(Exception):
    """The operator has undone the mark: the subject had not presented yet."""


def _unmark() -> None:
    raise _Unmarked


def open_keyed(monitors: Mapping[str, Monitor]) -> dict[str, Identity]:
    """The parts of a keyed system. Each device that has a monitor says what it is."""
    parts = {f"handset {name}" if name else "device": m.open() for name, m in monitors.items()}
    return parts or {"system": Identity(model="Operator-keyed device")}


class KeyedRig:
    log = ""

    def __init__(
        self,
        journal: Journal,
        dialogue: Dialogue,
        plan: SystemPlan,
        monitors: Mapping[str, Monitor],
    ) -> None:
        self.plan, self.presenting = plan, False
        self.corpus_people: Sequence[str] | None = None
        self._journal, self._dialogue, self._screens = journal, dialogue, dialogue.screens
        self._monitors = monitors
        self._listeners = {
            name: Listener(journal, dialogue, m, plan.report_s) for name, m in monitors.items()
        }
        self._transaction_id = ""
        self._answers: list[Answer] = []
        """Those of this transaction so far."""
        self._rekeyed: list[Answer] = []
        """Those that it takes over from the void transaction that it repeats."""

    def open(self) -> dict[str, Identity]:
        return open_keyed(self._monitors)

    def arm(self) -> None:
        self.presenting = False

    def take(self, method: Method, request: Request, stand_in: StandIn | None) -> Answer:
        if (id := str(self._journal.place.transaction_id)) != self._transaction_id:
            void = self._journal.study.transactions.get(id).repeats or ""
            references, answers = self._dialogue.rekeyed.pop(void, ((), []))
            self._transaction_id, self._answers = id, []
            self._rekeyed = answers if references == request.references else []
        answer = self._rekeyed.pop(0) if self._rekeyed else self._take_marked(method, request)
        waiting = {intent.kind for intent in self._dialogue.mailbox.intents}
        if answer.stage != "detection" or not waiting or "not_detected" in waiting:
            self._answers.append(answer)  # An interrupted wait is no presentation.
        return answer

    def forget(self, handle: str) -> None:
        title = f"Delete user {handle} from the device"
        detail = "That enrolment is not used. If the device does not list it, just go on."
        question = Question("keyed_forget", title, detail, (Choice("done", "It is gone"),))
        self._dialogue.ask(question)

    def close(self) -> None:
        for monitor in self._monitors.values():
            monitor.close()

    def is_parted(self) -> bool | None:
        return None

    def trigger(self) -> None:
        pass

    def cancel(self) -> None:
        pass

    def take_incidents(self) -> list[SystemFailure]:
        return []

    def _take_marked(self, method: Method, request: Request) -> Answer:
        console = self._screens.console  # Its detail says which finger, say.
        prompt = self._screens.subject, console.step, console.detail
        while True:
            try:
                return self._take(method, request, *prompt)
            except _Voided:
                return Answer("not_acquired", "detection")
            except _Unmarked:
                self.presenting = False

    def _take(
        self, method: Method, request: Request, shown: SubjectView, step: StepView | None, what: str
    ) -> Answer:
        dialogue, screens, clock = self._dialogue, self._screens, self._screens.stamps
        instruction = _WORDS[method][0]
        handle = request.references[0].handle
        handset = handset_of(handle)
        title = (_ON_HANDSET[method] if handset else instruction).format(handset, handle=handle)
        if listener := None if method == "enrol" else self._listeners.get(handset):
            listener.prompt(method, request)
        is_attack = self._journal.study.transactions.get(self._transaction_id).artefact
        label = "It is presented now" if is_attack else "The subject presents now"
        mark = (Choice("presented", label),)
        question = Question("keyed_presentation", title, what, mark, wait_s=request.timeout_s)
        marked = screens.pose(question, shown, step=step)
        asked_s, began_s = screens.shown_s, clock.now_s()
        if marked in (WAITED, INTERRUPTED):
            waited_s = min(max(began_s - asked_s, 0.0), request.timeout_s)
            return Answer("not_acquired", "detection", waited_s=waited_s)
        self.presenting, paused_s = True, dialogue.paused_s
        shown = replace(shown, countdown_s=None)
        outcomes = (*self._outcomes(method), _HUNG)
        question = Question("keyed_outcome", "What does the device show?", title, outcomes)
        dialogue.last_key = LastKey(mark[0].label, _unmark)
        try:
            ask = partial(self._ask, question, shown)
            keyed = listener.await_outcome(ask) if listener else ask().choice
        finally:
            dialogue.last_key = None
        timed = Answer(
            "not_acquired",
            waited_s=max(began_s - asked_s, 0.0),
            duration_s=max(clock.now_s() - began_s - (dialogue.paused_s - paused_s), 0.0),
            clock_start="operator_key",
            flags=(KEYED_BY_OPERATOR,) if self._monitors else (),
        )
        if listener and keyed != _HUNG.value and (decision := listener.last_word()):
            timed = replace(timed, duration_s=max(listener.decided_s - began_s, 0.0))
            return self._read(method, handle, timed, decision)
        label = next(outcome.label for outcome in outcomes if outcome.value == keyed)
        undo = partial(self._key_again, self._transaction_id, [*self._answers], method, request)
        effect = "The enrolment is repeated." if method == "enrol" else "You key it again."
        last_key = LastKey(label, partial(undo, timed), effect)
        if keyed == _HUNG.value:
            dialogue.last_key = last_key
            failure = SystemFailure("The operator saw the device hang.", hung=True)
            raise FailedPresentation(failure, timed)
        answer = self._keyed(method, request, timed, keyed)
        if answer.outcome == "enrolled" and handset in self._monitors:
            self._check_enrolled(handset)
        dialogue.last_key = last_key
        return answer

    def _read(self, method: Method, claimed: str, timed: Answer, decision: Decision) -> Answer:
        answer = replace(timed, outcome="compared", flags=(READ_FROM_DEVICE,))
        if method == "identify":
            named = (Candidate(str(decision.user), self._score()),) if decision.accepted else ()
            return replace(answer, candidates=named)
        if decision.accepted and decision.user not in (None, claimed):
            return replace(answer, accepted=False, flags=(READ_FROM_DEVICE, NAMED_ANOTHER_USER))
        return replace(answer, accepted=decision.accepted, score=self._score())

    def _check_enrolled(self, handset: str) -> None:
        if (count := self._monitors[handset].enrolments()) not in (None, 1):
            raise EquipmentFault(
                f"Handset {handset} reports {count} enrolments, and not one. Check that the "
                "subject used that handset, and that the plan's serial numbers are in order."
            )

    def _key_again(
        self, id: str, earlier: list[Answer], method: Method, request: Request, timed: Answer
    ) -> None:
        """Void the transaction. Its repeat takes over what was presented, with the last outcome
        keyed afresh, and goes on from there. So no presentation is dropped, or made twice."""
        journal, dialogue = self._journal, self._dialogue
        if method != "enrol":  # A repeated enrolment has a new user number.
            outcomes = self._outcomes(method)
            question = Question("keyed_outcome", "What did the device really show?", "", outcomes)
            try:
                answer = self._keyed(method, request, timed, dialogue.ask(question).choice)
                dialogue.rekeyed[id] = request.references, [*earlier, answer]
            except _Voided:
                pass
        made = journal.study.transactions.get(id)
        journal.commit(corrections.sign_void, journal.study, made, "operator_slip", "")

    def _outcomes(self, method: Method) -> tuple[Choice, ...]:
        _, yes, no = _WORDS[method]
        detected = (_DETECTED,) if self._journal.plan.attacks.species else ()
        return Choice("yes", yes, "A"), Choice("no", no, "R"), *detected, _NO_SAMPLE

    def _keyed(self, method: Method, request: Request, timed: Answer, keyed: str) -> Answer:
        if keyed == _DETECTED.value:
            return replace(timed, attack_detected=True)
        if keyed == _NO_SAMPLE.value:
            return replace(timed, stage="quality")
        return self._answer(method, request, timed, keyed == "yes")

    def _answer(self, method: Method, request: Request, timed: Answer, yes: bool) -> Answer:
        if method == "enrol":
            last = request.collected + 1 >= request.needed
            return replace(
                timed, outcome="refused" if not yes else "enrolled" if last else "acquired"
            )
        if method == "verify":
            return replace(timed, outcome="compared", accepted=yes, score=self._score())
        if not yes:
            return replace(timed, outcome="compared")
        handles = {enrolled.handle for enrolled in request.references}
        handle = self._typed(
            "User number shown",
            lambda text: None if text in handles else "No such user is enrolled.",
        )
        return replace(timed, outcome="compared", candidates=(Candidate(handle, self._score()),))

    def _score(self) -> float | None:
        if self.plan.scores == "none":
            return None
        return typed_number(self._typed("Score shown", self._fault_in_score))

    def _fault_in_score(self, text: str) -> str | None:
        try:
            score = typed_number(text)
        except MusterError as error:
            return str(error)
        if score is None:
            return None if self.plan.threshold is None else "Type the score as a number."
        return self.plan.rule.fault_in(score)

    def _typed(self, label: str, fault_in: Callable[[str], str | None]) -> str:
        fault = ""
        while True:
            save = (Choice("save", "Save", "Return"),)
            question = Question(
                "keyed_entry", f"Type the {label.lower()}", fault, save, entry=label
            )
            text = self._ask(question, self._screens.subject).text.strip()
            if not (fault := fault_in(text) or ""):
                return text

    def _ask(
        self, question: Question, shown: SubjectView, until: Callable[[], bool] | None = None
    ) -> Reply:
        journal, step = self._journal, self._screens.console.step
        transactions, id = journal.study.transactions, self._transaction_id
        while (reply := self._screens.pose(question, shown, until, step=step)) is INTERRUPTED:
            self._dialogue.obey()
            if transactions.get(id).disposition == "void":
                raise _Voided
        return reply
