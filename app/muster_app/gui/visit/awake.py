"""Keeps the displays lit and the computer awake, since it counts a visit as idle time."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack


class KeepAwake:
    """The desktop is asked on a thread of its own. If it refuses, the visit goes on."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "muster-awake")
        self._held = ExitStack()
        self._wanted = False

    def want(self, wanted: bool) -> None:
        if wanted != self._wanted:
            self._wanted = wanted
            self._thread.submit(self._hold if wanted else self._held.close)

    def close(self) -> None:
        self.want(False)
        self._thread.shutdown(wait=False)

    def _hold(self) -> None:
        from wakepy import keep  # noqa: PLC0415 (slow to import, so done on this thread)

        self._held.enter_context(keep.presenting(on_fail="pass"))
