"""Light, dark, or as the system has it. The choice is kept in the user's settings."""

from PySide6.QtCore import QObject, QSettings, Signal
from PySide6.QtWidgets import QApplication

from muster_app.gui.widgets import theme
from muster_station.user_settings import settings_folder

_SCHEMES: tuple[theme.Scheme, ...] = ("system", "light", "dark")


class Appearance(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        file = str(settings_folder() / "appearance.ini")
        self._settings = QSettings(file, QSettings.Format.IniFormat, self)
        kept = self._settings.value("theme")
        self.scheme: theme.Scheme = next((s for s in _SCHEMES if s == kept), "system")
        QApplication.styleHints().colorSchemeChanged.connect(self._apply)
        self._apply()

    def switch(self) -> None:
        self.scheme = _SCHEMES[(_SCHEMES.index(self.scheme) + 1) % len(_SCHEMES)]
        self._settings.setValue("theme", self.scheme)
        self._apply()

    def _apply(self) -> None:
        app = QApplication.instance()
        assert isinstance(app, QApplication)
        theme.apply(app, self.scheme)
        self.changed.emit()
