"""The dialog that starts an offline run, and stays in front until the run has ended.

So no visit can begin while the matchers hold every core, and nobody is erased in mid-run.
"""

import threading
import time
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QCheckBox, QProgressBar, QWidget
from shiboken6 import isValid

from muster_app.gui import widgets
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.dialogs import Dialog
from muster_app.operations import offline
from muster_app.operations.pace import Pace
from muster_drivers.offline.cluster import Scheduler
from muster_drivers.offline.pool import RunStopped
from muster_station.errors import MusterError
from muster_station.offline import sources
from muster_station.plan.modalities import modality_named
from muster_station.user_files.corpus import Location

_STEPS = 1000
_TYPING_MS = 400
_SHOW_EVERY_S = 0.1


class RunDialog(Dialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        self._workspace = workspace
        self._stop: threading.Event | None = None
        systems = [system for system in workspace.plan.systems.values() if system.matcher]
        folders = {f"A folder of {s.modality} samples": s.modality for s in systems}
        choices = {"": "This study's stored or imported samples"}
        self.samples = forms.Picker(
            choices | {modality: text for text, modality in folders.items()}
        )
        beside = workspace.folder.absolute().parent
        self.corpus = forms.FolderField(beside, hint="The corpus's folder")
        self.subject_from = forms.line(r"Only for unusual names: a pattern such as (\d+)_")
        self.found = widgets.paragraph()
        self._survey = QTimer(singleShot=True, interval=_TYPING_MS)
        self.scheduler = forms.line("Leave empty to use this computer")
        self.unencrypted = QCheckBox("Send samples unencrypted")
        self.fresh = QCheckBox("Extract and compare everything again")
        self.status, self.bar = widgets.label("", "muted"), QProgressBar()
        self.bar.setTextVisible(False)
        form = widgets.form(
            ("Samples", self.samples),
            ("Folder", self.corpus),
            ("Subject from", self.subject_from),
            ("Dask scheduler", self.scheduler),
        )
        form.addRow("", self.unencrypted)
        form.addRow("", self.fresh)
        text = "It uses every core. If you stop it, the next run goes on from there."
        super().__init__(
            parent, "Run offline", text, form, self.found, self.status, self.bar, action="Run"
        )
        self._survey.setParent(self)
        self._survey.timeout.connect(self._look)
        for line in (self.corpus.line, self.subject_from):
            line.textChanged.connect(self._look_soon)
        self.samples.currentIndexChanged.connect(self._look_soon)
        self.found.hide()
        self.samples.currentIndexChanged.connect(self._follow)
        self.scheduler.textChanged.connect(self._follow)
        self.unencrypted.toggled.connect(self._follow)
        self._follow()

    def reject(self) -> None:
        """While it runs, Esc and the window's own button only stop it."""
        if self._stop is None:
            super().reject()
        else:
            self._stop.set()
            self.cancel.setEnabled(False)

    def _follow(self) -> None:
        idle, address = self._stop is None, self.scheduler.text().strip()
        for widget in (self.samples, self.scheduler, self.fresh, self.action):
            widget.setEnabled(idle)
        for field in (self.corpus, self.subject_from):
            field.setEnabled(idle and bool(self.samples.value()))
        self.unencrypted.setEnabled(idle and bool(address))
        self.cancel.setEnabled(True)
        self.cancel.setText("Cancel" if idle else "Stop")
        self.bar.setVisible(not idle)
        self.status.setVisible(not idle)
        warning = offline.cluster_warning(address, self.unencrypted.isChecked())
        self.say(warning if address else "", "warning")

    def _look_soon(self) -> None:
        self.found.hide()
        self._survey.start()

    def _location(self) -> Location | None:
        if not (self.samples.value() and self.corpus.line.text().strip()):
            return None
        workspace, typed = self._workspace, self.subject_from.text().strip()
        systems = workspace.plan.systems.values()
        system = next(each for each in systems if each.modality == self.samples.value())
        return sources.located(self.corpus.value(), system, workspace.folder, typed)

    def _look(self) -> None:
        """Say how the folder is understood, before a long run is begun on it."""
        if (location := self._location()) is None:
            return
        media = modality_named(self.samples.value()).media

        def show(said: object) -> None:
            if isValid(self) and location == self._location():
                self.found.setText(str(said))
                self.found.show()
                self.grow()

        self._workspace.run(lambda: location.listed(media).summary, show, show, slow=True)

    def submit(self) -> None:
        modality = self.samples.value()
        if modality and not self.corpus.line.text().strip():
            raise MusterError("Choose the corpus's folder.")
        address = self.scheduler.text().strip()
        request = offline.OfflineRequest(
            {modality: self.corpus.value()} if modality else {},
            scheduler=Scheduler(address, self.unencrypted.isChecked()) if address else None,
            fresh=self.fresh.isChecked(),
            subject_from=self.subject_from.text().strip() if modality else "",
        )
        stop = self._stop = threading.Event()
        self.destroyed.connect(stop.set)
        self._follow()
        self.cancel.setFocus()
        self.status.setText("Starting the matchers…")
        self.bar.setRange(0, 0)
        self._workspace.change(
            partial(self._work, request, stop), self._done, self._ended, slow=True
        )

    def _work(self, request: offline.OfflineRequest, stop: threading.Event) -> list[str]:
        """Off the GUI thread."""
        study, pace, shown_s = self._workspace.study, Pace(), 0.0
        notes: list[str] = []

        def progress(stage: str, done: int, total: int) -> None:
            nonlocal shown_s
            if pace.see(stage, done, total) or time.monotonic() - shown_s > _SHOW_EVERY_S:
                shown_s = time.monotonic()
                self._workspace.tasks.post(partial(self._show, str(pace), done / max(total, 1)))

        jobs = offline.jobs(study, request, notes.append)
        made = offline.run(study, jobs, request, progress, notes.append, stop)
        return notes + offline.left_out(made)

    def _show(self, text: str, share: float) -> None:
        self.status.setText(text)
        self.bar.setRange(0, _STEPS)
        self.bar.setValue(round(share * _STEPS))

    def _done(self, notes: list[str]) -> None:
        self._workspace.notify(" ".join(["The offline run has finished.", *notes]), "good")
        self.accept()

    def _ended(self, error: MusterError) -> None:
        self._stop = None
        self.fresh.setChecked(False)
        self._follow()
        self.say(str(error), "info" if isinstance(error, RunStopped) else "bad")
