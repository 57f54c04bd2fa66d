"""The dialogs that erase a person, only their samples, or the samples that have expired.

One more notes that a copy is destroyed, so that erasures stop looking for it.
"""

from datetime import date
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.dialogs import Dialog
from muster_station.errors import MusterError
from muster_station.protocol.pseudonyms import parse_badge
from muster_station.runner import device_erasure
from muster_station.store.db import schema
from muster_station.store.erasure import erasure
from muster_station.store.folder import copies


def ask(parent: QWidget, workspace: Workspace, badge: str, *, samples_only: bool) -> None:
    """Look the subject up, and show who they are before anything is erased."""
    study = workspace.study

    def look_up() -> tuple[str, str]:
        subject = parse_badge(badge)
        what = erasure.describe(study, subject, samples_only=samples_only)
        name = study.vault.person(subject).name
        return subject, f"{subject} is {name}. {what}" if name else what

    workspace.run(
        look_up, lambda found: EraseDialog(parent, workspace, *found, samples_only).open()
    )


def ask_destroyed(parent: QWidget, workspace: Workspace, copy: Path) -> None:
    def forget() -> None:
        if (copy / schema.DATABASE).exists():
            raise MusterError(f"{copy} is still there. Delete it first.")
        copies.forget(workspace.folder, copy)

    text = (
        f"Muster takes {copy} off its lists, and no erasure will look for it again. "
        "If its disk is only unplugged, cancel."
    )
    name = "Has this copy been destroyed?"
    dialog = Dialog(parent, name, text, action="Yes, forget it", danger=True)
    dialog.on_submit = partial(dialog.attempt, workspace.change, forget)
    dialog.open()


class EraseDialog(Dialog):
    """It stays in front until the work is done, so no visit can begin meanwhile."""

    def __init__(
        self, parent: QWidget, workspace: Workspace, subject: str, what: str, samples_only: bool
    ) -> None:
        self._workspace, self._subject, self._samples_only = workspace, subject, samples_only
        self.typed = forms.CodeLine(f"Type {subject} to confirm")
        name = f"Delete the samples of {subject}?" if samples_only else f"Erase {subject}?"
        action = "Delete for good" if samples_only else "Erase for good"
        text = f"{what}\n\nIt cannot be undone, and it reaches the backups too."
        super().__init__(parent, name, text, self.typed, action=action, danger=True)
        self.on_submit = self._submit_typed
        self.rejected.connect(self._left_undone)
        self.typed.setFocus()

    def _submit_typed(self) -> None:
        work = partial(self._erase, self.typed.text())
        self.attempt(self._workspace.change, work, self._erased, slow=True)

    def _erase(self, typed: str) -> dict[str, str]:
        study = self._workspace.study
        if typed.strip().upper() != self._subject:
            raise MusterError(f"Type {self._subject} to confirm.")
        if self._samples_only:
            erasure.withdraw_samples(study, self._subject)
            return {}
        erasure.erase(study, self._subject)
        busy = self._workspace.hold  # Such as with the equipment check. The next turn does it then.
        return {} if busy else device_erasure.clear_devices(study, self._workspace.equipment)

    @property
    def _undone(self) -> str:
        return f"Nothing of {self._subject} was erased. If they asked for it, do it under Data."

    def _left_undone(self) -> None:
        self._workspace.notify(self._undone, "warning")

    def _erased(self, faults: dict[str, str]) -> None:
        subject, notify = self._subject, self._workspace.notify
        self._workspace.retracted.emit(self._undone)
        gone = (
            f"The samples of {subject} are gone." if self._samples_only else f"{subject} is erased."
        )
        notify(f"{gone} See to whatever the Data page lists as out of reach.", "good")
        for system, fault in faults.items():
            notify(f"{system} could not be reached: {fault}", "warning")


class ExpiryDialog(Dialog):
    """It does not show the computer's date, which is what a person is to check."""

    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        self._workspace = workspace
        self.typed = forms.line("Year-month-day")
        text = (
            f"The plan keeps samples until {workspace.plan.data.delete_samples_after}. Type "
            "today's date from a calendar or a phone, since this computer's clock may be wrong."
            "\n\nEvery sample goes, also from the backups, and that cannot be undone. Results and "
            "references stay."
        )
        name = "Delete the expired samples?"
        super().__init__(parent, name, text, self.typed, action="Delete for good", danger=True)
        self.on_submit = self._submit_typed
        self.typed.setFocus()

    def _submit_typed(self) -> None:
        try:
            today = date.fromisoformat(self.typed.text().strip())
        except ValueError:
            self.say("Type the date as year-month-day, with a four-digit year.", "bad")
            return
        workspace = self._workspace
        self.attempt(
            workspace.change,
            partial(erasure.end_retention, workspace.study, today),
            lambda _: workspace.notify("All samples have been deleted.", "good"),
            slow=True,
        )
