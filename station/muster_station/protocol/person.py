"""Who a subject is. Only the vault stores this."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Person:
    name: str = ""
    contact: str = ""
    roster_id: str = ""
    pin: str = ""
