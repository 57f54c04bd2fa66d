"""What every stage of a run does with results as they come in: watch them, and save them."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from muster_station.errors import MusterError

T = TypeVar("T")

_COMMIT_S = 0.5
_HOPELESS = 10


class FailureWatch:
    """Ends a stage in which the matcher only ever crashes, rather than report that as a result."""

    def __init__(self, name: str, *, worked: bool = False) -> None:
        self.worked = worked
        self._name = name
        self._failures: list[str] = []

    def see(self, failure: str) -> None:
        self.worked |= not failure
        if not self.worked:
            self._failures.append(failure)
            if len(self._failures) >= _HOPELESS:
                self.close()

    def close(self) -> None:
        if self._failures and not self.worked:
            raise MusterError(
                f"{self._name}: the matcher failed on everything that it was given. "
                f"{self._failures[-1].rstrip('.')}. Test it with 'muster check'."
            )


@contextmanager
def saving(commit: Callable[[list[T]], None]) -> Iterator[Callable[[T], None]]:
    """Commits twice a second and at the end, also at an interruption."""
    unsaved: list[T] = []
    due_s = time.monotonic() + _COMMIT_S

    def flush() -> None:
        values, unsaved[:] = unsaved[:], []
        if values:
            commit(values)

    def save(value: T) -> None:
        nonlocal due_s
        unsaved.append(value)
        if time.monotonic() >= due_s:
            flush()
            due_s = time.monotonic() + _COMMIT_S

    try:
        yield save
    finally:
        flush()
