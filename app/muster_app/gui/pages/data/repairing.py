"""The dialog that repairs a study from its copies. The study must be closed meanwhile."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QWidget

from muster_app.gui import widgets
from muster_app.gui.shell.signing_in import SignInDialog
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.dialogs import Dialog, Run
from muster_app.operations import access, staffing
from muster_app.operations.passphrase import WrongPassphrase
from muster_app.operations.upkeep import repairing
from muster_station.crew.staff import StaffMember
from muster_station.repair import mending

_HOW = (
    "Muster can mend the study from the backups and other copies that it knows of. Connect "
    "their disks first. If something is in none of them, it asks before it goes on."
)


class RepairDialog(Dialog):
    """`then` gets what was done, one line each."""

    def __init__(
        self,
        parent: QWidget,
        run: Run,
        folder: Path,
        fault: str,
        then: Callable[[list[str]], object],
    ) -> None:
        self._run, self._folder, self._then = run, folder, then
        self._named: list[Path] = []
        self._of_copies: list[str] = []
        self.secret = forms.line("The study's passphrase, or its recovery key", secret=True)
        self.of_copy = forms.line("That copy's passphrase", secret=True)
        self.accept_loss = QCheckBox("No other copy has it. Go on without it")
        self._also = widgets.paragraph("", "muted")
        items = widgets.Banner(fault, "warning"), widgets.paragraph(_HOW), self._also, self.secret
        super().__init__(parent, "Repair the study?", "", *items, action="Repair", cautious=True)
        for answer in (self.accept_loss, self.of_copy):
            self.body.insertWidget(self.body.indexOf(self.banner) + 1, answer)
        choose = partial(forms.ask_path, self, "A backup or another copy", "folder", self.look_in)
        self.add_buttons(widgets.button("Look in another folder…", choose))
        for unasked in (self.secret, self.of_copy, self.accept_loss, self._also):
            unasked.hide()

    def look_in(self, folder: Path) -> None:
        self._named.append(folder)
        self._also.setText(f"It also looks in: {', '.join(map(str, self._named))}")
        self._also.show()
        self.accept_loss.setChecked(False)
        self.grow()

    def submit(self) -> None:
        self._of_copies += filter(None, [self.of_copy.text()])
        self.of_copy.clear()
        work = partial(self._repair, self.secret.text(), self.accept_loss.isChecked())
        self.attempt(self._run, work, self._then, slow=True)

    def _repair(self, typed: str, accept_loss: bool) -> list[str]:
        folder, named = self._folder, list(self._named)
        secret = typed or repairing.find_passphrase(folder, named)
        return repairing.repair(
            folder, secret, named, accept_loss=accept_loss, of_copies=self._of_copies
        )

    def _sign_in(self, members: list[StaffMember]) -> None:
        sign_in = partial(access.sign_in_at, self._folder)
        able = [member for member in members if member.role == "experimenter"]
        dialog = SignInDialog(self, self._run, "An experimenter has to agree", able, sign_in)
        dialog.accepted.connect(self.submit)
        dialog.open()

    def _failed(self, error: Exception) -> None:
        if isinstance(error, access.NotAllowed):  # The study is closed, so nobody can hand over.
            super()._failed(error)
            self._run(
                partial(staffing.listed_at, self._folder), self._sign_in, self._failed, slow=False
            )
            return
        is_first_ask = isinstance(error, WrongPassphrase) and self.secret.isHidden()
        if is_first_ask:
            self.secret.show()
            self.secret.setFocus()
        self.accept_loss.setVisible(isinstance(error, mending.Incomplete))
        self.of_copy.setVisible(isinstance(error, mending.Incomplete) and bool(error.locked))
        super()._failed(error)
        if is_first_ask:
            self.say("Type the passphrase, and press Repair.")
