"""Stops for the operator before a fault of the lab's is counted against a system or a subject."""

from itertools import takewhile

from muster_station.desk import corrections
from muster_station.desk.enrolment import failed_enrolments
from muster_station.runner.agenda import Agenda
from muster_station.runner.attending.dialogue import Dialogue
from muster_station.runner.attending.views import Choice, Question
from muster_station.store.records.transactions import Transaction

_IN_A_ROW = 3
_LONGEST_LINE = 300
_VOID = Choice("void", "The lab's fault: void and repeat", "E")
_STAND = Choice("stand", "The system's own fault: count it", "K")


def review(agenda: Agenda, dialogue: Dialogue) -> bool:
    """Ask whose fault it is, if the system keeps failing or its failure bars the subject.

    True if the failures were voided.
    """
    if not any(map(_crashed, agenda.transactions())):
        return False
    study, name = agenda.journal.study, agenda.name
    settled = {event.transaction_id for event in study.events.of_kind("failures_confirmed")}

    def is_open(made: Transaction) -> bool:
        return _crashed(made) and made.id not in settled

    row = list(takewhile(is_open, study.transactions.latest(name, _IN_A_ROW)))
    barring = [t for one in agenda.instances for t in _barring(agenda, one) if is_open(t)]
    if len(row) < _IN_A_ROW and not barring:
        return False
    failed = list(dict.fromkeys([*row, *barring]))
    if dialogue.ask(_question(agenda, failed, bars=bool(barring))).choice == _VOID.value:
        _void(agenda, failed)
        return True

    def confirm() -> None:
        for made in failed:
            about = {"visit_id": made.visit_id, "transaction_id": made.id, "system": name}
            study.events.add("failures_confirmed", **about)

    agenda.journal.commit(confirm)
    return False


def tell_of_failure_to_enrol(agenda: Agenda, dialogue: Dialogue, instance: str | None) -> bool:
    """True if the operator voided the failed enrolments."""
    where = f"the {instance} on {agenda.name}" if instance else f"on {agenda.name}"
    detail = (
        "The enrolment limit is reached, and this subject's other transactions "
        f"{'with it' if instance else 'on this system'} are barred. "
        "A further try is recorded as off the protocol, and changes no result. "
        "Void it only if the lab's equipment or set-up was at fault."
    )
    choices = (Choice("go_on", "Go on"), Choice("try", "Try again, off the protocol", "T"), _VOID)
    question = Question("failed_to_enrol", f"Failed to enrol {where}", detail, choices)
    choice = dialogue.ask(question).choice
    if choice == "try":
        agenda.add_enrolment("off_protocol", instance)
    elif choice == _VOID.value:
        _void(agenda, _barring(agenda, instance))
    return choice == _VOID.value


def _crashed(made: Transaction) -> bool:
    return made.was_run and made.reason == "system_failure"


def _barring(agenda: Agenda, instance: str | None) -> list[Transaction]:
    """This visit's enrolments, if they make the subject a failure to enrol."""
    if agenda.standing(instance) != "failed":
        return []
    visit = agenda.journal.visit
    failed = failed_enrolments(agenda.journal.study, visit.subject, agenda.name, instance)
    return [made for made in failed if made.visit_id == visit.id]


def _void(agenda: Agenda, failed: list[Transaction]) -> None:
    def write() -> None:
        for made in failed:
            corrections.sign_void(agenda.journal.study, made, "equipment", "")

    agenda.journal.commit(write)


def _question(agenda: Agenda, failed: list[Transaction], *, bars: bool) -> Question:
    times = f" in {len(failed)} transactions" if len(failed) > 1 else ""
    lines = [_cause(agenda, failed[0]), ""]
    if bars:
        lines.append("If this counts, the subject has failed to enrol.")
    lines.append("A wrong setting, a missing file or a loose cable is the lab's fault.")
    if others := sorted({made.subject for made in failed} - {agenda.journal.visit.subject}):
        lines.append(f"Your answer also covers the last failures of {', '.join(others)}.")
    return Question("failing", f"{agenda.name} failed{times}", "\n".join(lines), (_STAND, _VOID))


def _cause(agenda: Agenda, failed: Transaction) -> str:
    """What went wrong, and the last line that the system printed, if that adds anything."""
    study = agenda.journal.study
    notes = (
        study.vault.note(event.id)
        for event in study.events.in_visit(failed.visit_id)
        if (event.kind, event.transaction_id) == ("system_failure", failed.id)
        if event.detail != "stray"
    )
    cause, *log = next(notes, "").splitlines() or [""]
    printed = [f"It last printed: {line}" for line in log[-1:] if line not in cause]
    return "\n".join(line[:_LONGEST_LINE] for line in (cause, *printed))
