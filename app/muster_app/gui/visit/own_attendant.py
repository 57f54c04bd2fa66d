"""Runs the runner on a thread of its own, for the console of the station that has the study."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt

from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.subject import materials
from muster_app.gui.visit.attendant import ScreensAttendant
from muster_app.operations import visits
from muster_station.desk.reception import Visit
from muster_station.errors import MusterError
from muster_station.plan.posts import DESK
from muster_station.runner.attending.views import ConsoleView, Intent, Reply, SubjectView, Voidable
from muster_station.runner.visit import Ending, Runner


class WindowAttendant(ScreensAttendant):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace, self._study = workspace, workspace.study
        self._runner = Runner(workspace.study, workspace.equipment, self)
        self.visit: Visit | None = None
        self._stopping = False
        self._language = ""
        self.tasks.failed.connect(workspace.failed)
        self.noticed.connect(workspace.noticed)
        self.retracted.connect(workspace.retracted)
        workspace.feedback.connect(self.feed_back, Qt.ConnectionType.DirectConnection)

    def start(self, visit: Visit) -> None:
        self.visit, self._stopping, self._language, self.is_running = visit, False, "", True
        self._runner.post = DESK if self._workspace.host else None
        self._workspace.begin_visit()
        self.tasks.run(partial(self._run, visit), self.finish, self._fail, slow=True)

    def finish(self, ending: str) -> None:
        self._workspace.end_visit(ending)
        super().finish(ending)

    def reply(self, question_number: int, reply: Reply) -> None:
        self._runner.reply(question_number, reply)

    def send(self, intent: Intent, done: Callable[[], object] = lambda: None) -> None:
        if intent.kind == "trigger":
            self._runner.send(intent)
        elif self.visit is not None:
            self._stopping |= intent.kind == "stop"
            deliver = partial(visits.deliver, self._runner, self._study, self.visit, intent)
            self.tasks.run(deliver, lambda _: done())

    def pause_for_void(self, done: Callable[[Voidable | None], object]) -> None:
        self.tasks.run(partial(visits.pause_for_void, self._runner, self._study), done)

    def load_welcome(self, done: Callable[[materials.Materials], object]) -> None:
        workspace, plan = self._workspace, self._workspace.plan
        workspace.run(partial(materials.load, plan, workspace.folder, plan.crew.language), done)

    def show(self, console: ConsoleView, subject: SubjectView) -> None:
        if subject.language != self._language:
            self._prepare(subject.language)
        if self._stopping:  # It may have been sent before the runner was listening.
            self._runner.send(Intent("stop"))
        super().show(console, subject)

    def _run(self, visit: Visit) -> Ending:
        try:
            return self._runner.run(visit)
        finally:
            self.close_tones()

    def _prepare(self, language: str) -> None:
        assert self.visit is not None
        self._language, study = language, self._study
        loaded = materials.load(study.plans.plan(self.visit.plan_id), study.folder, language)
        self.tasks.post(partial(self.prepared.emit, loaded))

    def _fail(self, error: MusterError) -> None:
        self.finish("stopped")
        advice = "The visit has stopped. Check the subject in again to go on from the same step."
        self._workspace.failed.emit(MusterError(f"{error}\n{advice}"))
