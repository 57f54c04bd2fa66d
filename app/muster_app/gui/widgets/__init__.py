"""The pieces that every page is built from. All text is shown as it is, never as markup."""

from collections.abc import Callable
from typing import Literal

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QFormLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from muster_app.gui.widgets import theme

TextRole = Literal["", "title", "heading", "large", "strong", "muted", "caption", "badge"]
ButtonRole = Literal["", "primary", "danger", "quiet", "nav"]
Item = QWidget | QLayout | None
"""In a row or column, None is a gap that takes up the spare room."""


def label(text: str = "", role: TextRole = "", *, tone: str = "", wrap: bool = False) -> QLabel:
    made = QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(text)
    made.setWordWrap(wrap)
    made.setProperty("role", role)
    made.setProperty("tone", tone)
    return made


def title(text: str) -> QLabel:
    return label(text, "title")


def heading(text: str) -> QLabel:
    return label(text, "heading")


def paragraph(text: str = "", role: TextRole = "") -> QLabel:
    return label(text, role, wrap=True)


def button(
    text: str, action: Callable[[], object] | None = None, role: ButtonRole = "", icon: str = ""
) -> QPushButton:
    made = QPushButton(literal(f" {text}" if icon and text else text))
    made.setProperty("role", role)
    made.setAutoDefault(False)
    if icon:
        made.setIcon(theme.icon(icon, "on_accent" if role == "primary" else "muted"))
    if action is not None:
        made.clicked.connect(lambda: action())
    return made


def primary_button(text: str, action: Callable[[], object] | None = None) -> QPushButton:
    """The one obvious next action of a page or dialog."""
    return button(text, action, "primary")


def literal(text: str) -> str:
    """Text for a button, tab or menu, where Qt would take & for a shortcut's mark."""
    return text.replace("&", "&&")


def restyle(widget: QWidget, **properties: str) -> None:
    """Change a widget's `role` or `tone`."""
    if any(widget.property(name) != value for name, value in properties.items()):
        for name, value in properties.items():
            widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)
        widget.update()


def row(*items: Item, spacing: int = 8) -> QHBoxLayout:
    layout = QHBoxLayout()
    _fill(layout, items, spacing)
    return layout


def column(*items: Item, spacing: int = 8) -> QVBoxLayout:
    layout = QVBoxLayout()
    _fill(layout, items, spacing)
    return layout


def form(*fields: tuple[str, QWidget]) -> QFormLayout:
    layout = QFormLayout()
    layout.setHorizontalSpacing(14)
    layout.setVerticalSpacing(10)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for name, field in fields:
        field.setAccessibleName(name)
        layout.addRow(label(name), field)
    return layout


def panel(layout: QLayout) -> QWidget:
    made = QWidget()
    made.setLayout(layout)
    return made


def scrolling(content: QWidget) -> QScrollArea:
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setWidget(content)
    area.viewport().setAutoFillBackground(False)
    content.setAutoFillBackground(False)
    return area


def clear(layout: QLayout) -> None:
    """Delete everything in a layout."""
    while (item := layout.takeAt(0)) is not None:
        if (widget := item.widget()) is not None:
            widget.hide()
            widget.deleteLater()
        elif (inner := item.layout()) is not None:
            clear(inner)


def _fill(layout: QBoxLayout, items: tuple[Item, ...], spacing: int) -> None:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(spacing)
    for item in items:
        if item is None:
            layout.addStretch()
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)


class Glyph(QWidget):
    """An icon that stands by itself."""

    def __init__(self, name: str, colour: str = "muted", size: int = 20) -> None:
        super().__init__()
        self.name, self._colour = name, colour
        self.setFixedSize(size, size)

    def set_icon(self, name: str, colour: str) -> None:
        if (name, colour) != (self.name, self._colour):
            self.name, self._colour = name, colour
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            theme.draw(painter, f"icons/{self.name}", self.rect(), self._colour)


class Card(QFrame):
    """A panel with an optional heading. More can be added to `body`."""

    def __init__(self, name: str = "", *items: Item) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.body = column(*([heading(name)] if name else []), *items, spacing=10)
        self.body.setContentsMargins(16, 14, 16, 14)
        self.setLayout(self.body)


class Banner(QFrame):
    """A message in a tone, with that tone's icon. It is hidden while it has no text."""

    def __init__(self, text: str = "", tone: str = "info", *actions: QWidget) -> None:
        super().__init__()
        self.setProperty("role", "banner")
        self._glyph, self._label = Glyph("info"), paragraph()
        layout = row(self._glyph, self._label, *actions, spacing=10)
        layout.setStretch(1, 1)
        layout.setContentsMargins(12, 9, 12, 9)
        self.setLayout(layout)
        self._set(text, tone)
        if not text:
            self.hide()

    def text(self) -> str:
        return self._label.text()

    def say(self, text: str, tone: str = "info") -> None:
        self._set(text, tone)
        self.setVisible(bool(text))

    def show_error(self, error: Exception) -> None:
        """Fits `failed` in `Workspace.run`."""
        self.say(str(error), "bad")

    def clear(self) -> None:
        self.say("")

    def _set(self, text: str, tone: str) -> None:
        self._label.setText(text)
        self._glyph.set_icon(theme.TONE_ICONS[tone], tone)
        restyle(self, tone=tone)
