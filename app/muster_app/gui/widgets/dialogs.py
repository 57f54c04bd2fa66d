"""Dialogs. None blocks: each calls back, so the windows stay live and tests can click them."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Protocol, Self, TypeVar

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QKeyEvent, QShowEvent
from PySide6.QtWidgets import QDialog, QLayout, QLineEdit, QPushButton, QWidget

from muster_app.gui import widgets
from muster_app.gui.widgets.tasks import Failed
from muster_station.errors import MusterError

T = TypeVar("T")
_FRAME = QSize(16, 32)


class Run(Protocol):
    """`Workspace.change`, `Workspace.run` or `Tasks.run`."""

    def __call__(
        self, work: Callable[[], T], done: Callable[[T], object], failed: Failed, *, slow: bool
    ) -> None: ...


class Dialog(QDialog):
    """A heading, a text, the given items, a banner for errors, and buttons. Show it with `open`.

    The main button calls `submit`.
    Enter presses it too, unless the action is a `danger` or the dialog is `cautious`.
    """

    def __init__(
        self,
        parent: QWidget | None,
        name: str,
        text: str = "",
        *items: widgets.Item,
        action: str = "OK",
        cancel: str = "Cancel",
        danger: bool = False,
        cautious: bool = False,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(name)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._on_submit: Callable[[], object] | None = None
        self.banner = widgets.Banner()
        self.action = widgets.button(action, self._press, "danger" if danger else "primary")
        self.cancel = widgets.button(cancel, self.reject)
        self.buttons = widgets.row(None, self.cancel, self.action)
        self.text = widgets.paragraph(text)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        top = widgets.paragraph(name, "heading")
        top.setMinimumWidth(460)
        items = top, self.text, *items, self.banner, self.buttons
        self.body = widgets.column(*items, spacing=14, margins=(22, 20, 22, 18))
        self.body.setSizeConstraint(QLayout.SizeConstraint.SetMinimumSize)
        self.setLayout(self.body)
        self.text.setVisible(bool(text))
        self.cancel.setVisible(bool(cancel))
        self._default = self.cancel if (danger or cautious) and cancel else self.action
        self._default.setDefault(True)
        self._working = False

    def submit(self) -> None:
        """Subclasses override this. A `MusterError` that it raises is shown in the banner."""
        (self._on_submit or self.accept)()

    def ask(self, on_submit: Callable[[], object], focus: QWidget | None = None) -> Self:
        """Open it, with this as the main button's action."""
        self._on_submit = on_submit
        self.open()
        if focus is not None:
            focus.setFocus()
        return self

    def ask_to(
        self,
        run: Run,
        work: Callable[..., T],
        done: Callable[[T], object] | None = None,
        *fields: QLineEdit,
    ) -> Self:
        """Open it. The main button attempts the work, which is given the fields' texts."""

        def submit() -> None:
            self.attempt(run, partial(work, *(field.text() for field in fields)), done)

        return self.ask(submit, fields[0] if fields else None)

    def add_buttons(self, *buttons: QWidget) -> None:
        """At the left, away from the main button."""
        for place, button in enumerate(buttons):
            self.buttons.insertWidget(place, button)

    def attempt(
        self,
        run: Run,
        work: Callable[[], T],
        done: Callable[[T], object] | None = None,
        *,
        slow: bool = False,
    ) -> None:
        """Do the work, and close if it succeeds. If not, show why and keep what was typed."""

        def succeeded(result: T) -> None:
            self._set_working(False)
            self.accept()
            if done is not None:
                done(result)

        if not self._working:  # A dialog's other buttons stay enabled meanwhile.
            self.say("")
            self._set_working(True)
            run(work, succeeded, self._failed, slow=slow)

    def say(self, text: str, tone: str = "info") -> None:
        self.banner.say(text, tone)
        self.grow()

    def grow(self) -> None:
        """Make room for what was added. Qt would squeeze wrapped text instead."""
        self.body.activate()
        height = self.body.totalMinimumHeightForWidth(self.width())
        self.resize(self.width(), max(self.height(), height))

    def resize_within_window(self, width: int, height: int) -> None:
        """It avoids `screen()`, whose shared object PySide would invalidate with the dialog."""
        size = QSize(width, height)
        parent = self.parentWidget()
        self.resize(size.boundedTo(parent.window().size() - _FRAME) if parent else size)

    def reject(self) -> None:
        if not self._working:
            super().reject()

    def showEvent(self, event: QShowEvent) -> None:
        """Qt would focus the first button, which is Cancel."""
        super().showEvent(event)
        self._tab_to_buttons_last()
        if self.focusWidget() is None:
            self.focusNextChild()
            if isinstance(self.focusWidget(), QPushButton):
                self._default.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        entered = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        focused = self.focusWidget()
        if event.isAutoRepeat():
            event.accept()
        elif entered and isinstance(focused, QPushButton):
            focused.click()
        elif entered and isinstance(focused, QLineEdit) and self._default is self.cancel:
            self._go_past(focused)
        else:
            super().keyPressEvent(event)

    def _go_past(self, field: QLineEdit) -> None:
        """Enter after typing must not cancel, or the user would think that the action was done."""
        self.focusNextChild()
        if isinstance(self.focusWidget(), QPushButton):
            field.setFocus()
            self.say(f"Nothing is done until you press “{self.action.text()}”.")

    def _tab_to_buttons_last(self) -> None:
        """Tab follows the order of adding, and a field may have been added after the buttons."""
        stops, at = [], self.nextInFocusChain()
        while at is not None and at is not self:
            if at.focusPolicy() & Qt.FocusPolicy.TabFocus and at.focusProxy() is None:
                stops.append(at)
            at = at.nextInFocusChain()
        for first, second in pairwise(sorted(stops, key=self.buttons.indexOf)):
            self.setTabOrder(first, second)

    def _press(self) -> None:
        try:
            self.submit()
        except MusterError as refusal:
            self.say(str(refusal), "bad")

    def _failed(self, error: Exception) -> None:
        self._set_working(False)
        self.say(str(error), "bad")

    def _set_working(self, working: bool) -> None:
        self._working = working
        self.action.setEnabled(not working)
        self.cancel.setEnabled(not working)


class CarefulDialog(Dialog):
    """Asks before Esc, Cancel or the close box throws away what was entered."""

    def has_input(self) -> bool:
        raise NotImplementedError

    def reject(self) -> None:
        if self._working or not self.has_input():
            super().reject()
        else:
            text, leave = "What you have entered is not saved.", super().reject
            confirm(self, "Leave this unfinished?", text, "Leave", leave, danger=True)


def confirm(
    parent: QWidget | None,
    name: str,
    text: str,
    action: str,
    then: Callable[[], object],
    *,
    danger: bool = False,
    cautious: bool = False,
) -> Dialog:
    """Ask, and call `then` if the user presses the button named `action`."""
    dialog = Dialog(parent, name, text, action=action, danger=danger, cautious=cautious)
    dialog.accepted.connect(then)
    dialog.open()
    return dialog


def show_error(
    parent: QWidget | None, error: Exception | str, name: str = "That did not work"
) -> Dialog:
    dialog = Dialog(parent, name, action="Close", cancel="")
    dialog.banner.say(str(error), "bad")
    dialog.open()
    return dialog
