"""A closed device: the operator marks each presentation, and keys what the device shows."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from muster_station.errors import MusterError, SystemFailure
from muster_station.plan.systems import SystemPlan
from muster_station.ports import Answer, Candidate, Identity, Request, StandIn
from muster_station.protocol.decision import Method
from muster_station.runner.dialogue import Dialogue
from muster_station.runner.equipment import FailedPresentation
from muster_station.runner.journal import Journal
from muster_station.runner.mailbox import INTERRUPTED, WAITED
from muster_station.runner.views import Choice, Question, Reply, SubjectView
from muster_station.typed import typed_number

_NO_SAMPLE = Choice("not_acquired", "No usable sample", "F")
_HUNG = Choice("hung", "The device hung", "H")
_WORDS: dict[Method, tuple[str, str, str]] = {
    "enrol": ("Enrol user {handle} on the device", "Enrolled", "Refused"),
    "verify": ("Enter user {handle} on the device", "Accepted", "Rejected"),
    "identify": ("Start a search on the device", "Named someone", "No match"),
}
"""The operator's instruction, and the labels for yes and for no."""


class _Voided(Exception):
    """Nothing more is asked about a transaction that the operator has voided."""


class KeyedRig:
    log = ""

    def __init__(self, journal: Journal, dialogue: Dialogue, plan: SystemPlan) -> None:
        self.plan, self.presenting = plan, False
        self.corpus_people: Sequence[str] | None = None
        self._journal, self._dialogue, self._screens = journal, dialogue, dialogue.screens

    def open(self) -> dict[str, Identity]:
        return {"system": Identity(model="Operator-keyed device")}

    def arm(self) -> None:
        self.presenting = False

    def take(self, method: Method, request: Request, stand_in: StandIn | None) -> Answer:
        try:
            return self._take(method, request)
        except _Voided:
            return Answer("not_acquired", "detection")

    def forget(self, handle: str) -> None:
        title = f"Delete user {handle} from the device"
        detail = "That enrolment is not used. If the device does not list it, just go on."
        question = Question("keyed_forget", title, detail, (Choice("done", "It is gone"),))
        self._dialogue.ask(question)

    def close(self) -> None:
        pass

    def is_parted(self) -> bool | None:
        return None

    def trigger(self) -> None:
        pass

    def cancel(self) -> None:
        pass

    def take_incidents(self) -> list[SystemFailure]:
        return []

    def _take(self, method: Method, request: Request) -> Answer:
        dialogue, screens, clock = self._dialogue, self._screens, self._journal.study.clock
        instruction, yes, no = _WORDS[method]
        title = instruction.format(handle=request.references[0].handle)
        shown, step = screens.subject, screens.console.step
        mark = (Choice("presented", "The subject presents now"),)
        asked_s = clock.now_s()
        what = screens.console.detail  # Which finger, say.
        question = Question("keyed_presentation", title, what, mark, wait_s=request.timeout_s)
        marked = screens.pose(question, shown, step=step)
        began_s = clock.now_s()
        if marked in (WAITED, INTERRUPTED):
            return Answer("not_acquired", "detection", waited_s=began_s - asked_s)
        self.presenting, paused_s = True, dialogue.paused_s
        shown = replace(shown, countdown_s=None)
        outcomes = (Choice("yes", yes, "A"), Choice("no", no, "R"), _NO_SAMPLE, _HUNG)
        question = Question("keyed_outcome", "What does the device show?", title, outcomes)
        keyed = self._ask(question, shown).choice
        timed = Answer(
            "not_acquired",
            waited_s=began_s - asked_s,
            duration_s=clock.now_s() - began_s - (dialogue.paused_s - paused_s),
            clock_start="operator_key",
        )
        if keyed == _HUNG.value:
            failure = SystemFailure("The operator saw the device hang.", hung=True)
            raise FailedPresentation(failure, timed)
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

    def _ask(self, question: Question, shown: SubjectView) -> Reply:
        journal, step = self._journal, self._screens.console.step
        transactions, id = journal.study.transactions, str(journal.place.transaction_id)
        while (reply := self._screens.pose(question, shown, step=step)) is INTERRUPTED:
            self._dialogue.obey()
            if transactions.get(id).disposition == "void":
                raise _Voided
        return reply
