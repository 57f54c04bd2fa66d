"""Shows a tab's tables, charts and remarks, one below the other."""

from collections import deque
from collections.abc import Sequence

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem, QWidget

from muster_app.gui import widgets
from muster_app.gui.pages.results.messages import Part, Plot, Remark, TableText
from muster_app.gui.widgets import theme
from muster_app.gui.widgets.table import TableView

_ROW_PADDING = 10
_ZOOM = 1.6
"""From the report's points to pixels, so that a chart's text is as large as the window's."""


class ListingTable(TableView):
    """Its keys are row numbers. The last column is spare, and draws each rate's interval."""

    def __init__(self, listing: TableText) -> None:
        count = len(listing.columns)
        super().__init__(*listing.columns, "", numeric=range(listing.labels, count))
        self.listing = listing
        self.setAccessibleName(listing.title)
        lines = max((cell.count("\n") + 1 for row in listing.rows for cell in row), default=1)
        self._row_height = lines * self.fontMetrics().lineSpacing() + _ROW_PADDING
        self.verticalHeader().setDefaultSectionSize(self._row_height)
        self.horizontalHeader().setResizeContentsPrecision(1)
        self.horizontalHeader().setMinimumSectionSize(1)  # The spare column forces no scrolling.
        self.set_rows([(*row, "") for row in listing.rows])
        for place, cells in enumerate(zip(*listing.rows, strict=True)):
            widest = self.fontMetrics().horizontalAdvance(
                max("\n".join(cells).split("\n"), key=len)
            )
            self.setColumnWidth(place, max(self.columnWidth(place), int(1.08 * widest) + 28))
        if any(listing.spans):
            self.setItemDelegateForColumn(count, _Interval(self))

    def show_every_row(self) -> None:
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.horizontalScrollBar().rangeChanged.connect(self._fit_rows)
        self._fit_rows()

    def _fit_rows(self) -> None:
        """Leaves room for a narrow table's scroll bar, which would cover the last row."""
        bar, header = self.horizontalScrollBar(), self.horizontalHeader().sizeHint().height()
        below = bar.sizeHint().height() if bar.maximum() else 0
        self.setFixedHeight(header + self._row_height * len(self.rows) + below + 4)


class _Interval(QStyledItemDelegate):
    """On one scale for the table, from 0 to its highest limit."""

    def __init__(self, table: ListingTable) -> None:
        super().__init__(table)
        self._spans = table.listing.spans
        self._most = max(span[2] for span in self._spans if span)

    def paint(
        self,
        painter: QPainter,
        option: QStyleOptionViewItem,
        index: QModelIndex | QPersistentModelIndex,
    ) -> None:
        super().paint(painter, option, index)
        area, colours = option.rect.adjusted(14, 0, -12, 0), theme.colours()
        painter.save()
        painter.setPen(QColor(colours.border))
        painter.drawLine(area.topLeft(), area.bottomLeft())
        if (span := self._spans[index.row()]) and area.width() > 0:
            low, value, high = (
                QPointF(area.left() + area.width() * at / self._most, area.center().y() + 1)
                for at in span
            )
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(colours.accent), 2))
            painter.setBrush(QColor(colours.accent))
            painter.drawLine(low, high)
            painter.drawEllipse(value, 3, 3)
        painter.restore()


class Chart(QWidget):
    """One of the report's charts, in the window's colours."""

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


class SheetView(QWidget):
    rate_chosen = Signal(str)
    """The key of a rate that was clicked or entered."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: Sequence[Part] = ()
        self._body = widgets.column(spacing=12)
        self.setLayout(widgets.column(self._body, None))
        self._to_add: deque[Part] = deque()
        # One part for each turn of the event loop, so that a long sheet never holds up a visit.
        self._timer = QTimer(self, interval=0)
        self._timer.timeout.connect(self._add_next)

    def show_parts(self, parts: Sequence[Part]) -> None:
        if parts != self.parts:
            if self.isAncestorOf(self.window().focusWidget() or self.window()):
                self.setFocus()  # Or Qt would pass the keyboard to the sidebar.
            widgets.clear(self._body)
            self.parts, self._to_add = parts, deque(parts)
            self._timer.start()

    def _add_next(self) -> None:
        if self._to_add:
            self._body.addWidget(self._widget(self._to_add.popleft()))
        else:
            self._timer.stop()

    def _widget(self, part: Part) -> QWidget:
        if isinstance(part, Remark):
            return widgets.Banner(part.text, part.tone)
        if isinstance(part, Plot):
            return widgets.Card(part.title, Chart(part))
        table = ListingTable(part)
        table.show_every_row()
        if any(map(any, part.keys)):
            table.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
            table.clicked.connect(lambda index: self._choose(part, index))
            table.chosen.connect(lambda _: self._choose(part, table.currentIndex()))
        notes = (widgets.paragraph(note, "muted") for note in part.note.splitlines())
        return widgets.Card(part.title, table, *notes)

    def _choose(self, table: TableText, index: QModelIndex) -> None:
        keys = table.keys[index.row()]
        if key := keys[index.column() % len(keys)]:  # The spare column acts as the first.
            self.rate_chosen.emit(key)
