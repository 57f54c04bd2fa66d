"""The first screen: a new study, an existing one, or the demo."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QBoxLayout, QLabel, QPushButton, QWidget

from muster_app.gui import widgets
from muster_app.gui.shell.pages import load
from muster_app.gui.start import recent
from muster_app.gui.widgets import theme
from muster_app.gui.widgets.forms import ask_path
from muster_app.gui.widgets.table import IconCell, TableView
from muster_app.gui.widgets.tasks import Tasks
from muster_station.errors import MusterError
from muster_station.plan.load import PLAN_FILE


class StartScreen(QWidget):
    study_chosen = Signal(Path)

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.tasks = Tasks(self)
        self.banner = widgets.Banner()
        self.tasks.failed.connect(self._failed)
        self.new = widgets.primary_button("New study…", self._open_wizard)
        self.browse = widgets.button("Open a study…", self._ask_folder, icon="folder")
        self.demo = widgets.button("Try the demo", self._prepare_demo)
        self.self_test = widgets.button("Test the devices…", self._test_devices, "quiet")
        self.table = TableView("Study", "Last opened", "Folder", empty="None yet.")
        self.reopen = widgets.button("Open", lambda: self.choose(self.table.selected()))
        self.forget = widgets.button("Remove from this list", self._forget, "quiet")
        self.table.chosen.connect(self.choose)
        self.table.selection_changed.connect(self._enable)
        self._enable()
        content = widgets.panel(self._content())
        content.setMaximumWidth(980)
        layout = widgets.row(None, content, None, margins=(32, 48, 32, 36))
        layout.setStretch(1, 100)
        self.setLayout(layout)

    def choose(self, folder: Path) -> None:
        self.banner.clear()
        self.setEnabled(False)
        self.tasks.run(partial(_checked, folder), self._chosen)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.tasks.run(recent.studies, self._list)

    def _content(self) -> QBoxLayout:
        logo = QLabel()
        logo.setPixmap(theme.app_icon().pixmap(56, 56))
        about = widgets.label("A station for biometric scenario tests, to ISO/IEC 19795-2", "muted")
        name = widgets.column(widgets.title("Muster"), about, spacing=2)
        ways = widgets.row(
            _way("Set up a test", "Pick a template, then find and try your devices.", self.new),
            _way("Carry on", "Open a study's folder, from this station or another.", self.browse),
            _way("Look around", "A made-up study in mid-course. It needs no device.", self.demo),
            spacing=14,
        )
        listed = widgets.column(
            widgets.heading("Recent studies"),
            self.table,
            widgets.row(None, self.forget, self.reopen),
        )
        top = widgets.row(logo, name, None, self.self_test, spacing=16)
        return widgets.column(top, ways, self.banner, listed, spacing=22, grow=[listed])

    def _list(self, studies: list[recent.Recent]) -> None:
        rows = [
            (
                study.title[:60]
                if study.found
                else IconCell(f"{study.title} (not found)", "warning"),
                f"{study.opened:%Y-%m-%d %H:%M}",
                study.folder,
            )
            for study in studies
        ]
        self.table.set_rows(rows, [study.folder for study in studies])
        if studies:
            self.table.selectRow(0)
            self.table.setFocus()

    def _enable(self) -> None:
        for action in (self.reopen, self.forget):
            action.setEnabled(self.table.selected() is not None)

    def _forget(self) -> None:
        self.tasks.run(partial(recent.forget, self.table.selected()))
        self.tasks.run(recent.studies, self._list)

    def _ask_folder(self) -> None:
        ask_path(self, "Choose the study's folder", "folder", self.choose)

    def _open_wizard(self) -> None:
        load("gui.start.wizard:Wizard")(self, self.tasks, self.choose).open()

    def _test_devices(self) -> None:
        load("gui.start.self_test:SelfTestDialog")(self, self.tasks).open()

    def _prepare_demo(self) -> None:
        self.banner.say("Making the demo's crew and their first visits. It takes half a minute…")
        self.setEnabled(False)
        self.tasks.run(
            lambda: load("operations.rehearsing.demo:prepare")(None), self.choose, slow=True
        )

    def _chosen(self, folder: Path) -> None:
        self.setEnabled(True)
        self.study_chosen.emit(folder)

    def _failed(self, error: MusterError) -> None:
        self.setEnabled(True)
        self.banner.show_error(error)


def _way(name: str, about: str, action: QPushButton) -> widgets.Card:
    return widgets.Card(name, widgets.paragraph(about, "muted"), action)


def _checked(folder: Path) -> Path:
    if not folder.is_dir():
        raise MusterError(f"{folder} is not there. If it is on another drive, plug that in.")
    if not (folder / PLAN_FILE).is_file():
        raise MusterError(f"{folder} is not a study. Choose the folder that holds {PLAN_FILE}.")
    return folder
