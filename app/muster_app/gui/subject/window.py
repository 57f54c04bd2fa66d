"""The subject's window. It is given a `SubjectView`, and knows nothing else of the visit."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from string import Template

from PySide6.QtCore import QCoreApplication, QEvent, Qt, Signal
from PySide6.QtGui import QCloseEvent, QImage, QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QGridLayout, QLabel, QProgressBar, QPushButton, QSizePolicy, QWidget

from muster_app.gui import widgets
from muster_app.gui.subject.parts import DELETE, ENTER, CalmTimer, Keypad, TextPage
from muster_app.gui.subject.signature import SignaturePad
from muster_app.gui.widgets import theme
from muster_app.gui.widgets.preview import Preview
from muster_station.plan.modalities import modality_named
from muster_station.plan.wording import Wording
from muster_station.runner.attending.views import Choice, Display, Reply, SubjectView

_LARGE = 1.3
_NARROW_PX = 640
_SIZES = {"prompt": 2.8, "question": 2.1, "words": 3.6, "detail": 1.8, "answer": 2, "mark": 1.6}
"""In units, of which the screen has 64 across or 40 down."""
_SHEET = Template("""
    #subject { background: $window; }
    QLabel { color: $text; }
    QLabel[role="prompt"] { font-size: ${prompt}px; font-weight: 600; }
    QLabel[role="question"] { font-size: ${question}px; font-weight: 600; }
    QLabel[role="words"] { font-size: ${words}px; font-weight: 600; color: $accent; }
    QLabel[role="detail"] { font-size: ${detail}px; }
    QLabel[role="small"] { font-size: ${small}px; }
    QLabel[role="hint"], QLabel[role="badge"] { color: $warning; background: $warning_soft; }
    QLabel[role="hint"] { font-size: ${answer}px; font-weight: 600; padding: 8px; }
    QLabel[role="badge"] { font-size: ${small}px; }
    QPushButton { color: $text; background: $surface; border: ${line}px solid $outline; }
    QPushButton:pressed, QPushButton:checked { background: $accent; color: $on_accent; }
    QPushButton:disabled { color: #808891; background: $window; border-color: $border; }
    QPushButton[size_is="few"] { font-size: ${answer}px; padding: ${unit}px 2px; }
    QPushButton[size_is="many"] { font-size: ${mark}px; padding: ${unit}px 2px; }
    QPushButton[size_is="key"] { font-size: ${answer}px; padding: 0; }
    QPushButton[size_is="small"] { font-size: ${small}px; padding: ${half}px ${unit}px; }
    QProgressBar { background: $border; min-height: ${unit}px; max-height: ${unit}px; }
    QProgressBar::chunk { background: $accent; }
""")


class SubjectWindow(QWidget):
    chosen = Signal(object)
    """A `Reply`."""
    display_toggled = Signal(str)
    """A field of `Display`."""
    key_pressed = Signal(QKeyEvent)
    close_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("subject")
        self.setWindowTitle("Subject's screen")
        self.setWindowIcon(theme.app_icon())
        # A subject's click must not take the keyboard from the operator.
        self.setWindowFlag(Qt.WindowType.WindowDoesNotAcceptFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating)
        self.setAttribute(Qt.WidgetAttribute.WA_QuitOnClose, False)
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.setMinimumSize(280, 180)
        self.in_use = False
        self.view = SubjectView("wait", "")
        self.picture, self.mirror = Preview(), Preview(mirror=True)
        self.page, self.pad, self.keypad = TextPage(), SignaturePad(), Keypad()
        self.countdown, self.progress = CalmTimer(), QProgressBar(maximum=100)
        self._mark, self._part = widgets.label("", "badge"), _centred("small")
        self._heading, self._words = _centred("prompt"), _centred("words")
        self._text, self._hint, self._number = map(_centred, ("detail", "hint", "small"))
        self._switches = {
            field: _button("", partial(self.display_toggled.emit, field), "small")
            for field in asdict(Display())
        }
        self._wipe = _button("", self.pad.wipe, "few")
        self._buttons: list[QPushButton] = []
        self._has_own_picture = self._answerable = False
        self._look: object = None
        self._lay_out()
        self.pad.changed.connect(lambda: self.set_answerable(self._answerable))
        self.set_mark("")
        self.set_view(self.view)

    def set_mark(self, text: str) -> None:
        _put(self._mark, text)

    def set_wording(self, say: Wording) -> None:
        own = {"sign_again": self._wipe, **self._switches}
        own |= {f"pin_{key}": self.keypad.keys[key] for key in (DELETE, ENTER)}
        for phrase, button in own.items():
            button.setText(widgets.literal(say(phrase)))

    def set_view(self, view: SubjectView, picture: QImage | None = None) -> None:
        before, self.view = self.view, view
        is_wordy = bool(view.page) or view.cue in ("ask", "sign", "pin")
        widgets.restyle(self._heading, role="question" if is_wordy else "prompt")
        self._heading.setText(view.heading)
        self._show_middle(view, picture)
        if view.cue != before.cue:
            self.pad.wipe()
        if view.cue != "result":
            self.set_hint("")
        if view.choices != before.choices:
            self._offer(view.choices)
        self.progress.setValue(view.progress or 0)
        self.progress.setVisible(view.progress is not None)
        self._part.setText(view.part)
        self.set_answerable(True)
        self.countdown.run(view.countdown_s)
        self.countdown.setVisible(not (view.choices or view.cue == "pin"))
        self._restyle()

    def set_display(self, display: Display) -> None:
        self.view = replace(self.view, display=display)
        self._restyle()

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
        self._answerable = answerable
        for button in self._buttons:
            button.setEnabled(answerable and (self.view.cue != "sign" or bool(self.pad.ink)))

    def paint_now(self) -> None:
        self._body.activate()
        QCoreApplication.sendPostedEvents(self.window(), QEvent.Type.UpdateRequest)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._restyle()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange and self.layout() is not None:
            self._restyle()  # The theme may have changed.

    def keyPressEvent(self, event: QKeyEvent) -> None:
        self.key_pressed.emit(event)

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.in_use:
            event.ignore()
        self.close_wanted.emit()

    def _lay_out(self) -> None:
        for switch in self._switches.values():
            switch.setCheckable(True)
        for label in (self._part, self._number):
            label.setWordWrap(False)
        self._top = widgets.row(self._mark, self._part, None, *self._switches.values())
        self._top.setAlignment(self._mark, Qt.AlignmentFlag.AlignVCenter)
        self._pictures = widgets.row(self.picture, self.mirror)
        self._reading = widgets.row(self.page, self.pad, None, self.keypad, None, spacing=0)
        self._aside = Preview()
        self._reading.insertWidget(0, self._aside, 1)
        for widget, share in ((self.page, 2), (self.pad, 1), (self.keypad, 1)):
            self._reading.setStretchFactor(widget, share)
        self._choices = QGridLayout()
        self._answers = widgets.row(self._wipe, self._choices, grow=[self._wipe, self._choices])
        texts = self._heading, self._words, self._text, self._reading, self._hint, self._number
        items = self._top, self.progress, self._pictures, *texts, self._answers, self.countdown
        self._body = widgets.column(*items)
        self.setLayout(self._body)

    def _show_middle(self, view: SubjectView, picture: QImage | None) -> None:
        """A picture above the words, or else something to read, sign or type on below them."""
        is_hands_on = bool(view.page) or view.cue in ("sign", "pin")
        self.page.set_page(view.page, is_alone=not view.text)
        self.pad.setVisible(view.cue == "sign")
        self._wipe.setVisible(view.cue == "sign")
        self.keypad.setVisible(view.cue == "pin")
        _put(self._number, view.text if view.page else "")
        # A line keeps its room when empty, so that the prompt does not jump between views.
        _put(self._words, view.words or (" " if view.cue == "pin" else ""))
        self._text.setText(view.text)
        self._text.setVisible(not is_hands_on or (bool(view.text) and not view.page))
        for preview in (self.picture, self._aside):
            preview.set_drawing(*_drawing(view), picture)
        self._aside.setVisible(bool(view.page and view.modality))
        self._has_own_picture = picture is not None
        if not _is_mirrored(view) or self.mirror.frame is None:
            self.mirror.wipe()
            self.mirror.hide()
            self.picture.setVisible(not is_hands_on)
        self._body.setStretchFactor(self._pictures, int(not is_hands_on))
        self._body.setStretchFactor(self._reading, int(is_hands_on))

    def _restyle(self) -> None:
        """Type grows with the screen."""
        display, unit = self.view.display, max(min(self.height() / 40, self.width() / 64), 6)
        colours = theme.HIGH_CONTRAST if display.high_contrast else theme.colours()
        for field, switch in self._switches.items():
            switch.setChecked(getattr(display, field))
            switch.setVisible(self.width() >= _NARROW_PX and bool(switch.text()))
        if self._look == (look := (display, round(unit), colours)):
            return
        self._look, scale = look, unit * (_LARGE if display.large_type else 1)
        margin = max(round((self.width() - 58 * unit) / 2), 0)
        self._body.setContentsMargins(margin, round(unit), margin, round(1.5 * unit))
        for layout in (self._body, self._top, self._choices, self._answers, self._reading):
            layout.setSpacing(round(unit))
        self.countdown.setFixedHeight(round(3 * unit))
        self.keypad.setFixedWidth(round(40 * unit))
        self.page.size_px = round(1.7 * scale)
        self.page.colours = self.countdown.colours = colours
        self.picture.colours = self._aside.colours = colours
        sizes = {name: max(round(size * scale), 12) for name, size in _SIZES.items()}
        sizes["small"] = max(round(1.25 * unit), 11)  # The top line has no room to grow.
        gaps = {"unit": unit, "half": unit / 2, "line": max(unit / 8, 1)}
        sizes |= {name: round(gap) for name, gap in gaps.items()}
        self.setStyleSheet(_SHEET.substitute(asdict(colours) | sizes))

    def _offer(self, choices: tuple[Choice, ...]) -> None:
        """All look alike, so that the screen leads the subject to no answer."""
        widgets.clear(self._choices)
        size = "few" if len(choices) <= 3 else "many"
        self._buttons = [_button(c.label, partial(self._choose, c.value), size) for c in choices]
        for place, button in enumerate(self._buttons):
            self._choices.addWidget(button, *divmod(place, 3))
            button.show()

    def _choose(self, value: str) -> None:
        self.chosen.emit(Reply(value, by_subject=True, ink=self.pad.ink))


def _is_mirrored(view: SubjectView) -> bool:
    return view.cue == "present" and modality_named(view.modality).is_mirrored


def _drawing(view: SubjectView) -> tuple[str, str]:
    if view.cue == "result":
        return f"pictures/result-{view.tone}", "accent" if view.tone == "neutral" else view.tone
    if view.cue in ("listen", "part"):
        return f"pictures/{view.cue}", "text"
    return f"pictures/{view.modality or ('wait' if view.cue == 'wait' else 'read')}", "text"


def _button(text: str, action: Callable[[], object], size: str) -> QPushButton:
    button = widgets.button(text, action)
    button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    button.setProperty("size_is", size)
    if size != "small":  # Equal widths, whatever the labels.
        button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    return button


def _centred(role: str) -> QLabel:
    label = widgets.paragraph()
    label.setProperty("role", role)
    label.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return label


def _put(label: QLabel, text: str) -> None:
    label.setText(text)
    label.setVisible(bool(text))
