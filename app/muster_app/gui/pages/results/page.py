"""The Results page."""

from functools import partial

from PySide6.QtCore import QTime
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QTabBar

from muster_app.gui import widgets
from muster_app.gui.pages.results.analyst import Analyst
from muster_app.gui.pages.results.messages import Outline, ResultsReply, ResultsRequest, Topic
from muster_app.gui.pages.results.sheet import SheetView
from muster_app.gui.pages.results.tracing import TraceDialog
from muster_app.gui.shell.page import Page
from muster_app.gui.shell.pages import load
from muster_app.gui.shell.workspace import Workspace
from muster_app.operations import staffing
from muster_app.operations.results import save_interim
from muster_station.desk import interim

TABS: dict[Topic, str] = {
    "progress": "Progress",
    "rates": "Rates",
    "times": "Comparisons",
    "attacks": "Attacks",
    "effort": "Effort",
    "scores": "Scores",
    "groups": "Groups",
    "conditions": "Conditions",
    "balance": "Balance",
    "room": "Room",
    "claims": "Claims",
    "checks": "Checks",
}
_WITHOUT_OUTCOMES = ("progress", "balance", "room")
_OF_ONE_SYSTEM = ("rates", "attacks", "effort", "scores", "groups")
_BLIND = (
    "This study hides outcomes from operators and subjects. Show them only if neither can see "
    "this screen. Showing them is logged."
)


class ResultsPage(Page):
    """It keeps a worker only while it is visible."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Results")
        self.analyst: Analyst | None = None
        self.trace: TraceDialog | None = None
        self._shown: ResultsRequest | None = None
        self._taken = QTime()
        self._revealed = self._stale = self._current = self._saving = False
        self.tabs, self.sheet = QTabBar(expanding=False), SheetView()
        self.system, self.factor = _choice("System"), _choice("Factor")
        self.pool = QCheckBox("Pool the periods")
        self._status = widgets.label("", "muted")
        self._standing = widgets.paragraph("", "muted")
        self._banner = widgets.Banner()
        self._blind = widgets.Banner("", "warning", widgets.button("Show outcomes", self._reveal))
        self._lay_out()
        for signal in (self.tabs.currentChanged, self.system.activated, self.factor.activated):
            signal.connect(self._ask)
        self.pool.toggled.connect(self._refresh)
        self.sheet.rate_chosen.connect(self._open_trace)
        workspace.visit_began.connect(self._conceal)
        workspace.closing.connect(self._close)

    @property
    def topic(self) -> Topic:
        return list(TABS)[self.tabs.currentIndex()]

    def reload(self) -> None:
        """Changes that come while the worker is busy, or a trace is open, share one refresh."""
        self._stale = True
        self._catch_up()

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self._revealed = False
            self.sheet.show_parts(())
            if not self._saving:
                self._dismiss()

    def _lay_out(self) -> None:
        self.about.hide()
        self.add_buttons(
            widgets.button("Refresh", self._refresh, "quiet"),
            widgets.button("Save interim analysis", self._save_interim),
            widgets.button("Export…", partial(self._output, "ExportDialog")),
            widgets.primary_button("Report…", partial(self._output, "ReportDialog")),
        )
        self.header.insertWidget(1, self._status)
        for name in TABS.values():
            self.tabs.addTab(name)
        self._offer_conditions(False)
        self.pool.hide()
        self.body.setSpacing(10)
        for widget in (self._standing, self._banner, self.tabs, self._blind):
            self.body.addWidget(widget)
        self._hint = widgets.label("Click a rate to list the transactions behind it.", "muted")
        self.body.addLayout(widgets.row(self.system, self.factor, self.pool, None, self._hint))
        self.body.addWidget(widgets.scrolling(self.sheet), 1)

    def _catch_up(self) -> None:
        waiting = self.trace is not None or (self.analyst is not None and self.analyst.busy)
        if self._stale and self.isVisible() and not waiting:
            self._refresh()

    def _refresh(self) -> None:
        if self._saving:  # Saving is itself a change, so a refresh follows it.
            return
        self._dismiss()
        self._stale, self._taken = False, QTime.currentTime()
        self.analyst = Analyst(self, self.workspace.folder, pool=self.pool.isChecked())
        self._ask()

    def _dismiss(self) -> None:
        if self.trace is not None:
            self._stale = False
            self.trace.reject()
        if self.analyst is not None:
            self.analyst.dismiss()
        self.analyst, self._current, self._saving = None, False, False

    def _close(self) -> None:
        self._dismiss()
        for analyst in self.findChildren(Analyst):
            analyst.process.waitForFinished(1000)

    @property
    def _covered(self) -> bool:
        blind = self.workspace.plan.procedure.hide_outcome and not self._revealed
        return blind and self.topic not in _WITHOUT_OUTCOMES

    @property
    def _request(self) -> ResultsRequest:
        topic = "progress" if self._covered else self.topic
        return ResultsRequest(topic, self.system.currentText(), self.factor.currentData() or "")

    def _ask(self) -> None:
        covered, topic = self._covered, self.topic
        self._blind.say(_BLIND if covered else "", "warning")
        self.system.setVisible(topic in _OF_ONE_SYSTEM and not covered)
        self.factor.setVisible(topic == "groups" and not covered)
        self._hint.setVisible(topic in _OF_ONE_SYSTEM and not covered)
        if covered or self._request != self._shown:  # Old numbers must not get a new title.
            self.sheet.show_parts(())
        if self.analyst is not None:
            self._status.setText("Working…")
            self.analyst.ask(self._request, partial(self._show, self._request))

    def _show(self, request: ResultsRequest, reply: ResultsReply) -> None:
        if request == self._request or reply.error:
            self._current = True
            self._status.setText(f"As of {self._taken.toString('HH:mm')}")
            self.sheet.show_parts(() if self._covered else reply.parts)
            self._banner.say(reply.error, "bad")
            if reply.outline is not None:
                self._show_outline(reply.outline)
            self._shown = self._request
        self._catch_up()

    def _show_outline(self, outline: Outline) -> None:
        self._standing.setText(outline.standing)
        _offer(self.system, outline.systems, outline.systems)
        _offer(self.factor, [f"by {n.replace('_', ' ')}" for n in outline.factors], outline.factors)
        self.pool.setVisible(outline.split or self.pool.isChecked())
        self._offer_conditions(outline.varies)
        count = f" ({outline.warnings})" if outline.warnings else ""
        self.tabs.setTabText(list(TABS).index("checks"), TABS["checks"] + count)

    def _offer_conditions(self, offered: bool) -> None:
        self.tabs.setTabVisible(list(TABS).index("conditions"), offered)

    def _reveal(self) -> None:
        if self.workspace.allows("results"):
            self._revealed = True
            self.workspace.run(partial(staffing.show_outcomes, self.workspace.study))
            self._ask()

    def _conceal(self) -> None:
        self._revealed = False
        if self.trace is not None:
            self.trace.reject()
        self._ask()

    def _open_trace(self, key: str) -> None:
        # A key means something only to the worker that gave it.
        if self.analyst is not None and self._current and self.trace is None:
            self.trace = TraceDialog(self, self.workspace, self.analyst, key)
            self.trace.finished.connect(self._trace_closed)
            self.trace.open()

    def _trace_closed(self) -> None:
        self.trace = None
        self._catch_up()

    def _output(self, name: str) -> None:
        """Its dialog is imported off this thread, since that can take a fifth of a second."""
        if self.workspace.allows("export"):
            find = partial(load, f"gui.pages.results.outputs:{name}")
            self.workspace.run(find, lambda dialog: dialog(self, self.workspace).open())

    def _save_interim(self) -> None:
        if not self._saving and self.workspace.allows("results"):
            self._refresh()
            assert self.analyst is not None
            self._saving = True
            self.analyst.ask(ResultsRequest("interim"), self._keep_interim)

    def _keep_interim(self, reply: ResultsReply) -> None:
        self._saving = False
        self._banner.say(reply.error, "bad")
        if reply.summary is not None:
            save = partial(save_interim, self.workspace.study, reply.summary)
            self.workspace.change(save, self._kept)
        if not self.isVisible():
            self._dismiss()

    def _kept(self, kept: interim.Interim) -> None:
        warnings = len(kept.summary["flags"])
        found = "It has warnings: see Checks." if warnings else "It raised no warning."
        self.workspace.notify(
            f"The interim analysis is saved. {found}", "warning" if warnings else "good"
        )


def _choice(name: str) -> QComboBox:
    box = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)
    box.setAccessibleName(name)
    return box


def _offer(box: QComboBox, names: list[str], values: list[str]) -> None:
    if [box.itemData(n) for n in range(box.count())] != values:
        chosen = box.currentData()
        box.clear()
        for name, value in zip(names, values, strict=True):
            box.addItem(name, value)
        box.setCurrentIndex(max(box.findData(chosen), 0))
