"""Putting the record right. Every correction is a new row, with its author and reason."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from muster_station.crew import members
from muster_station.desk.enrolment import standing
from muster_station.errors import MusterError
from muster_station.plan.systems import SystemPlan
from muster_station.protocol import transaction as rules
from muster_station.store.erasure import erasure
from muster_station.store.records import retention, tombstones
from muster_station.store.records.events import EventKind
from muster_station.store.records.records import Records
from muster_station.store.records.subjects import Relation as Relation
from muster_station.store.records.transactions import Attempt, Transaction
from muster_station.store.records.visits import Visit
from muster_station.store.study import Study
from muster_station.store.vault import pairing

VOID_REASONS = {
    "wrong_prompt": "The operator gave a wrong instruction",
    "wrong_subject": "The wrong person was at the device",
    "equipment": "The lab's equipment or power failed",
    "interruption": "Something outside the test interrupted it",
    "lockout": "The protocol caused the device to lock out",
    "operator_slip": "The operator pressed a wrong key",
}
"""The reasons that an operator may give. A rejection is never one of them."""
DETECTED = "attack_detected"


def void(study: Study, transaction_id: str, reason: str, note: str = "") -> None:
    """The operator voids a transaction, for one of the listed reasons."""
    if reason not in VOID_REASONS:
        raise MusterError(f"A void needs one of the listed reasons: {', '.join(VOID_REASONS)}.")
    transaction = study.transactions.get(transaction_id)
    if transaction.started_at is None and not transaction.was_run:
        raise MusterError("That transaction has not been run, so there is nothing to void.")
    sign_void(study, transaction, reason, note)


def sign_void(study: Study, transaction: Transaction, reason: str, note: str) -> bool:
    """Void it in the operator's name. False if it was void already."""
    with study.atomic():
        if voided := void_and_repeat(study, transaction.id, reason, study.station.operator):
            _log(study, transaction, "void", note)
        return voided


def void_and_repeat(study: Records, id: str, reason: str, author: str | None = None) -> bool:
    """Keep the transaction as void, and plan its repeat. False if it was void already.

    A reference that it made goes with it, and so does a failure to enrol that rested on it. In a
    closed visit the repeat is not run, unless the visit is reopened.
    """
    with study.atomic():
        transaction = study.transactions.get(id)
        if transaction.disposition == "void":
            return False
        study.transactions.end(id, "void", reason, author=author)
        repeat = study.transactions.repeat(id)
        if not _in_open_visit(study, transaction):
            study.transactions.end(repeat, "not_run", "visit_closed")
        for reference in study.references.made_in(id):
            if transaction.kind == "enrolment":
                _revoke(study, reference.subject, reference.handle, reason, author)
            study.references.void(reference.id, reason, author)
        if transaction.kind == "enrolment" and transaction.counts and transaction.was_run:
            _lift_bar(study, transaction, author)
        return True


def re_enrol(
    study: Study, subject: str, system: str, note: str, instance: str | None = None
) -> None:
    """The reference is of the wrong finger or person: void it, and every comparison with it.

    The subject is enrolled afresh at the system's next turn. The old reference is kept.
    """
    reference = study.references.valid(system, instance).get(subject)
    if reference is None:
        of = f" of the {instance}" if instance else ""
        raise MusterError(f"{subject} has no reference{of} on {system}.")
    with study.atomic():
        study.note("re_enrolment", _required(note), subject=subject, system=system)
        _revoke(study, subject, reference.handle, "wrong_reference", study.station.operator)


def correct_attempt(
    study: Study, transaction_id: str, attempt_id: str, outcome: str, score: float | None, note: str
) -> None:
    """Correct what was keyed for a closed device, and the transaction's verdict with it."""
    transaction = study.transactions.get(transaction_id)
    system = _system_of(study, transaction)
    if not system.keyed or system.mode != "verification" or transaction.kind == "enrolment":
        raise MusterError("Only a keyed verification can be corrected. Void this one instead.")
    if not transaction.was_run or outcome not in ("match", "non_match", "not_acquired", DETECTED):
        raise MusterError("Only a finished attempt can be corrected, and only to another outcome.")
    detected, outcome = outcome == DETECTED, rules.as_outcome(outcome)
    score = None if outcome == "not_acquired" else score
    if score is not None and (fault := system.rule.fault_in(score)):
        raise MusterError(fault)
    matched = outcome == "match"
    if score is not None and system.threshold is not None and system.rule.matches(score) != matched:
        raise MusterError(
            f"At the threshold {system.threshold:g}, that score has the other outcome."
        )
    author, ledger = study.station.operator, study.transactions
    before = ledger.attempts(transaction_id)
    (attempt,) = [made for made in before if made.id == attempt_id]
    result = replace(
        attempt.result,
        outcome=outcome,
        reason="corrected",
        score=score,
        stage="attack_check" if detected else "detection" if outcome == "not_acquired" else None,
        attack_detected=detected or None,
        system_accepted=None if outcome == "not_acquired" else matched,
    )
    with study.atomic():
        _log(study, transaction, "correction", _required(note), attempt_id)
        ledger.end_attempt(attempt_id, result, author)
        after = ledger.attempts(transaction_id)
        verdict = _verdict(rules.Rules.of(system, enrolling=False), after)
        # The duration ran to the decision as keyed. If that has moved, it is unknown.
        moved = [made.after_decision for made in before] != [made.after_decision for made in after]
        ledger.end(
            transaction_id,
            verdict.disposition,
            "corrected",
            accepted=verdict.accepted,
            duration_s=None if moved else transaction.duration_s,
            author=author,
        )


def reassign(study: Study, visit_id: str, subject: str, evidence: str) -> None:
    """The visit was really `subject`'s. Its transactions are relabelled by who was claimed."""
    relabel(study, visit_id, subject, evidence)
    erasure.delete_due_samples(study)  # The samples' real owner may have refused to have any kept.


def relabel(
    study: Study, visit_id: str, subject: str, evidence: str, *, swap: bool = False
) -> None:
    """The commit of `reassign`. With `swap`, each of the two came to the other's visit."""
    visit = study.visits.get(visit_id)
    if visit.is_session:
        raise MusterError("A session of attacks cannot be reassigned. Void its transactions.")
    if subject not in study.subjects.all() or subject == visit.subject:
        raise MusterError(f"{subject} is not another subject of this study.")
    theirs = [held for held in study.visits.of(subject) if held.number == visit.number]
    if theirs and not swap:
        raise MusterError(
            f"{subject} has had visit {visit.number}. Void the transactions instead, or if the two "
            "swapped, say so on the Review page."
        )
    if swap and (not theirs or theirs[0].state == "open"):
        raise MusterError(f"{subject} has no closed visit {visit.number} to swap it with.")
    moves = [(visit, subject), *((held, visit.subject) for held in theirs)]
    for wrong, holder in moves:
        _check_can_relabel(study, wrong)
        for each in (wrong.subject, holder):
            pairing.check_subject(study, study.vault, each)
    files = study.vault.files
    with study.atomic():
        for wrong, holder in moves:
            study.note("reassignment", _required(evidence), visit_id=wrong.id)
            before = study.transactions.kept_samples(holder)
            study.visits.assign(wrong.id, holder, "wrong_subject")
            follow_reassignment(study, wrong.id)
            moved = study.transactions.kept_samples(holder) - before
            files.put(holder, [item for _, item in files.whole(wrong.subject, moved)])
        study.station.remember(pairing.SWEEP_DUE, True)


def _check_can_relabel(study: Records, visit: Visit) -> None:
    study.check_not_running()
    made = [t for t in study.transactions.in_visit(visit.id) if t.disposition != "void"]
    systems = study.plans.plan(visit.plan_id).systems
    if any(t.was_run and (t.kind == "enrolment" or t.claimed is None) for t in made) or any(
        system.mode == "open_set" for system in systems.values()
    ):
        raise MusterError("An enrolment or a search cannot be relabelled. Void it instead.")


def follow_reassignment(study: Records, visit_id: str) -> None:
    """Undo whatever assumed that the badge's holder attended the visit."""
    author = study.station.operator
    retention.give_up(study, _refused(study, study.visits.get(visit_id).subject, visit_id))
    for transaction in study.transactions.in_visit(visit_id):
        for adapted in study.references.made_in(transaction.id):
            study.references.void(adapted.id, "wrong_subject", author)
        if transaction.disposition == "barred":  # By the wrong person's failure to enrol.
            _make_owed(study, transaction, author)
    _void_own_claims(study)


def relate(study: Records, subject: str, other: str, relation: Relation) -> None:
    """Record twins or relatives, or that two registrations are one person.

    For one person the registration that came to a visit first stands, or else the earlier one, and
    trials between the two are void.
    """
    subjects = study.subjects
    known = subjects.registered() if relation == "distinct" else subjects.all()
    if subject == other or not {subject, other} <= set(known):
        raise MusterError("Choose two different subjects of this study.")
    first, second = sorted((subject, other), key=partial(_seniority, study))
    with study.atomic():
        subjects.link(second, first, relation)
        if relation == "same":
            study.check_not_running(second)
            for third in subjects.relatives(second):
                if third != first and subjects.original_of(third) == second:
                    subjects.link(third, second, "distinct")
                    subjects.link(third, first, "same")
            _void_own_claims(study)


def straighten_links(study: Records) -> None:
    """After a merge: of one person's registrations one stands, and all others point to that one.

    Stations that linked them separately may have left a chain, a fork or a ring.
    """
    subjects = study.subjects
    for subject in sorted({second for second, _ in subjects.duplicates()}):
        person = tombstones.registrations(study, subject)
        pairs = [pair for pair in subjects.duplicates() if pair[0] in person]
        if len({first for _, first in pairs}) > 1:
            first = min(person, key=partial(_seniority, study))
            for second, other in pairs:
                subjects.link(second, other, "distinct")
            for second in (other for other in person if other != first):
                subjects.link(second, first, "same")


def register_related(study: Study, typed: members.Registration, kin: Mapping[str, Relation]) -> str:
    """Register someone, with their relation to each registration that resembles theirs."""
    with study.atomic():
        (subject,) = members.register(study, [typed])
        for other, relation in kin.items():
            relate(study, subject, other, relation)
    return subject


def change_consent(study: Study, subject: str, answers: Mapping[str, bool | None]) -> None:
    """Record a refusal at the desk. Samples that may no longer be kept are deleted at once."""
    with study.atomic():
        if False in answers.values():  # A transaction in flight would still keep its sample.
            study.check_not_running(subject)
        members.record_consent(study, subject, study.plan, answers)
    if False in map(answers.get, ("keep_samples", "artefacts", "photograph")):
        erasure.delete_due_samples(study)


def _refused(study: Records, subject: str, visit_id: str) -> list[str]:
    """The visit's transactions on modalities that the subject has refused."""
    agreed = members.consents(study, subject, study.plan)
    made = study.transactions.in_visit(visit_id)
    return [t.id for t in made if agreed.get(_system_of(study, t).modality) is False]


def _seniority(study: Records, subject: str) -> tuple[bool, str]:
    came = [visit.id for visit in study.visits.of(subject) if visit.checked_in_at]
    return not came, min(came, default=None) or study.subjects.record_id(subject)


def _void_own_claims(study: Records) -> None:
    for id in study.transactions.against_oneself():
        void_and_repeat(study, id, "same_person", study.station.operator)


def _lift_bar(study: Records, void: Transaction, author: str | None) -> None:
    subject, name = void.subject, void.system
    if void.reason == "lacks_characteristic":
        study.subjects.set_facts(subject, "characteristic", {name: None})
    if standing(study, subject, name, _system_of(study, void), void.instance) != "failed":
        for transaction in study.transactions.of(subject):
            is_same = (transaction.system, transaction.instance) == (name, void.instance)
            if is_same and transaction.disposition == "barred":
                _make_owed(study, transaction, author)


def _make_owed(study: Records, transaction: Transaction, author: str | None) -> None:
    if _in_open_visit(study, transaction):
        study.transactions.end(transaction.id, "pending", "reopened", author=author)
    else:
        reason = "absent" if transaction.reason == "absent" else "visit_closed"
        study.transactions.end(transaction.id, "not_run", reason, author=author)


def _in_open_visit(study: Records, transaction: Transaction) -> bool:
    return study.visits.get(transaction.visit_id).state == "open"


def _system_of(study: Records, transaction: Transaction) -> SystemPlan:
    plan = study.plans.plan(study.visits.get(transaction.visit_id).plan_id)
    return plan.systems[transaction.system]


def _revoke(study: Records, subject: str, handle: str, reason: str, author: str | None) -> None:
    versions = [known for known in study.references.of(subject) if known.handle == handle]
    for version in versions:
        study.references.void(version.id, reason, author)
    for used in (*study.transactions.claiming(subject), *study.transactions.of(subject)):
        if used.handle == handle and used.kind != "enrolment":
            void_and_repeat(study, used.id, "reference_void", author)


def _verdict(of: rules.Rules, attempts: list[Attempt]) -> rules.TransactionResult:
    outcomes = tuple(
        tuple(rules.as_outcome(a.result.outcome) for a in attempts if a.level == level)
        for level in range(1, of.levels + 1)
    )
    detected = any(a.result.attack_detected and not a.after_decision for a in attempts)
    return rules.conclude(of, rules.State(outcomes=outcomes, detected=detected), "corrected")


def _required(note: str) -> str:
    if not note.strip():
        raise MusterError("Say why: a correction needs a reason.")
    return note


def _log(
    study: Study, of: Transaction, kind: EventKind, note: str, attempt_id: str | None = None
) -> None:
    study.note(
        kind,
        note,
        visit_id=of.visit_id,
        transaction_id=of.id,
        attempt_id=attempt_id,
        system=of.system,
    )
