"""What the operator puts right during a visit: the last key, and a wrong level."""

from collections.abc import Callable
from dataclasses import dataclass

from muster_station.desk import corrections, levels
from muster_station.plan.conditions import Levels
from muster_station.runner.attending.views import ConsoleView
from muster_station.runner.journal import Journal


class StartOver(Exception):
    """The question on show may no longer be the right one, so the next step is read afresh."""


@dataclass(frozen=True)
class LastKey:
    """A key that can be undone. It stops being one when another is pressed."""

    label: str
    undo: Callable[[], object]
    effect: str = ""
    """What undoing it leads to."""


def retract(journal: Journal, event_id: str) -> None:
    """The event stays on record, but the views leave it out."""
    journal.log("event_retracted", detail=event_id, transaction_id=None, attempt_id=None)


def noted_levels(journal: Journal) -> Levels:
    events = journal.study.events.in_visit(journal.visit.id)
    last = {str(e.detail): str(e.value) for e in events if e.kind == "visit_condition"}
    return tuple(last.items())


def correct_level(journal: Journal, condition: str, level: str, shown: ConsoleView) -> str:
    """The level was really this since it was last set. Gives what to tell the operator."""
    study, visit, named = journal.study, journal.visit, f"{condition}: {level}"
    if condition not in journal.plan.conditions:
        levels.note_afresh(study, visit, condition, level, "")
        return f"This visit is now on record under {named}"
    last = next(reversed(levels.settings(study, visit, condition)), [])
    on_record = study.transactions.levels(visit.id)
    if last and (is_set := dict(shown.levels).get(condition)):
        is_quick = journal.plan.conditions[condition].change == "quick"
        is_other_turn = is_quick and last[0].system != shown.system
        if is_other_turn or on_record[last[0].id][condition] != is_set:
            last = []  # Nothing has been run since it was set.
    run = []
    for made in last:
        if made.disposition == "pending" and not study.transactions.attempts(made.id):
            corrections.sign_void(study, made, "wrong_prompt", "")  # Nothing was presented yet.
        elif on_record[made.id][condition] != level:
            run.append(made)
    levels.relabel(study, run, condition, level, "")
    standing = sum(made.disposition != "void" for made in run)
    told = f"{standing} transaction(s) are now on record under {named}"
    if any(made.disposition == "pending" for made in run):
        return f"{told}. Change nothing until this transaction has ended"
    return told
