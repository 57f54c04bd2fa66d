"""An unattended crew that goes through the plan's posts side by side, each post a process.

It moves in rounds: every post takes one subject, and the slowest ends the round. So a seed gives
the same study each time, however the processes are scheduled.
"""

import queue
import subprocess
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

import msgspec

from muster_app.operations.rehearsing.rehearsal import StandIns
from muster_app.posts.address import Address
from muster_app.posts.host import Host
from muster_app.posts.session import HostRules
from muster_station import children
from muster_station.clock import VirtualClock
from muster_station.desk import floor, reception
from muster_station.errors import MusterError
from muster_station.plan.posts import DESK
from muster_station.runner.attending.unattended import UnattendedCrew
from muster_station.store.records.visits import Visit
from muster_station.store.study import Study

_SILENCE_S = 300.0
"""These links cannot be cut, so a silence only means that the computer is busy."""


class FloorClock(VirtualClock):
    """Within a round each thread skips its own waits, so that they overlap and do not add up."""

    def __init__(self) -> None:
        self._base_s = 0.0
        self._own_s: dict[int, float] = {}

    @property
    def skipped_s(self) -> float:
        return self._base_s + self._own_s.get(threading.get_ident(), 0.0)

    @skipped_s.setter
    def skipped_s(self, seconds: float) -> None:
        self._own_s[threading.get_ident()] = seconds - self._base_s

    def end_round(self) -> None:
        self._base_s, self._own_s = self._base_s + max(self._own_s.values(), default=0.0), {}


def play(study: Study, stand_ins: StandIns, on_visit: Callable[[int, int], None]) -> None:
    """The study's clock must be a `FloorClock`."""
    desk = UnattendedCrew(study, stand_ins, DESK)
    with ExitStack() as stack:
        posts = _Posts(study, stand_ins, stack)
        coming, done = desk.visits_to_come(), 0
        total, room = len(coming), 2 * len(study.plan.posts)
        waiting, present, attacked = deque(coming), list[str](), set[str]()
        while waiting or present:
            while waiting and len(present) < room and waiting[0] not in present:
                if present and not desk.is_due_now(waiting[0]):
                    break
                present.append(subject := waiting.popleft())
                if reception.appointment(study, subject).visit is not None:
                    desk.hold_visit(subject, at_once=len(present) > 1)
            desk.read_room()
            posts.play_round(present)
            for subject in [s for s in present if not _is_on_floor(study, s)]:
                if subject not in attacked:  # A session of attacks puts its source on the floor.
                    attacked.add(subject)
                    desk.attack(subject)
                if not _is_on_floor(study, subject):
                    attacked.remove(subject)
                    present.remove(subject)
                    on_visit(done := done + 1, total)


def _is_on_floor(study: Study, subject: str) -> bool:
    return any(one.visit.subject == subject for one in floor.everyone(study))


class _Posts:
    def __init__(self, study: Study, stand_ins: StandIns, stack: ExitStack) -> None:
        assert isinstance(study.clock, FloorClock)
        self._study, self._clock = study, study.clock
        self._ended = queue.SimpleQueue[str]()
        rules = HostRules(
            on_stay_ended=self._note_end,
            adapt=stand_ins.stand_in,
            adapt_sensor=stand_ins.sensor_stand_in,
            silence_s=_SILENCE_S,
        )
        keys = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        host = stack.enter_context(closing(Host(study, Address("127.0.0.1", 0), rules, keys)))
        command = children.command(
            "muster_app.posts.unattended", str(host.address), str(study.folder.absolute())
        )
        self._processes = {}
        for post in study.plan.posts:
            started = children.start(command, stdin=subprocess.PIPE, bufsize=0)
            self._processes[post] = stack.enter_context(started)
            self._type(post, msgspec.json.encode(host.keys.issue(post)))
        for post in study.plan.posts:
            while (session := host.sessions.get(post)) is None:
                self._check_processes()
                time.sleep(0.02)
            session.watcher = UnattendedCrew(study, session.equipment, post, session.runner)

    def play_round(self, present: list[str]) -> None:
        self._clock.end_round()
        waiting = [one for one in floor.everyone(self._study) if one.visit.subject in present]
        # Dates hold some real time, which would make the queues differ from run to run.
        waiting.sort(key=lambda one: present.index(one.visit.subject), reverse=True)
        first = {one.post: one.visit.subject for one in waiting}
        for post, subject in first.items():
            self._type(post, subject.encode())
        for _ in first:
            if error := self._await_end():
                raise MusterError(error)
        self._clock.end_round()

    def _note_end(self, visit: Visit, ending: str, error: str) -> None:
        self._ended.put(error or ("A post has stopped." if ending == "stopped" else ""))

    def _await_end(self) -> str:
        while True:
            try:
                return self._ended.get(timeout=1)
            except queue.Empty:
                self._check_processes()

    def _type(self, post: str, line: bytes) -> None:
        keyboard = self._processes[post].stdin
        assert keyboard is not None
        keyboard.write(line + b"\n")

    def _check_processes(self) -> None:
        for post, process in self._processes.items():
            if process.poll() is not None:
                raise MusterError(f"The process of post {post} has ended. Simulate again to go on.")
