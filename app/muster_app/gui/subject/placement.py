"""Chooses where the subject's screen is shown, as displays are plugged in and out."""

from PySide6.QtCore import QEvent, QObject, QRect, Qt, QTimer, Signal
from PySide6.QtGui import QGuiApplication, QScreen
from PySide6.QtWidgets import QApplication, QWidget

from muster_app.gui import widgets

_SMALLEST_WIDTH, _LARGEST_WIDTH = 440, 880
_GAP = 12


class Placement(QObject):
    """A display of its own, or else a window beside the console, or else the console's `dock`.

    With one display it shows only during a visit or when asked for, so that it covers no page.
    """

    display_lost = Signal()
    display_found = Signal()
    docked = Signal(bool)

    def __init__(
        self, window: QWidget, host: QWidget, console: QWidget, dock: widgets.Card
    ) -> None:
        super().__init__(host)
        self._window, self._host, self._console, self._dock = window, host, console, dock
        self._flags = window.windowFlags()
        self._display: QScreen | None = None
        self._in_visit = self._asked_for = False
        self._has_corner = False  # Once placed, it stays where the operator drags it.
        # Qt moves windows off a lost display only after it has told of the loss.
        self._later = QTimer(self, singleShot=True, interval=0)
        self._later.timeout.connect(self.follow)
        app = QApplication.instance()
        assert isinstance(app, QGuiApplication)
        for screen in app.screens():
            screen.geometryChanged.connect(self._schedule)
        app.screenAdded.connect(self._added)
        app.screenRemoved.connect(self._removed)
        if handle := host.window().windowHandle():
            handle.screenChanged.connect(self._schedule)
        console.installEventFilter(self)

    @property
    def shares_display(self) -> bool:
        return self._display is None

    def set_in_visit(self, in_visit: bool) -> None:
        self._in_visit = in_visit
        self.follow()

    def toggle(self) -> None:
        """On to the next free display, or with none into a window that can be moved, and back."""
        free = self._free_displays()
        if self._display in free:
            self._fill(free[free.index(self._display) - 1])
        else:
            self._asked_for = not self._asked_for
            self.follow()

    def put_back(self) -> None:
        self._asked_for = False
        self._schedule()

    def stop(self) -> None:
        self._later.timeout.disconnect()
        self.deleteLater()

    def follow(self) -> None:
        own = self._host.screen()
        room, console = own.availableGeometry(), self._host.window().geometry()
        spare = room.right() - console.right() - 2 * _GAP
        free = self._free_displays()
        if self._display not in free:  # The console may have moved onto it.
            self._lose()
        if free:
            self._fill(self._display or free[0])
            return
        # A prompt must stay in sight while the operator looks at another page.
        fits_outside = spare >= _SMALLEST_WIDTH or not self._console.isVisible()
        if self._asked_for or (self._in_visit and fits_outside):
            width = min(max(spare, _SMALLEST_WIDTH), _LARGEST_WIDTH)
            left, top = room.right() - width - _GAP, console.top() + 170
            self._float(own, QRect(left, top, width, width * 2 // 3))
        elif self._in_visit:
            self._put_in_dock()
        else:
            self._window.hide()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Show, QEvent.Type.Hide) and not event.spontaneous():
            self._schedule()
        return False

    def _free_displays(self) -> list[QScreen]:
        """Not a mirror of the console's, which Qt lists as a screen in the same place."""
        own = self._host.screen().geometry()
        return [s for s in QGuiApplication.screens() if not s.geometry().intersects(own)]

    def _fill(self, display: QScreen) -> None:
        window = self._window
        if not (display is self._display and window.isVisible() and window.isFullScreen()):
            self._display = display
            self._move(display, display.geometry(), Qt.WindowState.WindowFullScreen)
            window.show()  # `showFullScreen` would also ask for the keyboard.
            self.display_found.emit()

    def _float(self, display: QScreen, corner: QRect) -> None:
        window = self._window
        if not self._has_corner:
            self._move(display, corner, Qt.WindowState.WindowNoState)
            self._has_corner = True
        window.show()
        window.raise_()

    def _move(self, display: QScreen, area: QRect, state: Qt.WindowState) -> None:
        window, self._has_corner = self._window, False
        window.hide()
        if not window.isWindow():
            window.setParent(None, self._flags)
            self.docked.emit(False)
        # A window manager that sees the old window go only later would take its full screen away.
        window.destroy()
        window.setScreen(display)
        window.setWindowState(Qt.WindowState.WindowNoState)
        window.setGeometry(area)
        window.setWindowState(state)

    def _put_in_dock(self) -> None:
        window, self._has_corner = self._window, False
        if window.isWindow():
            window.hide()
            window.setWindowState(Qt.WindowState.WindowNoState)
            window.setParent(self._dock, Qt.WindowType.Widget)
            self._dock.body.addWidget(window, 1)
        window.show()
        self.docked.emit(True)

    def _schedule(self) -> None:
        self._later.start()

    def _added(self, screen: QScreen) -> None:
        screen.geometryChanged.connect(self._schedule)
        self._schedule()

    def _removed(self, screen: QScreen) -> None:
        if screen is self._display:
            self._lose()
        self._schedule()

    def _lose(self) -> None:
        if self._display is not None:
            self._display = None
            self.display_lost.emit()
