"""Progress through the stages of a long run: bars on a terminal, and else a line now and then."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from muster_app.cli import terminal
from muster_app.operations.pace import Pace

_LINE_EVERY_S = 10.0


@contextmanager
def stages() -> Iterator[Callable[[str, int, int], None]]:
    """Gives a function that takes a stage's name, how much of it is done, and of how much."""
    pace, told_s = Pace(), time.monotonic()
    bar: Callable[[int, int], None] | None = None

    def show(stage: str, done: int, total: int) -> None:
        nonlocal bar, told_s
        if pace.see(stage, done, total) and on_terminal:
            stack.close()
            bar = stack.enter_context(terminal.progress(stage))
        if bar is not None:
            bar(done, total)
        elif time.monotonic() - told_s > _LINE_EVERY_S:
            told_s = time.monotonic()
            terminal.tell(str(pace))

    on_terminal = sys.stderr.isatty()
    with ExitStack() as stack:
        yield show
