"""What the runner needs from the drivers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from muster_station.errors import SystemFailure
from muster_station.plan.systems import DriverPlan, SystemPlan
from muster_station.ports import Answer, Identity, Request, Sample, Sensor, StandIn
from muster_station.ports.monitor import Monitor
from muster_station.protocol.decision import Method


@dataclass(eq=False)
class FailedPresentation(Exception):
    """The system hung or crashed while it took a presentation. That is a result."""

    failure: SystemFailure
    so_far: Answer
    """What was known of the presentation by then."""


class Rig(Protocol):
    """One system under test. Only `trigger` and `cancel` may come from another thread."""

    plan: SystemPlan
    """As it is really run. An unattended rehearsal swaps out the capture device."""
    corpus_people: Sequence[str] | None
    """The subjects of the corpus that it replays, if it replays one."""
    presenting: bool
    """Whether the device has seen a presentation begin since `arm`, which is not yet stored."""

    @property
    def log(self) -> str:
        """What the system has printed. It is kept when an answer is faulty."""

    def open(self) -> dict[str, Identity]:
        """Make it ready, and say what its parts are. Quick if it is open already."""

    def close(self) -> None: ...

    def arm(self) -> None:
        """Called before the prompt shows. From here on a trigger or a cancel is not lost."""

    def take(self, method: Method, request: Request, stand_in: StandIn | None) -> Answer:
        """Raises `FailedPresentation`, `EquipmentFault`, or `Exhausted` at a corpus's end."""

    def is_parted(self) -> bool | None:
        """Whether the device has seen the last presentation end. None if it cannot tell."""

    def trigger(self) -> None: ...

    def cancel(self) -> None: ...

    def forget(self, handle: str) -> None: ...

    def take_incidents(self) -> list[SystemFailure]: ...


class EquipmentPort(Protocol):
    def rig(self, name: str, system: SystemPlan) -> Rig | None:
        """The system's drivers. None for a keyed system, which the operator works."""

    def monitors(self, name: str, system: SystemPlan) -> Mapping[str, Monitor]:
        """A keyed system's, by handset. Without handsets, the one device's has an empty name."""

    def sensor(self, name: str, driver: DriverPlan) -> Sensor: ...

    def are_near_identical(self, one: Sample, other: Sample) -> bool: ...

    def hear_digits(self, sample: Sample, count: int) -> str: ...

    def play(self, speaker: DriverPlan, sample: Sample) -> None: ...
