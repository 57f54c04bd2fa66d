"""Keeps a badge that is scanned in mid-visit from acting as keys."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QTimer, Signal

_BADGE_START = "S"
_NEXT_CHARACTER_MS, _REST_OF_BADGE_MS = 250, 1000


class BadgeScanFilter(QObject):
    """A scanner types S, digits and a letter, which as keys would skip a system and worse.

    `bind` gives what a key means at the moment it is pressed.
    """

    badge_ignored = Signal()

    def __init__(self, parent: QObject, bind: Callable[[str], Callable[[], object]]) -> None:
        super().__init__(parent)
        self._bind = bind
        self._held: Callable[[], object] | None = None
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._release)

    def press(self, key: str) -> None:
        if self._timer.isActive() and (self._held is None or key.isdigit()):
            self._swallow(key)
            return
        self._release()
        if key == _BADGE_START:
            self._held = self._bind(key)
            self._timer.start(_NEXT_CHARACTER_MS)
        else:
            self._bind(key)()

    def _swallow(self, key: str) -> None:
        self._held = None
        self._timer.start(_REST_OF_BADGE_MS)
        self.badge_ignored.emit()
        if key in ("Return", "Tab"):
            self._timer.stop()

    def _release(self) -> None:
        self._timer.stop()
        held, self._held = self._held, None
        if held is not None:
            held()
