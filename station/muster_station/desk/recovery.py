"""Putting a study in order after its station was killed or lost power."""

from muster_station.desk.corrections import void_and_repeat
from muster_station.desk.reception import settle_withdrawals
from muster_station.store.erasure import erasure
from muster_station.store.records import issued
from muster_station.store.records.visits import Visit
from muster_station.store.study import Study


def recover(study: Study) -> int:
    """Void the transactions that were in flight here, and give their number.

    What a kill left in the vault without a row stays there until the next erasure. Opening a study
    deletes only what a person has asked to have deleted.
    """
    issued.catch_up(study)
    interrupted = [visit for visit in study.visits.open() if visit.station == study.station.name]
    voided = sum(void_in_flight(study, visit) for visit in interrupted)
    settle_withdrawals(study)
    erasure.delete_due_samples(study)
    return voided


def void_in_flight(study: Study, visit: Visit, reason: str = "station_stopped") -> int:
    return sum(
        void_and_repeat(study, transaction.id, reason)
        for transaction in study.transactions.in_visit(visit.id)
        if transaction.disposition == "pending" and transaction.started_at is not None
    )
