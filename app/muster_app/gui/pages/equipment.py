"""The pre-flight check of the devices, the disk and the clock."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent

from muster_app.gui import widgets
from muster_app.gui.pages.first_steps import FirstSteps
from muster_app.gui.pages.model_offer import ModelOffer
from muster_app.gui.shell import questions
from muster_app.gui.shell.page import Page
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets import dialogs, theme
from muster_app.operations.checks import preflight, readiness
from muster_app.operations.checks.preflight import Check
from muster_drivers.process import trust
from muster_station.errors import MusterError
from muster_station.plan.posts import DESK

_STATES = {
    "ok": ("good", "Ready"),
    "warning": ("warning", "Warning"),
    "changed": ("warning", "Changed"),
    "failed": ("bad", "Not working"),
}


class EquipmentPage(Page):
    """No visit can begin while the check has the devices, or while one has changed unaccepted."""

    finished = Signal(bool)
    """Whether all is well."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Equipment", "The pre-flight check of devices, disk and clock")
        self.checks: list[Check] = []
        self._closing = False
        self._again = widgets.button("Check again", self.check)
        self._go = widgets.primary_button("Go to the desk", self._go_to_desk)
        self._summary = widgets.Banner()
        self._list = widgets.column(spacing=12)
        cards = widgets.Card("", self._list), FirstSteps(workspace)
        content = widgets.panel(widgets.column(*cards, None, spacing=14))
        self.add_buttons(self._again, self._go)
        self.body.addWidget(self._summary)
        self.body.addWidget(widgets.scrolling(content), 1)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        workspace.visit_began.connect(self._enable)
        workspace.visit_ended.connect(self._enable)
        workspace.closing.connect(self._stop)

    def check(self) -> None:
        workspace = self.workspace
        if workspace.is_checking or workspace.is_handing_over or workspace.visit_running:
            return
        workspace.is_checking, self.checks = True, []
        widgets.clear(self._list)
        self._summary.say("Checking…")
        self._enable()
        workspace.set_hold("The equipment is being checked. It takes a moment.")
        drivers = workspace.plan.drivers_at(DESK if workspace.host else None)
        workspace.run(
            partial(trust.unapproved_of, drivers, workspace.folder), self._approve, self._fail
        )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self._go.click()
        else:
            super().keyPressEvent(event)

    def _approve(self, plug_ins: list[trust.PlugIn]) -> None:
        """Unapproved, a plug-in just fails its check. The rest of the study can still be used."""
        if plug_ins:
            dialog = questions.ask_approval(self, self.workspace.run, plug_ins, self._run)
            dialog.rejected.connect(self._run)
        else:
            self._run()

    def _run(self) -> None:
        workspace = self.workspace

        def run_checks() -> None:
            run = preflight.check_host if workspace.host else readiness.run_checks
            for check in run(workspace.study, workspace.equipment):
                workspace.tasks.post(partial(self._add, check))
                if self._closing:
                    return

        workspace.run(run_checks, self._conclude, self._fail, slow=True)

    def _add(self, check: Check) -> None:
        tone, state = _STATES[check.state]
        name, status = widgets.paragraph(check.name, "strong"), widgets.label(state, tone=tone)
        name.setFixedWidth(170)
        status.setFixedWidth(100)
        glyph = widgets.Glyph(theme.TONE_ICONS[tone], tone)
        detail = widgets.paragraph(check.detail, "muted")
        line = widgets.row(glyph, name, status, detail, spacing=12, grow=[detail])
        if check.state == "changed":
            line.addWidget(widgets.button("Accept the change…", partial(self._accept, check)))
        self.checks.append(check)
        self._list.addLayout(line)

    def _conclude(self, _: None) -> None:
        named = {s: ", ".join(c.name for c in self.checks if c.state == s) for s in _STATES}
        hold = named["changed"] and (
            f"Not what it was last time: {named['changed']}. No visit can begin until the change "
            "is accepted under Equipment, or the old device is back."
        )
        if hold:
            self._summary.say(hold, "warning")
        elif named["failed"]:
            advice = "Mend it and check again. In a visit, a system can be put off or skipped."
            self._summary.say(f"Not working: {named['failed']}. {advice}", "bad")
            self._offer_models()
        elif named["warning"]:
            self._summary.say(f"Ready, with a warning about the {named['warning']}.", "warning")
        else:
            self._summary.say("The equipment is ready.", "good")
        self._end(hold, all(check.state == "ok" for check in self.checks))

    def _offer_models(self) -> None:
        offer, systems = ModelOffer(self.workspace.tasks), self.workspace.plan.systems.values()
        offer.installed.connect(self.check)
        offer.look({system.matcher.driver for system in systems if system.matcher})
        self._list.addWidget(offer)

    def _fail(self, error: MusterError) -> None:
        self._summary.show_error(error)
        self._end("", False)

    def _end(self, hold: str, well: bool) -> None:
        self.workspace.is_checking = False
        self.workspace.set_hold(hold)
        self._enable()
        self.finished.emit(well)

    def _accept(self, check: Check) -> None:
        def accept() -> None:
            work = partial(preflight.accept, self.workspace.study, check)
            self.workspace.change(work, lambda _: self.check())

        text = f"{check.detail}\n\nA new configuration period begins, and results are split by it."
        name = f"Accept the change of {check.name}?"
        dialogs.confirm(self, name, text, "Accept", accept, cautious=True)

    def _enable(self) -> None:
        self._again.setEnabled(not (self.workspace.is_checking or self.workspace.visit_running))

    def _go_to_desk(self) -> None:
        self.workspace.page_wanted.emit("Desk")

    def _stop(self) -> None:
        self._closing = True
