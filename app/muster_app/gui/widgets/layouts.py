"""Rows, columns and forms."""

from collections.abc import Sequence

from PySide6.QtWidgets import QBoxLayout, QFormLayout, QLayout, QScrollArea, QWidget

from muster_app.gui.widgets.controls import label

Item = QWidget | QLayout | None
"""In a row or column, None is a gap that takes up the spare room."""
Margins = tuple[int, int, int, int]
_NO_MARGINS = (0, 0, 0, 0)


def row(
    *items: Item, spacing: int = 8, grow: Sequence[Item] = (), margins: Margins = _NO_MARGINS
) -> QBoxLayout:
    """The items in `grow` share the spare room."""
    layout = QBoxLayout(QBoxLayout.Direction.LeftToRight)
    layout.setContentsMargins(*margins)
    layout.setSpacing(spacing)
    for item in items:
        if item is None:
            layout.addStretch()
        elif isinstance(item, QLayout):
            layout.addLayout(item, int(item in grow))
        else:
            layout.addWidget(item, int(item in grow))
    return layout


def column(
    *items: Item, spacing: int = 8, grow: Sequence[Item] = (), margins: Margins = _NO_MARGINS
) -> QBoxLayout:
    layout = row(*items, spacing=spacing, grow=grow, margins=margins)
    layout.setDirection(QBoxLayout.Direction.TopToBottom)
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
