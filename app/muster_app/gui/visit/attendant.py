"""Runs the runner on a thread of its own, and carries views and intents between the threads."""

import threading
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QImage

from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.subject import materials
from muster_app.gui.subject.tones import Tones
from muster_app.gui.widgets.tasks import Tasks
from muster_app.operations import visits
from muster_station.desk.history import Transaction
from muster_station.desk.reception import Visit
from muster_station.errors import MusterError
from muster_station.plan.modalities import modality_named
from muster_station.ports import Feedback
from muster_station.runner.views import ConsoleView, Intent, Reply, SubjectView
from muster_station.runner.visit import Ending, Runner


class WindowAttendant(QObject):
    """The runner's `Attendant`. Its signals all arrive on the GUI thread."""

    prepared = Signal(object)
    """The `Materials` in the subject's language, before the first view."""
    subject_shown = Signal(object)
    """The runner waits until this signal's receivers return."""
    console_shown = Signal(object)
    frame_seen = Signal(QImage)
    fed_back = Signal(object)
    ended = Signal(str)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace, self._study = workspace, workspace.study
        self._runner = Runner(workspace.study, workspace.equipment, self)
        self.tasks = Tasks(self)  # Its own, so that no page's work can delay a key.
        self.tasks.failed.connect(workspace.failed)
        self.visit: Visit | None = None
        self._stopping = False
        self._painted = threading.Event()
        self._language = ""
        self._tones: Tones | None = None
        self._frames: list[QImage] = []
        workspace.feedback.connect(self._feed_back, Qt.ConnectionType.DirectConnection)

    def start(self, visit: Visit) -> None:
        self.visit, self._stopping, self._language = visit, False, ""
        self._workspace.begin_visit()
        self.tasks.run(partial(self._run, visit), self._end, self._fail, slow=True)

    def reply(self, question_number: int, reply: Reply) -> None:
        self._runner.reply(question_number, reply)

    def send(self, intent: Intent, done: Callable[[], object] = lambda: None) -> None:
        """`done` is called once the runner has the intent, and what it logs is committed."""
        if intent.kind == "trigger":
            self._runner.send(intent)
        elif self.visit is not None:
            self._stopping |= intent.kind == "stop"
            deliver = partial(visits.deliver, self._runner, self._study, self.visit, intent)
            self.tasks.run(deliver, lambda _: done())

    def pause_for_void(self, done: Callable[[Transaction | None], object]) -> None:
        self.tasks.run(partial(visits.pause_for_void, self._runner, self._study), done)

    def show(self, console: ConsoleView, subject: SubjectView) -> None:
        if subject.language != self._language:
            self._prepare(subject.language)
        if self._stopping:  # It may have been sent before the runner was listening.
            self._runner.send(Intent("stop"))
        if subject.sound and console.question is None:
            # The microphone must not hear the tone, so there the prompt waits for it.
            self._tones = self._tones or Tones(self._sound_failed)
            self._tones.play(subject.cue, wait=modality_named(subject.modality).media == "audio")
        self._painted.clear()
        self.tasks.post(partial(self._display, console, subject))
        self._painted.wait()

    def _run(self, visit: Visit) -> Ending:
        try:
            return self._runner.run(visit)
        finally:
            tones, self._tones = self._tones, None
            if tones is not None:
                tones.close()

    def _prepare(self, language: str) -> None:
        assert self.visit is not None
        self._language, study = language, self._study
        loaded = materials.load(study.plans.plan(self.visit.plan_id), study.folder, language)
        self.tasks.post(partial(self.prepared.emit, loaded))

    def _display(self, console: ConsoleView, subject: SubjectView) -> None:
        try:
            self.subject_shown.emit(subject)
        finally:
            self._painted.set()
        self.console_shown.emit(console)

    def _feed_back(self, feedback: Feedback) -> None:
        """On the device's thread. A frame that the screens had no time for is dropped."""
        if not self._workspace.visit_running:
            return
        if feedback.kind != "preview":
            self.tasks.post(partial(self.fed_back.emit, feedback))
        elif not (frame := QImage.fromData(feedback.image or b"")).isNull():
            self._frames[:] = [frame]
            self.tasks.post(self._pass_frame)

    def _pass_frame(self) -> None:
        if self._frames:
            self.frame_seen.emit(self._frames.pop())

    def _sound_failed(self, fault: MusterError) -> None:
        text = f"The plan's sounds cannot be played. {fault}"
        self.tasks.post(partial(self._workspace.notify, text, "warning"))

    def _end(self, ending: str) -> None:
        self._workspace.end_visit(ending)
        self.ended.emit(ending)

    def _fail(self, error: MusterError) -> None:
        self._end("stopped")
        advice = "The visit has stopped. Check the subject in again to go on from the same step."
        self._workspace.failed.emit(MusterError(f"{error}\n{advice}"))
