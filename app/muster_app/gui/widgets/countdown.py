"""A bar that runs down, with the time left beside it."""

import math
import time

from PySide6.QtCore import QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from muster_app.gui.widgets import theme

_TICK_MS = 100


class Countdown(QWidget):
    """It only shows the time, and is blank when idle. The driver and runner keep the deadline."""

    def __init__(self, height: int = 22) -> None:
        super().__init__()
        self.setFixedHeight(height)
        self._total_s, self._ends_s = 0.0, 0.0
        self._timer = QTimer(self, interval=_TICK_MS)
        self._timer.timeout.connect(self._tick)

    @property
    def left_s(self) -> float:
        return max(self._ends_s - time.monotonic(), 0.0)

    def run(self, seconds: float | None) -> None:
        """Start afresh, or with None go blank."""
        self._total_s = seconds or 0.0
        self._ends_s = time.monotonic() + self._total_s
        self._timer.start()
        self._tick()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self._total_s:
            return
        colours, height, left_s = theme.colours(), self.height(), self.left_s
        track = QRectF(0, height * 0.35, self.width() - height * 2.4, height * 0.3)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            font = painter.font()
            font.setPixelSize(round(height * 0.68))
            painter.setFont(font)
            painter.setPen(QColor(colours.text))
            right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
            painter.drawText(self.rect(), right, _clock(math.ceil(left_s)))
            painter.setPen(Qt.PenStyle.NoPen)
            for colour, share in ((colours.border, 1.0), (colours.accent, left_s / self._total_s)):
                painter.setBrush(QColor(colour))
                bar = track.adjusted(0, 0, track.width() * (share - 1), 0)
                painter.drawRoundedRect(bar, track.height() / 2, track.height() / 2)

    def _tick(self) -> None:
        if not self.left_s:
            self._timer.stop()
        self.update()


def _clock(seconds: int) -> str:
    return f"{seconds} s" if seconds < 100 else f"{seconds // 60}:{seconds % 60:02d}"
