"""The levels of the conditions that hold now. It is hidden in a study that has none."""

from PySide6.QtWidgets import QWidget

from muster_app.gui import widgets
from muster_station.runner.attending.views import ConsoleView


class LevelsBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.text = widgets.paragraph("", "large")
        caption = widgets.label("Conditions now", "caption")
        self.setLayout(widgets.row(caption, self.text, spacing=14, grow=[self.text]))
        self.hide()

    def set_view(self, view: ConsoleView) -> None:
        levels = (f"{name}: {level}" for name, level in (*view.levels, *view.noted))
        self.text.setText("   ·   ".join(levels) or "None set")
        self.setVisible(bool(view.conditions))
