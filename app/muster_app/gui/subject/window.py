"""The subject's window. It is given a `SubjectView`, and knows nothing else of the visit."""

from functools import partial

from PySide6.QtCore import QCoreApplication, QEvent, Qt, Signal
from PySide6.QtGui import QCloseEvent, QImage, QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QLabel, QPushButton, QWidget

from muster_app.gui import widgets
from muster_app.gui.widgets import theme
from muster_app.gui.widgets.countdown import Countdown
from muster_app.gui.widgets.preview import Preview
from muster_station.plan.modalities import modality_named
from muster_station.runner.views import Choice, SubjectView

_LONG_TEXT = 120
"""A text of more characters is for reading: it gets the picture's room, and can be scrolled."""


class SubjectWindow(QWidget):
    chosen = Signal(str)
    key_pressed = Signal(QKeyEvent)
    close_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setWindowTitle("Subject's screen")
        self.setWindowIcon(theme.app_icon())
        # A subject's click must not take the keyboard from the operator.
        self.setWindowFlag(Qt.WindowType.WindowDoesNotAcceptFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating)
        self.setAttribute(Qt.WidgetAttribute.WA_QuitOnClose, False)
        self.setMinimumSize(280, 180)
        self.in_use = False
        self.view = SubjectView("wait", "")
        self.picture, self.mirror = Preview(), Preview(mirror=True)
        self._has_own_picture = False
        self._pictures = widgets.row(self.picture, self.mirror)
        self.countdown = Countdown()
        self._mark = widgets.label("", "badge", tone="warning")
        self._heading, self._words = _centred("prompt"), _centred("words")
        self._text, self._hint = _centred("detail"), _centred("hint")
        self._reading = _centred("reading")
        self._page = widgets.scrolling(self._reading)
        self._choices = widgets.row()
        self._buttons: list[QPushButton] = []
        self._unit = 0
        texts = self._heading, self._words, self._text, self._page, self._hint
        items = widgets.row(self._mark, None), self._pictures, *texts, self._choices, self.countdown
        self._body = widgets.column(*items, grow=[self._pictures, self._page])
        self.setLayout(self._body)
        self.set_mark("")
        self.set_view(self.view)

    def set_mark(self, text: str) -> None:
        _put(self._mark, text)

    def set_view(self, view: SubjectView, picture: QImage | None = None) -> None:
        before, self.view = self.view, view
        reading = len(view.text) > _LONG_TEXT
        self._heading.setText(view.heading)
        self._reading.setText(view.text if reading else "")
        self._page.setVisible(reading)
        _put(self._words, view.words)
        # The line keeps its room when empty, so that the prompt does not jump between views.
        self._text.setText("" if reading else view.text)
        self._text.setVisible(not reading)
        self.picture.set_drawing(*_drawing(view), picture)
        self._has_own_picture = picture is not None
        if not _is_mirrored(view) or self.mirror.frame is None:
            self.mirror.wipe()
            self.mirror.hide()
            self.picture.setVisible(not reading or bool(view.modality))
        if view.cue != "result":
            self.set_hint("")
        if view.choices != before.choices:
            self._offer(view.choices)
        self.set_answerable(True)
        self.countdown.run(view.countdown_s)

    def set_frame(self, frame: QImage) -> None:
        """Only a face is mirrored, and only while it is asked for."""
        if _is_mirrored(self.view):
            self.mirror.set_frame(frame, face_guide=True)
            self.mirror.show()
            self.picture.setVisible(self._has_own_picture)

    def set_hint(self, text: str) -> None:
        """A device's passing request, such as to lift the finger."""
        _put(self._hint, text)

    def set_answerable(self, answerable: bool) -> None:
        for button in self._buttons:
            button.setEnabled(answerable)

    def paint_now(self) -> None:
        self._body.activate()
        QCoreApplication.sendPostedEvents(self.window(), QEvent.Type.UpdateRequest)

    def resizeEvent(self, event: QResizeEvent) -> None:
        unit = max(min(self.height() // 40, self.width() // 64), 6)
        if unit != self._unit:
            self._unit = unit
            self._body.setContentsMargins(4 * unit, 2 * unit, 4 * unit, 2 * unit)
            self._body.setSpacing(unit)
            self._choices.setSpacing(unit)
            self._choices.setContentsMargins(0, unit, 0, 0)
            self.countdown.setFixedHeight(round(2.2 * unit))
            self.setStyleSheet(_sizes(unit))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        self.key_pressed.emit(event)

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.in_use:
            event.ignore()
        self.close_wanted.emit()

    def _offer(self, choices: tuple[Choice, ...]) -> None:
        """All look alike, so that the screen leads the subject to no answer."""
        widgets.clear(self._choices)
        self._buttons = [
            widgets.button(choice.label, partial(self.chosen.emit, choice.value))
            for choice in choices
        ]
        for button in self._buttons:
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            button.setProperty("few", len(choices) <= 3)
            self._choices.addWidget(button, 1)
            button.show()


def _is_mirrored(view: SubjectView) -> bool:
    return view.cue == "present" and modality_named(view.modality).is_mirrored


def _drawing(view: SubjectView) -> tuple[str, str]:
    if view.cue == "result":
        return f"pictures/result-{view.tone}", "accent" if view.tone == "neutral" else view.tone
    if view.cue in ("listen", "part"):
        return f"pictures/{view.cue}", "text"
    return f"pictures/{view.modality or ('wait' if view.cue == 'wait' else 'read')}", "text"


def _centred(role: str) -> QLabel:
    label = widgets.paragraph()
    label.setProperty("role", role)
    label.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return label


def _put(label: QLabel, text: str) -> None:
    label.setText(text)
    label.setVisible(bool(text))


def _sizes(unit: int) -> str:
    """Type grows with the screen. The colours are the theme's."""
    pixels = {"prompt": 2.8, "words": 3.6, "detail": 1.8, "reading": 1.7, "hint": 2, "badge": 1.2}
    labels = "".join(
        f'QLabel[role="{role}"] {{ font-size: {max(round(size * unit), 12)}px; }}'
        for role, size in pixels.items()
    )
    small = max(round(1.1 * unit), 11)
    return f"""{labels}
        QPushButton {{ font-size: {small}px; padding: {round(1.5 * unit)}px 2px; }}
        QPushButton[few="true"] {{ font-size: {2 * unit}px; padding: {unit}px; }}"""
