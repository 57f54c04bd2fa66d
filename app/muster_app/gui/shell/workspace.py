"""The open study as every page sees it."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QObject, Signal

from muster_app.gui.widgets.tasks import Failed, Tasks, call_if_alive
from muster_app.operations import access
from muster_app.posts.host import Host
from muster_drivers.equipment import Equipment
from muster_station.crew.staff import Action
from muster_station.errors import MusterError, NeedsPassphrase
from muster_station.plan.model import Plan
from muster_station.store.study import Study

T = TypeVar("T")
_HAND_OVER = "To hand over, click the name at the lower left."


class Workspace(QObject):
    """Reach `study` and `equipment` only inside `run` or `change`: they wait on disk and devices.

    `plan`, `mode`, `folder`, `refusals` and `visit_running` are safe to read on the GUI thread.
    """

    changed = Signal()
    """The records have changed. A page reloads if it is visible, or else when next shown."""
    plan_changed = Signal()
    hold_changed = Signal()
    visit_wanted = Signal(object)
    """A `Visit` that has been checked in, for the console to run."""
    pin_view = Signal(object)
    """The `SubjectView` in which check-in asks for the PIN, or None once it no longer does."""
    pin_key = Signal(str)
    """A key that the subject pressed there."""
    visit_began = Signal()
    visit_ended = Signal(str)
    """With "finished", "left" or "stopped"."""
    hosting_changed = Signal()
    floor_changed = Signal()
    """A post has joined or gone, or a subject has come to one or left it."""
    ended_at_post = Signal(str)
    """A visit is over at a post, with "finished" or "left"."""
    failed = Signal(MusterError)
    """The main window shows it in a dialog."""
    noticed = Signal(str, str)
    """A text and its tone, which the main window shows in a banner above the page."""
    retracted = Signal(str)
    """The text of a notice that no longer holds."""
    page_wanted = Signal(str)
    """The title of the page to show."""
    repair_wanted = Signal()
    """The main window closes the study, offers a repair, and opens it again."""
    passphrase_wanted = Signal(str, object, object)
    """Why, what to call once the vault is protected, and what to call if the user declines."""
    closing = Signal()
    """Slow work should stop now, since closing waits for it."""
    feedback = Signal(object)
    """A device's `Feedback`, emitted on the device's own thread."""

    def __init__(self, study: Study, equipment: Equipment | None = None) -> None:
        super().__init__()
        self.study = study
        self.folder = study.folder
        self.equipment = equipment or Equipment(study.folder, study.clock, self.feedback.emit)
        self.plan: Plan = study.plan
        self.mode: str | None = study.mode
        self.refusals = access.refusals(study)
        """What is closed to whoever is signed in, and why. The operations check it again."""
        self.visit_running = self.is_checking = False
        self.is_handing_over = False
        """Hosting is starting or stopping, so no device may be opened here."""
        self.host: Host | None = None
        """While there is one, the console only welcomes subjects, and sends them to posts."""
        self.hold = ""
        """Why no visit may begin just now."""
        self.tasks = Tasks(self)
        self.tasks.failed.connect(self.failed)
        self.run = self.tasks.run
        """Mark work `slow` if it may take over 0.1 s. An unhandled error is shown in a dialog."""

    @property
    def is_rehearsal(self) -> bool:
        return self.mode == "rehearsal"

    def change(
        self,
        work: Callable[[], T],
        done: Callable[[T], object] | None = None,
        failed: Failed | None = None,
        *,
        slow: bool = False,
    ) -> None:
        """Like `run`, for work that writes. `changed` follows, whether or not it succeeds.

        Work that needs a protected vault is done again once the user has chosen a passphrase.
        """

        def write() -> T:
            try:
                return work()
            finally:
                now = self.study.plan, self.study.mode, access.refusals(self.study)
                self.tasks.post(partial(self._refresh, *now))

        def refused(error: MusterError) -> None:
            give_up = partial(call_if_alive, failed or self.failed.emit, error)
            if isinstance(error, NeedsPassphrase):
                again = partial(self.change, work, done, failed, slow=slow)
                self.passphrase_wanted.emit(str(error), again, give_up)
            else:
                give_up()

        self.tasks.run(write, done, refused, slow=slow)

    def allows(self, action: Action) -> bool:
        """If not, it says why."""
        if refusal := self.refusals.get(action):
            self.notify(f"{refusal} {_HAND_OVER}", "warning")
        return not refusal

    def notify(self, text: str, tone: str = "info") -> None:
        self.noticed.emit(text, tone)

    def warn(self, warnings: list[str]) -> None:
        for warning in warnings:
            self.notify(warning, "warning")

    def set_hold(self, reason: str) -> None:
        self.hold = reason
        self.hold_changed.emit()

    def begin_visit(self) -> None:
        self.visit_running = True
        self.visit_began.emit()

    def end_visit(self, ending: str) -> None:
        self.visit_running = False
        self.visit_ended.emit(ending)
        self.changed.emit()
        self.floor_changed.emit()

    def end_stay(self, ending: str) -> None:
        self.floor_changed.emit()
        if ending in ("finished", "left"):
            self.ended_at_post.emit(ending)
            self.changed.emit()

    def close(self) -> None:
        """Wait for unfinished work, then close the devices and the study."""
        self.tasks.close()
        self.equipment.shut_down()
        access.sign_out(self.study)
        self.study.close()

    def _refresh(self, plan: Plan, mode: str | None, refusals: dict[Action, str]) -> None:
        amended = plan != self.plan
        for lifted in set(self.refusals.values()) - set(refusals.values()):
            self.retracted.emit(f"{lifted} {_HAND_OVER}")
        self.plan, self.mode, self.refusals = plan, mode, refusals
        if amended:
            self.plan_changed.emit()
        self.changed.emit()
