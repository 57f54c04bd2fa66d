"""Progress of long work: bars on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from muster_app.cli.terminal import tell
from muster_app.operations.pace import Pace

_LINE_EVERY_S = 10.0


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Gives a function that takes how much is done, and of how much."""
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task(label, total=None)

    def show(done: int, total: int) -> None:
        bar.start()  # Only now, or it would draw over a question that the work asks first.
        bar.update(task, completed=done, total=total)

    try:
        yield show
    finally:
        bar.stop()


@contextmanager
def stages() -> Iterator[Callable[[str, int, int], None]]:
    """Gives a function that takes a stage's name, how much of it is done, and of how much."""
    pace, told_s = Pace(), time.monotonic()
    bar: Callable[[int, int], None] | None = None

    def show(stage: str, done: int, total: int) -> None:
        nonlocal bar, told_s
        if pace.see(stage, done, total) and on_terminal:
            stack.close()
            bar = stack.enter_context(progress_bar(stage))
        if bar is not None:
            bar(done, total)
        elif time.monotonic() - told_s > _LINE_EVERY_S:
            told_s = time.monotonic()
            tell(str(pace))

    on_terminal = sys.stderr.isatty()
    with ExitStack() as stack:
        yield show
