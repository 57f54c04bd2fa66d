"""Carries the host's views to a post's screens, and the operator's keys back."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from muster_app.gui.subject import materials
from muster_app.gui.visit.attendant import ScreensAttendant
from muster_app.posts import messages as m
from muster_app.posts.post import Post
from muster_station.plan.wording import Wording
from muster_station.runner.attending.views import Intent, Reply, Voidable


class PostAttendant(ScreensAttendant):
    """The post's `PostScreens`. Its signals all arrive on the GUI thread."""

    linked = Signal(str)
    """The post's name."""
    unlinked = Signal(str)
    heard = Signal(object)
    """A `Setting`, a `Begin`, an `End` or a `Room`."""

    def __init__(self, parent: QObject, folder: Path) -> None:
        super().__init__(parent)
        self.post = Post(self, folder)
        self._words: materials.Materials | None = None
        self._welcome: materials.Materials | None = None

    def reply(self, question_number: int, reply: Reply) -> None:
        self.post.reply(question_number, reply)

    def send(self, intent: Intent, done: Callable[[], object] = lambda: None) -> None:
        self.tasks.run(self.post.press(intent), lambda _: done())

    def pause_for_void(self, done: Callable[[Voidable | None], object]) -> None:
        self.tasks.run(self.post.pause_for_void, done)

    def load_welcome(self, done: Callable[[materials.Materials], object]) -> None:
        if self._welcome is not None:
            done(self._welcome)

    def joined(self, post: str) -> None:
        self.tasks.post(partial(self.linked.emit, post))

    def lost(self, why: str) -> None:
        self.tasks.post(partial(self.unlinked.emit, why))

    def told(self, message: m.Setting | m.Words | m.Begin | m.End | m.Room) -> None:
        if isinstance(message, m.Setting):  # The words that follow it are the study's own.
            self.is_rehearsal, self._welcome = message.is_rehearsal, None
        elif isinstance(message, m.Words):
            say = Wording.of_phrases(message.language, message.phrases)
            self._words = materials.of_data(say, message.pictures)
            self._welcome = self._welcome or self._words
        elif isinstance(message, m.End):
            self.close_tones()
        if isinstance(message, m.Words | m.Begin) and self._words:
            self.tasks.post(partial(self.prepared.emit, self._words))
        self.tasks.post(partial(self.heard.emit, message))
