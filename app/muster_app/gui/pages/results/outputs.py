"""The dialogs that write a report or an export. Both work from a snapshot, beside any visit."""

import itertools
from functools import partial
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QCheckBox, QWidget

from muster_analysis.export.request import ExportRequest, Format
from muster_app.gui import widgets
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.dialogs import Dialog
from muster_app.operations import passphrase
from muster_app.operations.export import export_open_study
from muster_station import children
from muster_station.errors import MusterError
from muster_station.store.study import Study

_FORMATS: dict[Format, tuple[str, str]] = {
    "sqlite": ("SQLite database", ".db"),
    "xlsx": ("Excel workbook", ".xlsx"),
    "csv": ("Folder of CSV files", ""),
    "parquet": ("Folder of Parquet files", ""),
    "scores": ("Score files for bob.measure and pyeer", ""),
}


class _Output(Dialog):
    """Asks for whom it is, and where it goes."""

    def __init__(
        self, parent: QWidget, workspace: Workspace, name: str, text: str, action: str
    ) -> None:
        self.workspace = workspace
        suppliers = {s: f"The supplier of {s}: that system alone" for s in workspace.plan.systems}
        self.reader = forms.Picker({"": "The lab or its client: every system"} | suppliers)
        beside = workspace.folder.absolute().parent
        self.place = forms.FolderField(beside, beside)
        self.form = widgets.form(("For", self.reader))
        super().__init__(parent, name, text, self.form, action=action)

    @property
    def supplier(self) -> tuple[str, ...]:
        return (system,) if (system := self.reader.value()) else ()

    def ask_for_place(self) -> None:
        self.form.addRow(widgets.label("In folder"), self.place)

    def stem(self, what: str) -> Path:
        name = "-".join((self.workspace.folder.absolute().name, what, *self.supplier))
        return self.place.value() / name


class ReportDialog(_Output):
    def __init__(self, parent: QWidget, workspace: Workspace, *, technology: bool = False) -> None:
        self._technology = technology
        text = "One HTML file and one PDF, of the study as it is now. Earlier ones are kept."
        super().__init__(parent, workspace, "Write the report", text, "Write report")
        self.ask_for_place()
        self.show_it = QCheckBox("Open it when it is written")
        self.show_it.setChecked(True)
        self.form.addRow("", self.show_it)

    def submit(self) -> None:
        kind = "technology-report" if self._technology else "report"
        workspace, stem, supplier = self.workspace, self.stem(kind), self.supplier
        show_it = self.show_it.isChecked()

        def done(result: tuple[Path, str]) -> None:
            page, remarks = result
            workspace.notify(f"Wrote {page} and its PDF. {remarks}".strip())
            if show_it:
                QDesktopServices.openUrl(QUrl.fromLocalFile(page))

        write = partial(_report, workspace.study, stem, supplier, self._technology)
        self.attempt(workspace.run, write, done, slow=True)
        self.say("Writing the report…")


class ExportDialog(_Output):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        text = "Subjects appear under their pseudonyms. The study logs where each export went."
        super().__init__(parent, workspace, "Export data", text, "Export")
        self.format = forms.Picker({key: name for key, (name, _) in _FORMATS.items()})
        self.visits = [QCheckBox(str(n)) for n in range(1, len(workspace.plan.visits) + 1)]
        self.private = {
            part: QCheckBox(part.capitalize()) for part in ("samples", "names", "notes")
        }
        lines = [self.visits[first : first + 10] for first in range(0, len(self.visits), 10)]
        self.form.addRow(widgets.label("Format"), self.format)
        self.form.addRow(
            widgets.label("Visits"), widgets.column(*(widgets.row(*line, None) for line in lines))
        )
        self.form.addRow(widgets.label("Also"), widgets.row(*self.private.values(), None))
        self.ask_for_place()
        for box in self.visits:
            box.setChecked(True)
        for box in self.private.values():
            box.toggled.connect(self._follow)
        self.format.currentIndexChanged.connect(self._follow)
        self.reader.currentIndexChanged.connect(self._follow)

    def _follow(self) -> None:
        for part, box in self.private.items():
            allowed = part == "samples" or not self.supplier
            box.setEnabled(allowed and self.format.value() != "scores")
            box.setChecked(box.isChecked() and box.isEnabled())
        personal = any(box.isChecked() for box in self.private.values())
        warning = "This export holds personal data, unencrypted. Erasure cannot reach it."
        self.say(warning if personal else "", "warning")

    def submit(self) -> None:
        visits = tuple(n for n, box in enumerate(self.visits, 1) if box.isChecked())
        if not visits:
            raise MusterError("Choose at least one visit.")
        workspace, format, supplier = self.workspace, self.format.value(), self.supplier
        _, suffix = _FORMATS[format]
        stem = self.stem("data" if suffix else format)
        chosen = () if len(visits) == len(self.visits) else visits
        private = {part: box.isChecked() for part, box in self.private.items()}

        def work() -> tuple[Path, ...]:
            request = ExportRequest(_unused(stem, suffix)[0], format, chosen, supplier, **private)
            return export_open_study(workspace.study, request)

        self.attempt(
            workspace.run,
            work,
            lambda paths: workspace.notify(f"Exported to {' and '.join(map(str, paths))}."),
            slow=True,
        )
        self.say("Exporting…")


def _unused(stem: Path, *suffixes: str) -> list[Path]:
    """Names that nothing has yet, numbered if need be."""
    names = (f"{stem}-{n}" if n > 1 else str(stem) for n in itertools.count(1))
    choices = ([Path(name + suffix) for suffix in suffixes] for name in names)
    return next(paths for paths in choices if not any(path.exists() for path in paths))


def _report(
    study: Study, stem: Path, supplier: tuple[str, ...], technology: bool
) -> tuple[Path, str]:
    """In a process of its own, since seconds of drawing would hold up the windows and a visit."""
    files = _unused(stem, ".html", ".pdf")
    options = [*(f"--out={file}" for file in files), *(f"--supplier={s}" for s in supplier)]
    options += ["--key-from-parent", *(["--technology"] if technology else [])]
    key = passphrase.for_child(study)
    _, remarks = children.run(
        "muster_app", "report", str(study.folder.absolute()), *options, given=key
    )
    return files[0], remarks
