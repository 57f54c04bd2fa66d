"""The look of every window: one set of colours in light and dark, the style sheet, and icons."""

from dataclasses import asdict, dataclass, replace
from functools import cache
from importlib.resources import files
from string import Template
from typing import Literal

from PySide6.QtCore import QPoint, QRect, QRectF, QSize, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QGuiApplication,
    QIcon,
    QIconEngine,
    QPainter,
    QPalette,
    QPixmap,
)
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication

Scheme = Literal["system", "light", "dark"]
TONE_ICONS: dict[str, str] = {
    "neutral": "info",
    "info": "info",
    "good": "good",
    "warning": "warning",
    "bad": "bad",
}
"""Each tone has a shape of its own, so that colour is never the only cue."""
_SANS_SERIF = [
    *("Segoe UI", ".AppleSystemUIFont", "DejaVu Sans"),  # Windows', macOS's and Debian's own.
    *("Noto Sans", "Liberation Sans", "Arial", "Tahoma"),
]
_RESOURCES = files("muster_resources")


@dataclass(frozen=True)
class Colours:
    window: str
    surface: str
    sunken: str
    border: str
    outline: str
    text: str
    muted: str
    accent: str
    accent_hover: str
    on_accent: str
    info_soft: str
    good: str
    good_soft: str
    warning: str
    warning_soft: str
    bad: str
    bad_soft: str

    def of(self, tone: str) -> str:
        """The colour of a tone, or of any field by name."""
        return str(getattr(self, {"neutral": "muted", "info": "accent"}.get(tone, tone)))


LIGHT = Colours(
    window="#f3f5f8",
    surface="#ffffff",
    sunken="#e9edf2",
    border="#dbe0e8",
    outline="#aab3c1",
    text="#18212f",
    muted="#566173",
    accent="#1d5bd0",
    accent_hover="#174aab",
    on_accent="#ffffff",
    info_soft="#e4edfd",
    good="#14703d",
    good_soft="#e0f3e7",
    warning="#855300",
    warning_soft="#fdf0d2",
    bad="#b3261e",
    bad_soft="#fce6e4",
)
DARK = Colours(
    window="#12161d",
    surface="#1b212b",
    sunken="#262e3a",
    border="#2f3846",
    outline="#556174",
    text="#e8ecf2",
    muted="#a0abbc",
    accent="#7fadff",
    accent_hover="#a3c4ff",
    on_accent="#0b1526",
    info_soft="#1e3050",
    good="#6ad497",
    good_soft="#163526",
    warning="#f2c260",
    warning_soft="#3b2f12",
    bad="#ff968d",
    bad_soft="#44201e",
)
HIGH_CONTRAST = replace(
    DARK,
    **dict.fromkeys(("window", "surface", "on_accent", "warning_soft"), "#000000"),
    **dict.fromkeys(("text", "muted", "outline"), "#ffffff"),
    **dict.fromkeys(("accent", "warning"), "#ffe600"),
)
"""For the subject's screen, on request."""


def colours() -> Colours:
    """The colours in force. A widget that paints itself asks each time it paints."""
    return DARK if QGuiApplication.palette().window().color().lightness() < 128 else LIGHT


def apply(app: QApplication, scheme: Scheme = "system") -> None:
    if scheme == "system":
        scheme = "dark" if app.styleHints().colorScheme() == Qt.ColorScheme.Dark else "light"
    chosen = DARK if scheme == "dark" else LIGHT
    if not app.styleSheet():
        app.setStyle("Fusion")
        font = app.font()
        font.setFamilies(_SANS_SERIF)
        font.setStyleHint(QFont.StyleHint.SansSerif)
        font.setPixelSize(14)
        app.setFont(font)
    app.setPalette(_palette(chosen))
    sheet = Template((_RESOURCES / "style.qss").read_text(encoding="utf-8"))
    icons = str(_RESOURCES / "icons").replace("\\", "/")
    app.setStyleSheet("")  # Qt takes four times as long to replace a sheet as to set a first.
    app.setStyleSheet(sheet.substitute(asdict(chosen), icons=icons, scheme=scheme))


def icon(name: str, colour: str = "text") -> QIcon:
    """One of the shipped icons, in a tone or a field of `Colours`. It follows the theme."""
    return QIcon(_Engine(name, colour))


def app_icon() -> QIcon:
    return QIcon(str(_RESOURCES / "icons" / "muster.svg"))


def draw(
    painter: QPainter,
    name: str,
    area: QRectF | QRect,
    colour: str = "text",
    among: Colours | None = None,
) -> None:
    """Paint a shipped drawing, such as "icons/good", as large as fits the area."""
    now = among or colours()
    renderer = QSvgRenderer(_drawing(name, now.of(colour), now))
    renderer.setAspectRatioMode(Qt.AspectRatioMode.KeepAspectRatio)
    renderer.render(painter, QRectF(area))


@cache
def _drawing(name: str, ink: str, now: Colours) -> bytes:
    """Drawings are made in the light colours, with `currentColor` for their ink."""
    text = (_RESOURCES / f"{name}.svg").read_text(encoding="utf-8")
    for field in ("surface", "sunken", "accent", "info_soft"):
        text = text.replace(LIGHT.of(field), now.of(field))
    return text.replace("currentColor", ink).encode()


class _Engine(QIconEngine):
    """Draws from the vectors each time, so an icon is sharp at any scale."""

    def __init__(self, name: str, colour: str) -> None:
        super().__init__()
        self._name, self._colour = name, colour

    def clone(self) -> QIconEngine:
        return _Engine(self._name, self._colour)

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        colour = "outline" if mode == QIcon.Mode.Disabled else self._colour
        draw(painter, f"icons/{self._name}", rect, colour)

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        pixmap = QPixmap(size)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            self.paint(painter, QRect(QPoint(), size), mode, state)
        return pixmap


def _palette(of: Colours) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(of.surface), QColor(of.window))
    for colour, roles in (
        (of.text, (role.WindowText, role.Text, role.ButtonText, role.HighlightedText)),
        (of.text, (role.ToolTipText,)),
        (of.surface, (role.Base, role.ToolTipBase)),
        (of.window, (role.AlternateBase,)),
        (of.info_soft, (role.Highlight,)),
        (of.accent, (role.Link, role.Accent)),
        (of.muted, (role.PlaceholderText,)),
    ):
        for one in roles:
            palette.setColor(one, QColor(colour))
    for one in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, one, QColor(of.outline))
    return palette
