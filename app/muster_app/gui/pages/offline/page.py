"""The Offline page: each run's headline rates, the selected run in full, and corpora."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from muster_app.gui import widgets
from muster_app.gui.pages.offline import listing
from muster_app.gui.pages.offline.listing import RunList
from muster_app.gui.pages.offline.running import RunDialog
from muster_app.gui.pages.results.outputs import ReportDialog
from muster_app.gui.pages.review.viewer import Viewer
from muster_app.gui.shell.page import Page
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.dialogs import Dialog
from muster_app.gui.widgets.table import TableView
from muster_app.operations import corpora
from muster_app.operations.review.cases import Case
from muster_app.operations.review.finding import errors_of

_ROW_PX = 32
_MOST_ROWS = 6


class OfflinePage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Offline", "Stored samples, all against all")
        self.listing = RunList({}, [], [], False, [])
        self._loads = 0
        self.export = widgets.button("Export a corpus…", self._export)
        self.take_in = widgets.button("Import a corpus…", self._ask_corpus)
        self.report = widgets.button("Write its report…", self._report)
        self.run = widgets.primary_button("Run…", self._run)
        self.add_buttons(self.export, self.take_in, self.report, self.run)
        self.banner = widgets.Banner()
        self.table = TableView(*listing.COLUMNS, empty="Loading…", numeric=range(1, 7))
        self.details = TableView(
            "Measure", "Value", empty="The selected run's details appear here."
        )
        self.body.addWidget(self.banner)
        self.body.addWidget(self.table)
        self.body.addWidget(self.details, 1)
        hint = widgets.label("Select a rate to see the samples behind its errors.", "muted")
        self.errors = widgets.button("View the errors", self._view_errors)
        self.body.addLayout(widgets.row(hint, None, self.errors))
        self.table.selection_changed.connect(self._describe)
        self.details.selection_changed.connect(self._offer_errors)
        self.details.chosen.connect(self._view_errors)
        self._offer_errors()
        self._enable()

    def reload(self) -> None:
        self._loads += 1
        load = partial(listing.load, self.workspace.folder)
        show = partial(self._show, self._loads)
        self.workspace.run(load, show, self.banner.show_error, slow=True)

    def import_corpus(self, corpus: Path) -> None:
        workspace = self.workspace
        workspace.change(
            partial(corpora.import_corpus, workspace.study, corpus),
            lambda taken: workspace.notify(f"{taken[1]:,} samples match their hashes.", "good"),
            slow=True,
        )

    def _show(self, load: int, loaded: RunList) -> None:
        if load != self._loads:  # Slow tasks may finish out of order.
            return
        self.listing, names = loaded, list(loaded.lines)
        self.table.empty = "Nothing has been run yet. Offline results never mix with live ones."
        self.table.set_rows([line.cells for line in loaded.lines.values()], names)
        if names and self.table.selected() is None:
            self.table.select(names[0])
        self._enable()
        if not self.run.isEnabled():
            self.banner.say("No system has a matcher, and only a matcher can take stored samples.")
        elif loaded.unfinished:
            self.banner.say("The last run was not finished. Run it again to go on.", "warning")
        elif loaded.outdated:
            late = ", ".join(loaded.outdated)
            step = "Export the corpus again, and run it" if loaded.to_export else "Run again"
            self.banner.say(f"The records have changed since {late} ran. {step}.", "warning")
        else:
            self.banner.clear()

    def _enable(self) -> None:
        matched = any(system.matcher for system in self.workspace.plan.systems.values())
        self.run.setEnabled(matched)
        self.take_in.setEnabled(matched)
        self.export.setEnabled(bool(self.listing.stored))
        self.report.setEnabled(bool(self.listing.lines))
        rows = min(max(len(self.listing.lines), 2), _MOST_ROWS)
        self.table.setFixedHeight(_ROW_PX * (rows + 1) + 16)

    def _describe(self) -> None:
        line = self.listing.lines.get(self.table.selected())
        self.details.set_rows(line.details if line else [])

    def _selected_rate(self) -> tuple[str, str] | None:
        """The run's id and the rate's key, if the selected row has errors."""
        line, row = self.listing.lines.get(self.table.selected()), self.details.selected()
        key = line.errors.get(str(self.details.rows[row][0])) if line and row is not None else None
        return (line.run_id, key) if line and key else None

    def _offer_errors(self) -> None:
        self.errors.setEnabled(self._selected_rate() is not None)

    def _view_errors(self, *_: object) -> None:
        def show(found: list[Case]) -> None:
            if found:
                Viewer(self, self.workspace, found).open()
            else:
                self.banner.say("The samples of those errors are no longer there.")

        if rate := self._selected_rate():
            find = partial(errors_of, self.workspace.study, *rate)
            self.workspace.run(find, show, self.banner.show_error, slow=True)

    def _run(self) -> None:
        RunDialog(self, self.workspace).open()

    def _report(self) -> None:
        ReportDialog(self, self.workspace, technology=True).open()

    def _export(self) -> None:
        CorpusDialog(self, self.workspace, self.listing.stored).open()

    def _ask_corpus(self) -> None:
        forms.ask_path(self, "Choose an exported corpus", "folder", self.import_corpus)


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
