"""Asks a member of staff for their name and PIN."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QLineEdit, QWidget

from muster_app.gui import widgets
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.dialogs import Dialog, Run
from muster_app.operations import staffing
from muster_station.crew.staff import StaffMember
from muster_station.errors import MusterError
from muster_station.store.study import Study

_FORGOTTEN = (
    "An operator gets a new PIN from an experimenter, on the Staff page. An experimenter can set "
    "one here, with the study's passphrase or its recovery key. That is logged."
)


class NewPin:
    """Two fields that have to agree."""

    def __init__(self) -> None:
        self.first = forms.CodeLine("4 to 12 digits", secret=True)
        self.again = forms.CodeLine("The same digits", secret=True)
        self.rows: list[tuple[str, QLineEdit]] = [
            ("New PIN", self.first),
            ("Repeat PIN", self.again),
        ]

    def text(self) -> str:
        if self.first.text() != self.again.text():
            (self.first if self.again.text() else self.again).setFocus()
            raise MusterError("Type the same PIN in both fields.")
        return self.first.text()


class SignInDialog(Dialog):
    """It closes as accepted once `sign_in` has taken the name and the PIN."""

    def __init__(
        self,
        parent: QWidget,
        run: Run,
        title: str,
        members: Sequence[StaffMember],
        sign_in: Callable[[str, str], object],
        study: Study | None = None,
    ) -> None:
        self._run, self._sign_in = run, sign_in
        self.who = forms.Picker({m.name: f"{m.name} ({m.role})" for m in members})
        self.pin = forms.CodeLine("PIN", secret=True)
        fields = widgets.form(("Name", self.who), ("PIN", self.pin))
        text = "Every record from now on carries this name."
        super().__init__(parent, title, text, fields, action="Sign in")
        if study is not None:
            self.add_buttons(widgets.button("Forgotten PIN…", partial(self._restore, study)))
        self.who.activated.connect(lambda _: self.pin.setFocus())
        (self.who if len(members) > 1 else self.pin).setFocus()

    def submit(self) -> None:
        pin = self.pin.text()
        self.pin.clear()
        self.pin.setFocus()
        if pin:
            self.attempt(self._run, partial(self._sign_in, self.who.value(), pin))

    def _restore(self, study: Study) -> None:
        name, secret, pin = self.who.value(), forms.line("Or recovery key", secret=True), NewPin()
        fields = widgets.form(("Passphrase", secret), *pin.rows)
        dialog = Dialog(self, f"A new PIN for {name}", _FORGOTTEN, fields, action="Set the PIN")

        def restore(typed: str, new: str) -> None:
            staffing.restore(study, name, typed, new)
            self._sign_in(name, new)

        def submit() -> None:
            work = partial(restore, secret.text(), pin.text())
            dialog.attempt(self._run, work, lambda _: self.accept())

        dialog.ask(submit, secret)
