"""The questions that may come before a visit. Each dialog calls `then` once it is answered."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QCheckBox, QPlainTextEdit, QWidget

from muster_app.gui import widgets
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.dialogs import Dialog, Run
from muster_app.operations import passphrase, staffing
from muster_app.operations.rehearsing import rehearsal
from muster_drivers.process import trust
from muster_station.errors import NeedsRepair
from muster_station.plan.difference import changes
from muster_station.plan.load import PLAN_FILE, parse_plan, read_plan_text
from muster_station.store.study import Study

Then = Callable[[], object]
_CHOOSING = (
    f"{passphrase.LENGTH_ADVICE}, and keep it safe: "
    "without it or the recovery key, nobody can open the vault."
)
_APPROVAL_PX = 900


def offer_rehearsal(parent: QWidget, run: Run, study: Study, then: Then) -> Dialog:
    text = (
        "The plan has simulated drivers, which a live study refuses. A rehearsal runs like the "
        "real thing, and is marked in every output. It never becomes live. It needs a passphrase "
        "only for names, or for visits on real devices."
    )
    name, action = "Begin as a rehearsal?", "Begin the rehearsal"
    dialog = Dialog(parent, name, text, action=action, cancel="Not yet")
    return dialog.ask_to(run, partial(rehearsal.begin, study, None), lambda _: then())


class _PassphraseQuestion(Dialog):
    """Asks for a passphrase, twice if it is `new`."""

    def __init__(
        self, parent: QWidget, name: str, text: str, *items: QWidget, action: str, new: bool
    ) -> None:
        self.first = forms.line("Passphrase", secret=True)
        self._again, self._new = forms.line("Repeat the passphrase", secret=True), new
        super().__init__(parent, name, text, self.first, self._again, *items, action=action)
        self._again.setVisible(new)

    def ask_passphrase(self, use: Callable[[str], object]) -> Dialog:
        return self.ask(partial(self._check, use), self.first)

    def _check(self, use: Callable[[str], object]) -> None:
        typed, repeated = self.first.text(), self._again.text()
        if self._new and not repeated:
            (self._again if typed else self.first).setFocus()
            return
        self.first.setFocus()
        self.first.selectAll()
        if self._new and typed != repeated:
            self.say("The two differ. Type the same passphrase in both fields.", "bad")
        else:
            use(typed)


def ask_passphrase(
    parent: QWidget,
    run: Run,
    study: Study,
    then: Callable[[list[str] | NeedsRepair], object],
    *,
    new: bool,
) -> Dialog:
    """`then` gets warnings for the user, or the vault's fault."""
    keep = QCheckBox("Keep it in this computer's keyring")
    more = _CHOOSING if new else "Its recovery key opens them too."
    text = f"It opens the names, samples and notes of the study in {study.folder.name}. {more}"
    name = "Choose a passphrase" if new else "Passphrase"
    dialog = _PassphraseQuestion(parent, name, text, keep, action="Open the study", new=new)

    def unlock(typed: str, remember: bool) -> list[str] | NeedsRepair:
        try:
            study.unlock(typed)
        except NeedsRepair as fault:
            return fault
        lost = remember and not passphrase.remember(study, typed)
        return ["This computer has no keyring, so the passphrase was not kept."] if lost else []

    return dialog.ask_passphrase(
        lambda typed: dialog.attempt(run, partial(unlock, typed, keep.isChecked()), then)
    )


def ask_to_protect(
    parent: QWidget, run: Run, study: Study, why: str, then: Callable[[list[str]], object]
) -> Dialog:
    """Gives a rehearsal its first passphrase. `then` gets warnings for the user."""
    name = "Protect this rehearsal"
    text = f"{why} {_CHOOSING} It protects the rehearsal's backups too."
    dialog = _PassphraseQuestion(parent, name, text, action="Protect it", new=True)

    def protect(typed: str) -> None:
        dialog.attempt(run, partial(passphrase.change, study, typed), then, slow=True)

    dialog.ask_passphrase(protect)
    if given := passphrase.from_environment():
        protect(given)
    return dialog


def ask_operator(
    parent: QWidget, run: Run, sign_in: Callable[[str], object], then: Then, name: str
) -> Dialog:
    operator = forms.line("Initials or staff code")
    text = (
        "Every record from now on carries this operator. It is not encrypted, so avoid full names."
    )
    dialog = Dialog(parent, name, text, operator, action="Sign in")
    return dialog.ask_to(run, sign_in, lambda _: then(), operator)


def ask_about_edit(parent: QWidget, run: Run, study: Study, then: Then) -> Dialog:
    author, reason = forms.line("Who changed it"), forms.line("Why")
    text = (
        f"{PLAN_FILE} has changed since the study began. Record the change as an amendment, which "
        f"the report lists, or undo it. An undone edit is kept as {PLAN_FILE}.undone."
    )
    fields = widgets.form(("Author", author), ("Reason", reason))
    listed = QPlainTextEdit(readOnly=True, tabChangesFocus=True, placeholderText="What has changed")
    listed.setMinimumWidth(620)
    name = "The plan was edited"
    dialog = Dialog(parent, name, text, listed, fields, action="Record the amendment")

    def compare() -> str:
        return "\n".join(changes(study.plan, parse_plan(read_plan_text(study.folder))))

    undo = partial(dialog.attempt, run, study.undo_plan_edit, lambda _: then())
    dialog.add_buttons(widgets.button("Undo the edit", undo))
    run(compare, listed.setPlainText, dialog.banner.show_error, slow=False)
    record = partial(staffing.record_amendment, study)
    return dialog.ask_to(run, record, lambda _: then(), author, reason)


def ask_approval(parent: QWidget, run: Run, plug_ins: Sequence[trust.PlugIn], then: Then) -> Dialog:
    listed = QPlainTextEdit("\n\n".join(map(str, plug_ins)), readOnly=True, tabChangesFocus=True)
    listed.setMinimumWidth(640)
    text = (
        "The plan runs these programs, with your rights on this computer. "
        "Approve them only if you know where they come from."
    )
    name = "Approve the plan's plug-ins?"
    dialog = Dialog(parent, name, text, listed, action="Approve", cancel="Not now", danger=True)
    metrics, lines = listed.fontMetrics(), listed.toPlainText().splitlines()
    rows = sum(1 + metrics.horizontalAdvance(line) // (_APPROVAL_PX - 160) for line in lines)
    dialog.resize_within_window(_APPROVAL_PX, 210 + rows * metrics.lineSpacing())

    def approve() -> None:
        for plug_in in plug_ins:
            trust.approve(plug_in)

    return dialog.ask_to(run, approve, lambda _: then())
