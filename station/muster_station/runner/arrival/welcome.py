"""The start of a visit: consent, briefing, the day's conditions, and time to settle."""

from datetime import datetime

from muster_station.runner.arrival import reader
from muster_station.runner.arrival.consenting import ask_consent
from muster_station.runner.attending.dialogue import Dialogue
from muster_station.runner.attending.mailbox import WAITED
from muster_station.runner.attending.views import Choice, Question, SubjectView
from muster_station.runner.journal import Journal


def welcome(journal: Journal, dialogue: Dialogue, *, settle: bool = True) -> None:
    """Each step is skipped if it is on record, so a resumed visit does not repeat it.

    A desk that sends its subjects to posts does not wait for them to `settle`.
    """
    for step in (ask_consent, _briefing, _conditions):
        step(journal, dialogue)
    if settle:
        _acclimatization(journal, dialogue)


def _briefing(journal: Journal, dialogue: Dialogue) -> None:
    say = dialogue.screens.say
    text = say.of(journal.plan.procedure.briefing)
    if not text or journal.study.events.in_visits_of(journal.visit.subject, "briefing"):
        return
    question = Question("briefing", "Briefing", "", (Choice("done", "The subject has read it"),))
    reader.read(dialogue, question, SubjectView("read", say("briefing"), text))
    journal.log("briefing", detail=say.language)


def _conditions(journal: Journal, dialogue: Dialogue) -> None:
    events = journal.study.events.in_visit(journal.visit.id)
    recorded = {event.detail for event in events if event.kind == "visit_condition"}
    for name, values in journal.plan.procedure.conditions.items():
        if name not in recorded:
            choices = tuple(Choice(value, value, str(n)) for n, value in enumerate(values, 1))
            question = Question("condition", f"Which {name} today?", choices=choices)
            chosen = values[0] if len(values) == 1 else dialogue.ask(question).choice
            journal.log("visit_condition", detail=name, value=chosen)


def _acclimatization(journal: Journal, dialogue: Dialogue) -> None:
    visit, study = journal.visit, journal.study
    arrived, skipped = visit.checked_in_at or study.clock.date(), False
    for event in study.events.in_visit(visit.id):
        skipped |= event.kind == "acclimatization_skipped"
        if event.kind == "reopened":  # The subject has come in from outside again.
            arrived, skipped = datetime.fromisoformat(event.time), False
    wanted_s = journal.plan.procedure.acclimatization_s
    left_s = min(wanted_s - (study.clock.date() - arrived).total_seconds(), wanted_s)
    if left_s <= 0 or skipped:
        return
    question = Question(
        "acclimatization",
        "Acclimatization",
        "The first system starts when the wait is over. Starting early is logged.",
        (Choice("skip", "Start early", "E"),),  # Not S, which skips a system once the wait is over.
        wait_s=left_s,
    )
    say = dialogue.screens.say
    view = SubjectView("wait", say("settling"), say("settling_detail"), countdown_s=left_s)
    if dialogue.ask(question, view) is not WAITED:
        waited_s = (study.clock.date() - arrived).total_seconds()
        journal.log("acclimatization_skipped", value=round(wanted_s - waited_s))
