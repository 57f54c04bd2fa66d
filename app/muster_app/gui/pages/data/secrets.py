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
from muster_station.store.vault import keys
from muster_station.store.vault.vault import SHORTEST_PASSPHRASE


class RecoveryKeyDialog(Dialog):
    """The key counts once part of it is typed back. Until then, each opening offers one."""

    def __init__(self, parent: QWidget | None, workspace: Workspace) -> None:
        self._workspace, self._key = workspace, keys.new_recovery_key()
        self.shown = widgets.label(self._key, "large")
        family = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()
        self.shown.setStyleSheet(f'font-family: "{family}";')
        self.shown.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.typed = forms.line("Its last four characters, from your note")
        name, action = "The study's recovery key", "I have written it down"
        items = self.shown, self.typed
        super().__init__(parent, name, keys.ADVICE, *items, action=action, cancel="Later")
        self.on_submit = self._save
        workspace.closing.connect(self.close)
        self.typed.setFocus()

    def _save(self) -> None:
        if not keys.ends_in(self._key, self.typed.text()):
            self.say("Those are not its last four characters. Check your note.", "bad")
            return
        work = partial(passphrase.set_recovery_key, self._workspace.study, self._key)
        self.attempt(self._workspace.change, work, partial(_warn, self._workspace), slow=True)


class PassphraseDialog(Dialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        self._parent, self._workspace = parent, workspace
        self.old = forms.line("Or the recovery key", secret=True)
        self.new, self.again = forms.line(secret=True), forms.line(secret=True)
        self.old.setEnabled(workspace.study.vault.protected)
        fields = widgets.form(
            ("Present passphrase", self.old),
            ("New passphrase", self.new),
            ("Once more", self.again),
        )
        text = (
            f"Use at least {SHORTEST_PASSPHRASE} characters. The old passphrase and the old "
            "recovery key stop working here and in the backups, but not in other stations' copies."
        )
        super().__init__(parent, "Change the passphrase", text, fields, action="Change it")
        self.on_submit = self._change

    def _change(self) -> None:
        typed = self.old.text(), self.new.text(), self.again.text()
        work = partial(_change, self._workspace.study, *typed)
        self.attempt(self._workspace.change, work, self._changed, slow=True)

    def _changed(self, left: list[str]) -> None:
        self._workspace.notify("The passphrase has been changed.", "good")
        _warn(self._workspace, left)
        RecoveryKeyDialog(self._parent, self._workspace).open()


def _change(study: Study, old: str, new: str, again: str) -> list[str]:
    """An open station is no proof of who is at it, so the present passphrase is asked for."""
    key = study.vault.key
    if key.protects and keys.key_for(study.folder, old, key.salt) != key:
        raise MusterError("That is not the present passphrase, nor the recovery key.")
    if new != again:
        raise MusterError("The two differ. Type the same new passphrase in both fields.")
    return passphrase.change(study, new)


def _warn(workspace: Workspace, lines: list[str]) -> None:
    for line in lines:
        workspace.notify(line, "warning")
