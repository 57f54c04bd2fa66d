"""The plan as it is being edited. Edits are applied and checked off the GUI thread."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets.tasks import Failed
from muster_app.operations.checks import advice
from muster_app.operations.plan_draft import DraftFile, Edit, StoredPlan
from muster_station.errors import MusterError
from muster_station.plan import editing, toml_text
from muster_station.plan.checks.faults import Fault, Location, PlanError
from muster_station.plan.load import parse_plan
from muster_station.plan.model import Plan

_PAUSE_MS = 250


@dataclass(frozen=True)
class Review:
    text: str = ""
    plan: Plan | None = None
    faults: tuple[Fault, ...] = ()
    warnings: tuple[Fault, ...] = ()
    undeclared: tuple[Fault, ...] = ()

    @property
    def by_tone(self) -> dict[str, tuple[Fault, ...]]:
        """The gravest first."""
        return {"bad": self.faults, "warning": self.warnings, "info": self.undeclared}


class Draft(QObject):
    replaced = Signal()
    """More has changed than what was just typed, so forms are built again."""
    reviewed = Signal()

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self.workspace = workspace
        self.stored, self.review = StoredPlan(), Review()
        self.text = ""
        self.table: dict[str, Any] | None = None
        """None while the text is not TOML."""
        self._file = DraftFile(workspace.study)
        self._typed: dict[Location, Edit] = {}
        self._working = 0
        self._reviewing = self._stale = False
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self.flush)

    @property
    def is_unsaved(self) -> bool:
        return bool(self._typed) or self.text != self.stored.text or not self.stored.in_force

    def value(self, location: Location) -> Any:
        return editing.value_at(self.table, location)

    def names(self, location: Location) -> list[Any]:
        """The keys of a table, or the indexes of a list."""
        held = self.value(location)
        return list(
            range(len(held)) if isinstance(held, list) else held if isinstance(held, dict) else ()
        )

    def reshape(self, location: Location, value: Any) -> None:
        self.restructure(partial(editing.set_value, location=location, value=value))

    def put(self, location: Location, value: Any) -> None:
        self._type(location, partial(editing.set_value, location=location, value=value))

    def put_text(self, text: str) -> None:
        self._type((), lambda old: text)

    def restructure(
        self, edit: Edit, done: Callable[[], object] | None = None, failed: Failed | None = None
    ) -> None:
        self._run(partial(self._file.edit, edit), done, failed, rebuild=True)

    def load(self) -> None:
        self._run(self._file.load, rebuild=None)

    def discard(self) -> None:
        self._run(self._file.discard, rebuild=True)

    def when_applied(self, then: Callable[[], object]) -> None:
        """Call `then` once `text` and `table` hold everything that was typed."""
        if self._typed or self._working:
            self._run(lambda: None, then)
        else:
            then()

    def save(self, author: str = "", reason: str = "") -> str:
        """For `Workspace.change`, after `flush`. It gives what to tell the user."""
        return self._file.save(author, reason)

    def flush(self) -> None:
        typed, self._typed = self._typed, {}
        for edit in typed.values():
            self._run(partial(self._file.edit, edit))

    def _type(self, location: Location, edit: Edit) -> None:
        self._typed.pop(location, None)
        self._typed[location] = edit
        self._pause.start()

    def _run(
        self,
        work: Callable[[], None],
        done: Callable[[], object] | None = None,
        failed: Failed | None = None,
        *,
        rebuild: bool | None = False,
    ) -> None:
        """With `rebuild` None, forms are built again only if the text has changed."""

        def perform() -> _Outcome:
            before = self._file.text
            work()
            changed = self._file.text != before if rebuild is None else rebuild
            return _Outcome(
                self._file.text, _table(self._file.text), self._file.stored, changed, done
            )

        def refused(error: MusterError) -> None:
            self._working -= 1
            self._run(lambda: None, rebuild=failed is None)
            (failed or self.workspace.failed.emit)(error)

        self.flush()
        self._working += 1
        self.workspace.run(perform, self._take, refused)

    def _take(self, outcome: "_Outcome") -> None:
        self._working -= 1
        self.text, self.table, self.stored = outcome.text, outcome.table, outcome.stored
        if outcome.then is not None:
            outcome.then()
        self._stale |= outcome.rebuild
        if self._stale and self._typed:  # A form built now would lack what was typed meanwhile.
            self.flush()
        elif self._stale and not self._working:
            self._stale = False
            self.replaced.emit()
        self._ask_review()

    def _ask_review(self) -> None:
        if not self._reviewing:
            self._reviewing = True
            work = partial(review, self.text, self.workspace.folder)
            self.workspace.run(work, self._take_review, self._not_reviewed, slow=True)

    def _not_reviewed(self, error: MusterError) -> None:
        self._take_review(Review(self.text, faults=(Fault((), str(error)),)))

    def _take_review(self, found: Review) -> None:
        self._reviewing = False
        if found.text == self.text:
            self.review = found
            self.reviewed.emit()
        else:
            self._ask_review()


def review(text: str, folder: Path) -> Review:
    try:
        plan = parse_plan(text)
    except PlanError as error:
        return Review(text, faults=error.faults)
    checks = advice.faults, advice.warnings, advice.undeclared
    return Review(text, plan, *(tuple(check(plan, folder)) for check in checks))


@dataclass(frozen=True)
class _Outcome:
    text: str
    table: dict[str, Any] | None
    stored: StoredPlan
    rebuild: bool
    then: Callable[[], object] | None


def _table(text: str) -> dict[str, Any] | None:
    try:
        return toml_text.parse(text)
    except toml_text.BadToml:
        return None
