"""The dialogs that put the record right. Each correction is a new row, with author and reason.

Each calls `tell` with what has been done, and what the operator still has to do.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from PySide6.QtWidgets import QWidget

from muster_app.gui import widgets
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.dialogs import Dialog
from muster_station.desk import corrections, levels, reception
from muster_station.desk.history import Transaction, TransactionHistory, local_time
from muster_station.desk.reception import Visit
from muster_station.runner.attending.views import Voidable
from muster_station.typed import typed_number

_OUTCOMES = {"match": "Accepted", "non_match": "Rejected", "not_acquired": "No usable sample"}
_TO_REPEAT = "To repeat it in a closed visit, press “Reopen last visit” at the Desk."
Tell = Callable[[str], object]


def ask_void(
    parent: QWidget,
    made: Transaction | Voidable,
    then: Callable[[Dialog, str, str], object],
    repeat: str,
) -> None:
    """`then` gets the dialog, the reason and the note. The console asks the same in a visit."""
    note = forms.line("Note (optional)")
    text = (
        f"This voids the transaction on {made.system} that began at {local_time(made.started_at)}. "
        f"It stays on record. {repeat} A rejection is never a reason."
    )
    dialog = forms.PickDialog(parent, "Void", text, corrections.VOID_REASONS, note, action="Void")
    dialog.ask_pick(lambda reason: then(dialog, reason, note.text()))


def void(parent: QWidget, workspace: Workspace, made: Transaction, tell: Tell) -> None:
    def go_on(dialog: Dialog, reason: str, note: str) -> None:
        work = partial(corrections.void, workspace.study, made.id, reason, note)
        dialog.attempt(workspace.change, work, lambda _: tell(f"It is void. {repeat}"))

    repeat = _TO_REPEAT if made.visit else "An attack is repeated in the next session."
    ask_void(parent, made, go_on, repeat)


def correct(parent: QWidget, workspace: Workspace, entry: TransactionHistory, tell: Tell) -> None:
    attempt = forms.Picker(entry.correctable)
    score, note = forms.line("Score shown"), forms.line("Why the record is wrong")
    fields = widgets.form(("Attempt", attempt), ("Score", score), ("Reason", note))
    text = "Choose what the device showed. The original entry stays on record."
    detected = {corrections.DETECTED: "Attack detected"} if workspace.plan.attacks.species else {}
    dialog = forms.PickDialog(
        parent,
        "Correct an attempt",
        text,
        _OUTCOMES | detected,
        fields,
        action="Save the correction",
    )
    fields.setRowVisible(score, entry.takes_score)

    def go_on(outcome: str) -> None:
        ids, typed, why = (entry.transaction.id, attempt.value()), score.text(), note.text()
        dialog.attempt(
            workspace.change,
            lambda: corrections.correct_attempt(
                workspace.study, *ids, outcome, typed_number(typed), why
            ),
            lambda _: tell("The correction is saved."),
        )

    dialog.ask_pick(go_on)


def ask_level(
    parent: QWidget,
    text: str,
    choices: Mapping[str, Sequence[str]],
    on_record: Mapping[str, str],
    then: Callable[[Dialog, str, str], object],
    *more: widgets.Item,
) -> None:
    """`then` gets the dialog, the condition and its real level."""
    others = {
        (name, level): f"{name}: really {level}"
        + (f", not {on_record[name]}" if name in on_record else "")
        for name, named in choices.items()
        for level in named
        if level != on_record.get(name)
    }
    picker = forms.Picker({None: "Choose…", **others})
    dialog = Dialog(parent, "Wrong level", text, picker, *more, action="Save the correction")

    def submit() -> None:
        if picked := picker.value():
            then(dialog, *picked)
        else:
            dialog.say("Choose what the level really was.", "warning")

    dialog.ask(submit, picker)


def correct_level(
    parent: QWidget, workspace: Workspace, entry: TransactionHistory, tell: Tell
) -> None:
    extent = forms.Picker({False: "All that ran on the same setting", True: "Only this one"})
    note = forms.line("Why the record is wrong")
    text = (
        "Choose the level that was actually used. The original entry stays on record. To repeat "
        "the transactions at the planned level instead, void them."
    )

    def go_on(dialog: Dialog, condition: str, level: str) -> None:
        about = entry.transaction.id, condition, level, note.text()
        dialog.attempt(
            workspace.change,
            partial(levels.correct, workspace.study, *about, alone=extent.value()),
            lambda count: tell(f"{count} transaction(s) are now under {condition}: {level}."),
        )

    fields = widgets.form(("Transactions", extent), ("Reason", note))
    ask_level(parent, text, entry.level_choices, entry.levels, go_on, fields)


def re_enrol(
    parent: QWidget,
    workspace: Workspace,
    subject: str,
    system: str,
    instance: str | None,
    tell: Tell,
) -> None:
    note = forms.line("Reason, for example: the left finger was enrolled")
    owner = f"the {instance} of {subject}" if instance else subject
    text = (
        f"The reference of {owner} on {system} becomes void, and so does every comparison with "
        "it, other subjects' too. The subject is enrolled again at the system's next turn."
    )
    dialog = Dialog(parent, "Re-enrol", text, note, action="Void the reference", danger=True)
    work = partial(corrections.re_enrol, workspace.study, subject, system, instance=instance)
    done = f"The reference is void. {subject} enrols on {system} at its next turn."
    dialog.ask_to(workspace.change, work, lambda _: tell(done), note)


def reassign(parent: QWidget, workspace: Workspace, visit: Visit, tell: Tell) -> None:
    study, badge, evidence = (
        workspace.study,
        forms.CodeLine("Badge"),
        forms.line("Such as a sign-in sheet, never a score"),
    )
    text = (
        f"Use this if someone else attended visit {visit.number} as {visit.subject}. "
        "Its transactions are relabelled with the person who attended."
    )
    fields = widgets.form(("Who attended", badge), ("Evidence", evidence))
    dialog = Dialog(parent, "Reassign the visit", text, fields, action="Reassign", danger=True)

    def work(typed: str, why: str) -> str:
        subject = reception.identify(study, typed)
        corrections.reassign(study, visit.id, subject, why)
        return f"Visit {visit.number} is now in the history of {subject}, not of {visit.subject}."

    dialog.ask_to(workspace.change, work, tell, badge, evidence)
