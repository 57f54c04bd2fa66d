"""Runs behind every page: it backs up after each visit, and says what is due.

That may be a recovery key, an interim analysis, or the deletion of expired samples.
"""

import threading

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from muster_app.gui.pages.data.secrets import RecoveryKeyDialog
from muster_app.gui.shell.workspace import Workspace
from muster_app.operations.upkeep import backups, overview
from muster_station.desk import interim
from muster_station.errors import MusterError


class BackgroundUpkeep(QObject):
    def __init__(self, workspace: Workspace, window: QWidget) -> None:
        super().__init__(workspace)
        self._workspace, self._window = workspace, window
        self._wanted, self._running = threading.Event(), threading.Lock()
        self._remarks: list[str] = []
        for signal in (workspace.visit_ended, workspace.ended_at_post):
            signal.connect(self._check_interim)
            signal.connect(self._back_up)
        self._check_interim()
        study = workspace.study
        workspace.run(lambda: study.is_unlocked and study.vault.needs_recovery_key, self._show_key)
        workspace.run(lambda: overview.expiry_reminder(study), self._warn_of_expiry)

    def _check_interim(self) -> None:
        if self._workspace.plan.analysis.interim_after:
            self._workspace.run(lambda: interim.due(self._workspace.study), self._remind)

    def _remind(self, checkpoint: int | None) -> None:
        if checkpoint:
            self._workspace.notify(f"{interim.reminder(checkpoint)} Save one under Results.")

    def _warn_of_expiry(self, overdue: str) -> None:
        if overdue:
            self._workspace.notify(overdue, "warning")

    def _show_key(self, needed: bool) -> None:
        if needed:
            RecoveryKeyDialog(self._window, self._workspace).open()

    def _back_up(self) -> None:
        if self._workspace.plan.data.backup_folder:
            self._wanted.set()
            self._workspace.run(self._catch_up, self._remark, self._warn, slow=True)

    def _catch_up(self) -> list[str]:
        """Visits that end while one backup runs share the next."""
        with self._running:
            if not self._wanted.is_set():
                return []
            self._wanted.clear()
            return backups.after_visit(self._workspace.study)

    def _remark(self, remarks: list[str]) -> None:
        """The same remarks are shown only once, and not after every visit."""
        if remarks and remarks != self._remarks:
            more = f" And {len(remarks) - 1:,} more." if len(remarks) > 1 else ""
            self._workspace.notify(f"In the backup: {remarks[0]}{more}", "warning")
            self._remarks = remarks

    def _warn(self, error: MusterError) -> None:
        self._workspace.notify(f"The backup after the last visit failed. {error}", "bad")
