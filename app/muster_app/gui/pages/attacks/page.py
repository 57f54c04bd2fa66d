"""The Attacks page: the artefacts, and how far the attacks with each have come."""

from functools import partial
from typing import NamedTuple

from PySide6.QtGui import QImage

from muster_app.gui import widgets
from muster_app.gui.pages.attacks.dialogs import ArtefactDialog, ask_offline, ask_session
from muster_app.gui.pages.desk.history import HistoryDialog
from muster_app.gui.shell.page import Page
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets.dialogs import Dialog
from muster_app.gui.widgets.preview import Preview
from muster_app.gui.widgets.table import IconCell, TableView
from muster_app.operations import attacks
from muster_station.crew import artefacts
from muster_station.desk import attack_sessions
from muster_station.desk.attack_sessions import Standing
from muster_station.store.study import Study

_NOT_PLANNED = "The plan has no attacks. To make some, add a species under Plan, Attacks."
_NONE_YET = "No artefact is registered yet. A subject agrees to artefacts at a visit."
_DESTROY = IconCell("Destroy it", "warning")


class _Register(NamedTuple):
    standings: dict[str, Standing]
    erased: dict[str, str]
    """The species of each artefact that is left of an erased person, by its code."""
    sources: list[str]


class AttacksPage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Attacks", "Artefacts, and the attacks made with them")
        self._register = _Register({}, {}, [])
        self.table = TableView("Code", "Made from", "Species", "Attacks", "Status", numeric=[3])
        self.table.spreads = True
        self.add = widgets.button("Register an artefact…", self._add, icon="add")
        self.run = widgets.primary_button("Run attacks…", self._run)
        self.correct = widgets.button("Correct…", self._correct)
        self.history = widgets.button("History…", self._show_history)
        self.destroyed_button = widgets.button("Mark destroyed…", self._mark_destroyed)
        self.photo, self._details = Preview(), widgets.paragraph("", "muted")
        self._banner, self._sources = widgets.Banner(), widgets.paragraph("", "muted")
        side = widgets.Card("", self._details, self.photo, grow=[self.photo])
        side.setFixedWidth(270)
        self.offline = widgets.button("Run stored samples…", partial(ask_offline, self, workspace))
        self.add_buttons(self.offline, self.add)
        self.body.addWidget(self._banner)
        self.body.addWidget(self._sources)
        self.body.addLayout(widgets.row(self.table, side, spacing=12, grow=[self.table]), 1)
        buttons = self.run, self.correct, self.history, self.destroyed_button
        self.body.addLayout(widgets.row(*buttons, None))
        self.setFocusProxy(self.table)
        self.table.selection_changed.connect(self._select)
        self.table.chosen.connect(lambda _: self.run.click())
        workspace.hold_changed.connect(self._enable)
        self._enable()

    @property
    def _chosen(self) -> Standing | None:
        return self._register.standings.get(self.table.selected())

    @property
    def _due(self) -> list[str]:
        """The codes of the chosen source's artefacts with which attacks can be made now."""
        chosen, listed = self._chosen, self._register.standings.items()
        source = chosen and chosen.artefact.subject
        return [code for code, one in listed if one.owed and one.artefact.subject == source]

    def reload(self) -> None:
        self.workspace.run(partial(_load, self.workspace.study), self._show, slow=True)

    def _show(self, register: _Register) -> None:
        self._register, standings = register, register.standings
        rows: dict[str, tuple[object, ...]] = {
            code: (code, "Erased", species, None, _DESTROY)
            for code, species in register.erased.items()
        }
        for code, one in standings.items():
            rows[code] = code, one.artefact.subject, one.artefact.species, one.made, _status(one)
        self.table.empty = _NONE_YET if register.sources else _NOT_PLANNED
        self.table.set_rows(list(rows.values()), list(rows))
        if not self._due:
            self.table.select(next((code for code, one in standings.items() if one.owed), None))
        self._sources.setText(
            f"Sources: {'; '.join(register.sources)}." if register.sources else ""
        )
        doomed = ", ".join(code for code, row in rows.items() if row[-1] == _DESTROY)
        text = f"These may no longer be kept: {doomed}. Destroy each, with its moulds and files."
        self._banner.say(text if doomed else "", "warning")
        self._enable()

    def _enable(self) -> None:
        chosen = self._chosen
        self.add.setEnabled(bool(self.workspace.plan.attacks.species))
        self.run.setEnabled(bool(self._due) and not self.workspace.hold)
        has_matcher = any(system.matcher for system in self.workspace.plan.systems.values())
        is_attacked = any(one.made for one in self._register.standings.values())
        self.offline.setEnabled(has_matcher and is_attacked)
        self.correct.setEnabled(chosen is not None)
        self.history.setEnabled(chosen is not None)
        is_gone = chosen is not None and chosen.is_destroyed
        self.destroyed_button.setEnabled(self.table.selected() is not None and not is_gone)

    def _select(self) -> None:
        self._enable()
        self.photo.wipe()
        self._details.setText(_details(self._chosen) if self._chosen else "No artefact chosen")
        if (chosen := self._chosen) is None or not self.workspace.study.is_unlocked:
            return

        def fetch() -> QImage:
            photo = artefacts.photo(self.workspace.study, chosen.artefact)
            return QImage.fromData(photo.data if photo else b"")

        def show(picture: QImage) -> None:
            if chosen is self._chosen and not picture.isNull():
                self.photo.set_frame(picture, face_guide=False)

        if chosen.artefact.photo_sha256:
            self.workspace.run(fetch, show, slow=True)

    def _add(self) -> None:
        ArtefactDialog(self, self.workspace).open()

    def _correct(self) -> None:
        if chosen := self._chosen:
            ArtefactDialog(self, self.workspace, chosen.artefact).open()

    def _run(self) -> None:
        if chosen := self._chosen:
            ask_session(self, self.workspace, chosen.artefact.subject, self._due)

    def _show_history(self) -> None:
        if chosen := self._chosen:
            HistoryDialog(self, self.workspace, chosen.artefact.subject).open()

    def _mark_destroyed(self) -> None:
        code = self.table.selected()
        text = "It can then be used no more. The attacks that were made with it stand."
        dialog = Dialog(self, f"Has {code} been destroyed?", text, action="Yes", danger=True)
        work = partial(artefacts.note_destroyed, self.workspace.study, code)
        dialog.ask_to(self.workspace.change, work)


def _load(study: Study) -> _Register:
    standings = {one.artefact.code: one for one in attack_sessions.standings(study)}
    left = study.artefacts.to_destroy()
    erased = {code: species for code, species in left.items() if code not in standings}
    return _Register(standings, erased, attacks.sources(study))


def _status(standing: Standing) -> IconCell:
    if standing.must_be_destroyed:
        return _DESTROY
    if standing.owed:
        return IconCell(standing.status, "info", "clock")
    if standing.is_destroyed or standing.obstacle:
        return IconCell(standing.status, "neutral", "skipped")
    return IconCell(standing.status, "good")


def _details(standing: Standing) -> str:
    artefact = standing.artefact
    facts = {
        "Level": artefact.level,
        "Copies": artefact.instance,
        "Maker": artefact.maker,
        "Materials": artefact.materials,
        "Cost": "" if artefact.cost is None else f"{artefact.cost:,.2f}",
        "Waiting": standing.obstacle,
        "Photograph": "" if artefact.photo_sha256 else "none",
    }
    return "\n".join(f"{name}: {value}" for name, value in facts.items() if value)
