"""Studies with chosen outcomes, written through the store, the desk and the transaction rules.

A transaction's script lists its presentations: a score, "+" or "-" for a decision without one,
"ok" for an enrolment, or the stage at which nothing usable came. Its last entry repeats.
"""

from dataclasses import dataclass
from itertools import chain, repeat

from muster_analysis.study import analyse
from muster_station.crew import members
from muster_station.desk import corrections, reception
from muster_station.desk.enrolment import standing
from muster_station.ports import Identity
from muster_station.protocol import transaction as rules
from muster_station.protocol.blocks import Block
from muster_station.protocol.presentation import Presented
from muster_station.protocol.trial_kinds import ENROLMENT
from tests.support.studies import open_rehearsal, plan_text

LACKS = "lacks"
_USUAL = {"enrolment": ["ok"], "genuine": [80], "impostor": [10]}


@dataclass(frozen=True)
class Voided:
    """Run as scripted, and then voided. The next script is its repeat's."""

    script: list
    reason: str = "equipment"


def system(**more):
    return {
        "modality": "fingerprint",
        "source": "simulated",
        "matcher": "simulated",
        "threshold": 50,
        "enrolment": {"presentations_per_attempt": 1, "attempts_per_transaction": 2},
        "recognition": {"presentations_per_attempt": 1},
    } | more


def keyed(**more):
    """A closed device, whose own decision counts."""
    usual = system(keyed=True, **more)
    return {key: usual[key] for key in usual if key not in ("source", "matcher", "threshold")}


class Scripted:
    def __init__(self, folder, changes=None, *, systems="a", genuine=1, impostor=1, visits=2):
        later = {"genuine": genuine, "impostor": impostor}
        self.changes = {
            "systems": {name: system() for name in systems},
            "visits": [{}, *(dict(later) for _ in range(visits - 1))],
            "environment": {},
            "crew.pin": False,
        } | (changes or {})
        self.folder, self.firmware, self.serial = folder, "1.0", "1"
        self.study = open_rehearsal(folder, plan_text("simulated", self.changes))
        self.study.crew_is_made_up = True
        self.study.station.sign_in("AB")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.study.close()

    def results(self, **options):
        return analyse(self.folder, **options)

    def amend(self, changes):
        self.changes |= changes
        self.study.set_plan(plan_text("simulated", self.changes), "AB", "A test")

    def register(self, count, **details):
        details = {"demographics": {"age": 40, "gender": "female"}} | details
        return members.register(self.study, [members.Registration(**details)] * count)

    def enrolled(self, count, **details):
        subjects = self.register(count, **details)
        for subject in subjects:
            self.visit(subject)
        return subjects

    def visit(self, subject, *, on=None, target=None, state="finished", stop_after=None, **scripts):
        """Each kind's keyword lists its transactions' scripts, for the system `on` or for all."""
        study = self.study
        with study.atomic():
            visit = reception.check_in(study, subject, anyway=True)
            self.plan = study.plans.plan(visit.plan_id)
            for name in visit.assigned_order:
                left = {kind: list(s) for kind, s in scripts.items() if on in (None, name)}
                for _ in range(stop_after or 1000):
                    if (transaction := self._next(visit, name)) is None:
                        break
                    own = left.get(transaction.kind) or [_USUAL[transaction.kind]]
                    self._run(transaction, own.pop(0), target)
            if state != "open":
                reception.close(study, visit, state)
        return visit

    def _standing(self, subject, name):
        return standing(self.study, subject, name, self.plan.systems[name])

    def _next(self, visit, name):
        made = [t for t in self.study.transactions.in_visit(visit.id) if t.system == name]
        pending = next((t for t in made if t.disposition == "pending"), None)
        unrun = any(t.kind == "enrolment" and t.disposition in ("pending", "not_run") for t in made)
        if made and not unrun and self._standing(visit.subject, name) == "needed":
            add = self.study.transactions.add
            return self.study.transactions.get(add(visit.id, Block(name), ENROLMENT, 0, "extra"))
        return pending

    def _run(self, transaction, script, target):
        study, ledger, name = self.study, self.study.transactions, transaction.system
        if script == LACKS:
            return ledger.end(transaction.id, "undecided", "lacks_characteristic")
        if self._standing(transaction.subject, name) == "failed":
            return ledger.end(transaction.id, "barred", "failed_to_enrol")
        valid, claim = study.references.valid(name), {"handle": transaction.id}
        if transaction.kind != "enrolment":
            owner = transaction.subject
            if transaction.kind == "impostor":
                others = sorted(valid.keys() - {owner}, key=lambda other: (other < owner, other))
                owner = target or others[0]
            found = valid[owner]
            claim = {"claimed": owner, "handle": found.handle, "reference_id": found.id}
        parts = {"source": Identity("Test", "Reader", self.serial, self.firmware)}
        ledger.start(transaction.id, study.station.accept(name, parts).id, **claim)
        self._present(transaction, script.script if isinstance(script, Voided) else script)
        if isinstance(script, Voided):
            corrections.void(study, transaction.id, script.reason)
        return None

    def _present(self, transaction, script):
        ledger, plan = self.study.transactions, self.plan.systems[transaction.system]
        enrolling, hidden = transaction.kind == "enrolment", self.plan.procedure.hide_outcome
        of = rules.Rules.of(plan, enrolling=enrolling, hide_outcome=hidden)
        state, attempt = rules.State(), None
        for entry in chain(script, repeat(script[-1])):
            place = (state.level, state.attempt, state.after_decision)
            attempt = attempt or ledger.start_attempt(transaction.id, *place)
            presented, score = _presented(entry, plan)
            ledger.add_presentation(
                attempt, state.presentation, Presented(presented.outcome), timed=False
            )
            self.study.clock.sleep(1)
            step = rules.advance(of, state, presented)
            if end := step.attempt_end:
                result = rules.AttemptResult(end.outcome, end.reason, end.stage, 1.0, score=score)
                ledger.end_attempt(attempt, result)
                attempt = None
            if verdict := step.verdict:
                break
            state = step.state
        if enrolling and verdict.accepted:
            owner = (transaction.subject, transaction.system, transaction.id)
            self.study.references.add(*owner, 1, None, transaction.id)
        ending = {"accepted": verdict.accepted, "duration_s": verdict.duration_s}
        ledger.end(transaction.id, verdict.disposition, verdict.reason, **ending)


def _presented(entry, plan):
    if not isinstance(entry, str):
        return Presented("match" if plan.rule.matches(entry) else "non_match", 0, 1), entry
    if outcome := {"ok": "enrolled", "+": "match", "-": "non_match"}.get(entry):
        return Presented(outcome, 0, 1), None
    return Presented("not_acquired", 0, 1, entry), None


def counts(rate):
    return rate.errors, rate.trials
