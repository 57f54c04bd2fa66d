"""Who a subject is. Only the vault stores this."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Person:
    name: str = ""
    contact: str = ""
    roster_id: str = ""
    pin: str = ""

    @property
    def is_identified(self) -> bool:
        """False for a made-up subject, who has only a PIN."""
        return bool(self.name or self.contact or self.roster_id)
