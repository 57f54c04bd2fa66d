"""What is asked around a system's transactions: the start, training, and the rating."""

from functools import partial

from muster_station.crew import members
from muster_station.desk import corrections
from muster_station.protocol.trial_kinds import has_impostors
from muster_station.runner.agenda import Agenda
from muster_station.runner.arrival import reader
from muster_station.runner.attending.amends import LastKey, retract
from muster_station.runner.attending.dialogue import Dialogue
from muster_station.runner.attending.views import Choice, Question, SubjectView
from muster_station.runner.device import DeviceKeeper
from muster_station.store.records.transactions import Transaction


def introduce(agenda: Agenda, dialogue: Dialogue, device: DeviceKeeper, first: Transaction) -> bool:
    """Wait for the operator's go. False if the subject lacks the characteristic instead."""
    say, modality = dialogue.screens.say, agenda.system.modality
    used = agenda.characteristic(first.instance)
    missing = Choice("missing", f"No usable {used}" if used else "Lacks the characteristic", "M")
    is_session = agenda.journal.visit.is_session
    bring = "the artefacts" if is_session else "the subject"
    question = Question(
        "turn",
        f"Next: {agenda.name}",
        f"Bring {bring} to the device." + (f" Use the {used}." if used and not is_session else ""),
        (Choice("start", "Start"), *([missing] if first.is_enrolment else [])),
    )
    heading = say("next_system", modality=say(modality))
    view = SubjectView("wait", heading, say("next_system_detail"), modality=modality)
    if device.ask(question, "skipped", view) == missing.value:
        _go_without(agenda, first, used)
        dialogue.last_key = LastKey(missing.label, partial(_go_with, agenda, first, used))
        return False
    device.forget_unused()
    if not is_session:
        _train(agenda, dialogue, first.instance, can_practise=device.rig.corpus_people is None)
    return True


def ask_rating(agenda: Agenda, dialogue: Dialogue) -> None:
    journal, say = agenda.journal, dialogue.screens.say
    events = journal.study.events.in_visit(journal.visit.id)
    asked = any((event.kind, event.system) == ("rating", agenda.name) for event in events)
    if asked or journal.visit.is_session:
        return
    choices = (
        *(Choice(mark, say(f"rating_{mark}"), mark) for mark in "12345"),
        Choice("none", say("no_answer"), "0"),
    )
    text = say("rating_detail") if has_impostors(journal.plan, agenda.name) else ""
    view = SubjectView("ask", say("rating"), text, modality=agenda.system.modality, choices=choices)
    question = Question("rating", f"Rating of {agenda.name}", "The subject answers.", choices)
    mark = dialogue.ask(question, view).choice
    about = {"visit_id": journal.visit.id, "system": agenda.name}
    value = int(mark) if mark.isdigit() else None
    id = journal.commit(journal.study.note, "rating", "", value=value, **about)

    def rate_again() -> None:
        retract(journal, id)
        ask_rating(agenda, dialogue)

    dialogue.last_key = LastKey(question.title, rate_again, "The subject is asked again.")


def _go_without(agenda: Agenda, enrolment: Transaction, used: str | None) -> None:
    """Fall back on the next characteristic. An instance has no fallback, and fails by itself."""
    if enrolment.instance:
        agenda.end(enrolment, "undecided", "lacks_characteristic")
        return
    journal, listed = agenda.journal, agenda.system.characteristics
    following = listed[listed.index(used) + 1 :] if used in listed else ()
    fact = {agenda.name: following[0] if following else members.LACKS}
    set_facts = journal.study.subjects.set_facts
    journal.commit(set_facts, journal.visit.subject, "characteristic", fact)


def _go_with(agenda: Agenda, enrolment: Transaction, used: str | None) -> None:
    """The subject has the characteristic after all."""
    study = agenda.journal.study

    def write() -> None:
        if (ended := study.transactions.get(enrolment.id)).was_run:
            corrections.sign_void(study, ended, "operator_slip", "")
        if not enrolment.instance:
            study.subjects.set_facts(enrolment.subject, "characteristic", {agenda.name: used})

    agenda.journal.commit(write)


def _train(agenda: Agenda, dialogue: Dialogue, instance: str | None, *, can_practise: bool) -> None:
    """Train just before the first use, so that the delay is the same on every system."""
    journal, say, system = agenda.journal, dialogue.screens.say, agenda.system
    script = say.of(system.training.script)
    practice = system.training.practice if can_practise else 0
    if not (script or practice) or agenda.happened("training"):
        return
    if script:
        done = (Choice("done", "The subject has been shown"),)
        view = SubjectView("read", say("training"), script, "", system.modality, system.picture)
        reader.read(dialogue, Question("training", f"Training: {agenda.name}", choices=done), view)

    def write() -> None:
        journal.log("training", detail=say.language, value=practice)
        for _ in range(practice):
            agenda.add_enrolment("practice", instance)

    journal.commit(write)
