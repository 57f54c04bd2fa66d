"""A post's screens and devices, as a runner at the host uses them."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple
from typing import Any

from muster_app.posts import messages as m
from muster_app.posts.link import Link, LinkLost
from muster_drivers.capture import repeats
from muster_station.clock import Clock, VirtualClock
from muster_station.errors import EquipmentFault, MusterError, SystemFailure
from muster_station.plan.systems import DriverPlan, SystemPlan
from muster_station.ports import Answer, Identity, PlugInIdentity, Reading, Request, Sample, StandIn
from muster_station.ports.monitor import Decision
from muster_station.protocol.decision import Method
from muster_station.runner.attending.stamps import Stamps
from muster_station.runner.equipment import FailedPresentation


class PostStamps(Stamps):
    """The post's own time, as of the last message that the runner has come to."""

    def __init__(self, clock: Clock, link: Link, on_loss: Callable[[], None]) -> None:
        super().__init__(clock)
        self._link, self._on_loss, self._at_s = link, on_loss, 0.0

    def now_s(self) -> float:
        return self._at_s

    def shown_s(self, sent_s: float) -> float:
        return self._at_s

    def note(self, at_s: float | None) -> None:
        self._at_s = self._at_s if at_s is None else at_s

    def catch_up(self) -> None:
        self.await_post(m.Beat())

    def await_post(self, message: m.Message) -> None:
        """A loss is not raised, since a runner is stopped through its mailbox."""
        try:
            done = self._link.ask(message)
            self._link.result(done, None)
        except MusterError:
            self._link.cut()
            self._on_loss()
        else:
            self.note(done.at_s)


class RemoteEquipment:
    """`adapt` and `adapt_sensor` give the drivers that are really run, as in a rehearsal."""

    def __init__(
        self,
        link: Link,
        clock: Clock,
        stamps: PostStamps,
        adapt: Callable[[str, SystemPlan], SystemPlan],
        adapt_sensor: Callable[[DriverPlan], DriverPlan],
    ) -> None:
        self.link, self.stamps, self._clock = link, stamps, clock
        self._adapt, self._adapt_sensor = adapt, adapt_sensor
        self.in_use: RemoteRig | None = None

    def rig(self, name: str, system: SystemPlan) -> "RemoteRig | None":
        adapted = self._adapt(name, system)
        self.in_use = None if adapted.keyed else RemoteRig(self, name, adapted)
        return self.in_use

    def monitors(self, name: str, system: SystemPlan) -> Mapping[str, "_Monitor"]:
        if system.monitor is None or not self._adapt(name, system).keyed:
            return {}
        return {one: _Monitor(self, name, system, one) for one in system.handsets or ("",)}

    def sensor(self, name: str, driver: DriverPlan) -> "_Sensor":
        return _Sensor(self.link, name, self._adapt_sensor(driver))

    def are_near_identical(self, one: Sample, other: Sample) -> bool:
        return repeats.are_near_identical(one, other)

    def hear_digits(self, sample: Sample, count: int) -> str:
        return str(self.call(m.HearDigits(sample, count), str))

    def play(self, speaker: DriverPlan, sample: Sample) -> None:
        self.call(m.Play(speaker, sample))

    def call(self, message: m.Message, returns: Any = None) -> Any:
        done = self.link.ask(message)
        self.stamps.note(done.at_s)
        if isinstance(self._clock, VirtualClock):
            self._clock.sleep(done.skipped_s)
        return self.link.result(done, returns)


class RemoteRig:
    def __init__(self, equipment: RemoteEquipment, name: str, plan: SystemPlan) -> None:
        self.plan, self.presenting, self.log = plan, False, ""
        self.corpus_people: Sequence[str] | None = None
        self._equipment, self._name = equipment, name
        self._incidents: list[SystemFailure] = []
        self._is_armed = False
        self._prompt: m.Show | None = None

    def open(self) -> dict[str, Identity]:
        opened: m.Opened = self._equipment.call(m.OpenRig(self._name, self.plan), m.Opened)
        self.corpus_people = opened.corpus_people
        return {part: _identity(found) for part, found in opened.parts.items()}

    def close(self) -> None:
        self._is_armed, self._prompt = False, None
        with suppress(LinkLost):  # The post then closes it by itself.
            self._equipment.call(m.AskRig("close"))

    def arm(self) -> None:
        self.presenting, self._is_armed = False, True
        self._equipment.link.tell(m.Signal("arm"))

    def carries(self, view: m.Show) -> bool:
        """Whether this is the prompt of the coming `take`, and will go along with it."""
        is_prompt = self._is_armed and view.console.question is None
        if is_prompt:
            self._prompt = view
        return is_prompt

    def take(self, method: Method, request: Request, stand_in: StandIn | None) -> Answer:
        prompt, self._prompt, self._is_armed = self._prompt, None, False
        taken: m.Taken = self._equipment.call(m.Take(method, request, stand_in, prompt), m.Taken)
        answer, self.log = taken.answer, taken.log
        self._incidents += [incident.as_system_failure() for incident in taken.incidents]
        if not all(0 <= time_s < math.inf for time_s in (answer.waited_s, answer.duration_s or 0)):
            raise EquipmentFault("The post reported an impossible time.")
        if taken.failure is not None:
            raise FailedPresentation(taken.failure.as_system_failure(), answer)
        return answer

    def is_parted(self) -> bool | None:
        parted: bool | None = self._equipment.call(m.AskRig("is_parted"), bool | None)
        return parted

    def trigger(self) -> None:
        """The capture key goes straight to the device, at the post."""

    def cancel(self) -> None:
        self._equipment.link.tell(m.Signal("cancel"))

    def forget(self, handle: str) -> None:
        self._equipment.call(m.AskRig("forget", handle))

    def take_incidents(self) -> list[SystemFailure]:
        incidents, self._incidents = self._incidents, []
        return incidents


class _Monitor:
    def __init__(
        self, equipment: RemoteEquipment, name: str, system: SystemPlan, handset: str
    ) -> None:
        self._call, self._which = equipment.call, (name, system, handset)

    def open(self) -> Identity:
        return _identity(self._call(m.AskMonitor("open", *self._which), PlugInIdentity))

    def close(self) -> None:
        with suppress(MusterError):
            self._call(m.AskMonitor("close", *self._which))

    def decisions(self) -> list[Decision]:
        return list(self._call(m.AskMonitor("decisions", *self._which), list[Decision]))

    def enrolments(self) -> int | None:
        count: int | None = self._call(m.AskMonitor("enrolments", *self._which), int | None)
        return count


class _Sensor:
    """It is read on the room's own thread, so it leaves the runner's stamps alone."""

    def __init__(self, link: Link, name: str, driver: DriverPlan) -> None:
        self._call, self._which = link.call, (name, driver)

    def open(self) -> Identity:
        return _identity(self._call(m.AskSensor("open", *self._which), PlugInIdentity))

    def close(self) -> None:
        with suppress(MusterError):
            self._call(m.AskSensor("close", *self._which))

    def read(self) -> Sequence[Reading]:
        return list(self._call(m.AskSensor("read", *self._which), list[Reading]))


def _identity(sent: PlugInIdentity) -> Identity:
    """Only a plug-in's has a digest."""
    return sent if sent.digest else Identity(*astuple(sent)[:4])
