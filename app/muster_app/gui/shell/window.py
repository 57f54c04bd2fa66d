"""The main window. It holds the start screen or one open study, and closes a study safely."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QDialog, QMainWindow, QWidget

from muster_app.gui import widgets
from muster_app.gui.shell.appearance import Appearance
from muster_app.gui.shell.pages import load
from muster_app.gui.widgets import dialogs, theme
from muster_app.gui.widgets.tasks import Tasks

if TYPE_CHECKING:  # These are slow to import, so they come through `load`.
    from muster_app.gui.shell.opening import Opening
    from muster_app.gui.shell.study_view import StudyView
    from muster_app.gui.shell.workspace import Workspace

_USUAL_SIZE = QSize(1366, 768)
_TITLE_BAR = 40


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.appearance = Appearance(self)
        self.tasks = Tasks(self)
        self.station: StudyView | None = None
        self.refusal = ""
        """Why `open_or_quit` quit."""
        self.host_on: str | None = None
        """The address on which the next study that is opened lets its posts join."""
        self._busy = self._must_open = False
        self._after_closing: Callable[[], object] | None = None
        self.tasks.failed.connect(partial(dialogs.show_error, self))
        self.setWindowIcon(theme.app_icon())
        self.setMinimumSize(1024, 600)
        room = self.screen().availableGeometry()
        self.resize(_USUAL_SIZE.boundedTo(room.size()))
        self.move(room.topLeft())

    def show_to_fit(self) -> None:
        roomy = self.screen().availableGeometry().height() > _USUAL_SIZE.height() + _TITLE_BAR
        (self.show if roomy else self.showMaximized)()

    def show_start(self) -> None:
        start = load("gui.start.start:StartScreen")()
        start.study_chosen.connect(self.open_study, Qt.ConnectionType.QueuedConnection)
        self.setWindowTitle("Muster")
        self.setCentralWidget(start)

    def open_study(self, folder: Path) -> None:
        if self.station is not None:
            self.close_study(partial(self.open_study, folder))
        elif not self._busy:
            self._wait(f"Opening {folder.absolute().name}…")
            self.tasks.run(_import_station, lambda _: self._opening().open(folder.absolute()))

    def open_or_quit(self, folder: Path) -> None:
        """For a command, which says at the terminal why a study cannot be opened."""
        self._must_open = True
        self.open_study(folder)

    def close_study(self, then: Callable[[], object]) -> None:
        """A running visit is stopped first, if the operator confirms, and can be resumed."""
        close = partial(self._stop_and_close, then)
        workspace = self.station.workspace if self.station else None
        if workspace is None or not (workspace.visit_running or workspace.study.running):
            close()
            return
        text = (
            "All that is finished is saved. A transaction under way becomes void and is repeated. "
            "The visit goes on from the same step at the subject's next check-in."
        )
        dialogs.confirm(
            self, "Stop the visit and close?", text, "Stop and close", close, danger=True
        )

    def quit(self) -> None:
        """Close without asking, as when the computer shuts down."""
        if self.station is not None:
            self._stop_and_close(self.close)
        else:
            self.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.station is None and not self._busy:
            return
        event.ignore()
        if self.station is not None:
            self.close_study(self.close)
            return
        self._after_closing = self.close
        for dialog in self.findChildren(QDialog):
            dialog.reject()

    def _stop_and_close(self, then: Callable[[], object]) -> None:
        self._after_closing = then
        if self.station is not None and self.station.workspace.visit_running:
            self.station.screens.stop()  # The visit's end closes the study.
        else:
            self._close_station()

    def _repair(self, folder: Path) -> None:
        self._wait(f"Repairing {folder.name}…")
        self._opening().repair(folder)

    def _opening(self) -> "Opening":
        opening: Opening = load("gui.shell.opening:Opening")(
            self, self.tasks, offers_repair=not self._must_open
        )
        opening.opened.connect(self._opened)
        opening.abandoned.connect(self._not_opened)
        for ended in (opening.opened, opening.abandoned):
            ended.connect(opening.deleteLater)
        return opening

    def _opened(self, workspace: "Workspace", warnings: list[str]) -> None:
        workspace.is_handing_over = self.host_on is not None
        station = load("gui.shell.study_view:StudyView")(workspace, self.appearance, self)
        self._in_turns([*station.preparations, partial(self._show_station, station, warnings)])

    def _in_turns(self, steps: list[Callable[[], object]]) -> None:
        def take_turn() -> None:
            steps[0]()
            self._in_turns(steps[1:])

        if steps:
            QTimer.singleShot(1, self, take_turn)  # With 0, Qt may run two with nothing between.

    def _show_station(self, station: "StudyView", warnings: list[str]) -> None:
        self._busy = self._must_open = False
        self.station, workspace = station, station.workspace
        self.setCentralWidget(station)
        self.setWindowTitle(station.windowTitle())
        station.windowTitleChanged.connect(self.setWindowTitle)
        station.close_wanted.connect(partial(self.close_study, self.show_start))
        repair = partial(self._repair, workspace.folder)
        workspace.repair_wanted.connect(partial(self.close_study, repair))
        # Queued, so that all who wait for the visit's end, such as a backup, come first.
        workspace.visit_ended.connect(self._close_station, Qt.ConnectionType.QueuedConnection)
        station.show()
        station.begin(self.host_on)
        self.host_on = None
        workspace.warn(warnings)
        self._close_station()

    def _not_opened(self, cause: str) -> None:
        if self._must_open:
            self.refusal, self._after_closing = cause, self.close
        self._go_on()
        if cause and self.isVisible():
            dialogs.show_error(self, cause, "The study was not opened")

    def _go_on(self) -> None:
        then, self._after_closing = self._after_closing or self.show_start, None
        self._busy = False
        then()

    def _close_station(self) -> None:
        """Does nothing unless closing was asked for."""
        station = self.station
        if station is None or self._after_closing is None:
            return
        self.station = None
        station.retire()
        self.takeCentralWidget()
        self._wait("Closing the study…")
        closed = partial(self._closed, station)
        self.tasks.run(station.shut_down, closed, closed)

    def _closed(self, station: "StudyView", error: Exception | None) -> None:
        station.deleteLater()
        station.workspace.deleteLater()
        self._go_on()
        if error is not None:
            dialogs.show_error(self, error)

    def _wait(self, text: str) -> None:
        self._busy = True
        page, message = QWidget(), widgets.label(text, "large")
        message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        mark = widgets.row(None, widgets.Glyph("muster", size=64), None)
        page.setLayout(widgets.column(None, mark, message, None, spacing=16))
        self.setWindowTitle("Muster")
        self.setCentralWidget(page)


def _import_station() -> None:
    """Most of the wait for a study is this import, so the window stays live through it."""
    for module in ("gui.pages.desk.page", "gui.shell.opening", "gui.shell.study_view"):
        load(f"{module}:")
