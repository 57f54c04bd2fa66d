"""The strip at the left: the study, its pages, and who is operating."""

from collections.abc import Collection
from functools import partial

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QFrame, QPushButton, QSizePolicy

from muster_app.gui import widgets
from muster_app.gui.shell.pages import FLOOR, PAGES, STAFF
from muster_app.gui.widgets import theme

VISIT = "Visit"
_KEYS = {FLOOR: "Ctrl+L", STAFF: "Ctrl+T"}
_MODES = {"rehearsal": ("Rehearsal", "warning"), "live": ("Live study", "good")}


class Sidebar(QFrame):
    picked = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "sidebar")
        self.setFixedWidth(200)
        self._title, self.mode = widgets.paragraph("", "strong"), widgets.label("", "badge")
        self._entries = {VISIT: self._entry(VISIT, "current", 0)}
        for number, page in enumerate(PAGES, 1):
            self._entries[page.title] = self._entry(page.title, page.icon, number)
        self.operator = _tool("", "person")
        self.screen_button = _tool("Subject's screen", "screen")
        self.screen_button.setToolTip("Move it to another display, or into a window and back.")
        self.theme_button = _tool("", "theme")
        self.close_button = _tool("Close the study", "folder")
        logo = widgets.label()
        logo.setPixmap(theme.app_icon().pixmap(QSize(28, 28), max(self.devicePixelRatioF(), 2)))
        brand = widgets.row(logo, widgets.heading("Muster"), None, spacing=10)
        top = widgets.column(
            brand, self._title, widgets.row(self.mode, None), margins=(10, 4, 0, 12)
        )
        tools = (self.operator, self.screen_button, self.theme_button, self.close_button)
        buttons = *self._entries.values(), *tools
        for button in buttons:  # They share the height, so that all fit in a low window.
            button.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
            button.setMaximumHeight(32 if button in tools else 40)
        divider = QFrame()
        divider.setProperty("role", "divider")
        items = top, *self._entries.values(), None, divider, *tools
        self.setLayout(widgets.column(*items, spacing=2, grow=buttons, margins=(8, 14, 8, 10)))
        self.set_visit_running(False)

    def set_study(self, title: str, mode: str | None, operator: str) -> None:
        text, tone = _MODES.get(mode or "", ("Not begun", ""))
        self._title.setText(self._fit(title, 320))
        self.mode.setText(text)
        widgets.restyle(self.mode, tone=tone)
        self.operator.setText(widgets.literal(self._fit(f" Operator: {operator}", 140)))

    def set_has_posts(self, has_posts: bool) -> None:
        self._entries[FLOOR].setVisible(has_posts)

    def set_current(self, title: str) -> None:
        for name, entry in self._entries.items():
            entry.setChecked(name == title)

    def set_visit_running(
        self, running: bool, *, posts_are_open: bool = False, refused: Collection[str] = ()
    ) -> None:
        self._entries[VISIT].setVisible(running)
        for page in PAGES:
            entry, why = self._entries[page.title], ""
            if page.needs in refused:
                why = "when an experimenter signs in"
            elif running and not page.during_visit:
                why = "when the visit ends"
            elif posts_are_open and not (page.during_visit or page.beside_posts):
                why = "when the posts are held and empty. See Floor"
            keys = entry.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            entry.setEnabled(not why)
            entry.setToolTip(f"{page.title} opens again {why}." if why else keys)

    def _fit(self, text: str, width: int) -> str:
        return self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, width)

    def _entry(self, title: str, icon: str, number: int) -> QPushButton:
        entry = widgets.button(f" {title}", partial(self.picked.emit, title), "nav", icon)
        entry.setCheckable(True)
        entry.setIconSize(QSize(20, 20))
        entry.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        entry.setShortcut(QKeySequence(_KEYS.get(title, f"Ctrl+{number}")))
        return entry


def _tool(text: str, icon: str) -> QPushButton:
    tool = widgets.button(text, role="quiet", icon=icon)
    tool.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return tool
