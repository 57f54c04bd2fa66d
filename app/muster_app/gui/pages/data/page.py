"""The Data page."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QSizePolicy, QWidget

from muster_app.gui import widgets
from muster_app.gui.pages.data import erasing
from muster_app.gui.pages.data.handsets import HandsetsCard
from muster_app.gui.pages.data.secrets import PassphraseDialog, RecoveryKeyDialog
from muster_app.gui.pages.data.stations import MergeDialog, SplitDialog
from muster_app.gui.shell.page import Page
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.table import IconCell, TableView
from muster_app.operations.checks import verifying
from muster_app.operations.upkeep import backups, overview
from muster_app.operations.upkeep.erasing import note_erased_on_device
from muster_station.crew.staff import Action
from muster_station.desk.history import local_time
from muster_station.errors import MusterError

_MOST_PROBLEMS = 3


class DataPage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Data", "Backups, checks, erasure and other stations")
        self._state: overview.DataOverview
        self._restricted: dict[Action, list[QWidget]] = {}
        grid = QGridLayout()
        grid.setSpacing(14)
        grid.addWidget(self._backup_card(), 0, 0)
        grid.addWidget(self._erasure_card(), 0, 1)
        grid.addWidget(self._check_card(), 1, 0)
        grid.addLayout(widgets.column(self._vault_card(), self._stations_card(), spacing=14), 1, 1)
        self.handsets = HandsetsCard(workspace)
        grid.addWidget(self.handsets, 2, 0, 1, 2)
        for table in (self.backups, self.left):  # They give way before the page has to scroll.
            table.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
            table.setMinimumHeight(72)
        grid.setRowStretch(0, 1)
        for column in (0, 1):
            grid.setColumnStretch(column, 1)
        grid.setContentsMargins(0, 0, 0, 0)
        self.body.addWidget(widgets.scrolling(widgets.panel(grid)), 1)

    def reload(self) -> None:
        self.workspace.run(partial(overview.read, self.workspace.study), self._show)

    def back_up_to(self, out: Path) -> None:
        work = partial(backups.into, self.workspace.study, out)
        self.backup_state.say("Backing up…")
        self.workspace.change(work, self._backed_up, self.backup_state.show_error, slow=True)

    def merge_from(self, folder: Path) -> None:
        MergeDialog(self, self.workspace, folder).open()

    def _backup_card(self) -> widgets.Card:
        self.automatic = widgets.paragraph()
        self.backups = TableView("Last backup", "Folder", empty="No backup has been made yet.")
        self.backups.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.backup_state = widgets.Banner()
        self.update_button = widgets.button(
            "Update", lambda: self.back_up_to(self.backups.selected())
        )
        self.lost_button = widgets.button(
            "Mark destroyed…",
            lambda: erasing.ask_destroyed(self, self.workspace, self.backups.selected()),
        )
        self.backups.selection_changed.connect(self._follow)
        choose = partial(forms.ask_path, self, "Where to back up", "folder", self.back_up_to)
        new = widgets.primary_button("Back up to…", choose)
        buttons = widgets.row(new, self.update_button, self.lost_button, None)
        items = self.automatic, self.backups, self.backup_state, buttons
        return widgets.Card("Backups", *items, grow=[self.backups])

    def _erasure_card(self) -> widgets.Card:
        self.badge = forms.CodeLine("Badge number")
        self.left = TableView("Left to erase by hand", empty="Nothing needs erasing by hand.")
        self.left.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.left.selection_changed.connect(self._follow)
        self.detail = widgets.paragraph("", "muted")
        self.gone_button = widgets.button("It is off the device", self._confirm_gone)
        erase = widgets.button("Erase…", partial(self._erase, samples_only=False), "danger")
        samples = widgets.button("Delete samples only…", partial(self._erase, samples_only=True))
        below = widgets.row(self.detail, self.gone_button, grow=[self.detail])
        self.expired_button = widgets.button(
            "Delete the expired samples…", lambda: erasing.ExpiryDialog(self, self.workspace).open()
        )
        self._restricted["erase"] = [self.badge, erase, samples, self.expired_button]
        buttons = widgets.row(erase, samples, None)
        items = self.badge, buttons, self.expired_button, self.left, below
        return widgets.Card("Erasure", *items, grow=[self.left])

    def _check_card(self) -> widgets.Card:
        about = "Reads every record and sample, and finds damage and changes from outside."
        self.summary, self.verdict = widgets.paragraph(about, "muted"), widgets.Banner()
        self.check_button = widgets.button("Check the study", self._check)
        self.repair_button = widgets.button("Repair…", self._repair)
        buttons = widgets.row(self.check_button, self.repair_button, None)
        return widgets.Card("Check", self.verdict, self.summary, None, buttons)

    def _vault_card(self) -> widgets.Card:
        self.vault_state = widgets.paragraph("", "muted")
        change = widgets.button(
            "Change passphrase…", lambda: PassphraseDialog(self, self.workspace).open()
        )
        if self.workspace.study.vault.key.is_temporary:
            change.setEnabled(False)
        else:
            self._restricted["passphrase"] = [change]
        self.key_button = widgets.button(
            "Make a recovery key…", lambda: RecoveryKeyDialog(self, self.workspace).open()
        )
        return widgets.Card("Vault", self.vault_state, widgets.row(change, self.key_button, None))

    def _stations_card(self) -> widgets.Card:
        self.station = widgets.paragraph("", "muted")
        choose = partial(forms.ask_path, self, "The other copy's folder", "folder", self.merge_from)
        merge = widgets.button("Merge another copy…", choose)
        self.split = widgets.button("Split…", lambda: SplitDialog(self, self.workspace).open())
        self._restricted["copies"] = [merge, self.split]
        return widgets.Card("Stations", self.station, widgets.row(merge, self.split, None))

    def _show(self, state: overview.DataOverview) -> None:
        self.automatic.setText(
            f"After each visit, the study is backed up to {state.automatic.parent}."
            if state.automatic
            else "Automatic backup is off. Set a backup folder on the Plan page."
        )
        rows = [(_when(copy.at, copy in state.stale), copy.path) for copy in state.backups]
        self.backups.set_rows(rows, [copy.path for copy in state.backups])
        self._state = state
        self.handsets.show_handsets(state.handsets)
        self.left.set_rows([(IconCell(line, "warning"),) for line in state.out_of_reach])
        self.expired_button.setVisible(state.expired)
        self.key_button.setVisible(state.needs_recovery_key)
        self.vault_state.setText(state.protection)
        self.station.setText(
            f"This is {state.station}, one of {state.stations} stations."
            if state.stations > 1
            else "This copy serves the whole crew. Split makes one for each station."
        )
        self.split.setVisible(state.stations == 1)
        for action, controls in self._restricted.items():
            refusal = self.workspace.refusals.get(action, "")
            for widget in controls:
                widget.setEnabled(not refusal)
                widget.setToolTip(refusal)

    def _follow(self) -> None:
        row = self.left.selected()
        for button in (self.update_button, self.lost_button):
            button.setEnabled(self.backups.selected() is not None)
        line = "" if row is None else str(self.left.rows[row][0])
        on_device = row is not None and row < len(self._state.on_devices)
        hint = "Select a line to read it in full or mark it as done." if self.left.rows else ""
        self.detail.setText(line or hint)
        self.gone_button.setText("It is off the device" if on_device else "It is destroyed…")
        self.gone_button.setVisible(
            on_device or (row is not None and line in self._state.copies_left)
        )

    def _backed_up(self, made: tuple[Path, list[str]]) -> None:
        place, remarks = made
        lines = [f"Backed up to {place}, and checked.", *_first_few(remarks, "muster backup")]
        self.backup_state.say("\n".join(lines), "warning" if remarks else "good")

    def _erase(self, *, samples_only: bool) -> None:
        if self.badge.text().strip():
            erasing.ask(self, self.workspace, self.badge.text(), samples_only=samples_only)
            self.badge.clear()
        else:
            self.detail.setText("First scan or type the subject's badge, above.")
            self.badge.setFocus()

    def _confirm_gone(self) -> None:
        row = self.left.selected()
        if copy := self._state.copies_left.get(str(self.left.rows[row][0])):
            erasing.ask_destroyed(self, self.workspace, copy)
            return
        held = self._state.on_devices[row]
        self.left.clearSelection()
        self.workspace.change(partial(note_erased_on_device, self.workspace.study, held))

    def _check(self) -> None:
        work = partial(verifying.verify_open_study, self.workspace.study)
        self.check_button.setEnabled(False)
        self.verdict.say("Checking…")
        self.workspace.run(work, self._checked, self._check_failed, slow=True)

    def _checked(self, found: verifying.Findings) -> None:
        self.check_button.setEnabled(True)
        digest = found.heads_digest  # In halves, it fits a narrow window.
        halves = f"{digest[:32]} {digest[32:]}"
        self.summary.setText("\n".join(found.summary).replace(digest, halves))
        lines = _first_few(found.problems, "muster verify")
        notes = _first_few(found.unchecked, "muster verify")
        tone = "bad" if lines else "warning" if found.unchecked else "good"
        self.verdict.say("\n".join([*(lines or ["No fault was found."]), *notes]), tone)

    def _repair(self) -> None:
        if self.workspace.hold:
            self.verdict.say(
                "A repair closes the study. Finish what is under way first.", "warning"
            )
        else:
            self.workspace.repair_wanted.emit()

    def _check_failed(self, error: MusterError) -> None:
        self.check_button.setEnabled(True)
        self.verdict.show_error(error)


def _first_few(lines: list[str], command: str) -> list[str]:
    more = len(lines) - _MOST_PROBLEMS
    rest = [f"And {more:,} more, which '{command}' lists."] if more > 0 else []
    return lines[:_MOST_PROBLEMS] + rest


def _when(at: str | None, stale: bool) -> IconCell:
    if stale or not at:
        return IconCell("Missed an erasure" if stale else "Not completed", "bad")
    return IconCell(local_time(at), "good")
