"""Runs work off the GUI thread, and delivers its result or its error back on that thread."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

import shiboken6
from PySide6.QtCore import QObject, Qt, Signal

from muster_station.errors import MusterError

T = TypeVar("T")
Failed = Callable[[MusterError], object]


class Tasks(QObject):
    """Quick tasks run one at a time, in the order given. Slow ones run beside them."""

    failed = Signal(MusterError)
    """An error that the caller did not ask to handle."""
    _posted = Signal(object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._quick = ThreadPoolExecutor(1, "muster-task")
        self._slow = ThreadPoolExecutor(8, "muster-slow-task")
        self._unfinished = 0
        self._closed = False
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return self._unfinished > 0

    def run(
        self,
        work: Callable[[], T],
        done: Callable[[T], object] | None = None,
        failed: Failed | None = None,
        *,
        slow: bool = False,
    ) -> None:
        """`work` must touch no widget. `done` or `failed` is then called on the GUI thread."""
        if not self._closed:
            self._unfinished += 1
            (self._slow if slow else self._quick).submit(self._perform, work, done, failed)

    def post(self, call: Callable[[], object]) -> None:
        """From any thread, have the GUI thread make this call. For progress, say."""
        if shiboken6.isValid(self):
            self._posted.emit(call)

    def retire(self) -> None:
        """Take no more work, and deliver no more results."""
        self._closed = True

    def close(self) -> None:
        """Retire, and wait for the work that was given."""
        self.retire()
        self._quick.shutdown()
        self._slow.shutdown()

    def _perform(
        self, work: Callable[[], T], done: Callable[[T], object] | None, failed: Failed | None
    ) -> None:
        try:
            result = work()
        except Exception as error:
            self.post(partial(self._finish, failed or self.failed.emit, explain(error)))
        else:
            self.post(partial(self._finish, done, result))

    def _finish(self, deliver: Callable[[T], object] | None, value: T) -> None:
        self._unfinished -= 1
        if deliver is not None:
            call_if_alive(deliver, value)

    def _call(self, call: Callable[[], object]) -> None:
        if not self._closed:
            call_if_alive(call)


def explain(error: BaseException) -> MusterError:
    """Any error as one that can be shown. The traceback of an unforeseen one goes to the log."""
    if isinstance(error, MusterError):
        return error
    if isinstance(error, OSError):
        where = f"{error.filename}: " if error.filename else ""
        return MusterError(f"{where}{error.strerror or error}")
    logging.getLogger("muster").error("Unforeseen error", exc_info=error)
    return MusterError(
        f"Muster met an error of its own ({type(error).__name__}: {error}). "
        "Everything recorded so far is safe. Try again, or close and reopen the study."
    )


def call_if_alive(call: Callable[..., object], *values: object) -> None:
    """A method of a widget that has been deleted meanwhile is left uncalled."""
    owner = getattr(call.func if isinstance(call, partial) else call, "__self__", None)
    if not isinstance(owner, QObject) or shiboken6.isValid(owner):
        call(*values)
