"""Runs the offline engine's jobs in several matcher processes at once."""

import os
import queue
import threading
import weakref
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, Self, TypeVar

from muster_drivers import equipment
from muster_drivers.offline.matcher_process import MatcherProcess
from muster_drivers.process import trust
from muster_drivers.process.host import Remote
from muster_station.clock import Clock, VirtualClock
from muster_station.errors import MusterError
from muster_station.plan.score_rule import ScoreRule
from muster_station.plan.systems import DriverPlan
from muster_station.ports import Identity
from muster_station.ports.offline import JobKind, MatcherInfo

K = TypeVar("K")

_POLL_S = 0.2
_JOBS_PER_WORKER = 3


class RunStopped(MusterError):
    def __init__(self) -> None:
        super().__init__("The run was stopped. Start it again to go on from here.")


@dataclass(frozen=True)
class MatcherRecipe:
    """How to start the matcher, here or on another machine."""

    driver: DriverPlan
    folder: Path | str
    """Text once it is sent, since one system cannot unpickle another's kind of path."""
    answer_s: float
    rule: ScoreRule
    approved_digests: tuple[str, ...] = ()
    """Those of a plug-in's files."""

    def start(self) -> MatcherProcess:
        folder = Path(self.folder)
        if not (folder.is_absolute() and folder.is_dir()):
            folder = Path.cwd()
            if _digests(self.driver, folder) != self.approved_digests:
                raise MusterError(
                    f"A worker has no folder {self.folder}, and its own folder {folder} does not "
                    "hold the same plug-in. Copy the plug-in's files to one of them."
                )
        launch = equipment.launch_approved("matcher", self.driver, folder)
        clock = VirtualClock() if self.driver.stands_in else Clock()
        return MatcherProcess(Remote(launch, clock=clock, answer_s=self.answer_s), self.rule)


def _digests(driver: DriverPlan, folder: Path) -> tuple[str, ...]:
    files = trust.describe(driver, folder).files if driver.is_plug_in else ()
    return tuple(digest for _, digest in files)


class ProcessSet:
    """The matchers that this process has started. A copy sent to a Dask worker has none yet."""

    def __init__(self, recipe: MatcherRecipe) -> None:
        self._recipe = recipe
        self._idle: queue.SimpleQueue[MatcherProcess] = queue.SimpleQueue()
        self._all: list[MatcherProcess] = []
        # Dask drops this when its client has gone, and no matcher may outlive it.
        self._release = weakref.finalize(self, _close_all, self._all)

    def __reduce__(self) -> tuple[type[Self], tuple[MatcherRecipe]]:
        return type(self), (self._recipe,)

    def close(self) -> None:
        self._release.detach()
        with suppress(queue.Empty):
            while True:
                self._idle.get_nowait().retire()
        _close_all(self._all)

    def perform(self, expected: Identity | None, method: str, *arguments: object) -> Any:
        try:
            process = self._idle.get_nowait()
        except queue.Empty:
            self._all.append(process := self._recipe.start())
        try:
            if expected is not None and (found := process.open().identity) != expected:
                raise MusterError(
                    f"The workers have different matchers: {expected} and {found}. "
                    "Install the same version on each."
                )
            return getattr(process, method)(*arguments)
        finally:
            self._idle.put(process)


def _close_all(processes: list[MatcherProcess]) -> None:
    for process in processes:
        process.close()


def cores() -> int:
    usable = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
    return len(usable) or os.cpu_count() or 1


class LocalPool:
    """A `MatcherPool` with a process for each worker, on this machine. Use it in a `with` block."""

    is_cluster = False
    _executor: Executor
    _processes: Any

    def __init__(self, recipe: MatcherRecipe, workers: int, stop: threading.Event) -> None:
        folder = Path(recipe.folder).absolute()
        if recipe.driver.is_plug_in:
            trust.require(recipe.driver, folder)
        self.workers = workers
        digests = _digests(recipe.driver, folder)
        self._recipe = replace(recipe, folder=str(folder), approved_digests=digests)
        self._stop = stop
        self._identity: Identity | None = None
        self._opening: list[Future[MatcherInfo]] = []

    def __enter__(self) -> Self:
        self._connect()
        self._opening = [self._submit("open") for _ in range(self.workers)]
        return self

    def __exit__(self, *exception: object) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)
        self._processes.close()
        self._executor.shutdown()
        self._processes.close()  # A process may have been starting.

    def matcher(self) -> MatcherInfo:
        opened: MatcherInfo = self._first(self._opening).result()
        self._identity = opened.identity
        return replace(opened, plug_in_digests=self._recipe.approved_digests)

    def share(self, value: object) -> object:
        return value

    def each(
        self, kind: JobKind, jobs: Iterable[tuple[K, tuple[object, ...]]]
    ) -> Iterator[tuple[K, Any]]:
        """Only a few jobs are in memory at a time."""
        waiting = iter(jobs)
        running: dict[Future[Any], K] = {}
        while True:
            room = max(_JOBS_PER_WORKER * self.workers - len(running), 0)  # A cluster may shrink.
            for key, arguments in islice(waiting, room):
                running[self._submit(kind, *arguments)] = key
            if not running:
                return
            done = self._first(running)
            yield running.pop(done), done.result()

    def _first(self, futures: Iterable[Future[Any]]) -> Future[Any]:
        while not self._stop.is_set():
            for done in wait(futures, _POLL_S, FIRST_COMPLETED).done:
                return done
            self._check()
        raise RunStopped

    def _submit(self, method: str, *arguments: object) -> Future[Any]:
        return self._executor.submit(
            ProcessSet.perform, self._processes, self._identity, method, *arguments
        )

    def _connect(self) -> None:
        self._executor = ThreadPoolExecutor(self.workers, "muster-offline")
        self._processes = ProcessSet(self._recipe)

    def _check(self) -> None:
        """Called while nothing finishes."""
