"""A subject's visits, each transaction's history, and the way in to correcting them."""

from functools import partial

from PySide6.QtWidgets import QTabBar, QWidget

from muster_app.gui import widgets
from muster_app.gui.pages.desk import corrections
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets.dialogs import Dialog
from muster_app.gui.widgets.table import IconCell, TableView
from muster_station.desk import history
from muster_station.desk.history import TransactionHistory, VisitHistory

_STATES = {"open": "in progress", "finished": "finished", "left": "left early", "missed": "missed"}


class HistoryDialog(Dialog):
    def __init__(self, parent: QWidget, workspace: Workspace, subject: str) -> None:
        self.visits = QTabBar(expanding=False)
        self.transactions = TableView("System", "Trial", "Result", empty="No visit yet.")
        self.lines = TableView("Time", "By", "What happened", empty="Nothing.")
        self._blinded, self._about = widgets.label("", "caption"), widgets.label("", "strong")
        left = widgets.column(widgets.label("Transactions", "strong"), self.transactions)
        right = widgets.column(self._about, self.lines)
        tables = widgets.row(left, right, spacing=12, grow=[left, right])
        name = f"History of {subject}"
        super().__init__(
            parent, name, "", self.visits, tables, self._blinded, action="Close", cancel=""
        )
        self._workspace, self._subject = workspace, subject
        self._records: list[VisitHistory] = []
        self.void = widgets.button("Void…", self._void)
        self.correct = widgets.button("Correct an attempt…", self._correct)
        self.re_enrol = widgets.button("Re-enrol…", self._re_enrol)
        self.reassign = widgets.button("Reassign the visit…", self._reassign)
        self.correct_level = widgets.button("Correct a level…", self._correct_level)
        self.add_buttons(self.void, self.correct, self.correct_level, self.re_enrol, self.reassign)
        self.lines.setWordWrap(True)
        self.resize_within_window(1120, 600)
        self.visits.currentChanged.connect(self._show_visit)
        self.transactions.selection_changed.connect(self._show_entry)
        workspace.changed.connect(self._reload)
        self.transactions.setFocus()
        self._show_entry()
        self._reload()

    @property
    def _record(self) -> VisitHistory | None:
        index = self.visits.currentIndex()
        return self._records[index] if 0 <= index < len(self._records) else None

    @property
    def _entry(self) -> TransactionHistory | None:
        id, record = self.transactions.selected(), self._record
        return next((e for e in record.entries if e.transaction.id == id), None) if record else None

    def _reload(self) -> None:
        load = partial(history.of_subject, self._workspace.study, self._subject)
        self._workspace.run(load, self._loaded)

    def _loaded(self, records: list[VisitHistory]) -> None:
        shown, self._records = self.visits.currentIndex(), records
        self.visits.blockSignals(True)  # Or the selected transaction would be lost.
        while self.visits.count():
            self.visits.removeTab(0)
        for visit in (record.visit for record in records):
            day = f", {visit.day}" if visit.day else ""
            name = "Attacks" if visit.is_session else f"Visit {visit.number}"
            self.visits.addTab(f"{name}{day}: {_STATES[visit.state]}")
        self.visits.setCurrentIndex(shown if 0 <= shown < len(records) else len(records) - 1)
        self.visits.blockSignals(False)
        self._show_visit()

    def _show_visit(self) -> None:
        if (record := self._record) is None:
            self.transactions.set_rows([])
            return
        rows = [("The visit", "", "Notes and events")] + [
            (_block(e), e.trial, IconCell(e.result, e.tone, _icon(e))) for e in record.entries
        ]
        self.transactions.set_rows(rows, ["visit", *(e.transaction.id for e in record.entries)])
        if self.transactions.selected() is None:
            self.transactions.select("visit")
        blinding = {"trial types": record.blinding.trial_type, "outcomes": record.blinding.outcome}
        hidden = [what for what, blind in blinding.items() if blind]
        text = f"The plan hides {', '.join(hidden)} and scores from the operator."
        self._blinded.setText(text if hidden else "")

    def _show_entry(self) -> None:
        record, entry = self._record, self._entry
        lines = entry.lines if entry else record.lines if record else ()
        self._about.setText("This transaction" if entry else "This visit")
        self.lines.set_rows([(line.at, line.author, line.text) for line in lines])
        self.lines.resizeRowsToContents()
        running = self._workspace.study.running
        idle = record is not None and record.visit.subject not in running
        self.void.setEnabled(idle and entry is not None and entry.transaction.was_run)
        self.correct.setEnabled(idle and entry is not None and bool(entry.correctable))
        self.correct_level.setEnabled(idle and entry is not None and bool(entry.levels))
        self.re_enrol.setEnabled(idle and entry is not None)
        self.reassign.setEnabled(not running and record is not None and not record.visit.is_session)

    def _void(self) -> None:
        if entry := self._entry:
            corrections.void(self, self._workspace, entry.transaction, self._tell)

    def _correct(self) -> None:
        if entry := self._entry:
            corrections.correct(self, self._workspace, entry, self._tell)

    def _correct_level(self) -> None:
        if entry := self._entry:
            corrections.correct_level(self, self._workspace, entry, self._tell)

    def _re_enrol(self) -> None:
        if entry := self._entry:
            system, instance = entry.transaction.system, entry.transaction.instance
            corrections.re_enrol(self, self._workspace, self._subject, system, instance, self._tell)

    def _reassign(self) -> None:
        if record := self._record:
            corrections.reassign(self, self._workspace, record.visit, self._tell)

    def _tell(self, done: str) -> None:
        self.banner.say(done, "good")


def _block(entry: TransactionHistory) -> str:
    made = entry.transaction
    return " · ".join(filter(None, (made.system, made.instance, *entry.levels.values())))


def _icon(entry: TransactionHistory) -> str:
    if entry.tone != "neutral":
        return ""
    made = entry.transaction
    return "info" if made.was_run else "waiting" if made.disposition == "pending" else "skipped"
