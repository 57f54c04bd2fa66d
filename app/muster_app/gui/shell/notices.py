"""The banner above the pages."""

from PySide6.QtCore import Qt

from muster_app.gui import widgets

_LASTING = ("bad", "warning")
_MOST_SHOWN = 3


class Notices(widgets.Banner):
    """A warning stays until it is dismissed or retracted. News never covers it."""

    def __init__(self) -> None:
        dismiss = widgets.button("", role="quiet", icon="close")
        dismiss.setAccessibleName("Dismiss")
        dismiss.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        dismiss.setStyleSheet("padding: 1px;")
        super().__init__("", "info", dismiss)
        self.setStyleSheet('QFrame[role="banner"] { margin: 12px 24px 0; }')
        self._tones: dict[str, str] = {}
        dismiss.clicked.connect(self.clear)

    def add(self, text: str, tone: str) -> None:
        warnings = [(said, t) for said, t in self._tones.items() if t in _LASTING and said != text]
        self._tones = dict([*warnings, (text, tone)][-_MOST_SHOWN:])
        self._show()

    def retract(self, text: str) -> None:
        self._tones.pop(text, None)
        self._show()

    def drop_news(self) -> None:
        self._tones = {said: tone for said, tone in self._tones.items() if tone in _LASTING}
        self._show()

    def clear(self) -> None:
        self._tones = {}
        self._show()

    def _show(self) -> None:
        gravest = next((t for t in (*_LASTING, "good") if t in self._tones.values()), "info")
        self.say("\n".join(self._tones), gravest)
