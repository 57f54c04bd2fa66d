"""A widget for each kind of value in a plan. The plan checks the values, not the widgets."""

import csv
import math
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from typing import Any, Literal, get_args, get_origin

from PySide6.QtWidgets import QCheckBox, QLineEdit, QPlainTextEdit, QWidget

from muster_app.gui import widgets
from muster_app.gui.widgets.forms import Picker
from muster_station.plan.checks import shapes

Put = Callable[[Any], object]
"""Takes the new value. None leaves the key to its default."""

_WITHHELD = {
    "": "Answer",
    "not_applicable": "Does not apply, because",
    "unknown": "Not known, because",
}
_NUMBER_WIDTH = 120


def simple(annotation: Any, value: Any, put: Put, default: Any = None) -> QWidget | None:
    """For a switch, a choice, a number, a date, a line of text, or a list of those."""
    kind = next(shapes.members(annotation))
    if kind is bool:
        box = QCheckBox()
        box.setChecked(value is True)
        box.toggled.connect(put)
        return box
    if get_origin(kind) is Literal:
        options = {c: str(c).replace("_", " ") for c in get_args(kind)}
        may_be_left_out = type(None) in get_args(annotation)
        return choice({None: "left out"} | options if may_be_left_out else options, value, put)
    if get_origin(kind) is tuple:
        entry = next(shapes.members(shapes.entry_of(kind)))
        return _listed(entry, value, put) if _is_scalar(entry) else None
    if not _is_scalar(kind):
        return None
    hint = "YYYY-MM-DD" if kind is date else _shown(default)
    field = line(_shown(value), lambda text: put(_typed(kind, text)), hint)
    if kind is not str:
        field.setFixedWidth(_NUMBER_WIDTH)
    return field


def line(text: str, put: Callable[[str], object], hint: str = "") -> QLineEdit:
    field = QLineEdit(text, placeholderText=hint)
    field.setCursorPosition(0)
    field.textEdited.connect(put)
    return field


def choice(options: Mapping[Any, str], value: Any, put: Put) -> Picker:
    picker = Picker(options, _shown(value) if isinstance(value, list | dict) else value)
    picker.setFixedWidth(200)
    picker.activated.connect(lambda: put(picker.value()))
    return picker


class Ticks(QWidget):
    """Any of some names. One that is chosen but unknown is shown, so that it can be unticked."""

    def __init__(self, names: Sequence[str], chosen: Sequence[Any], put: Put) -> None:
        super().__init__()
        ticked, self._put = list(map(str, chosen)), put
        self.boxes = {name: QCheckBox(widgets.literal(name)) for name in (*names, *ticked)}
        for name, box in self.boxes.items():
            box.setChecked(name in ticked)
            box.toggled.connect(self._changed)
        self.setLayout(widgets.column(*self.boxes.values(), spacing=4))

    def _changed(self) -> None:
        self._put([name for name, box in self.boxes.items() if box.isChecked()] or None)


class Paragraphs(QPlainTextEdit):
    def __init__(self, text: object, changed: Callable[[], object], lines: int = 3) -> None:
        super().__init__(str(text), tabChangesFocus=True)
        self.setFixedHeight(lines * self.fontMetrics().lineSpacing() + 26)
        self.textChanged.connect(changed)


class Translated(QWidget):
    """A text in each language. The first language's text stands in for any that is missing."""

    def __init__(self, value: Any, put: Put, languages: Mapping[str, str]) -> None:
        super().__init__()
        first = next(iter(languages))
        texts = value if isinstance(value, dict) else {first: value or ""}
        self._put = put
        self.boxes = {
            code: Paragraphs(texts.get(code, ""), self._changed) for code in {**languages, **texts}
        }
        layout = widgets.column(spacing=2)
        for code, box in self.boxes.items():
            layout.addWidget(widgets.label(languages.get(code, code), "caption"))
            layout.addWidget(box)
        self.setLayout(layout)

    def _changed(self) -> None:
        texts = {code: box.toPlainText() for code, box in self.boxes.items()}
        self._put({code: text for code, text in texts.items() if text.strip()} or None)


class Declaration(QWidget):
    """An answer for the report, or the reason why there is none."""

    def __init__(self, value: Any, put: Put) -> None:
        super().__init__()
        kind, text = next(iter(value.items()), ("", "")) if isinstance(value, dict) else ("", value)
        self._put = put
        self.kind = choice(_WITHHELD, kind, lambda kind: self._changed())
        self.kind.setFixedWidth(220)
        self.text = Paragraphs(text or "", self._changed, lines=2)
        self.side = widgets.column(self.kind, None)
        self.setLayout(widgets.row(self.side, self.text))

    def add_file(self, name: str) -> None:
        named = self.text.toPlainText().strip() if not self.kind.value() else ""
        self.kind.pick("")
        self.text.setPlainText(f"{named}, {name}" if named else name)

    def _changed(self) -> None:
        kind, text = self.kind.value(), self.text.toPlainText().strip()
        self._put({kind: text} if kind else text or None)


def _is_scalar(kind: Any) -> bool:
    return kind in (str, int, float, date) or get_origin(kind) is Literal


def _listed(entry: Any, value: Any, put: Put) -> QLineEdit:
    def changed(text: str) -> None:
        cells = next(csv.reader([text.replace("\n", " ")], skipinitialspace=True), [])
        put([_typed(entry, cell) for cell in cells if cell.strip()] or None)

    cells = map(_shown, value if isinstance(value, list | tuple) else [value])
    text = ", ".join('"' + c.replace('"', '""') + '"' if "," in c else c for c in cells)
    choices = ", ".join(map(str, get_args(entry)))
    return line(text, changed, f"Any of: {choices}" if choices else "Separate them with commas")


def _shown(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def _typed(kind: Any, text: str) -> Any:
    """Text that is not of the kind stays text, and the plan's own check says what is wrong."""
    text = text.strip()
    readers: dict[Any, tuple[Callable[[str], Any], ...]] = {
        int: (int,),
        # A comma is a decimal one, unless it could set off thousands, as in 1,000.
        float: (int, lambda text: float(re.sub(r"(?<=\b0),|,(?!\d{3}$)", ".", text))),
        date: (date.fromisoformat,),
    }
    for read in readers.get(kind, ()):
        try:
            value = read(text)
        except ValueError:
            continue
        if not isinstance(value, float) or math.isfinite(value):
            return value
    return text or None
