"""The Crew page: the list, progress towards the quotas, and one subject's details."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QGridLayout, QProgressBar, QWidget

from muster_app.gui import widgets
from muster_app.gui.pages.crew import listing
from muster_app.gui.pages.crew.consent_dialogs import ConsentFormDialog, PhotographDialog
from muster_app.gui.pages.crew.importer import ImportDialog
from muster_app.gui.pages.crew.listing import CrewLine, CrewListing, spelled_out
from muster_app.gui.pages.crew.printing import BadgeDialog
from muster_app.gui.pages.crew.registration import RegistrationDialog
from muster_app.gui.pages.crew.subject_dialogs import (
    ConsentDialog,
    PinDialog,
    RelationDialog,
    scope_name,
)
from muster_app.gui.shell.page import Page
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.dialogs import Dialog
from muster_app.gui.widgets.table import TableView
from muster_station.crew import members
from muster_station.desk.crew_list import Member
from muster_station.plan.model import Plan

_QUOTAS_IN_A_ROW = 6
_ROSTERS = "Rosters (*.csv *.tsv *.txt *.xlsx *.xls *.ods);;All files (*)"
_RELATED = {"same": "Same person as", "twin": "Twin of", "relative": "Relative of"}


class CrewPage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Crew", "Everyone who takes part, under their pseudonyms")
        self.listing = CrewListing([], {}, [], {})
        self._wanted = ""
        self.badges = widgets.button("Print badges…", partial(self._open, BadgeDialog))
        self.add = widgets.primary_button("Register…", self.register)
        self.add.setEnabled(False)
        self.add_buttons(
            self.badges, widgets.button("Import a roster…", self._ask_roster), self.add
        )
        self._quotas = QGridLayout()
        self._quotas.setHorizontalSpacing(20)
        self.doubts = widgets.Banner("", "warning", widgets.button("Show them", self._show_doubts))
        self.search = forms.line("Search names, ids, contacts")
        self.search.setClearButtonEnabled(True)
        self.view = forms.Picker({name: name for name in listing.VIEWS})
        self.view.setMinimumContentsLength(16)
        self.count, self.table = widgets.label("", "muted"), TableView()
        listed = widgets.column(widgets.row(self.search, self.view, self.count), self.table)
        self.body.addLayout(self._quotas)
        self.body.addWidget(self.doubts)
        self.body.addLayout(widgets.row(listed, self._details(), spacing=14), 1)
        self.search.textChanged.connect(self._filter)
        self.view.activated.connect(self._filter)
        self.table.selection_changed.connect(self._describe)
        self.table.chosen.connect(self._correct)
        self._describe()

    def reload(self) -> None:
        self.workspace.run(partial(listing.load, self.workspace.study), self._show)

    def register(self) -> None:
        RegistrationDialog(self, self.workspace, self.listing, self._registered).open()

    def import_roster(self, path: Path) -> None:
        ImportDialog(self, self.workspace, path).open()

    def _details(self) -> widgets.Card:
        self.who, self.facts = widgets.paragraph("", "heading"), widgets.paragraph()
        self.correct = widgets.button("Correct…", self._correct)
        self.pin = widgets.button("PIN, lost badge…", self._show_pin)
        self.consent = widgets.button("Consent…", partial(self._open, ConsentDialog))
        self.relate = widgets.button("Twin, duplicate…", partial(self._open, RelationDialog))
        self.form = widgets.button("Consent form…", partial(self._open, ConsentFormDialog))
        self.photograph = widgets.button("Photograph…", partial(self._open, PhotographDialog))
        content = widgets.panel(widgets.column(self.facts, None))
        actions = QGridLayout()
        buttons = self.correct, self.pin, self.consent, self.relate, self.form, self.photograph
        for place, action in enumerate(buttons):
            actions.addWidget(action, *divmod(place, 2))
        card = widgets.Card("", self.who, widgets.scrolling(content), actions)
        card.setFixedWidth(350)
        return card

    def _show(self, loaded: CrewListing) -> None:
        if loaded.quotas != self.listing.quotas:
            self._show_quotas(loaded.quotas)
        self.listing = loaded
        self.add.setEnabled(True)
        self.badges.setEnabled(bool(loaded.lines))
        doubts = len(loaded.matching("", listing.DUPLICATES))
        text = f"Possible duplicates: {doubts:,}. Decide on each under “Twin, duplicate”."
        self.doubts.say(text if doubts else "", "warning")
        self._filter()

    def _show_quotas(self, quotas: list[members.Quota]) -> None:
        widgets.clear(self._quotas)
        for place, quota in enumerate(quotas):
            name = f"{spelled_out(quota.field)} {quota.group}" if place else "Registered"
            bar = QProgressBar(maximum=max(quota.wanted, 1))
            bar.setValue(min(quota.registered, quota.wanted) if quota.wanted else 1)
            full = ", full" if quota.registered >= quota.wanted else ""
            text = f"{name}: {quota.registered:,} of {quota.wanted:,}{full}"
            meter = widgets.column(widgets.paragraph(text, "caption"), bar, spacing=3)
            self._quotas.addLayout(meter, *divmod(place, _QUOTAS_IN_A_ROW))

    def _filter(self) -> None:
        lines = self.listing.lines
        subjects = self.listing.matching(self.search.text(), self.view.value())
        self.table.empty = (
            "Nobody fits this search." if lines else "Register someone, or import a roster."
        )
        self.table.set_rows([lines[s].cells for s in subjects], subjects, self.listing.headers)
        self.count.setText(f"{len(subjects):,} of {len(lines):,}")
        if self.table.select(self._wanted):
            self._wanted = ""
        elif len(subjects) == 1:
            self.table.select(subjects[0])

    def _describe(self) -> None:
        line = self.listing.lines.get(self.table.selected())
        for action in (self.correct, self.pin, self.consent, self.relate, self.photograph):
            action.setEnabled(line is not None)
        self.photograph.setVisible(self.workspace.plan.crew.photograph)
        self.who.setText(self.listing.named(line.member.subject) if line else "No subject chosen")
        facts = _facts(line, self.listing, self.workspace.plan) if line else []
        self.facts.setText("\n\n".join(filter(None, map("\n".join, facts))))

    def _open(self, dialog: Callable[[QWidget, Workspace, CrewListing, str], Dialog]) -> None:
        dialog(self, self.workspace, self.listing, self.table.selected()).open()

    def _correct(self) -> None:
        subject = self.table.selected()
        RegistrationDialog(self, self.workspace, self.listing, self._select, subject).open()

    def _show_pin(self) -> None:
        PinDialog(self, self.workspace, self.table.selected()).open()

    def _ask_roster(self) -> None:
        forms.ask_path(self, "Choose a roster", "open", self.import_roster, pattern=_ROSTERS)

    def _show_doubts(self) -> None:
        self.search.clear()
        self.view.pick(listing.DUPLICATES)
        self.table.selectRow(0)

    def _select(self, subject: str) -> None:
        self._wanted = subject
        self.search.clear()
        self.view.pick("Everyone")

    def _registered(self, subject: str) -> None:
        if subject in self.listing.lines:
            self.workspace.notify(f"Nobody was added. They are registered as {subject}.")
        elif self.workspace.plan.crew.pin:
            dialog = PinDialog(
                self, self.workspace, subject, f"Registered as {subject}, with the PIN"
            )
            dialog.lost.hide()
            dialog.open()
        else:
            self.workspace.notify(f"Registered as {subject}.", "good")
        self._select(subject)


def _facts(line: CrewLine, listed: CrewListing, plan: Plan) -> list[list[str]]:
    member, known = line.member, line.member.registration
    language = known.language or plan.crew.language
    return [
        [f"Same {what} as {listed.named(other)}" for other, what in member.lookalikes.items()]
        + [f"{_RELATED[how]} {listed.named(other)}" for other, how in member.relations.items()],
        [
            *filter(None, known.person.contact.split("; ")),
            f"Language: {listed.languages.get(language, language)}",
            f"Badge: {line.badge or 'not printed yet'}",
        ],
        [f"Consent, version {plan.consent.version}", *_consents(member, plan)],
        ["Habituation"]
        + [f"   {name}: {known.habituation.get(name, 'not asked yet')}" for name in plan.systems],
        [
            f"{name}: {'lacks the characteristic' if used == members.LACKS else used}"
            for name, used in known.characteristics.items()
        ],
    ]


def _consents(member: Member, plan: Plan) -> list[str]:
    """The answers, under who gave them and how."""
    words, by_way = {True: "agreed", False: "refused", None: "not asked yet"}, defaultdict(list)
    for scope in members.consent_scopes(plan):
        answer = f"   {scope_name(scope)}: {words[member.consents.get(scope)]}"
        by_way[member.given_by.get(scope, "")].append(answer)
    lines = by_way.pop("", [])
    for way, answers in by_way.items():
        lines += [f"{way.capitalize()}:", *answers]
    return lines
