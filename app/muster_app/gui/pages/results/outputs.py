"""The dialogs that write a report or an export. Both work from a snapshot, beside any visit."""

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QCheckBox, QWidget

from muster_analysis.export.request import ExportRequest, Format
from muster_app.gui import widgets
from muster_app.gui.pages.results import report_details
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.dialogs import Dialog
from muster_app.operations import access, passphrase
from muster_app.operations.writing.export import export_open_study
from muster_app.operations.writing.report_details import issued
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
_REPORT_FORMATS = {".html": "HTML", ".pdf": "PDF", ".docx": "Word"}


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
        text = (
            "It shows the study as it is now, and earlier files are kept. When it is ready for the "
            "client, Issue gives it a number and a date, and keeps it in the study."
        )
        super().__init__(parent, workspace, "Write the report", text, "Write report")
        self.ask_for_place()
        self.formats = {ending: QCheckBox(name) for ending, name in _REPORT_FORMATS.items()}
        self.show_it = QCheckBox("Open it when it is written")
        for box in (self.formats[".html"], self.formats[".pdf"], self.show_it):
            box.setChecked(True)
        run, folder = workspace.run, workspace.folder
        of_study = partial(report_details.of_study, self, run, folder)
        of_lab = partial(report_details.of_lab, self, run)
        details = (
            widgets.button("Client and conclusions…", partial(self._edit, of_study)),
            widgets.button("Lab details…", partial(self._edit, of_lab)),
        )
        self.form.addRow(widgets.label("As"), widgets.row(*self.formats.values(), None))
        self.form.addRow("", self.show_it)
        self.form.addRow(widgets.label("Cover"), widgets.row(*details, None))
        self.add_buttons(widgets.button("Issue…", self._ask_to_issue))

    def submit(self) -> None:
        self.write(self, [], "Writing the report…")

    def write(self, asking: Dialog, options: list[str], meanwhile: str) -> None:
        """A refusal is shown in the dialog that is asking."""
        endings = [ending for ending, box in self.formats.items() if box.isChecked()]
        if not endings:
            raise MusterError("Choose at least one of HTML, PDF and Word.")
        stem = self.stem("technology-report" if self._technology else "report")
        options = [*options, *(f"--supplier={system}" for system in self.supplier)]
        options += ["--technology"] if self._technology else []
        workspace, show_it = self.workspace, self.show_it.isChecked()

        def done(result: tuple[list[Path], str]) -> None:
            files, remarks = result
            others = "".join(f", {file.name}" for file in files[1:])
            workspace.notify(f"Wrote {files[0]}{others}. {remarks}".strip())
            if show_it:
                QDesktopServices.openUrl(QUrl.fromLocalFile(files[0]))
            if asking is not self:
                self.accept()

        work = partial(_report, workspace.study, stem, endings, options)
        asking.attempt(workspace.run, work, done, slow=True)
        asking.say(meanwhile)

    def _edit(self, make: Callable[[], Dialog]) -> None:
        try:
            make().open()
        except MusterError as fault:
            self.say(str(fault), "bad")

    def _ask_to_issue(self) -> None:
        earlier = partial(issued, self.workspace.folder)
        self.workspace.run(earlier, lambda found: IssueDialog(self, found).open())


class IssueDialog(Dialog):
    def __init__(self, parent: ReportDialog, earlier: Sequence[object]) -> None:
        self._parent = parent
        reader = f"the supplier of {parent.supplier[0]}" if parent.supplier else "the client"
        text = (
            f"The report for {reader} gets a number and today's date, and the study keeps it as "
            "it is. After that, only a new revision can correct it."
        )
        if earlier:
            text += "\n\nIssued so far:\n" + "\n".join(map(str, earlier[-6:]))
        self.number = forms.line("Leave empty to keep the last number, or to get a new one")
        self.open_items = forms.line("For a draft: what is open, and why it is issued")
        self.reason = forms.line("For a new revision: why the last one is replaced")
        form = widgets.form(("Number", self.number), ("What is open", self.open_items))
        if earlier:
            form.addRow(widgets.label("Reason"), self.reason)
        super().__init__(parent, "Issue the report", text, form, action="Issue", cautious=True)
        self.resize(640, self.sizeHint().height())

    def submit(self) -> None:
        typed = {"number": self.number, "open-items": self.open_items, "reason": self.reason}
        options = [f"--{name}={line.text()}" for name, line in typed.items()]
        self._parent.write(self, ["--issue", *options], "Issuing the report…")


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
            request = ExportRequest(unused(stem, suffix)[0], format, chosen, supplier, **private)
            return export_open_study(workspace.study, request)

        self.attempt(
            workspace.run,
            work,
            lambda paths: workspace.notify(f"Exported to {' and '.join(map(str, paths))}."),
            slow=True,
        )
        self.say("Exporting…")


def unused(stem: Path, *suffixes: str) -> list[Path]:
    """Names that nothing has yet, numbered if need be."""
    names = (f"{stem}-{n}" if n > 1 else str(stem) for n in itertools.count(1))
    choices = ([Path(name + suffix) for suffix in suffixes] for name in names)
    return next(paths for paths in choices if not any(path.exists() for path in paths))


def _report(
    study: Study, stem: Path, endings: list[str], options: list[str]
) -> tuple[list[Path], str]:
    """In a process of its own, since seconds of drawing would hold up the windows and a visit."""
    files = unused(stem, *endings)
    options = [*options, *(f"--out={file}" for file in files), "--key-from-parent"]
    key = passphrase.for_child(study) + access.for_child(study)
    _, remarks = children.run(
        "muster_app", "report", str(study.folder.absolute()), *options, given=key
    )
    return files, remarks
