"""The operator's screen during a visit: it shows the runner's view, and forwards each press."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QImage, QKeyEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from muster_app.gui import widgets
from muster_app.gui.visit.attendant import ScreensAttendant
from muster_app.gui.visit.badge_filter import BadgeScanFilter
from muster_app.gui.visit.keycaps import KeyButton, KeyGrid
from muster_app.gui.visit.levels_bar import LevelsBar
from muster_app.gui.visit.press_guard import PressGuard
from muster_app.gui.visit.side_keys import SIDE_KEYS, SideKeyActions
from muster_app.gui.visit.step import StepPanel
from muster_app.gui.visit.system_order import SystemOrderBar
from muster_app.gui.widgets.keys import key_name
from muster_app.gui.widgets.preview import Preview
from muster_station.plan.modalities import modality_named
from muster_station.ports import Feedback
from muster_station.runner.attending.views import (
    Choice,
    ConsoleView,
    Intent,
    Reply,
    StepView,
    SubjectView,
)

_CAPTURE = Choice("trigger", "Capture now")
_DISPLAY_KEYS = {"F7": ("large_type", "Large type"), "F8": ("high_contrast", "High contrast")}
_MOUSE = "mouse"
_MESSAGE_MS = 5000


class Console(QWidget):
    answered = Signal()
    display_toggled = Signal(str)
    """The field of `Display` that the operator switches for the subject."""

    def __init__(self, attendant: ScreensAttendant) -> None:
        super().__init__()
        self._attendant = attendant
        self.view = ConsoleView("", (0, 0))
        self.guard = PressGuard()
        self.side_keys = SideKeyActions(self, attendant)
        self.panel, self._order = StepPanel(), SystemOrderBar()
        self.levels = LevelsBar()
        self.preview = Preview(drawing_share=0.55)
        self._who, self._visit = widgets.title(""), widgets.label("", "large")
        self._message = widgets.label("", "badge")
        self._message_timer = QTimer(self, singleShot=True, interval=_MESSAGE_MS)
        self._seen = widgets.paragraph("", "muted")
        self.dock = widgets.Card("", widgets.label("The subject's screen", "caption"))
        """Holds the subject's screen when the desktop has no room for it."""
        self._side = {
            key: KeyButton(key, side.label, partial(self._click, key), "quiet")
            for key, side in SIDE_KEYS.items()
        }
        self._badge_filter = BadgeScanFilter(self, self._bind)
        self._last_step: StepView | None = None
        self._open = False
        self._name = ""
        self._lay_out()
        self._connect()

    @property
    def modality(self) -> str:
        return next((s.modality for s in self.view.systems if s.name == self.view.system), "")

    def begin(self, subject: str, visit: tuple[int, int]) -> None:
        self._last_step, self._name = None, ""
        self.side_keys.reset()
        self.guard.forget()
        self.panel.entry.clear()
        self.tell("")
        self.set_view(ConsoleView(subject, visit, title="Starting"))

    def set_name(self, name: str) -> None:
        self._name = name
        self._show_who()

    def set_view(self, view: ConsoleView) -> None:
        before, self.view = self.view, view
        faulty = view.question is not None and view.question.topic == "fault"
        # A dead camera's last frame would pass for a live one.
        if faulty or view.system is None or view.system != before.system:
            self.preview.wipe()
        if before.system not in (None, view.system):
            self.tell("")
        self.preview.set_level(None)
        self.preview.set_count(None)
        self.preview.set_drawing(f"pictures/{self.modality or 'wait'}")
        self._last_step, self._open = view.step or self._last_step, True
        self.guard.view_changed()
        self._show_who()
        self._order.set_systems(view.systems)
        self.levels.set_view(view)
        self.side_keys.view = view
        self.panel.set_view(view, self._choices())
        for key, button in self._side.items():
            button.setEnabled(self._is_available(key))
        self._take_focus()

    def set_subject_view(self, view: SubjectView) -> None:
        self._seen.setText(f"The subject sees: {view.heading} {view.words}".strip())

    def set_docked(self, docked: bool) -> None:
        self.dock.setVisible(docked)
        self._seen.setVisible(not docked)

    def set_frame(self, frame: QImage) -> None:
        if self.view.system is not None:
            self.preview.set_frame(frame, face_guide=modality_named(self.modality).is_mirrored)

    def feed_back(self, feedback: Feedback) -> None:
        if feedback.kind == "level":
            self.preview.set_level(feedback.value)
        elif feedback.kind == "countdown":
            self.preview.set_count(round(feedback.value or 0))
        elif feedback.kind == "presented" and self.view.step is not None:
            self.preview.set_count(None)
            self.panel.set_status("Presentation under way")

    def tell(self, text: str, tone: str = "warning") -> None:
        self._message.setText(text)
        self._message.setVisible(bool(text))
        widgets.restyle(self._message, tone=tone)
        self._message_timer.start()

    def choose(self, reply: Reply) -> None:
        """The subject has clicked an answer on their own screen."""
        question = self.view.question
        if question is not None and self.guard.admits("subject"):
            self._answer(question.number, reply)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if key := key_name(event):
            self._badge_filter.press(key)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """The key that led to the entry line, if it is still held, must not type into it."""
        return isinstance(event, QKeyEvent) and event.isAutoRepeat() and event.text().isalpha()

    def focusNextPrevChild(self, next: bool) -> bool:
        """Tab stays here, or the next Space would press something in the sidebar."""
        return False

    def showEvent(self, event: QShowEvent) -> None:
        self._take_focus()

    def _lay_out(self) -> None:
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._seen.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        caption = widgets.label("The device", "caption")
        device = widgets.Card("", caption, self.preview, self._seen, grow=[self.preview])
        for card in (device, self.dock):
            card.body.setContentsMargins(12, 8, 12, 8)
            card.body.setSpacing(4)
        self.dock.hide()
        right = widgets.column(spacing=10)
        right.addWidget(self.dock, 5)
        right.addWidget(device, 3)
        middle = widgets.row(spacing=12)
        middle.addWidget(self.panel, 3)
        middle.addLayout(right, 2)
        keys = KeyGrid(spacing=2)
        keys.set_buttons(list(self._side.values()), 4)
        switches = [
            KeyButton(key, label, partial(self._click, key), "quiet")
            for key, (_, label) in _DISPLAY_KEYS.items()
        ]
        right.addLayout(widgets.row(*switches, spacing=2))
        header = widgets.row(self._who, self._visit, None, self._message, spacing=14)
        header.setAlignment(self._message, Qt.AlignmentFlag.AlignVCenter)
        items = header, self._order, self.levels, middle, keys
        self.setLayout(widgets.column(*items, spacing=10, grow=[middle], margins=(24, 14, 24, 8)))

    def _connect(self) -> None:
        self._message_timer.timeout.connect(self._message.hide)
        self._badge_filter.badge_ignored.connect(
            partial(self.tell, "A badge was scanned during the visit. It was ignored.")
        )
        self.side_keys.told.connect(self.tell)
        self.panel.clicked.connect(self._click)
        self.panel.entry.textEdited.connect(self.guard.forget)
        self.panel.entry.installEventFilter(self)

    def _show_who(self) -> None:
        self._who.setText(self.view.subject)
        number, planned = self.view.visit
        visit = f"Visit {number} of {planned}" if number else "Source of these attacks"
        self._visit.setText(f"{self._name[:40]} · {visit}" if self._name else visit)

    def _take_focus(self) -> None:
        if self.isVisible():
            (self.panel.entry if self.panel.entry.isVisible() else self).setFocus()

    def _choices(self) -> tuple[Choice, ...]:
        if self.view.question is not None:
            return self.view.question.choices
        return (_CAPTURE,) if self.view.step and self.view.step.by_key else ()

    def _is_available(self, key: str) -> bool:
        view, last = self.view, self._last_step
        topic = view.question.topic if view.question else None
        return {
            "G": last is not None and bool(last.guidance),
            "W": last is not None,
            "V": last is not None,
            "U": view.step is not None and topic in (None, "keyed_presentation"),
            "X": bool(view.levels or view.noted or (view.conditions and last)),
            "Z": topic != "undo",
            "P": topic != "paused",
        }.get(key, True)

    def _click(self, key: str) -> None:
        self._bind(key, _MOUSE)()

    def _bind(self, key: str, source: str = "") -> Callable[[], object]:
        """What the key means now. It is bound to this question, and can answer no later one."""
        question = self.view.question
        chosen = next((c for c in question.choices if c.key == key), None) if question else None
        action: Callable[[], object]
        if question is not None and chosen is not None:
            action = partial(self._key_in, question.number, chosen.value)
        elif key == "Space" and question is None and self.view.step is not None:
            action = partial(self._attendant.send, Intent("trigger"))
        elif key in _DISPLAY_KEYS:
            action = partial(self.display_toggled.emit, _DISPLAY_KEYS[key][0])
        elif key in SIDE_KEYS and self._is_available(key):
            action = partial(self.side_keys.press, key)
        elif key in SIDE_KEYS:
            action = partial(self.tell, SIDE_KEYS[key].unavailable)
        else:
            return lambda: None
        return action if self.guard.admits(source or key) else lambda: None

    def _key_in(self, number: int, value: str) -> None:
        self._answer(number, Reply(value, self.panel.entry.text()))

    def _answer(self, number: int, reply: Reply) -> None:
        question = self.view.question
        if self._open and question is not None and question.number == number:
            self._open = False
            self._attendant.reply(number, reply)
            if question.entry:
                self.panel.entry.clear()
            self.panel.set_answerable(False)
            self.answered.emit()
