"""What a study may need settled before a visit. Each dialog calls `then` once it is."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QCheckBox, QPlainTextEdit, QWidget

from muster_app.gui import widgets
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.dialogs import Dialog, Run
from muster_app.operations import passphrase, rehearsal
from muster_drivers.process import trust
from muster_station.errors import MusterError, NeedsRepair
from muster_station.plan.difference import changes
from muster_station.plan.load import PLAN_FILE, parse_plan, read_plan_text
from muster_station.store.study import Study
from muster_station.store.vault.vault import SHORTEST_PASSPHRASE

Then = Callable[[], object]
_CHOOSING = (
    f"Use at least {SHORTEST_PASSPHRASE} characters, and keep it safe: "
    "without it or the recovery key, nobody can open the vault."
)
_DIFFER = "The two differ. Type the same passphrase in both fields."


def offer_rehearsal(parent: QWidget, run: Run, study: Study, then: Then) -> Dialog:
    def begin() -> None:
        rehearsal.begin(study, None)

    text = (
        "The plan has simulated drivers, which a live study refuses. A rehearsal runs like the "
        "real thing, and is marked in every output. It never becomes live. It needs a passphrase "
        "only for names, or for visits on real devices."
    )
    name, action = "Begin as a rehearsal?", "Begin the rehearsal"
    dialog = Dialog(parent, name, text, action=action, cancel="Not yet")
    dialog.on_submit = partial(dialog.attempt, run, begin, lambda _: then())
    dialog.open()
    return dialog


def ask_passphrase(
    parent: QWidget,
    run: Run,
    study: Study,
    then: Callable[[str | NeedsRepair], object],
    *,
    new: bool,
) -> Dialog:
    """`then` gets a warning for the user, which is usually empty, or the vault's fault."""
    first, again = forms.line("Passphrase", secret=True), forms.line("Once more", secret=True)
    keep = QCheckBox("Keep it in this computer's keyring")
    text = f"It opens the names, samples and notes of the study in {study.folder.name}."
    if new:
        text += f" {_CHOOSING}"
    else:
        text += " Its recovery key opens them too."
    name = "Choose a passphrase" if new else "Passphrase"
    dialog = Dialog(parent, name, text, first, again, keep, action="Open the study")

    def unlock(typed: str, repeated: str, remember: bool) -> str | NeedsRepair:
        if new and typed != repeated:
            raise MusterError(_DIFFER)
        try:
            study.unlock(typed)
        except NeedsRepair as fault:
            return fault
        lost = remember and not passphrase.remember(study, typed)
        return "This computer has no keyring, so the passphrase was not kept." if lost else ""

    def submit() -> None:
        if new and not again.text():
            (again if first.text() else first).setFocus()
            return
        first.setFocus()
        first.selectAll()
        dialog.attempt(run, partial(unlock, first.text(), again.text(), keep.isChecked()), then)

    again.setVisible(new)
    dialog.on_submit = submit
    dialog.open()
    first.setFocus()
    return dialog


def ask_to_protect(
    parent: QWidget, run: Run, study: Study, why: str, then: Callable[[list[str]], object]
) -> Dialog:
    """Gives a rehearsal its first passphrase. `then` gets warnings for the user."""
    first, again = forms.line("Passphrase", secret=True), forms.line("Once more", secret=True)
    text = f"{why} {_CHOOSING} It protects the rehearsal's backups too."
    dialog = Dialog(parent, "Protect this rehearsal", text, first, again, action="Protect it")

    def protect(typed: str, repeated: str) -> list[str]:
        if typed != repeated:
            raise MusterError(_DIFFER)
        return passphrase.change(study, typed)

    def submit() -> None:
        if again.text():
            dialog.attempt(run, partial(protect, first.text(), again.text()), then, slow=True)
        else:
            (again if first.text() else first).setFocus()

    dialog.on_submit = submit
    dialog.open()
    first.setFocus()
    if given := passphrase.from_environment():
        dialog.attempt(run, partial(protect, given, given), then, slow=True)
    return dialog


def ask_operator(
    parent: QWidget, run: Run, sign_in: Callable[[str], object], then: Then, name: str
) -> Dialog:
    operator = forms.line("Initials or staff code")
    text = (
        "Every record from now on carries this operator. It is not encrypted, so use no full name."
    )
    dialog = Dialog(parent, name, text, operator, action="Sign in")
    dialog.on_submit = lambda: dialog.attempt(
        run, partial(sign_in, operator.text()), lambda _: then()
    )
    dialog.open()
    operator.setFocus()
    return dialog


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

    def amend(by: str, why: str) -> None:
        study.set_plan(read_plan_text(study.folder), by, why)

    def attempt(work: Callable[[], object]) -> None:
        dialog.attempt(run, work, lambda _: then())

    undo = widgets.button("Undo the edit", partial(attempt, study.undo_plan_edit))
    dialog.buttons.insertWidget(0, undo)
    dialog.on_submit = lambda: attempt(partial(amend, author.text(), reason.text()))
    run(compare, listed.setPlainText, dialog.banner.show_error, slow=False)
    dialog.open()
    author.setFocus()
    return dialog


def ask_approval(parent: QWidget, run: Run, plug_ins: Sequence[trust.PlugIn], then: Then) -> Dialog:
    listed = QPlainTextEdit("\n\n".join(map(str, plug_ins)), readOnly=True, tabChangesFocus=True)
    listed.setMinimumWidth(640)
    text = (
        "The plan runs these programs, with your rights on this computer. "
        "Approve them only if you know where they come from."
    )
    name = "Approve the plan's plug-ins?"
    dialog = Dialog(parent, name, text, listed, action="Approve", cancel="Not now", danger=True)

    def approve() -> None:
        for plug_in in plug_ins:
            trust.approve(plug_in)

    dialog.on_submit = partial(dialog.attempt, run, approve, lambda _: then())
    dialog.open()
    return dialog
