"""Cards, banners, and the icons in them."""

from collections.abc import Sequence

from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QWidget

from muster_app.gui.widgets import theme
from muster_app.gui.widgets.controls import heading, paragraph, restyle
from muster_app.gui.widgets.layouts import Item, column, row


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

    def __init__(self, name: str = "", *items: Item, grow: Sequence[Item] = ()) -> None:
        super().__init__()
        self.setProperty("role", "card")
        items = (heading(name), *items) if name else items
        self.body = column(*items, spacing=10, grow=grow, margins=(16, 14, 16, 14))
        self.setLayout(self.body)


class Banner(QFrame):
    """A message in a tone, with that tone's icon. It is hidden while it has no text."""

    def __init__(self, text: str = "", tone: str = "info", *actions: QWidget) -> None:
        super().__init__()
        self.setProperty("role", "banner")
        self._glyph, self._label = Glyph("info"), paragraph()
        items = self._glyph, self._label, *actions
        self.setLayout(row(*items, spacing=10, grow=[self._label], margins=(12, 9, 12, 9)))
        self._set(text, tone)
        if not text:
            self.hide()

    def text(self) -> str:
        return self._label.text()

    def say(self, text: str, tone: str = "info") -> None:
        self._set(text, tone)
        self.setVisible(bool(text))

    def show_error(self, error: Exception) -> None:
        """It can be passed as `failed` to `Workspace.run`."""
        self.say(str(error), "bad")

    def clear(self) -> None:
        self.say("")

    def _set(self, text: str, tone: str) -> None:
        self._label.setText(text)
        self._glyph.set_icon(theme.TONE_ICONS[tone], tone)
        restyle(self, tone=tone)
