"""Joins the attendant, the console and the subject's window, at a station or at a post."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from muster_app.gui.subject import materials
from muster_app.gui.subject.placement import Placement
from muster_app.gui.subject.window import SubjectWindow
from muster_app.gui.visit.attendant import ScreensAttendant
from muster_app.gui.visit.awake import KeepAwake
from muster_app.gui.visit.console import Console
from muster_station.ports import Feedback
from muster_station.runner.attending.views import ConsoleView, Display, Intent, SubjectView

_GOODBYE_MS = 10_000
_DISPLAY_LOST = (
    "The subject's display is gone, so the visit is paused. Plug it in again, "
    "or turn this display to the subject."
)


class Screens(QObject):
    ended = Signal(str)
    """The ending, which is "withdrawn" for a subject who left for good, and "empty"
    for a visit that is complete although nothing was run."""

    def __init__(self, attendant: ScreensAttendant, host: QWidget) -> None:
        super().__init__(host)
        self.attendant = attendant
        self.last_title = ""
        """That of the console's last view, which says where the subject goes next."""
        self.console = Console(self.attendant)
        self.window = SubjectWindow()
        self.placement = Placement(self.window, host, self.console, self.console.dock)
        self._materials: materials.Materials | None = None
        self._presented = self._sharing_is_logged = False
        self._display: Display | None = None
        """What has been asked for since the subject arrived. It overrides what is on record."""
        self._awake = KeepAwake()
        self._goodbye = QTimer(self, singleShot=True, interval=_GOODBYE_MS)
        self._connect()
        self.rest()
        self.placement.follow()

    @property
    def _is_paused(self) -> bool:
        question = self.console.view.question
        return question is not None and question.topic == "paused"

    def begin(self, subject: str, visit: tuple[int, int]) -> None:
        self._goodbye.stop()
        self._sharing_is_logged = False
        self.console.begin(subject, visit)
        self.window.in_use = True
        self.window.set_view(SubjectView("wait", "", display=self.window.view.display))
        self.placement.set_in_visit(True)

    def stop(self) -> None:
        self.attendant.send(Intent("stop"))

    def close(self) -> None:
        self._goodbye.stop()
        self._awake.close()
        self.placement.stop()
        self.window.hide()
        self.window.deleteLater()

    def _connect(self) -> None:
        attendant, console, window = self.attendant, self.console, self.window
        attendant.prepared.connect(self._use)
        attendant.subject_shown.connect(self._show_subject)
        attendant.console_shown.connect(self._show_console)
        attendant.frame_seen.connect(self._show_frame)
        attendant.fed_back.connect(self._feed_back)
        attendant.ended.connect(self._end)
        console.answered.connect(self._go_on_without_display)
        console.answered.connect(partial(window.set_answerable, False))
        window.chosen.connect(console.choose)
        window.display_toggled.connect(self._toggle_display)
        console.display_toggled.connect(self._toggle_display)
        window.key_pressed.connect(console.keyPressEvent)
        window.close_wanted.connect(self._put_back)
        self.placement.display_found.connect(partial(self.attendant.retracted.emit, _DISPLAY_LOST))
        self.placement.display_lost.connect(self._lose_display)
        self.placement.docked.connect(console.set_docked)
        self._goodbye.timeout.connect(self.rest)

    def _use(self, loaded: materials.Materials) -> None:
        self._materials = loaded
        self.window.set_wording(loaded.say)
        self._mark()
        for name in loaded.unreadable:
            text = f"The plan's picture {name} cannot be read, so Muster's own is shown."
            self.attendant.noticed.emit(text, "warning")

    def _mark(self) -> None:
        if self._materials is not None and self.attendant.is_rehearsal:
            self.window.set_mark(self._materials.say("rehearsal"))

    def _show_subject(self, view: SubjectView) -> None:
        assert self._materials is not None
        self._presented = False
        if self._display not in (None, view.display):
            self.attendant.send(Intent("display", display=self._display))
        view = replace(view, display=self._display or view.display)
        self.window.set_view(view, self._materials.pictures.get(view.picture))
        self.window.paint_now()
        if view.cue == "present" and self.placement.shares_display and not self._sharing_is_logged:
            self._sharing_is_logged = True
            self.attendant.send(Intent("shared_display"))

    def _toggle_display(self, field: str) -> None:
        shown = self.window.view.display
        self._display = replace(shown, **{field: not getattr(shown, field)})
        self.window.set_display(self._display)
        if self.attendant.is_running:
            self.attendant.send(Intent("display", display=self._display))

    def _show_console(self, view: ConsoleView) -> None:
        self.console.set_view(view)
        self.console.set_subject_view(self.window.view)
        self._awake.want(not self._is_paused)  # A station left in a pause may lock itself.

    def _show_frame(self, frame: QImage) -> None:
        self.console.set_frame(frame)
        self.window.set_frame(frame)

    def _feed_back(self, feedback: Feedback) -> None:
        self.console.feed_back(feedback)
        window = self.window
        if window.view.cue != "present" or self._materials is None:
            return
        if feedback.kind == "countdown":
            window.mirror.set_count(round(feedback.value or 0))
        elif feedback.kind == "lift":
            window.set_hint(self._materials.say("lift" if self._presented else "lift_first"))
        elif feedback.kind == "presented":
            self._presented = True
            window.mirror.set_count(None)
            window.set_hint("")

    def _lose_display(self) -> None:
        """A prompt that nobody can see would time out, and count against the system."""
        if self.attendant.is_running:
            self.attendant.send(Intent("pause"))
            self.attendant.noticed.emit(_DISPLAY_LOST, "warning")

    def _go_on_without_display(self) -> None:
        if self._is_paused:
            self.attendant.retracted.emit(_DISPLAY_LOST)

    def _put_back(self) -> None:
        self.placement.put_back()
        if self.window.in_use:
            self.console.tell("The subject's screen stays open until the visit ends.")

    def _end(self, ending: str) -> None:
        self._awake.want(False)
        self.window.in_use, self._display = False, None
        if ending == "finished" and all(s.state == "not_run" for s in self.console.view.systems):
            ending = "empty"
        self.last_title = self.console.view.title
        self.console.set_view(ConsoleView("", (0, 0)))
        if ending in ("stopped", "cut"):
            self.rest()
        else:
            self._goodbye.start()
        self.placement.set_in_visit(False)
        withdrawn = self.console.side_keys.withdrawing
        self.ended.emit("withdrawn" if withdrawn else ending)

    def rest(self) -> None:
        self._display = None
        self.window.set_view(SubjectView("wait", ""))
        self.attendant.load_welcome(self._greet)

    def _greet(self, loaded: materials.Materials) -> None:
        if not self.attendant.is_running and self.window.view.cue != "pin":
            self._use(loaded)
            self.window.set_view(SubjectView("wait", loaded.say("welcome")))
