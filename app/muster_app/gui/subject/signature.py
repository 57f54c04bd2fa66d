"""The box in which the subject signs, with a finger, a pen or the mouse."""

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from muster_app.gui.widgets import theme
from muster_station.crew.consent import INK_AREA, Ink

_WIDTH, _HEIGHT = INK_AREA
_LEAST_SPAN, _MOST_POINTS = 40, 20_000


class SignaturePad(QWidget):
    """It is dark on white in any theme, as it is printed."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self._strokes: list[list[tuple[int, int]]] = []

    @property
    def ink(self) -> Ink:
        """Empty until it is more than a stray touch."""
        across = [x for stroke in self._strokes for x, _ in stroke]
        is_written = across and max(across) - min(across) >= _LEAST_SPAN
        return tuple(map(tuple, self._strokes)) if is_written else ()

    def wipe(self) -> None:
        self._strokes = []
        self._show()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._strokes.append([])
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        box = self._box()
        if self._strokes and box.width() and sum(map(len, self._strokes)) < _MOST_POINTS:
            at = (event.position() - box.topLeft()) * (_WIDTH / box.width())
            x, y = min(max(at.x(), 0), _WIDTH), min(max(at.y(), 0), _HEIGHT)
            self._strokes[-1].append((round(x), round(y)))
            self._show()

    def paintEvent(self, event: QPaintEvent) -> None:
        box, colours = self._box(), theme.LIGHT
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.translate(box.topLeft())
            painter.scale(box.width() / _WIDTH, box.width() / _WIDTH)
            painter.setPen(QPen(QColor(colours.muted), 2))
            painter.setBrush(QColor(colours.surface))
            painter.drawRoundedRect(QRectF(1, 1, _WIDTH - 2, _HEIGHT - 2), 14, 14)
            painter.drawLine(50, _HEIGHT - 60, _WIDTH - 50, _HEIGHT - 60)
            painter.setPen(QPen(QColor(colours.text), 4, c=Qt.PenCapStyle.RoundCap))
            for stroke in self._strokes:
                painter.drawPolyline([QPointF(*point) for point in (*stroke[:1], *stroke)])

    def _box(self) -> QRectF:
        size = QSizeF(*INK_AREA).scaled(QSizeF(self.size()), Qt.AspectRatioMode.KeepAspectRatio)
        box = QRectF(QPointF(), size)
        box.moveCenter(QRectF(self.rect()).center())
        return box

    def _show(self) -> None:
        self.update()
        self.changed.emit()
