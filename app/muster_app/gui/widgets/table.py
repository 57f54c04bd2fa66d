"""A read-only table of plain text that stays quick with thousands of rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QTableView

from muster_app.gui.widgets import theme

_Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_Role = Qt.ItemDataRole
_MOST_SPREAD = 44
_LAST_WIDTH = 100
"""The last column asks for at most this width. It takes spare room, or shortens its text."""


@dataclass(frozen=True)
class IconCell:
    """Text with an icon before it: the tone's own, unless another is named."""

    text: str
    tone: str = "neutral"
    icon: str = ""

    def __str__(self) -> str:
        return self.text


class TableView(QTableView):
    """Each row may have a key of any type. The selection follows its key when rows are replaced."""

    selection_changed = Signal()
    chosen = Signal(object)
    """The key of a row that was double-clicked, or entered."""

    def __init__(self, *headers: str, empty: str = "", numeric: Sequence[int] = ()) -> None:
        super().__init__()
        self.empty = empty
        self.spreads = False
        """Share some of the spare width among the columns."""
        self.passes_letters = False
        """Leave typing to the page, and do not search the rows with it."""
        self._model = _Model(self, headers, numeric)
        self._keys: Sequence[Any] = ()
        self.setModel(self._model)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(32)
        self.horizontalHeader().setStretchLastSection(True)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setResizeContentsPrecision(20)
        self.selectionModel().selectionChanged.connect(self.selection_changed)
        # Not `activated`, which is a single click on KDE, and is not Enter on macOS.
        self.doubleClicked.connect(self._choose)

    @property
    def rows(self) -> Sequence[Sequence[object]]:
        return self._model.rows

    def set_rows(
        self,
        rows: Sequence[Sequence[object]],
        keys: Sequence[Any] | None = None,
        headers: Sequence[str] | None = None,
    ) -> None:
        """A cell is an `IconCell`, None, or anything with a `str`. Keys default to row numbers."""
        before = self.selected()
        self._model.beginResetModel()
        self._model.rows, self._keys = rows, range(len(rows)) if keys is None else keys
        self._model.headers = self._model.headers if headers is None else headers
        self._model.endResetModel()
        self._size_columns()
        if not self.select(before):
            self.selection_changed.emit()

    def selected(self) -> Any:
        """The selected row's key, or None."""
        picked = self.selectionModel().selectedRows()
        return self._keys[picked[0].row()] if picked else None

    def select(self, key: Any) -> bool:
        found = key is not None and key in self._keys
        if found:
            self.selectRow(self._keys.index(key))
        return found

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.passes_letters and event.text().isalnum():
            event.ignore()
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            if self.selected() is not None and not event.isAutoRepeat():
                self.chosen.emit(self.selected())
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self.spreads and event.size().width() != event.oldSize().width():
            self._size_columns()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.rows:
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(theme.colours().muted))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.viewport().rect().adjusted(16, 0, -16, 0), flags, self.empty)

    def _size_columns(self) -> None:
        header, places = self.horizontalHeader(), range(len(self._model.headers))
        widths = [max(self.sizeHintForColumn(at), header.sectionSizeHint(at)) for at in places]
        spare = max(self.viewport().width() - sum(widths), 0) if self.spreads else 0
        for place, width in enumerate(widths):
            spread = width + min(spare // len(widths), _MOST_SPREAD)
            self.setColumnWidth(place, min(width, _LAST_WIDTH) if place == places[-1] else spread)

    def _choose(self, index: QModelIndex) -> None:
        self.chosen.emit(self._keys[index.row()])


class _Model(QAbstractTableModel):
    def __init__(self, table: TableView, headers: Sequence[str], numeric: Sequence[int]) -> None:
        super().__init__(table)
        self.headers = headers
        self.rows: Sequence[Sequence[object]] = ()
        self._numeric = numeric

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return len(self.rows)

    def columnCount(self, parent: _Index = _ROOT) -> int:
        return len(self.headers)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= len(self.headers):
            return None
        if role == _Role.TextAlignmentRole:
            return self._alignment(section)
        return self.headers[section] if role == _Role.DisplayRole else None

    def data(self, index: _Index, role: int = 0) -> Any:
        if role == _Role.TextAlignmentRole:
            return self._alignment(index.column())
        if role not in (_Role.DisplayRole, _Role.DecorationRole):
            return None
        cell = self.rows[index.row()][index.column()]
        if role == _Role.DisplayRole:
            return "" if cell is None else str(cell)
        if isinstance(cell, IconCell):
            return theme.icon(cell.icon or theme.TONE_ICONS[cell.tone], cell.tone)
        return None

    def _alignment(self, place: int) -> Qt.AlignmentFlag:
        flag = Qt.AlignmentFlag
        return (flag.AlignRight if place in self._numeric else flag.AlignLeft) | flag.AlignVCenter
