"""The viewer's panes: a sample that can be zoomed, and a strip of small ones."""

from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF, QSize, QSizeF, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QMouseEvent, QPainter, QPaintEvent, QPixmap, QWheelEvent
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QSizePolicy, QWidget

from muster_app.gui.pages.review.pictures import Picture
from muster_app.gui.widgets import theme

ZOOM_STEP = 1.5
_MOST_ZOOM = 16.0
_THUMBNAIL = QSize(96, 72)


class Pane(QWidget):
    """The wheel zooms and a drag moves. Both ask the viewer, which keeps two panes in step."""

    zoomed = Signal(float)
    moved = Signal(QPointF)
    """By this share of the picture's width and height."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(200, 140)
        self.picture = Picture("")
        self.zoom, self._centre, self._grip = 1.0, QPointF(0.5, 0.5), QPointF()

    def set_picture(self, picture: Picture) -> None:
        self.picture = picture
        self.update()

    def zoom_by(self, factor: float) -> None:
        self.zoom = min(max(self.zoom * factor, 1.0), _MOST_ZOOM)
        self.move_by(QPointF())

    def move_by(self, share: QPointF) -> None:
        reach, centre = 0.5 - 0.5 / self.zoom, self._centre + share
        x, y = (min(max(at, 0.5 - reach), 0.5 + reach) for at in (centre.x(), centre.y()))
        self._centre = QPointF(x, y)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, area = theme.colours(), QRectF(self.rect())
        with QPainter(self) as painter:
            painter.fillRect(area, QColor(colours.sunken))
            if (image := self.picture.image) is None:
                painter.setPen(QColor(colours.muted))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(area.adjusted(16, 0, -16, 0), flags, self.picture.about)
                return
            size = self._size()
            inside = QPointF(self._centre.x() * size.width(), self._centre.y() * size.height())
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(QRectF(area.center() - inside, size), image)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoomed.emit(ZOOM_STEP ** (event.angleDelta().y() / 120))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._grip = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        way, size, self._grip = self._grip - event.position(), self._size(), event.position()
        self.moved.emit(QPointF(way.x() / size.width(), way.y() / size.height()))

    def _size(self) -> QSizeF:
        whole = QSizeF(self.picture.image.size() if self.picture.image else self.size())
        return whole.scaled(QSizeF(self.size()), Qt.AspectRatioMode.KeepAspectRatio) * self.zoom


class Strip(QListWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Samples to compare with")
        self.setViewMode(QListWidget.ViewMode.IconMode)
        self.setMovement(QListWidget.Movement.Static)
        self.setWrapping(False)
        self.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.setIconSize(_THUMBNAIL)
        self.setGridSize(_THUMBNAIL + QSize(20, 30))
        self.setFixedHeight(_THUMBNAIL.height() + 48)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def set_pictures(self, pictures: Sequence[Picture]) -> None:
        self.clear()
        for picture in pictures:
            icon = QIcon()
            if picture.image is not None:
                ratio = Qt.AspectRatioMode.KeepAspectRatio
                smooth = Qt.TransformationMode.SmoothTransformation
                small = QPixmap.fromImage(picture.image.scaled(_THUMBNAIL * 2, ratio, smooth))
                for mode in (QIcon.Mode.Normal, QIcon.Mode.Selected):  # Or Qt would tint it.
                    icon.addPixmap(small, mode)
            self.addItem(QListWidgetItem(icon, picture.caption))
        self.setCurrentRow(0)
