"""One quantity's recent readings, drawn against the plan's limits."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from muster_app.gui import widgets
from muster_app.gui.widgets import theme
from muster_station.plan.values import Range
from muster_station.ports import UNITS, Quantity, with_signs
from muster_station.runner.room import Condition

Point = tuple[float, float]
"""A reading's age in seconds, and its value."""


def name_of(quantity: Quantity) -> str:
    return quantity.replace("_", " ").capitalize()


def unit_of(quantity: Quantity) -> str:
    return with_signs(UNITS[quantity])


@dataclass(frozen=True)
class RecentReadings:
    span_s: float = 1.0
    runs: Sequence[Sequence[Point]] = ()
    """Stretches without a gap. No line joins one to the next."""


def runs_of(points: Sequence[Point], longest_gap_s: float) -> list[list[Point]]:
    """One sensor's readings, oldest first, cut wherever it was silent for too long."""
    runs: list[list[Point]] = []
    for point in points:
        if not runs or runs[-1][-1][0] - point[0] > longest_gap_s:
            runs.append([])
        runs[-1].append(point)
    return runs


class Strip(QWidget):
    def __init__(self, quantity: Quantity) -> None:
        super().__init__()
        self._glyph = widgets.Glyph("waiting", size=16)
        self._name, self._value = widgets.label("", "caption"), widgets.label("", "strong")
        self.chart = _Chart()
        reading = widgets.row(self._glyph, self._value, None, spacing=5)
        layout = widgets.row(widgets.column(self._name, reading, spacing=0), self.chart)
        layout.setStretchFactor(self.chart, 1)
        self.setLayout(layout)
        self.setAccessibleName(name_of(quantity))

    def set_condition(self, condition: Condition) -> None:
        limits, value, unit = condition.limits, condition.value, unit_of(condition.quantity)
        tone = {"ok": "good", "out_of_range": "bad", "silent": "warning"}[condition.state]
        text = "No reading" if value is None else f"{round(value, 1):g} {unit}"
        if value is not None and condition.state == "out_of_range":
            text += ", high" if limits.most is not None and value > limits.most else ", low"
        self._glyph.set_icon(theme.TONE_ICONS[tone], tone)
        self._name.setText(name_of(condition.quantity) + _limits(limits))
        self._value.setText(text)
        widgets.restyle(self._value, tone="" if tone == "good" else tone)
        self.chart.limits = limits


class _Chart(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setFixedHeight(38)
        self.limits, self.trace = Range(), RecentReadings()

    def set_trace(self, trace: RecentReadings) -> None:
        self.trace = trace
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, area = theme.colours(), QRectF(self.rect()).adjusted(3, 4, -4, -4)
        limits = [limit for limit in (self.limits.least, self.limits.most) if limit is not None]
        values = [value for run in self.trace.runs for _, value in run] + limits or [0.0]
        low, high = min(values) - 0.5, max(values) + 0.5

        def place(age_s: float, value: float) -> QPointF:
            x = area.right() - area.width() * age_s / self.trace.span_s
            return QPointF(x, area.bottom() - area.height() * (value - low) / (high - low))

        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colours.window))
            painter.drawRoundedRect(self.rect(), 5, 5)
            painter.setPen(QPen(QColor(colours.outline), 1, Qt.PenStyle.DashLine))
            for limit in limits:
                painter.drawLine(place(self.trace.span_s, limit), place(0, limit))
            painter.setBrush(QColor(colours.accent))
            painter.setPen(QPen(QColor(colours.accent), 1.5))
            for run in self.trace.runs:
                painter.drawPolyline([place(*point) for point in run])
                painter.drawEllipse(place(*run[-1]), 1.2, 1.2)


def _limits(limits: Range) -> str:
    if limits.least is None:
        return "" if limits.most is None else f" ≤ {limits.most:g}"
    return (
        f" ≥ {limits.least:g}" if limits.most is None else f" {limits.least:g} to {limits.most:g}"
    )
