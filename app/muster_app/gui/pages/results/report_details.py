"""The dialogs for what a report's cover and statements say: the lab's details, and a study's."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QWidget

from muster_analysis.report.details import Details, Particulars
from muster_app.gui import widgets
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.dialogs import CarefulDialog, Run
from muster_app.operations.writing import report_details

_LABELS = {
    "word_template": "Word template",
    "number_prefix": "Numbers begin with",
    "client_reference": "Client's reference",
    "items": "Items tested",
    "author": "Written by",
    "approver": "Approved by",
}
_LINES = {
    "address": 4,
    "accreditation": 2,
    "client": 3,
    "items": 2,
    "conclusions": 6,
    "statements": 4,
}
_PATTERNS = {
    "logo": "Pictures (*.png *.jpg *.jpeg *.svg *.pdf)",
    "word_template": "Word files (*.docx *.dotx)",
}


class DetailsDialog(CarefulDialog):
    """A field for each key. Only those that were changed are saved."""

    def __init__(
        self,
        parent: QWidget,
        name: str,
        text: str,
        known: Details,
        run: Run,
        save: Callable[[Mapping[str, str]], object],
    ) -> None:
        self._known, self._run, self._save = known.model_dump(), run, save
        self.fields: dict[str, QLineEdit | QPlainTextEdit | forms.Picker] = {}
        rows = [
            (_LABELS.get(key, key.capitalize()), self._field(key, about.description or ""))
            for key, about in type(known).model_fields.items()
        ]
        super().__init__(parent, name, text, widgets.form(*rows), action="Save")
        self.resize(720, self.sizeHint().height())

    def changed(self) -> dict[str, str]:
        typed = {key: _value(field) for key, field in self.fields.items()}
        return {key: value for key, value in typed.items() if value != self._known[key]}

    def has_input(self) -> bool:
        return bool(self.changed())

    def submit(self) -> None:
        self.attempt(self._run, partial(self._save, self.changed()))

    def _field(self, key: str, hint: str) -> QWidget:
        value = self._known[key]
        if key == "paper":
            self.fields[key] = forms.Picker({"a4": "A4", "letter": "Letter"}, value)
        elif key in _LINES or "\n" in value:
            self.fields[key] = box = QPlainTextEdit(value, placeholderText=hint)
            box.setTabChangesFocus(True)
            box.setFixedHeight(_LINES.get(key, 2) * box.fontMetrics().lineSpacing() + 28)
        else:
            self.fields[key] = line = forms.line(hint, value)
            if key in _PATTERNS:
                choose = widgets.button("Choose…", partial(self._choose, line, _PATTERNS[key]))
                return widgets.panel(widgets.row(line, choose))
        return self.fields[key]

    def _choose(self, line: QLineEdit, pattern: str) -> None:
        forms.ask_path(
            self, "Choose a file", "open", lambda p: line.setText(str(p)), pattern=pattern
        )


def of_lab(parent: QWidget, run: Run) -> DetailsDialog:
    text = "These stand on the reports of all the studies that you write on this computer."
    known = report_details.lab()
    return DetailsDialog(parent, "Lab details", text, known, run, report_details.set_lab)


def of_study(parent: QWidget, run: Run, folder: Path) -> DetailsDialog:
    text = "These are for this study's report. A supplier's version shows only who signs it."
    known, save = Particulars.read(folder), partial(report_details.set_particulars, folder)
    return DetailsDialog(parent, "Client and conclusions", text, known, run, save)


def _value(field: QLineEdit | QPlainTextEdit | forms.Picker) -> str:
    if isinstance(field, forms.Picker):
        return str(field.value())
    return field.text() if isinstance(field, QLineEdit) else field.toPlainText()
