"""What every page of the sidebar is built on."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets import column, paragraph, row, title


class Page(QWidget):
    """A sidebar page: a title, buttons in `header`, and content in `body`.

    `reload` is called when the page is shown, and when the study changes while it is visible.
    """

    def __init__(self, workspace: Workspace, name: str, about: str = "") -> None:
        super().__init__()
        self.workspace = workspace
        self.about = paragraph(about, "muted")
        named = column(title(name), self.about, spacing=2)
        self.header = row(named, grow=[named])
        self.body = column(self.header, spacing=14, margins=(24, 18, 24, 16))
        self.setLayout(self.body)
        workspace.changed.connect(self._reload_if_visible)

    def add_buttons(self, *buttons: QWidget) -> None:
        for button in buttons:
            self.header.addWidget(button)

    def reload(self) -> None:
        """Fetch what the page shows, through `workspace.run`."""

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if not event.spontaneous():
            self.reload()

    def _reload_if_visible(self) -> None:
        if self.isVisible():
            self.reload()
