"""Whether a subject is enrolled on a system."""

from itertools import takewhile
from typing import Literal

from muster_station.plan.systems import SystemPlan
from muster_station.store.records.records import Records
from muster_station.store.records.transactions import Transaction

Standing = Literal["enrolled", "failed", "outsider", "needed"]


def standing(study: Records, subject: str, name: str, system: SystemPlan) -> Standing:
    """`failed` bars the subject's later transactions; `needed` calls for an enrolment."""
    if subject in study.references.valid(name):
        return "enrolled"
    if study.subjects.facts(subject, "gallery").get(name) == "outside":
        return "outsider"
    failures = failed_enrolments(study, subject, name)
    lacks = any(failure.reason == "lacks_characteristic" for failure in failures)
    return "failed" if lacks or len(failures) >= system.enrolment.transactions else "needed"


def failed_enrolments(study: Records, subject: str, name: str) -> list[Transaction]:
    """Those since the subject last enrolled on the system, newest first."""
    tried = [
        transaction
        for transaction in study.transactions.of(subject)
        if transaction.system == name and transaction.is_enrolment
        if transaction.counts and transaction.was_run
    ]
    return list(takewhile(lambda transaction: not transaction.accepted, reversed(tried)))
