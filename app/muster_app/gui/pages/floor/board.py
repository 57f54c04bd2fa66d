"""The board for the waiting room. It shows pseudonyms only."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from muster_app.gui import widgets
from muster_station.desk.floor import Whereabouts

_ACROSS, _MOST_WAITING = 4, 8


class Board(QWidget):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle("Board – Muster")
        self.resize(1100, 600)
        self._grid, self._shown = QGridLayout(self), object()
        self._grid.setContentsMargins(18, 18, 18, 18)
        self._grid.setSpacing(14)

    def set_floor(self, posts: Sequence[str], people: Sequence[Whereabouts]) -> None:
        if self._shown == (shown := (list(posts), list(people))):
            return
        self._shown = shown
        widgets.clear(self._grid)
        for place, post in enumerate(posts):
            there = [one.visit.subject for one in people if one.post == post and one.is_there]
            queue = [one.visit.subject for one in people if one.post == post and not one.is_there]
            # Whoever is called to a free post stands out.
            first = "".join(there) or (f"→ {queue.pop(0)}" if queue else "–")
            lines = [_large(post, 54), _large(first, 36, is_muted=bool(there))]
            lines += [_large(subject, 26) for subject in queue[:_MOST_WAITING]]
            if more := len(queue[_MOST_WAITING:]):
                lines.append(_large(f"+{more}", 26))
            self._grid.addWidget(widgets.Card("", *lines, None), *divmod(place, _ACROSS))
            self._grid.setColumnStretch(place % _ACROSS, 1)


def _large(text: str, size_px: int, *, is_muted: bool = False) -> QWidget:
    label = widgets.paragraph(text, "muted" if is_muted else "")
    label.setAlignment(Qt.AlignmentFlag.AlignHCenter)
    label.setStyleSheet(f"font-size: {size_px}px; font-weight: {600 if size_px > 30 else 400}")
    return label
