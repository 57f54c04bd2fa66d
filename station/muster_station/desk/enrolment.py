"""Whether a subject is enrolled on a system, with one of its instances if it has several."""

from itertools import takewhile
from typing import Literal

from muster_station.plan.systems import SystemPlan
from muster_station.store.records.records import Records
from muster_station.store.records.transactions import Transaction

Standing = Literal["enrolled", "failed", "outsider", "needed"]


def standing(
    study: Records, subject: str, name: str, system: SystemPlan, instance: str | None = None
) -> Standing:
    """`failed` bars the subject's later transactions; `needed` calls for an enrolment."""
    if subject in study.references.valid(name, instance):
        return "enrolled"
    if study.subjects.facts(subject, "gallery").get(name) == "outside":
        return "outsider"
    failures = failed_enrolments(study, subject, name, instance)
    lacks = any(failure.reason == "lacks_characteristic" for failure in failures)
    return "failed" if lacks or len(failures) >= system.enrolment.transactions else "needed"


def failed_enrolments(
    study: Records, subject: str, name: str, instance: str | None
) -> list[Transaction]:
    """Those since the subject last enrolled on the system, newest first."""
    tried = [
        transaction
        for transaction in study.transactions.of(subject)
        if (transaction.system, transaction.instance) == (name, instance)
        and transaction.is_enrolment
        if transaction.counts and transaction.was_run
    ]
    return list(takewhile(lambda transaction: not transaction.accepted, reversed(tried)))
