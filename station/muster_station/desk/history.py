"""A subject's record in words, as far as the plan lets an operator see it."""

from dataclasses import dataclass
from datetime import datetime

from muster_station.desk import levels
from muster_station.desk.corrections import VOID_REASONS
from muster_station.desk.trial_names import Tone, name_trial
from muster_station.plan.model import Plan
from muster_station.store.records.events import Event, EventKind
from muster_station.store.records.transactions import Attempt
from muster_station.store.records.transactions import Transaction as Transaction
from muster_station.store.records.visits import Visit
from muster_station.store.study import Study

_ONLY_OF_IMPOSTORS: tuple[EventKind, ...] = (
    "target_substituted",
    "reference_polluted",
    "reference_restored",
)
_EVENTS: dict[EventKind, str] = {
    "guidance": "Guidance within policy",
    "extra_guidance": "Guidance beyond policy",
    "wrong_presentation": "Wrong finger or pose",
    "void": "Voided",
    "room_overridden": "Went on with the room outside its limits",
    "visit_condition": "Condition of the visit",
}


@dataclass(frozen=True)
class Blinding:
    trial_type: bool
    outcome: bool


@dataclass(frozen=True)
class HistoryLine:
    at: str
    text: str
    author: str = ""


@dataclass(frozen=True)
class TransactionHistory:
    transaction: Transaction
    trial: str
    result: str
    tone: Tone
    lines: tuple[HistoryLine, ...]
    correctable: dict[str, str]
    """The keyed attempts that can be corrected, by id."""
    takes_score: bool
    levels: dict[str, str]
    """By condition, as corrected."""
    level_choices: dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class VisitHistory:
    visit: Visit
    blinding: Blinding
    entries: tuple[TransactionHistory, ...]
    lines: tuple[HistoryLine, ...]
    """The events that belong to no transaction."""


def local_time(stamp: str | None) -> str:
    return f"{datetime.fromisoformat(stamp).astimezone():%Y-%m-%d %H:%M:%S}" if stamp else ""


def of_subject(study: Study, subject: str) -> list[VisitHistory]:
    held = (*study.visits.of(subject), *study.visits.sessions(subject))
    return [_record(study, visit) for visit in held]


def _record(study: Study, visit: Visit) -> VisitHistory:
    plan = study.plans.plan(visit.plan_id)
    procedures = (plan.procedure, study.plan.procedure)
    blinding = Blinding(
        any(p.hide_trial_type for p in procedures), any(p.hide_outcome for p in procedures)
    )
    events = [e for e in study.events.in_visit(visit.id) if e.kind != "event_retracted"]
    if blinding.trial_type:
        events = [e for e in events if e.kind not in _ONLY_OF_IMPOSTORS]
    made = study.transactions.in_visit(visit.id)
    made.sort(key=lambda transaction: transaction.started_at or "~")
    known = study.transactions.levels(visit.id)
    entries = tuple(_entry(study, plan, blinding, t, events, known.get(t.id, {})) for t in made)
    loose = tuple(_event(study, event) for event in events if event.transaction_id is None)
    return VisitHistory(visit, blinding, entries, loose)


def _entry(
    study: Study,
    plan: Plan,
    blinding: Blinding,
    made: Transaction,
    events: list[Event],
    its_levels: dict[str, str],
) -> TransactionHistory:
    system = plan.systems[made.system]
    blind = blinding.outcome and not made.is_enrolment
    # A score gives away the outcome, and nearly always the trial type.
    scored = not (blinding.outcome or blinding.trial_type)
    attempts = {
        attempt.id: _attempt(attempt, len(system.levels) > 1, blind, scored)
        for attempt in study.transactions.attempts(made.id)
    }
    later = [_event(study, event) for event in events if event.transaction_id == made.id]
    for end in study.transactions.history(made.id):
        result, _ = _result(made, end["disposition"], end["accepted"], end["reason"], blind)
        later.append(HistoryLine(local_time(end["at"]), result, end["author"] or ""))
    began = "Began, as the repeat of a void" if made.repeats else "Began"
    lines = [HistoryLine(local_time(made.started_at), began)] if made.started_at else []
    lines += [HistoryLine("", text) for text in attempts.values()]
    keyed = system.keyed and system.mode == "verification" and not made.is_enrolment
    return TransactionHistory(
        made,
        name_trial(made, system, made.claimed, hidden=blinding.trial_type),
        *_result(made, made.disposition, made.accepted, made.reason or "", blind),
        (*lines, *sorted(later, key=lambda line: line.at)),
        attempts if keyed and made.was_run else {},
        system.scores != "none",
        its_levels,
        {name: known for name, known in levels.choices(plan).items() if name in its_levels},
    )


def _result(
    made: Transaction, disposition: str, accepted: int | None, reason: str, blind: bool
) -> tuple[str, Tone]:
    if disposition == "pending":
        return "Pending", "neutral"
    if disposition not in ("decided", "undecided"):
        why = VOID_REASONS.get(reason, _words(reason)).lower()
        return f"{_words(disposition)}: {why}", "neutral"
    corrected = ", corrected" if reason == "corrected" else ""
    if blind:
        return f"Complete{corrected}", "neutral"
    if made.is_enrolment:
        return ("Enrolled", "good") if accepted else ("Not enrolled", "bad")
    if accepted:
        return f"Accepted{corrected}", "good"
    return ("Rejected" if disposition == "decided" else "No decision") + corrected, "bad"


def _attempt(attempt: Attempt, levelled: bool, blind: bool, scored: bool) -> str:
    result = attempt.result
    told = "attack_detected" if result.attack_detected else result.outcome or "under way"
    hidden = blind and told in ("match", "non_match", "attack_detected")
    outcome = "sample taken" if hidden else _words(told).lower()
    score = f", score {result.score:.4g}" if scored and result.score is not None else ""
    level = f" at level {attempt.level}" if levelled else ""
    return f"Attempt {attempt.number}{level}: {outcome}{score}"


def _event(study: Study, event: Event) -> HistoryLine:
    note = study.vault.note(event.id).partition("\n")[0]
    system = event.system if event.transaction_id is None else None
    facts = (system, event.detail, event.value, note)
    if event.kind == "review":  # The rest would tell an operator who is suspected.
        facts = (None, _words(str(event.detail).split()[0]).lower(), None, note)
    about = ", ".join(str(fact) for fact in facts if fact not in (None, ""))
    name = _EVENTS.get(event.kind, _words(event.kind))
    text = f"{name}: {about}" if about else name
    return HistoryLine(local_time(event.time), text, event.operator)


def _words(code: str) -> str:
    return code.replace("non_", "no_").replace("_", " ").capitalize()
