"""What a Monitor is: a driver that listens to a closed device, which the operator works."""

from dataclasses import dataclass
from typing import Protocol

from muster_station.ports import Driver


@dataclass(frozen=True, slots=True)
class Decision:
    """One decision that the device reported."""

    accepted: bool
    user: str | None = None
    """The user number that it named. None for a device that names nobody, such as a phone."""
    ago_s: float = 0.0
    """How long before the end of the call the device reported it."""

    def __str__(self) -> str:
        named = "" if self.user is None else f" as user {self.user}"
        return f"accepted{named}" if self.accepted else "rejected"


class Monitor(Driver, Protocol):
    def decisions(self) -> list[Decision]:
        """Those since the last call or since `open`, oldest first. It is asked again and again.

        An empty list says that the device is there and has decided nothing. If that is not sure,
        raise `EquipmentFault`.
        """

    def enrolments(self) -> int | None:
        """How many enrolments the device holds. None if it does not tell."""
