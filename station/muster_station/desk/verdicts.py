"""Carries out a verdict of the review through the desk's corrections, all or nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from muster_station.desk import corrections
from muster_station.errors import MusterError
from muster_station.store.erasure import erasure
from muster_station.store.records import reviews
from muster_station.store.records.reviews import Review
from muster_station.store.records.reviews import Verdict as Verdict
from muster_station.store.records.subjects import Relation
from muster_station.store.records.transactions import Transaction
from muster_station.store.study import Study

VERDICTS: dict[Verdict, str] = {
    "sound": "Sound",
    "void": "Void",
    "reassign": "Reassign",
    "link": "Link",
    "re_enrol": "Re-enrol",
}
REASONS: dict[Verdict, dict[str, str]] = {
    "sound": {
        "as_recorded": "The samples show what is on record",
        "poor_sample": "The sample is poor, but nothing is mislabelled",
        "cannot_tell": "Nothing shows that the record is wrong",
    },
    "void": {
        "wrong_subject": corrections.VOID_REASONS["wrong_subject"],
        "wrong_characteristic": "Another finger, hand or eye was presented",
        "empty_sample": "The sample is empty through the lab's fault",
        "repeated_sample": "The sample repeats another",
    },
    "reassign": {
        "samples": "The samples show who it was",
        "records": "Other records show it, such as a sign-in sheet",
    },
    "link": {
        "same": "They are one person",
        "twin": "They are twins",
        "relative": "They are relatives",
    },
    "re_enrol": {
        "wrong_subject": "The reference is of another person",
        "wrong_characteristic": "The reference is of another finger, hand or eye",
        "empty_sample": "The reference is empty through the lab's fault",
    },
}
"""A low score is never one of them, and neither is a poor sample of the right person."""
_RELATIONS: dict[str, Relation] = {"same": "same", "twin": "twin", "relative": "relative"}


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    reason: str
    """One of the verdict's `REASONS`."""
    note: str = ""
    whole: bool = False
    """Void the whole visit, re-enrol on every system, or exchange the two subjects' visits."""
    other: str = ""
    """Who really came, who is linked, or whose reference is wrong."""
    origin: str = "error"
    blind: bool = False
    """These two are recorded as in `Review`."""

    @property
    def why(self) -> str:
        return f"{REASONS[self.verdict][self.reason]}. {self.note}".strip()


def give(study: Study, transaction_id: str, ruling: Ruling) -> None:
    _check(ruling)
    made = study.transactions.get(transaction_id)
    if study.visits.get(made.visit_id).state == "open" and ruling.verdict != "sound":
        raise MusterError(f"Visit {made.visit} of {made.subject} is still open. Close it first.")
    with study.atomic():
        before, others = study.ledger.additions.total(), _other_visits(study, made, ruling)
        _ACTIONS[ruling.verdict](study, made, ruling)
        rows = study.ledger.additions.total() - before
        _record(study, ruling, made.id, rows, made.visit_id)
        for visit_id in others:
            rows = study.ledger.additions.total() - before
            _record(study, replace(ruling, note=""), made.id, rows, visit_id)
    if ruling.verdict == "reassign":
        erasure.delete_due_samples(study)


def give_on_corpus(study: Study, marks: Sequence[str], ruling: Ruling) -> None:
    """A void file is left out of later offline runs. The corpus itself is never changed."""
    _check(ruling)
    if ruling.verdict not in ("sound", "void"):
        raise MusterError("Muster never changes a corpus. Void the file, or move it yourself.")
    with study.atomic():
        for mark in marks:
            _record(study, ruling, mark, 0, None)


def instance_met(study: Study, made: Transaction, owner: str) -> str | None:
    """The owner's finger or eye that was claimed, or else the one that was presented."""
    claimed = (
        known.instance for known in study.references.of(owner) if known.handle == made.handle
    )
    return next(claimed, made.instance)


def _check(ruling: Ruling) -> None:
    if ruling.reason not in (listed := REASONS[ruling.verdict]):
        raise MusterError(f"That verdict needs one of the listed reasons: {', '.join(listed)}.")


def _other_visits(study: Study, made: Transaction, ruling: Ruling) -> list[str]:
    """A verdict that changes another's records is noted there too, to outlast either's erasure."""
    if ruling.other in ("", made.subject):
        return []
    theirs = study.visits.of(ruling.other)
    if ruling.verdict == "reassign":
        return [visit.id for visit in theirs if visit.number == made.visit]
    return [visit.id for visit in theirs[:1]] if ruling.verdict == "re_enrol" else []


def _record(study: Study, ruling: Ruling, trial: str, rows: int, visit_id: str | None) -> None:
    review = Review(ruling.verdict, ruling.reason, ruling.origin, ruling.blind, trial, rows)
    study.note(reviews.EVENT, ruling.note, visit_id=visit_id, **review.columns)


def _sound(study: Study, made: Transaction, ruling: Ruling) -> None:
    """Two who were taken for one person are recorded as two, so that the question rests."""
    pair = {made.subject, ruling.other}
    is_linked = ruling.other in study.subjects.relatives(made.subject)
    if ruling.origin == "same_person" and len(pair - {""}) == 2 and not is_linked:
        corrections.relate(study, made.subject, ruling.other, "distinct")


def _void(study: Study, made: Transaction, ruling: Ruling) -> None:
    among = study.transactions.in_visit(made.visit_id) if ruling.whole else [made]
    due = [each for each in among if each.was_run]
    if not due:
        raise MusterError("There is nothing to void: it is void already, or was never run.")
    for each in due:
        corrections.sign_void(study, each, ruling.reason, "")


def _reassign(study: Study, made: Transaction, ruling: Ruling) -> None:
    corrections.relabel(study, made.visit_id, ruling.other, ruling.why, swap=ruling.whole)


def _link(study: Study, made: Transaction, ruling: Ruling) -> None:
    corrections.relate(study, made.subject, ruling.other, _RELATIONS[ruling.reason])


def _re_enrol(study: Study, made: Transaction, ruling: Ruling) -> None:
    owner = ruling.other or made.subject
    every = [(known.system, known.instance) for known in study.references.valid_of(owner)]
    shown = made.system, instance_met(study, made, owner)
    for system, instance in every if ruling.whole and every else [shown]:
        corrections.re_enrol(study, owner, system, ruling.why, instance)


_ACTIONS: dict[Verdict, Callable[[Study, Transaction, Ruling], None]] = {
    "sound": _sound,
    "void": _void,
    "reassign": _reassign,
    "link": _link,
    "re_enrol": _re_enrol,
}
