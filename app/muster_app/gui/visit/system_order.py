"""The visit's systems in the order in which they run, each with its progress."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QScrollArea

from muster_app.gui import widgets
from muster_station.runner.attending.views import SystemProgress

_STATES = {
    "waiting": ("waiting", "muted", "To come"),
    "current": ("current", "accent", "Now"),
    "done": ("good", "good", "Done"),
    "barred": ("bad", "warning", "Barred"),
    "not_run": ("skipped", "muted", "Not run"),
}


class SystemOrderBar(QScrollArea):
    def __init__(self) -> None:
        super().__init__()
        self._row = widgets.row()
        self._chips: list[_Chip] = []
        self.setWidget(widgets.panel(self._row))
        self.setWidgetResizable(True)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFixedHeight(56)

    def set_systems(self, systems: tuple[SystemProgress, ...]) -> None:
        if len(systems) != len(self._chips):
            widgets.clear(self._row)
            self._chips = [_Chip() for _ in systems]
            for chip in self._chips:
                self._row.addWidget(chip, 1)
        for place, (chip, system) in enumerate(zip(self._chips, systems, strict=True), 1):
            chip.set_system(place, system)
            if system.state == "current":
                self.ensureWidgetVisible(chip, 120, 0)


class _Chip(widgets.Card):
    def __init__(self) -> None:
        self._glyph = widgets.Glyph("waiting", size=24)
        self._name, self._progress = widgets.label("", "strong"), widgets.label("", "caption")
        text = widgets.column(self._name, self._progress, spacing=0)
        super().__init__("", widgets.row(self._glyph, text, None, spacing=10))
        self.body.setContentsMargins(12, 7, 12, 7)

    def set_system(self, place: int, system: SystemProgress) -> None:
        icon, colour, state = _STATES[system.state]
        if system.state in ("waiting", "current"):
            state += f" · {system.done} of {system.total} done"
        self._glyph.set_icon(icon, colour)
        self._name.setText(f"{place}. {system.name}")
        self._progress.setText(state)
        widgets.restyle(self, tone="info" if system.state == "current" else "")
