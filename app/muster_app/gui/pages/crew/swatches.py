"""Asks for a class on a scale of colours, such as skin tone."""

from functools import partial

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QButtonGroup, QCheckBox, QGridLayout, QPushButton, QWidget

from muster_app.gui import widgets
from muster_station.plan.crew import DECLINED, Scale

_ACROSS = 5
_ADVICE = "Screens shift colours, so prefer a printed card."


class Swatches(QWidget):
    def __init__(self, scale: Scale, value: str | int) -> None:
        super().__init__()
        self.classes, grid = QButtonGroup(self), QGridLayout()
        grid.setSpacing(3)
        for number, colour in enumerate(scale.colours, 1):
            button = QPushButton(str(number), autoDefault=False)
            button.setCheckable(True)
            button.setAccessibleName(f"Class {number}")
            ink = "black" if QColor(colour).lightnessF() > 0.5 else "white"
            button.setStyleSheet(
                f"QPushButton {{ background: {colour}; color: {ink}; border: 3px solid {colour};"
                "padding: 8px 0; min-width: 30px; }"
                f"QPushButton:focus {{ border: 3px dotted {ink}; }}"
                f"QPushButton:checked {{ border: 3px solid {ink}; font-weight: bold; }}"
            )
            button.toggled.connect(partial(_tick, button, number))
            button.setChecked(str(value) == str(number))
            self.classes.addButton(button, number)
            grid.addWidget(button, *divmod(number - 1, _ACROSS))
        self.declined = QCheckBox("Declined")
        self.declined.setChecked(value == DECLINED)
        self.classes.addButton(self.declined, 0)
        credit = widgets.paragraph(f"{scale.credit}. {_ADVICE}", "caption")
        self.setLayout(widgets.column(grid, self.declined, credit))

    def value(self) -> str:
        chosen = self.classes.checkedId()
        return "" if chosen < 0 else str(chosen or DECLINED)


def _tick(button: QPushButton, number: int, is_chosen: bool) -> None:
    button.setText(f"✓ {number}" if is_chosen else str(number))
