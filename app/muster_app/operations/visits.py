"""What check-in and the console ask of a visit, where that also touches the records."""

from muster_station.crew import photographs
from muster_station.desk import corrections, reception
from muster_station.plan.wording import Wording
from muster_station.ports import Sample
from muster_station.runner.attending.views import Display, Intent, SubjectView, Voidable
from muster_station.runner.visit import Runner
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


def pause_for_void(runner: Runner, study: Study, at_s: float | None = None) -> Voidable | None:
    """Pause the visit, and give the transaction that can be voided, if there is one."""
    if (id := runner.latest_presented) is None:
        return None
    runner.send(Intent("pause", at_s=at_s))
    made = study.transactions.get(id)
    return None if made.disposition == "void" else Voidable(id, made.system, made.started_at)


def pin_view(study: Study, badge: str, *, again: bool = False) -> SubjectView:
    """Asks this badge's holder for the PIN, in their language and type. It does not name them."""
    status = study.subjects.facts(reception.identify(study, badge), "status")
    say = Wording(study.plan, study.folder, status.get("language") or study.plan.crew.language)
    text = say("pin_again") if again else ""
    return SubjectView("pin", say("pin"), text, language=say.language, display=Display.of(status))


def photograph(study: Study, badge: str, pin: str) -> tuple[str, Sample | None]:
    """The subject and their photograph, once the badge and PIN are right."""
    subject = reception.admit(study, badge, pin)
    return subject, photographs.of(study, subject)
