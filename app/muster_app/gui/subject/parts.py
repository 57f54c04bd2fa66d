"""Pieces of the subject's screen: a page of text, the PIN's keys, and a timer with no figures."""

from functools import partial

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QTextCursor, QTextDocument
from PySide6.QtWidgets import QGridLayout, QPushButton, QSizePolicy, QWidget

from muster_app.gui import widgets
from muster_app.gui.widgets import theme
from muster_app.gui.widgets.countdown import Countdown
from muster_station.protocol.reading import Page

DELETE, ENTER = "delete", "enter"
_SMALLEST_PX = 7


class TextPage(QWidget):
    """Ranged left, for reading. It never scrolls: if the page would not fit, the type shrinks."""

    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.page: Page = ()
        self._is_alone = False
        self.size_px = 20
        self.colours: theme.Colours | None = None

    def set_page(self, page: Page, *, is_alone: bool) -> None:
        """One of several pages begins at the top. An only page is in the middle."""
        self.page, self._is_alone = page, is_alone
        self.setAccessibleDescription("\n".join(passage.text for passage in page))
        self.setVisible(bool(page))
        self.update()

    def laid_out(self) -> QTextDocument:
        sizes = range(max(self.size_px, _SMALLEST_PX), _SMALLEST_PX - 1, -1)
        for document in map(self._document, sizes):
            if document.size().height() <= self.height():
                break
        return document

    def paintEvent(self, event: QPaintEvent) -> None:
        document = self.laid_out()
        with QPainter(self) as painter:
            if self._is_alone:
                painter.translate(0, max(self.height() - document.size().height(), 0) / 2)
            document.drawContents(painter)

    def _document(self, size_px: int) -> QTextDocument:
        document, font = QTextDocument(), self.font()
        font.setPixelSize(size_px)
        document.setDefaultFont(font)
        document.setDocumentMargin(0)
        document.setTextWidth(self.width())
        cursor = QTextCursor(document)
        for place, passage in enumerate(self.page):
            block, letters = cursor.blockFormat(), cursor.charFormat()
            letters.setForeground(QColor((self.colours or theme.colours()).text))
            letters.setFontWeight(700 if passage.is_heading else 400)
            block.setLineHeight(112, block.LineHeightTypes.ProportionalHeight.value)
            if place:
                block.setTopMargin(size_px * (0.8 if passage.is_heading else 0.35))
                cursor.insertBlock()
            cursor.setBlockFormat(block)
            cursor.insertText(passage.text, letters)
        return document


class Keypad(QWidget):
    pressed = Signal(str)
    """A digit, `DELETE` or `ENTER`."""

    def __init__(self) -> None:
        super().__init__()
        self.keys: dict[str, QPushButton] = {}
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        for place, key in enumerate((*"123456789", DELETE, "0", ENTER)):
            button = self.keys[key] = widgets.button(key, partial(self.pressed.emit, key))
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            button.setProperty("size_is", "key")
            button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)
            grid.addWidget(button, *divmod(place, 3))


class CalmTimer(Countdown):
    """A small clock whose shading shrinks. Figures that tick down would hurry the subject."""

    colours: theme.Colours | None = None

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self._total_s:
            return
        colour, side = QColor((self.colours or theme.colours()).muted), self.height() - 3
        dial = QRectF(0, 0, side, side)
        dial.moveCenter(QPointF(self.width(), self.height()) / 2)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(colour, 2))
            painter.drawEllipse(dial)
            painter.drawLine(dial.center(), dial.center() - QPointF(0, side * 0.36))
            painter.drawLine(dial.center(), dial.center() + QPointF(side * 0.24, 0))
            painter.setPen(Qt.PenStyle.NoPen)
            colour.setAlphaF(0.25)
            painter.setBrush(colour)
            painter.drawPie(dial, 90 * 16, round(360 * 16 * self.left_s / self._total_s))
