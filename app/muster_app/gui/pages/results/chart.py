"""Shows one of the report's charts, in the window's colours."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QWidget

from muster_app.gui.pages.results.messages import Plot
from muster_app.gui.widgets import theme

_ZOOM = 1.6
"""From the report's points to pixels, so that a chart's text is as large as the window's."""


class Chart(QWidget):
    def __init__(self, plot: Plot) -> None:
        super().__init__()
        self.plot = plot
        self._size = QSvgRenderer(plot.svg.encode()).viewBoxF().size() * _ZOOM
        self.setFixedHeight(round(self._size.height()))
        self.setAccessibleName(plot.title)

    def paintEvent(self, event: QPaintEvent) -> None:
        svg = self.plot.svg
        for printed, role in self.plot.colours.items():
            svg = svg.replace(printed, theme.colours().of(role))
        size = self._size * min(1, self.width() / self._size.width())
        with QPainter(self) as painter:
            QSvgRenderer(svg.encode()).render(painter, QRectF(0, 0, size.width(), size.height()))
