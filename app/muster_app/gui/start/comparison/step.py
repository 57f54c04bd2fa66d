"""What the steps of a comparison share."""

from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

from PySide6.QtWidgets import QWidget

from muster_app.gui import widgets
from muster_app.gui.pages.plan.outline import worded
from muster_app.gui.widgets.table import TableView
from muster_app.operations.comparison import Part
from muster_station.errors import MusterError
from muster_station.plan.checks.faults import Fault
from muster_station.plan.editing import check_new_name

T = TypeVar("T")
_MOST_FAULTS = 3


class Step(QWidget):
    """The plan checks what was entered, as it does for the plan editor."""

    title = ""
    keys: tuple[str, ...] = ()
    """The tables of the plan whose faults keep the user on this step."""

    def part(self) -> Part:
        raise NotImplementedError

    def enter(self) -> None:
        """Called each time that the step is shown."""

    def check(self) -> None:
        """Raises a `MusterError` for a fault that the plan cannot see."""

    def review(self) -> list[str]:
        """Its lines on the wizard's last page."""
        return []


class ListStep(Step, Generic[T]):
    """A list of named things, each of which is added or changed in a dialog."""

    def __init__(self, noun: str, headers: Sequence[str], empty: str) -> None:
        super().__init__()
        self.entries: dict[str, T] = {}
        self.table = TableView(*headers, empty=empty)
        self.table.spreads = True
        self.table.chosen.connect(self.ask)
        self.table.selection_changed.connect(self._offer)
        self._for_one = (
            widgets.button("Change…", lambda: self.ask(self.table.selected())),
            widgets.button("Remove", self._remove),
        )
        add = widgets.button(f"Add a {noun}…", lambda: self.ask(""), icon="add")
        self.body = widgets.column(
            self.table, widgets.row(add, *self._for_one, None), spacing=10, grow=[self.table]
        )
        self.setLayout(self.body)
        self._offer()

    def ask(self, name: str) -> None:
        """Open the dialog for this entry, or with no name for a new one."""
        raise NotImplementedError

    def cells(self, entry: T) -> Sequence[str]:
        raise NotImplementedError

    def review(self) -> list[str]:
        return [f"{name}: {'; '.join(self.cells(entry))}" for name, entry in self.entries.items()]

    def name_check(self, own: str) -> Callable[[str], None]:
        return lambda name: check_new_name(name, (n for n in self.entries if n != own))

    def take(self, old: str, name: str, entry: T) -> None:
        """A changed entry keeps its place."""
        entries = self.entries | {old: entry}
        self.entries = {name if known == old else known: held for known, held in entries.items()}
        self.changed()
        self.table.select(name)

    def changed(self) -> None:
        rows = [(name, *self.cells(entry)) for name, entry in self.entries.items()]
        self.table.set_rows(rows, list(self.entries))

    def _remove(self) -> None:
        del self.entries[self.table.selected()]
        self.changed()

    def _offer(self) -> None:
        for button in self._for_one:
            button.setEnabled(self.table.selected() is not None)


def refusal(faults: Iterable[Fault]) -> MusterError:
    """In the words of the forms, since the user has not seen the plan's text."""
    return MusterError("\n".join(list(map(worded, faults))[:_MOST_FAULTS]))
