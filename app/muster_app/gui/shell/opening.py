"""Opens a study step by step, asking only what has to be asked."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from muster_app.gui.pages.data.repairing import RepairDialog
from muster_app.gui.shell import questions
from muster_app.gui.shell.signing_in import SignInDialog
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.start import recent
from muster_app.gui.widgets.dialogs import Run
from muster_app.gui.widgets.tasks import Tasks
from muster_app.operations import access, passphrase
from muster_station.crew import staff
from muster_station.desk import recovery
from muster_station.errors import MusterError, NeedsRepair
from muster_station.store.study import Study
from muster_station.user_settings import login_name

T = TypeVar("T")
_VOIDED = (
    "The station stopped in the middle of a transaction. That transaction is void and will be "
    "repeated; all before it is safe."
)


class Opening(QObject):
    """The steps are the methods below, in order. If opening is abandoned, the study is closed."""

    opened = Signal(object, list)
    """The `Workspace`, and warnings for the operator."""
    abandoned = Signal(str)
    """With the cause, unless the user cancelled."""

    def __init__(self, window: QWidget, tasks: Tasks, *, offers_repair: bool = True) -> None:
        super().__init__(window)
        self._tasks, self._offers_repair = tasks, offers_repair
        self._asking: tuple[QWidget, Run] = window, tasks.run
        self._warnings: list[str] = []
        self._study: Study
        self._folder: Path

    def open(self, folder: Path) -> None:
        self._folder = folder
        self._tasks.run(partial(Study, folder), self._held, self._give_up)

    def repair(self, folder: Path, fault: str = "") -> None:
        """Offer a repair, and then open the study. With a `fault`, it cannot be opened without."""

        def repaired(done: list[str]) -> None:
            outcome = "The study has been repaired." if done else "The study needs no repair."
            self._warnings.append(" ".join([outcome, *done]))
            self.open(folder)

        dialog = RepairDialog(*self._asking, folder, fault, repaired)
        dialog.rejected.connect(lambda: self.abandoned.emit("") if fault else self.open(folder))
        dialog.open()

    def _held(self, study: Study) -> None:
        self._study = study
        self._step(lambda: study.mode is None and bool(study.plan.stand_ins), self._offer_rehearsal)

    def _offer_rehearsal(self, simulated: bool) -> None:
        if simulated:
            ask = questions.offer_rehearsal(*self._asking, self._study, self._unlock)
            ask.rejected.connect(self._unlock)
        else:
            self._unlock()

    def _unlock(self) -> None:
        study = self._study
        self._step(
            lambda: (passphrase.unlock_unasked(study), passphrase.has_vault(study.folder)),
            lambda found: self._ask_passphrase(*found),
        )

    def _ask_passphrase(self, unlocked: bool, exists: bool) -> None:
        if unlocked:
            self._unlocked([])
        else:
            questions.ask_passphrase(
                *self._asking, self._study, self._unlocked, new=not exists
            ).rejected.connect(self._abandon)

    def _unlocked(self, warnings: list[str] | NeedsRepair) -> None:
        if isinstance(warnings, NeedsRepair):
            self._abandon(warnings)
            return
        self._warnings += warnings
        self._step(partial(passphrase.is_exposed, self._study), self._protect)

    def _protect(self, is_exposed: bool) -> None:
        if is_exposed:
            questions.ask_to_protect(
                *self._asking, self._study, passphrase.EXPOSED, self._protected
            ).rejected.connect(self._abandon)
        else:
            self._protected([])

    def _protected(self, warnings: list[str]) -> None:
        self._warnings += warnings
        self._step(partial(staff.everyone, self._study), self._ask_staff)

    def _ask_staff(self, members: list[staff.StaffMember]) -> None:
        study = self._study
        if not members:
            self._step(lambda: study.mode == "rehearsal", self._ask_operator)
            return
        sign_in = partial(access.sign_in, study)
        dialog = SignInDialog(*self._asking, "Who is operating?", members, sign_in, study)
        dialog.accepted.connect(self._check_plan)
        dialog.rejected.connect(self._abandon)
        dialog.open()

    def _ask_operator(self, is_rehearsal: bool) -> None:
        sign_in = self._study.station.sign_in
        if is_rehearsal:  # Nobody signs a rehearsal's numbers.
            sign_in(login_name())
            self._check_plan()
        else:
            questions.ask_operator(
                *self._asking, sign_in, self._check_plan, "Who is operating?"
            ).rejected.connect(self._abandon)

    def _check_plan(self) -> None:
        study = self._study
        self._tasks.run(lambda: study.plan_is_edited, self._ask_about_edit, self._ask_about_edit)

    def _ask_about_edit(self, edited: bool | MusterError) -> None:
        """`edited` is an error if plan.toml no longer parses. That edit can be undone too."""
        if not edited:
            self._recover()
            return
        dialog = questions.ask_about_edit(*self._asking, self._study, self._recover)
        dialog.rejected.connect(self._abandon)
        if isinstance(edited, MusterError):
            dialog.banner.show_error(edited)

    def _recover(self) -> None:
        self._step(partial(_recover, self._study), self._finish)

    def _finish(self, warnings: list[str]) -> None:
        self.opened.emit(Workspace(self._study), self._warnings + warnings)

    def _step(self, work: Callable[[], T], then: Callable[[T], object]) -> None:
        self._tasks.run(work, then, self._abandon)

    def _abandon(self, cause: MusterError | str = "") -> None:
        self._tasks.run(partial(_close, self._study), lambda _: self._give_up(cause))

    def _give_up(self, cause: MusterError | str) -> None:
        if isinstance(cause, NeedsRepair) and self._offers_repair:
            self.repair(self._folder, cause.fault)
        else:
            self.abandoned.emit(str(cause))


def _close(study: Study) -> None:
    access.sign_out(study)
    study.close()


def _recover(study: Study) -> list[str]:
    if not study.vault.key.is_temporary:
        recent.remember(study.folder)
    voided = recovery.recover(study)
    here = [v for v in study.visits.open() if v.station == study.station.name and not v.is_session]
    waiting = ", ".join(visit.subject for visit in here)
    said = [_VOIDED] if voided else []
    if waiting:
        said.append(f"Check in {waiting} again to go on from the same step.")
    return [" ".join(said)] if said else []
