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
from muster_app.operations.upkeep import backups
from muster_app.operations.upkeep.erasing import ErasureRequest
from muster_station.errors import MusterError
from muster_station.protocol.pseudonyms import parse_badge


def ask(parent: QWidget, workspace: Workspace, badge: str, *, samples_only: bool) -> None:
    """Look the subject up, and show who they are before anything is erased."""
    study = workspace.study

    def look_up() -> tuple[ErasureRequest, str]:
        request = ErasureRequest(parse_badge(badge), samples_only)
        what, name = request.describe(study), study.vault.person(request.subject).name
        return request, f"{request.subject} is {name}. {what}" if name else what

    workspace.run(look_up, lambda found: EraseDialog(parent, workspace, *found).open())


def ask_destroyed(parent: QWidget, workspace: Workspace, copy: Path) -> None:
    text = (
        f"Muster takes {copy} off its lists, and no erasure will look for it again. "
        "If its disk is only unplugged, cancel."
    )
    name = "Has this copy been destroyed?"
    dialog = Dialog(parent, name, text, action="Mark as destroyed", danger=True)
    dialog.ask_to(workspace.change, partial(backups.forget_destroyed, workspace.folder, copy))


class EraseDialog(Dialog):
    """It stays in front until the work is done, so no visit can begin meanwhile."""

    def __init__(
        self, parent: QWidget, workspace: Workspace, request: ErasureRequest, what: str
    ) -> None:
        subject, samples_only = request.subject, request.samples_only
        self._workspace, self._request = workspace, request
        self._undone = f"Nothing of {subject} was erased. If they asked for it, do it under Data."
        self.typed = forms.CodeLine(f"Type {subject} to confirm")
        name = f"Delete the samples of {subject}?" if samples_only else f"Erase {subject}?"
        action = "Delete permanently" if samples_only else "Erase permanently"
        text = f"{what}\n\nThis also applies to the backups, and cannot be undone."
        super().__init__(parent, name, text, self.typed, action=action, danger=True)
        self.rejected.connect(partial(workspace.notify, self._undone, "warning"))
        self.typed.setFocus()

    def submit(self) -> None:
        workspace, request = self._workspace, self._request
        if self.typed.text().strip().upper() != request.subject:
            raise MusterError(f"Type {request.subject} to confirm.")
        # The equipment check may have the devices. Each is then cleared at its next turn.
        equipment = None if workspace.hold or request.samples_only else workspace.equipment
        work = partial(request.carry_out, workspace.study, equipment)
        self.attempt(workspace.change, work, self._erased, slow=True)

    def _erased(self, faults: list[str]) -> None:
        workspace, subject = self._workspace, self._request.subject
        workspace.retracted.emit(self._undone)
        gone = "The samples of {} are gone." if self._request.samples_only else "{} is erased."
        advice = "The Data page lists anything that is left to erase by hand."
        workspace.notify(f"{gone.format(subject)} {advice}", "good")
        workspace.warn(faults)


class ExpiryDialog(Dialog):
    """The user types today's date. The computer's is not shown, since it may be wrong."""

    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        self._workspace = workspace
        self.typed = forms.line("Year-month-day")
        text = (
            f"The plan keeps samples until {workspace.plan.data.delete_samples_after}. Type "
            "today's date from a calendar or a phone, since this computer's clock may be wrong."
            "\n\nAll samples are deleted, in the backups too. This cannot be undone. Results and "
            "references are kept."
        )
        name = "Delete the expired samples?"
        super().__init__(parent, name, text, self.typed, action="Delete permanently", danger=True)
        self.typed.setFocus()

    def submit(self) -> None:
        try:
            today = date.fromisoformat(self.typed.text().strip())
        except ValueError:
            raise MusterError("Type the date as year-month-day, with a four-digit year.") from None
        workspace = self._workspace
        self.attempt(
            workspace.change,
            partial(ErasureRequest(today=today).carry_out, workspace.study),
            lambda _: workspace.notify("All samples have been deleted.", "good"),
            slow=True,
        )
