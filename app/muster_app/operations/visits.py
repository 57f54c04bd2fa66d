"""What the console asks of a running visit, where that also touches the records."""

from muster_station.desk import corrections
from muster_station.runner.views import Intent
from muster_station.runner.visit import Runner
from muster_station.store.records.transactions import Transaction
from muster_station.store.records.visits import Visit
from muster_station.store.study import Study


def deliver(runner: Runner, study: Study, visit: Visit, intent: Intent) -> None:
    """A void or a note that was being typed as the visit ended is still recorded."""
    if runner.send(intent):
        return
    if intent.kind == "void" and intent.transaction_id is not None:
        corrections.void(study, intent.transaction_id, intent.reason, intent.text)
    elif intent.text:
        study.note(intent.event_kind, intent.text, visit_id=visit.id)


def pause_for_void(runner: Runner, study: Study) -> Transaction | None:
    """Pause the visit, and give the transaction that can be voided, if there is one."""
    if (id := runner.latest_presented) is None:
        return None
    runner.send(Intent("pause"))
    transaction = study.transactions.get(id)
    return None if transaction.disposition == "void" else transaction
