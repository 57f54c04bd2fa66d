"""What a device sees or hears, or a picture of what to do. Both screens use it."""

from PySide6.QtCore import QRectF, QSize, QSizeF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen, QPixmap
from PySide6.QtWidgets import QSizePolicy, QWidget

from muster_app.gui.widgets import theme

_QUIETEST_DB, _LOUD_DB = -60.0, -3.0
_SEGMENTS = 30


class Preview(QWidget):
    """Shows the live frame if there is one, or else the plan's picture, or else a drawing."""

    def __init__(self, *, mirror: bool = False, drawing_share: float = 1.0) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(80, 60)
        self.frame: QImage | None = None
        self.level_db: float | None = None
        self.count: int | None = None
        self.colours: theme.Colours | None = None
        """In place of the theme's."""
        self._mirror, self._guide, self._drawing_share = mirror, False, drawing_share
        self._picture: QImage | None = None
        self._drawing = ("", "text")
        self._rendered: dict[tuple[object, ...], QPixmap] = {}

    def set_drawing(self, name: str, colour: str = "text", picture: QImage | None = None) -> None:
        if self._drawing != (name, colour) or self._picture is not picture:
            self._drawing, self._picture = (name, colour), picture
            self.update()

    def set_frame(self, frame: QImage, *, face_guide: bool) -> None:
        self.frame, self._guide = frame, face_guide
        self.update()

    def set_level(self, level_db: float | None) -> None:
        self.level_db = level_db
        self.update()

    def set_count(self, count: int | None) -> None:
        """The seconds until the camera fires."""
        self.count = count
        self.update()

    def wipe(self) -> None:
        """Clear the live frame, the sound level and the count."""
        self.frame = self.level_db = self.count = None
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        area = QRectF(self.rect())
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            if self.level_db is not None:
                _meter(painter, area.adjusted(0, area.height() - 44, 0, 0), self.level_db)
                area.adjust(0, 0, 0, -52)
            if self.frame is not None:
                area = _fitted(self.frame.size(), area)
                self._paint_frame(painter, self.frame, area)
            elif self._drawing[0]:
                painter.drawPixmap(0, 0, self._still(area.size().toSize()))
            if self.count is not None:
                _count(painter, area, self.count)

    def _paint_frame(self, painter: QPainter, frame: QImage, area: QRectF) -> None:
        painter.save()
        if self._mirror:
            painter.translate(self.width(), 0)
            painter.scale(-1, 1)
        painter.drawImage(area, frame)
        painter.restore()
        if self._guide:
            oval = QRectF(0, 0, area.height() * 0.56, area.height() * 0.76)
            oval.moveCenter(area.center())
            painter.setPen(QPen(QColor(0, 0, 0, 140), 5))  # Dark under light shows on any scene.
            painter.drawEllipse(oval)
            painter.setPen(QPen(QColor("white"), 2.5))
            painter.drawEllipse(oval)

    def _still(self, size: QSize) -> QPixmap:
        """Cached, since drawing vectors afresh would delay each prompt."""
        ratio, picture = self.devicePixelRatioF(), self._picture
        colours = self.colours or theme.colours()
        key = (self._drawing, picture and picture.cacheKey(), size, ratio, colours)
        if key not in self._rendered:
            if len(self._rendered) > 8:
                self._rendered.clear()
            pixmap = self._rendered[key] = QPixmap(size * ratio)
            pixmap.setDevicePixelRatio(ratio)
            pixmap.fill(Qt.GlobalColor.transparent)
            area = QRectF(0, 0, size.width(), size.height())
            with QPainter(pixmap) as painter:
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                if picture is not None:
                    painter.drawImage(_fitted(picture.size(), area), picture)
                else:
                    inner = QRectF(area.topLeft(), area.size() * self._drawing_share)
                    inner.moveCenter(area.center())
                    theme.draw(painter, self._drawing[0], inner, self._drawing[1], colours)
        return self._rendered[key]


def _fitted(size: QSize, area: QRectF) -> QRectF:
    fitted = QRectF(area)
    fitted.setSize(QSizeF(size).scaled(area.size(), Qt.AspectRatioMode.KeepAspectRatio))
    fitted.moveCenter(area.center())
    return fitted


def _meter(painter: QPainter, area: QRectF, level_db: float) -> None:
    colours, loud = theme.colours(), level_db > _LOUD_DB
    step = area.width() / _SEGMENTS
    for index in range(_SEGMENTS):
        lit = level_db > _QUIETEST_DB * (1 - index / _SEGMENTS)
        colour = colours.border if not lit else colours.bad if loud else colours.accent
        painter.fillRect(QRectF(area.x() + index * step, area.y(), step - 3, 20), QColor(colour))
    painter.setPen(QColor(colours.bad if loud else colours.muted))
    text = f"{max(level_db, _QUIETEST_DB):.0f} dBFS" + (", too loud" if loud else "")
    painter.drawText(area, Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignHCenter, text)


def _count(painter: QPainter, area: QRectF, count: int) -> None:
    side = area.height() * 0.28
    disc = QRectF(area.right() - side * 1.15, area.top() + side * 0.15, side, side)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(theme.colours().accent))
    painter.drawEllipse(disc)
    font = painter.font()
    font.setPixelSize(max(round(side * 0.6), 1))
    font.setBold(True)
    painter.setFont(font)
    painter.setPen(QColor(theme.colours().on_accent))
    painter.drawText(disc, Qt.AlignmentFlag.AlignCenter, str(count))
