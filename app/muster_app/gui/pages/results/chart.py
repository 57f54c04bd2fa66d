"""Draws a plot. Series differ in stroke as well as colour."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from muster_app.gui.pages.results.messages import Plot, Series
from muster_app.gui.widgets import theme

_ALIGN = Qt.AlignmentFlag
_STYLES = {"dashed": Qt.PenStyle.DashLine, "dotted": Qt.PenStyle.DotLine}


class Chart(QWidget):
    def __init__(self, plot: Plot) -> None:
        super().__init__()
        self.plot = plot
        self.setFixedHeight(190 if plot.series[0].style == "strokes" else 300)
        self.setAccessibleName(plot.title)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._paint_axes(painter)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._paint_legend(painter)
            painter.setClipRect(self._area.adjusted(-3, -3, 3, 3))
            for series in self.plot.series:
                points = [self._place(*point) for point in series.points]
                painter.setPen(_pen(series))
                if series.style == "strokes":
                    painter.drawLines(points)
                    painter.drawPoints(points)
                else:
                    painter.drawPolyline(points)
                if series.style == "line":
                    painter.setBrush(painter.pen().color())
                    painter.drawEllipse(points[-1], 2, 2)

    @property
    def _area(self) -> QRectF:
        return QRectF(self.rect()).adjusted(52, 30, -20, -44)

    def _place(self, x: float, y: float) -> QPointF:
        area, across, up = self._area, self.plot.x, self.plot.y
        return QPointF(
            area.left() + area.width() * (x - across.least) / (across.most - across.least),
            area.bottom() - area.height() * (y - up.least) / (up.most - up.least),
        )

    def _paint_axes(self, painter: QPainter) -> None:
        colours, area, x, y = theme.colours(), self._area, self.plot.x, self.plot.y
        painter.setPen(QColor(colours.border))
        painter.drawRect(area)
        for at, _ in x.ticks:
            painter.drawLine(self._place(at, y.least), self._place(at, y.most))
        for at, _ in y.ticks:
            painter.drawLine(self._place(x.least, at), self._place(x.most, at))
        painter.setPen(QColor(colours.muted))
        for at, text in x.ticks:
            box = QRectF(
                self._place(at, y.least) + QPointF(-40, 4),
                self._place(at, y.least) + QPointF(40, 22),
            )
            painter.drawText(box, _ALIGN.AlignCenter, text)
        for at, text in y.ticks:
            box = QRectF(0, self._place(x.least, at).y() - 9, area.left() - 8, 18)
            painter.drawText(box, _ALIGN.AlignRight | _ALIGN.AlignVCenter, text)
        below = QRectF(area.left(), area.bottom() + 24, area.width(), 20)
        painter.drawText(below, _ALIGN.AlignCenter, x.title)
        painter.drawText(QRectF(0, 0, area.width(), 20), _ALIGN.AlignVCenter, y.title)

    def _paint_legend(self, painter: QPainter) -> None:
        right = self._area.right()
        for name, series in reversed({s.name: s for s in self.plot.series}.items()):
            width = painter.fontMetrics().horizontalAdvance(name)
            painter.setPen(QColor(theme.colours().text))
            painter.drawText(QRectF(right - width, 0, width + 2, 20), _ALIGN.AlignVCenter, name)
            painter.setPen(_pen(series))
            painter.drawLine(QPointF(right - width - 32, 10), QPointF(right - width - 8, 10))
            right -= width + 52


def _pen(series: Series) -> QPen:
    style = _STYLES.get(series.style, Qt.PenStyle.SolidLine)
    return QPen(QColor(theme.colours().of(series.tone)), 2, style)
