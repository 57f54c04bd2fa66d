"""The start of a visit: consent, briefing, the day's conditions, and time to settle."""

from datetime import datetime
from functools import partial

from muster_station.crew import members
from muster_station.plan.wording import Wording
from muster_station.runner.session import WAITED, Session
from muster_station.runner.views import Choice, Question, SubjectView


def welcome(session: Session) -> None:
    """Each step is skipped if it is on record, so a resumed visit does not repeat it."""
    _consent(session)
    _briefing(session)
    _conditions(session)
    _acclimatization(session)


def _consent(session: Session) -> None:
    study, plan, say, subject = session.study, session.plan, session.say, session.visit.subject
    answered = members.consents(study, subject, plan)
    english = Wording(plan, study.folder, "en")
    for scope in members.consent_scopes(plan):
        if scope in answered:
            continue
        choices = (Choice("yes", "Agrees", "Y"), Choice("no", "Refuses", "R"))
        view = SubjectView(
            "ask",
            _consent_question(say, scope),
            say.of(plan.consent.text),
            choices=(Choice("yes", say("yes"), "Y"), Choice("no", say("no"), "R")),
        )
        detail = f"The subject reads and answers: “{_consent_question(english, scope)}”"
        agreed = session.ask(Question("consent", "Consent", detail, choices), view).choice == "yes"
        session.commit(partial(members.record_consent, study, subject, plan, {scope: agreed}))


def _consent_question(say: Wording, scope: str) -> str:
    if scope in ("keep_samples", "imitation"):
        return say(f"consent_{scope}")
    return say("consent_modality", modality=say(scope))


def _briefing(session: Session) -> None:
    text = session.say.of(session.plan.procedure.briefing)
    if not text or session.study.events.in_visits_of(session.visit.subject, "briefing"):
        return
    question = Question("briefing", "Briefing", text, (Choice("done", "The subject has read it"),))
    session.ask(question, SubjectView("read", session.say("briefing"), text))
    session.log("briefing", detail=session.say.language)


def _conditions(session: Session) -> None:
    events = session.study.events.in_visit(session.visit.id)
    recorded = {event.detail for event in events if event.kind == "visit_condition"}
    for name, values in session.plan.procedure.conditions.items():
        if name not in recorded:
            choices = tuple(Choice(value, value, str(n)) for n, value in enumerate(values, 1))
            question = Question("condition", f"Which {name} today?", choices=choices)
            chosen = (
                values[0] if len(values) == 1 else session.ask(question, session.waiting()).choice
            )
            session.log("visit_condition", detail=name, value=chosen)


def _acclimatization(session: Session) -> None:
    visit, study = session.visit, session.study
    arrived, skipped = visit.checked_in_at or study.clock.date(), False
    for event in study.events.in_visit(visit.id):
        skipped |= event.kind == "acclimatization_skipped"
        if event.kind == "reopened":  # The subject has come in from outside again.
            arrived, skipped = datetime.fromisoformat(event.time), False
    wanted_s = session.plan.procedure.acclimatization_s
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
    say = session.say
    view = SubjectView("wait", say("settling"), say("settling_detail"), countdown_s=left_s)
    if session.ask(question, view) is not WAITED:
        waited_s = (study.clock.date() - arrived).total_seconds()
        session.log("acclimatization_skipped", value=round(wanted_s - waited_s))
