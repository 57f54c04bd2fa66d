"""Says which matchers lack their models, and offers to fetch them."""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QProgressBar, QWidget

from muster_app.gui import widgets
from muster_app.gui.widgets.forms import ask_path
from muster_app.gui.widgets.tasks import Tasks
from muster_drivers.matchers import models
from muster_drivers.matchers.models import Model
from muster_station.errors import MusterError


class ModelOffer(QWidget):
    """Nothing is downloaded until the user asks for it."""

    installed = Signal()

    def __init__(self, tasks: Tasks) -> None:
        super().__init__()
        self._tasks = tasks
        self._matchers: Collection[str] = ()
        self.missing: list[Model] = []
        self.download = widgets.button("Download", partial(self._fetch, models.download))
        self.copy = widgets.button("Copy from a folder…", self._ask_folder)
        self.banner = widgets.Banner("", "warning", self.download, self.copy)
        self.bar = QProgressBar(maximum=0)
        self.setLayout(widgets.column(self.banner, self.bar))
        self.bar.hide()

    def look(self, matchers: Collection[str]) -> None:
        self._matchers = matchers
        self._tasks.run(partial(_missing, matchers), self._show, slow=True)

    def copy_from(self, folder: Path) -> None:
        self._fetch(partial(_copy, folder))

    def _ask_folder(self) -> None:
        ask_path(self, "Choose the folder that holds the models", "folder", self.copy_from)

    def _fetch(self, get: Callable[[Model], None]) -> None:
        matchers = self._matchers

        def fetch() -> list[Model]:
            for model in _missing(matchers):
                get(model)
            return _missing(matchers)

        self.banner.setEnabled(False)
        self.bar.show()
        self._tasks.run(fetch, self._show, self._failed, slow=True)

    def _show(self, missing: list[Model]) -> None:
        was_missing, self.missing = bool(self.missing), missing
        self._offer(bool(missing))
        if missing:
            names = " and ".join({model.matcher: None for model in missing})
            files = ", ".join(model.name for model in missing)
            text = f"Model files for {names} are not on this computer: {files}."
            self.banner.say(f"{text} Download fetches them from their makers.", "warning")
        else:
            self.banner.say("The models are installed." if was_missing else "", "good")
            if was_missing:
                self.installed.emit()

    def _failed(self, error: MusterError) -> None:
        self._offer(True)
        self.banner.show_error(error)

    def _offer(self, offered: bool) -> None:
        self.bar.hide()
        self.banner.setEnabled(True)
        self.download.setVisible(offered)
        self.copy.setVisible(offered)


def _missing(matchers: Collection[str]) -> list[Model]:
    return [m for m in models.MODELS if m.matcher in matchers and not models.is_installed(m)]


def _copy(folder: Path, model: Model) -> None:
    found = next(models.copies_in(folder, model), None)
    if found is None:
        raise MusterError(f"{folder} does not hold {model.name}. Its maker has it at {model.url}")
    models.install(model, found)
