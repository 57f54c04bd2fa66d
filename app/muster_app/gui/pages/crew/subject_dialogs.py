"""What can be done about one subject: relations, consent, and the PIN."""

from functools import partial
from typing import cast

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCompleter, QWidget

from muster_app.gui import widgets
from muster_app.gui.pages.crew.listing import CrewListing, spelled_out
from muster_app.gui.pages.crew.registration import describe
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.dialogs import Dialog, confirm
from muster_app.operations.writing import badges
from muster_station.crew import members
from muster_station.desk import corrections
from muster_station.desk.corrections import Relation
from muster_station.errors import MusterError

RELATIONS = {
    "distinct": "Two people, not related",
    "twin": "Twins",
    "relative": "Other relatives",
    "same": "One person: the first to have had a visit stands, and trials between the two are void",
}
_SCOPES = {
    "keep_samples": "Keeping samples",
    "imitation": "Being imitated",
    "photograph": "Photograph",
}


def scope_name(scope: str) -> str:
    return _SCOPES.get(scope) or spelled_out(scope)


class RelationDialog(forms.PickDialog):
    def __init__(
        self, parent: QWidget, workspace: Workspace, listing: CrewListing, subject: str
    ) -> None:
        member = listing.lines[subject].member
        self.other, self._about = forms.line("Their pseudonym or name"), widgets.paragraph()
        name = "How are these two related?"
        super().__init__(parent, name, describe(listing, subject), RELATIONS, action="Record")
        self.body.insertLayout(2, widgets.form(("The other", self.other)))
        self.body.insertWidget(3, self._about)
        names = QCompleter([listing.named(s) for s in listing.lines if s != subject], self)
        names.setFilterMode(Qt.MatchFlag.MatchContains)
        names.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self.other.setCompleter(names)
        self._workspace, self._listing, self._subject = workspace, listing, subject
        self.other.textChanged.connect(self._describe)
        self.on_pick = self._record
        if likely := next(iter(member.lookalikes or member.relations), None):
            self.other.setText(likely)
        else:
            self.other.setFocus()

    def _typed(self) -> str:
        return next(iter(self.other.text().split()), "").upper()

    def _describe(self) -> None:
        known = self._typed() in self._listing.lines
        self._about.setText(describe(self._listing, self._typed()) if known else "")

    def _record(self, relation: str) -> None:
        study, typed = self._workspace.study, self._typed()
        if typed == self._subject or typed not in self._listing.lines:
            raise MusterError("Choose another registered subject from the list.")
        relate = partial(corrections.relate, study, self._subject, typed, cast(Relation, relation))
        self.attempt(self._workspace.change, relate)


class ConsentDialog(Dialog):
    """Staff can record a refusal, but only the subject can agree, at a visit."""

    def __init__(
        self, parent: QWidget, workspace: Workspace, listing: CrewListing, subject: str
    ) -> None:
        self._given = listing.lines[subject].member.consents
        self.answers = {}
        for scope in members.consent_scopes(workspace.plan):
            options: dict[bool | None, str] = {True: "Agreed"} if self._given.get(scope) else {}
            options |= {False: "Refuses", None: "Ask at the next visit"}
            self.answers[scope] = forms.Picker(options, self._given.get(scope))
        text = (
            "The subject agrees only at a visit. Here you record a refusal, or have "
            "them asked again. Results so far stay: to remove those, erase the subject on the "
            "Data page."
        )
        form = widgets.form(*((scope_name(scope), box) for scope, box in self.answers.items()))
        super().__init__(parent, f"Consent of {subject}", text, form, action="Save")
        self._workspace, self._subject = workspace, subject

    def submit(self) -> None:
        given = self._given
        changed = {s: box.value() for s, box in self.answers.items() if box.value() != given.get(s)}
        record = partial(corrections.change_consent, self._workspace.study, self._subject, changed)
        save = partial(self.attempt, self._workspace.change, record, slow=True)
        if changed.get("keep_samples") is False:
            name = f"Delete the samples of {self._subject}?"
            text = "The samples kept so far are permanently deleted. Results and references stay."
            confirm(self, name, text, "Delete them", save, danger=True)
        else:
            save()


class PinDialog(Dialog):
    def __init__(self, parent: QWidget, workspace: Workspace, subject: str, name: str = "") -> None:
        self.pin = widgets.label("", "title")
        text = "The subject needs it at each check-in. Show it only to them."
        name = name or f"PIN of {subject}"
        super().__init__(parent, name, text, self.pin, action="Close", cancel="")
        self._workspace, self._subject = workspace, subject
        self.reset = widgets.button("Give a new PIN", self._reset)
        self.lost = widgets.button("Badge lost…", self._ask_lost)
        self.add_buttons(self.reset, self.lost)
        look = partial(members.show_pin, workspace.study, subject)
        workspace.run(look, self.pin.setText, self._failed)

    def _reset(self) -> None:
        reset = partial(members.reset_pin, self._workspace.study, self._subject)
        self._workspace.change(reset, self._show_new, self._failed)

    def _ask_lost(self) -> None:
        lose = partial(badges.report_lost, self._workspace.study, self._subject)
        confirm(
            self,
            f"Has {self._subject} lost the badge?",
            "The loss is logged and the PIN changes. Print a new badge afterwards.",
            "Log the loss",
            lambda: self._workspace.change(lose, self._show_new, self._failed),
        )

    def _show_new(self, pin: str) -> None:
        self.pin.setText(pin)
        self.say("This is the new PIN. The old one no longer works.", "good")
