"""What the desk can do about a subject or the day. Each asks first."""

from functools import partial

from PySide6.QtWidgets import QWidget

from muster_app.gui import widgets
from muster_app.gui.pages.data import erasing
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.dialogs import Dialog
from muster_station.desk import reception

_DATA = {
    "keep": "The subject agrees that the data so far are kept",
    "erase": "The subject wants the data erased",
}


def miss(parent: QWidget, workspace: Workspace, due: reception.Appointment) -> None:
    text = (
        f"What is left of visit {due.visit} of {due.subject} is recorded as not run, never as a "
        "rejection. It can be reopened until the subject's next visit."
    )
    dialog = Dialog(parent, "Mark the visit as missed?", text, action="Mark missed")
    dialog.ask_to(workspace.change, partial(reception.miss, workspace.study, due.subject))


def reopen(parent: QWidget, workspace: Workspace, subject: str) -> None:
    text = f"{subject} can then check in, and make up what was missed, skipped or voided."
    dialog = Dialog(parent, "Reopen the last visit?", text, action="Reopen")
    dialog.ask_to(workspace.change, partial(reception.reopen_last, workspace.study, subject))


def withdraw(parent: QWidget, workspace: Workspace, subject: str) -> Dialog:
    text = "The remaining visits are recorded as not run. Ask whether the data may be kept."
    dialog = forms.PickDialog(parent, f"Withdraw {subject}", text, _DATA, action="Withdraw")

    def go_on(data: str) -> None:
        is_deferred = data == "erase" and "erase" in workspace.refusals

        def withdrawn(_: None) -> None:
            workspace.notify(f"{subject} has withdrawn.")
            if data == "erase" and not is_deferred:
                erasing.ask(parent, workspace, subject, samples_only=False)

        work = partial(reception.withdraw, workspace.study, subject, to_erase=is_deferred)
        dialog.attempt(workspace.change, work, withdrawn)

    return dialog.ask_pick(go_on)


def log_intervention(parent: QWidget, workspace: Workspace) -> None:
    system = forms.Picker({None: "No particular system"} | {s: s for s in workspace.plan.systems})
    what = forms.line("What was done, and why")
    text = "The report lists its time, kind and system. Your own words are kept in the vault."
    options = {kind: kind for kind in reception.INTERVENTIONS}
    fields = widgets.form(("System", system), ("Details", what))
    dialog = forms.PickDialog(parent, "Log an intervention", text, options, fields, action="Log")

    def log(kind: str) -> None:
        work = partial(
            reception.log_intervention, workspace.study, kind, system.value(), what.text()
        )
        dialog.attempt(workspace.change, work, lambda _: workspace.notify("Logged.", "good"))

    dialog.ask_pick(log)
