"""The dialogs for the passphrase and the recovery key."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QWidget

from muster_app.gui import widgets
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.dialogs import Dialog
from muster_app.operations import passphrase
from muster_station.errors import MusterError
from muster_station.store.study import Study


class RecoveryKeyDialog(Dialog):
    """The key is saved once its end is typed back. Until then, each opening offers a new one."""

    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        self._workspace, self._key = workspace, passphrase.NewRecoveryKey(workspace.study)
        self.shown = widgets.label(self._key.text, "large")
        family = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()
        self.shown.setStyleSheet(f'font-family: "{family}";')
        self.shown.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.typed = forms.line(self._key.QUESTION)
        name, action = "The study's recovery key", "I have written it down"
        items = self.shown, self.typed
        super().__init__(parent, name, self._key.ADVICE, *items, action=action, cancel="Later")
        workspace.closing.connect(self.close)
        self.typed.setFocus()

    def submit(self) -> None:
        work = partial(self._key.confirm, self.typed.text())
        self.attempt(self._workspace.change, work, self._workspace.warn, slow=True)


class PassphraseDialog(Dialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        self._parent, self._workspace = parent, workspace
        self.old = forms.line("Passphrase or recovery key", secret=True)
        self.new, self.again = forms.line(secret=True), forms.line(secret=True)
        self.old.setEnabled(workspace.study.vault.protected)
        fields = widgets.form(
            ("Current passphrase", self.old),
            ("New passphrase", self.new),
            ("Repeat new passphrase", self.again),
        )
        text = (
            f"{passphrase.LENGTH_ADVICE}. The old passphrase and the old "
            "recovery key stop working here and in the backups, but not in other stations' copies."
        )
        super().__init__(parent, "Change the passphrase", text, fields, action="Change")

    def submit(self) -> None:
        typed = self.old.text(), self.new.text(), self.again.text()
        work = partial(_change, self._workspace.study, *typed)
        self.attempt(self._workspace.change, work, self._changed, slow=True)

    def _changed(self, left: list[str]) -> None:
        self._workspace.notify("The passphrase has been changed.", "good")
        self._workspace.warn(left)
        RecoveryKeyDialog(self._parent, self._workspace).open()


def _change(study: Study, old: str, new: str, again: str) -> list[str]:
    passphrase.check_present(study, old)
    if new != again:
        raise MusterError("The two differ. Type the same new passphrase in both fields.")
    return passphrase.change(study, new)
