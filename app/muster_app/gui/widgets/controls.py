"""Labels and buttons. All text is shown as it is, never as markup."""

from collections.abc import Callable
from typing import Literal

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QPushButton, QWidget

from muster_app.gui.widgets import theme

TextRole = Literal["", "title", "heading", "large", "strong", "muted", "caption", "badge"]
ButtonRole = Literal["", "primary", "danger", "quiet", "nav"]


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
