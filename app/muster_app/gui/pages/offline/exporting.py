"""Exporting a study's samples as a corpus."""

from functools import partial

from PySide6.QtWidgets import QWidget

from muster_app.gui import widgets
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.dialogs import Dialog
from muster_app.operations import corpora


class CorpusDialog(Dialog):
    def __init__(self, parent: QWidget, workspace: Workspace, systems: list[str]) -> None:
        self._workspace, study = workspace, workspace.folder.absolute()
        self.system = forms.Picker({name: name for name in systems})
        self.out = forms.FolderField(study.parent, study.with_name(f"{study.name}-corpus"))
        super().__init__(
            parent,
            "Export a corpus",
            "One system's samples, under pseudonyms, with their hashes and demographics. Only "
            "those of people who agreed to their being kept are written.",
            widgets.form(("System", self.system), ("New folder", self.out)),
            action="Export",
        )
        self.banner.say("A corpus is not encrypted, and erasure cannot reach it.", "warning")

    def submit(self) -> None:
        workspace, out = self._workspace, self.out.value()
        self.attempt(
            workspace.change,
            partial(corpora.export_corpus, workspace.study, out, self.system.value()),
            lambda made: workspace.notify(f"Wrote {len(made.samples):,} samples to {out}."),
            slow=True,
        )
