"""Ways to ask for a line of text, a number, a pick or a path."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, Self

from PySide6.QtCore import QPoint, QSize, Qt
from PySide6.QtGui import QKeyEvent, QWheelEvent
from PySide6.QtWidgets import (
    QButtonGroup,
    QComboBox,
    QFileDialog,
    QLineEdit,
    QRadioButton,
    QStyledItemDelegate,
    QWidget,
)

from muster_app.gui import widgets
from muster_app.gui.widgets.dialogs import Dialog
from muster_app.gui.widgets.keys import key_name, latin_stand_in

_LONGEST_NOTE, _LONGEST_CODE = 2000, 40
_SHORT_HINT = 30
_WIDEST_BOX_PX, _WIDEST_LIST_PX, _PADDING_PX = 420, 1000, 48


def line(placeholder: str = "", text: str = "", *, secret: bool = False) -> QLineEdit:
    field = QLineEdit(text, placeholderText=placeholder, maxLength=_LONGEST_NOTE)
    field.setAccessibleName(placeholder)
    field.setToolTip(placeholder if len(placeholder) > _SHORT_HINT else "")  # It may not fit.
    if secret:
        field.setEchoMode(QLineEdit.EchoMode.Password)
    return field


class CodeLine(QLineEdit):
    """For a badge or a PIN, which is in Latin letters and digits under any keyboard layout."""

    def __init__(self, hint: str, *, secret: bool = False) -> None:
        super().__init__(placeholderText=hint, maxLength=_LONGEST_CODE)
        self.setAccessibleName(hint)
        self.setAttribute(Qt.WidgetAttribute.WA_InputMethodEnabled, False)
        if secret:
            self.setEchoMode(QLineEdit.EchoMode.Password)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if stand_in := latin_stand_in(event):
            self.insert(stand_in)
        else:
            super().keyPressEvent(event)


class Picker(QComboBox):
    """Shows texts and holds values. Scrolling a form past it does not change it."""

    def __init__(self, options: Mapping[Any, str], value: Any = None) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(12)
        self.setMaxVisibleItems(16)
        self.setItemDelegate(QStyledItemDelegate(self))  # Qt's own ignores the style sheet.
        self.currentTextChanged.connect(self.setToolTip)
        self.set_options(options, value)

    def set_options(self, options: Mapping[Any, str], value: Any = None) -> None:
        """A value that is no option is added as one, so that showing it cannot change it."""
        if value is not None and value not in options:
            options = {**options, value: str(value)}
        self._values = list(options)
        self.clear()
        self.addItems(list(options.values()))
        self.updateGeometry()
        self.setCurrentIndex(self._values.index(value) if value in options else 0)

    def value(self) -> Any:
        return self._values[self.currentIndex()] if self._values else None

    def pick(self, value: Any) -> None:
        """As if the user had chosen it."""
        self.setCurrentIndex(self._values.index(value))
        self.activated.emit(self.currentIndex())

    def sizeHint(self) -> QSize:
        """Wide enough for its longest text, where the layout has the room."""
        usual = super().sizeHint()
        return QSize(max(usual.width(), min(self._widest(), _WIDEST_BOX_PX)), usual.height())

    def showPopup(self) -> None:
        """Qt would make the list only as wide as the box."""
        self.view().setMinimumWidth(min(self._widest(), _WIDEST_LIST_PX))
        super().showPopup()

    def _widest(self) -> int:
        widths = map(self.fontMetrics().horizontalAdvance, map(self.itemText, range(self.count())))
        return max(widths, default=0) + _PADDING_PX

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


def ask_path(
    parent: QWidget,
    name: str,
    kind: Literal["folder", "open", "save"],
    then: Callable[[Path], object],
    *,
    start: Path | None = None,
    pattern: str = "",
) -> QFileDialog:
    dialog = QFileDialog(parent, name, str(start or Path.home()), pattern)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    if kind == "save":
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(start.suffix if start else "")
    else:
        mode = QFileDialog.FileMode
        dialog.setFileMode(mode.Directory if kind == "folder" else mode.ExistingFile)
    # Not `fileSelected`: that comes while the dialog is open, and from some native ones twice.
    dialog.accepted.connect(lambda: then(Path(dialog.selectedFiles()[0])))
    dialog.open()
    return dialog


class FolderField(QWidget):
    """A line for a folder, with a button to choose one. A bare name lies in `base`."""

    def __init__(self, base: Path, start: Path | None = None, hint: str = "") -> None:
        super().__init__()
        self._base = base
        self.line = line(hint, str(start or ""))
        self.setLayout(widgets.row(self.line, widgets.button("Choose…", self._ask)))
        self.setFocusProxy(self.line)

    def value(self) -> Path:
        return self._base / os.path.expanduser(self.line.text().strip())  # noqa: PTH111

    def take(self, folder: Path) -> None:
        self.line.setText(str(folder))

    def _ask(self) -> None:
        ask_path(self, "Choose a folder", "folder", self.take, start=self.value())


class PickDialog(Dialog):
    """Options are picked by their numbers. None is picked at first: a stray Enter does nothing.

    A letter begins the text of the last line, so that no digit in that text picks another option.
    """

    def __init__(
        self,
        parent: QWidget,
        name: str,
        text: str,
        options: Mapping[str, str],
        *items: widgets.Item,
        action: str,
    ) -> None:
        buttons = [
            QRadioButton(widgets.literal(f"{number}   {label}"))
            for number, label in enumerate(options.values(), 1)
        ]
        listed = widgets.column(*buttons, spacing=10)
        super().__init__(parent, name, text, listed, *items, action=action)
        self.on_pick: Callable[[str], object] = lambda value: self.accept()
        self._values = list(options)
        self._group = QButtonGroup(self)
        for index, button in enumerate(buttons):
            self._group.addButton(button, index)
        self.setFocus()

    def ask_pick(self, on_pick: Callable[[str], object]) -> Self:
        self.on_pick = on_pick
        self.open()
        return self

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = key_name(event)
        if key.isdecimal() and 1 <= int(key) <= len(self._values):
            button = self._group.button(int(key) - 1)
            button.setChecked(True)
            button.setFocus()
        elif key and event.text().isalpha() and (field := self._last_line()):
            field.setFocus()
            field.end(False)
            field.insert(event.text())
        else:
            super().keyPressEvent(event)

    def _last_line(self) -> QLineEdit | None:
        lines = [field for field in self.findChildren(QLineEdit) if field.isVisible()]
        return max(lines, key=lambda field: field.mapTo(self, QPoint()).y(), default=None)

    def submit(self) -> None:
        if self._group.checkedId() < 0:
            self.say("Choose one first: press its number, or click it.", "warning")
        else:
            self.on_pick(self._values[self._group.checkedId()])
