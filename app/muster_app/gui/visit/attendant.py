"""Carries a runner's views to the screens' thread, wherever that runner is."""

import threading
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage

from muster_app.gui.subject.materials import Materials
from muster_app.gui.subject.tones import Tones
from muster_app.gui.widgets.tasks import Tasks
from muster_station.errors import MusterError
from muster_station.plan.modalities import modality_named
from muster_station.ports import Feedback
from muster_station.runner.attending.views import ConsoleView, Intent, Reply, SubjectView, Voidable


class ScreensAttendant(QObject):
    """Its signals all arrive on the GUI thread. A subclass says how the runner is reached."""

    prepared = Signal(object)
    """The `Materials` in the subject's language, before the first view."""
    subject_shown = Signal(object)
    """The runner waits until this signal's receivers return."""
    console_shown = Signal(object)
    frame_seen = Signal(QImage)
    fed_back = Signal(object)
    ended = Signal(str)
    noticed = Signal(str, str)
    retracted = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.tasks = Tasks(self)  # Its own, so that no page's work can delay a key.
        self.is_running = self.is_rehearsal = False
        self._painted = threading.Event()
        self._tones: Tones | None = None
        self._frames: list[QImage] = []

    def reply(self, question_number: int, reply: Reply) -> None:
        raise NotImplementedError

    def send(self, intent: Intent, done: Callable[[], object] = lambda: None) -> None:
        """`done` is called once the runner has the intent, and what it logs is committed."""
        raise NotImplementedError

    def pause_for_void(self, done: Callable[[Voidable | None], object]) -> None:
        raise NotImplementedError

    def load_welcome(self, done: Callable[[Materials], object]) -> None:
        """What the subject's screen needs while nobody is there."""
        raise NotImplementedError

    def finish(self, ending: str) -> None:
        self.is_running = False
        self.ended.emit(ending)

    def show(self, console: ConsoleView, subject: SubjectView) -> None:
        if subject.sound and console.question is None:
            # The microphone must not hear the tone, so there the prompt waits for it.
            self._tones = self._tones or Tones(self._sound_failed)
            self._tones.play(subject.cue, wait=modality_named(subject.modality).media == "audio")
        self._painted.clear()
        self.tasks.post(partial(self._display, console, subject))
        self._painted.wait()

    def close_tones(self) -> None:
        tones, self._tones = self._tones, None
        if tones is not None:
            tones.close()

    def feed_back(self, feedback: Feedback) -> None:
        """On the device's thread. A frame that the screens had no time for is dropped."""
        if not self.is_running:
            return
        if feedback.kind != "preview":
            self.tasks.post(partial(self.fed_back.emit, feedback))
        elif not (frame := QImage.fromData(feedback.image or b"")).isNull():
            self._frames[:] = [frame]
            self.tasks.post(self._pass_frame)

    def _display(self, console: ConsoleView, subject: SubjectView) -> None:
        try:
            if not self.is_running:  # A post's link broke while the view was on its way.
                return
            self.subject_shown.emit(subject)
        finally:
            self._painted.set()
        self.console_shown.emit(console)

    def _pass_frame(self) -> None:
        if self._frames:
            self.frame_seen.emit(self._frames.pop())

    def _sound_failed(self, fault: MusterError) -> None:
        text = f"The plan's sounds cannot be played. {fault}"
        self.tasks.post(partial(self.noticed.emit, text, "warning"))
