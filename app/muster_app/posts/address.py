"""Where a host listens."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from muster_station.errors import MusterError

PORT = 19795


@dataclass(frozen=True)
class Address:
    host: str
    port: int = PORT

    @classmethod
    def parse(cls, text: str) -> Self:
        with suppress(ValueError):
            parts = urlsplit(f"//{text.strip()}")
            if parts.hostname and parts.netloc == text.strip() and "@" not in text:
                parts.hostname.encode("idna")
                return cls(parts.hostname, PORT if parts.port is None else parts.port)
        raise MusterError(
            f"'{text[:80]}' is not an address. Write it as 192.168.1.20 or 192.168.1.20:{PORT}."
        )

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"
