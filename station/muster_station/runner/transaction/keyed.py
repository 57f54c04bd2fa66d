"""A closed device: the operator marks each presentation, and keys what the device shows."""

from collections.abc import Callable
from dataclasses import replace

from muster_station.errors import MusterError, SystemFailure
from muster_station.plan.systems import SystemPlan
from muster_station.ports import Answer, Candidate, Identity, Request, StandIn
from muster_station.protocol.decision import Method
from muster_station.runner.equipment import Taken
from muster_station.runner.session import INTERRUPTED, WAITED, Session
from muster_station.runner.views import Choice, Question, Reply, SubjectView
from muster_station.typed import typed_number

_NO_SAMPLE = Choice("not_acquired", "No usable sample", "F")
_HUNG = Choice("hung", "The device hung", "H")
_OUTCOMES: dict[Method, tuple[Choice, ...]] = {
    "enrol": (Choice("yes", "Enrolled", "A"), Choice("no", "Refused", "R"), _NO_SAMPLE, _HUNG),
    "verify": (Choice("yes", "Accepted", "A"), Choice("no", "Rejected", "R"), _NO_SAMPLE, _HUNG),
    "identify": (
        Choice("yes", "Named someone", "A"),
        Choice("no", "No match", "R"),
        _NO_SAMPLE,
        _HUNG,
    ),
}
_INSTRUCTIONS: dict[Method, str] = {
    "enrol": "Enrol user {handle} on the device",
    "verify": "Enter user {handle} on the device",
    "identify": "Start a search on the device",
}


class _Voided(Exception):
    """Nothing more is asked about a transaction that the operator has voided."""


class KeyedRig:
    corpus_people = None

    def __init__(self, session: Session, plan: SystemPlan) -> None:
        self.plan = plan
        self.presenting = False
        self._session = session

    def open(self) -> dict[str, Identity]:
        return {"system": Identity(model="Operator-keyed device")}

    def arm(self) -> None:
        self.presenting = False

    def take(self, method: Method, request: Request, stand_in: StandIn | None) -> Taken:
        try:
            return self._take(method, request)
        except _Voided:
            return Taken(Answer("not_acquired", "detection"))

    def forget(self, handle: str) -> None:
        title = f"Delete user {handle} from the device"
        detail = "That enrolment is not used. If the device does not list it, just go on."
        question = Question("keyed_forget", title, detail, (Choice("done", "It is gone"),))
        self._session.ask(question, self._session.waiting())

    def close(self) -> None:
        pass

    def trigger(self) -> None:
        pass

    def cancel(self) -> None:
        pass

    def take_incidents(self) -> list[SystemFailure]:
        return []

    def _take(self, method: Method, request: Request) -> Taken:
        session, clock = self._session, self._session.study.clock
        title = _INSTRUCTIONS[method].format(handle=request.references[0].handle)
        shown, step = session.subject_view, session.console.step
        mark = (Choice("presented", "The subject presents now"),)
        asked_s = clock.now_s()
        what = session.console.detail  # Which finger, say.
        question = Question("keyed_presentation", title, what, mark, wait_s=request.timeout_s)
        marked = session.ask_once(question, shown, step=step)
        began_s = clock.now_s()
        if marked in (WAITED, INTERRUPTED):
            return Taken(Answer("not_acquired", "detection", waited_s=began_s - asked_s))
        self.presenting, paused_s = True, session.paused_s
        shown = replace(shown, countdown_s=None)
        question = Question("keyed_outcome", "What does the device show?", title, _OUTCOMES[method])
        keyed = self._ask(question, shown).choice
        timed = Answer(
            "not_acquired",
            waited_s=began_s - asked_s,
            duration_s=clock.now_s() - began_s - (session.paused_s - paused_s),
            clock_start="operator_key",
        )
        if keyed == _HUNG.value:
            return Taken(timed, SystemFailure("The operator saw the device hang.", hung=True))
        if keyed == _NO_SAMPLE.value:
            return Taken(replace(timed, stage="quality"))
        return Taken(self._answer(method, request, timed, keyed == "yes"))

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
            text = self._ask(question, self._session.subject_view).text.strip()
            if not (fault := fault_in(text) or ""):
                return text

    def _ask(self, question: Question, shown: SubjectView) -> Reply:
        session, step = self._session, self._session.console.step
        transactions, id = session.study.transactions, str(session.place.transaction_id)
        while (reply := session.ask_once(question, shown, step=step)) is INTERRUPTED:
            session.obey()
            if transactions.get(id).disposition == "void":
                raise _Voided
        return reply
