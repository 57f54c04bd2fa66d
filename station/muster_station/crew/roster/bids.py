"""The file beside a BIDS `participants.tsv`, which explains its codes and units."""

from pathlib import Path
from typing import Any

import msgspec

from muster_station.errors import MusterError

_MOST_BYTES = 5_000_000


class Described(msgspec.Struct, rename="pascal"):
    levels: Any = None
    units: Any = None

    def level(self, code: str) -> str:
        """What the code stands for, or "" if the file does not say."""
        found = self.levels.get(code) if isinstance(self.levels, dict) else None
        found = found.get("Description") if isinstance(found, dict) else found
        return found if isinstance(found, str) else ""

    @property
    def short_unit(self) -> str:
        """The unit, if it is one of time and less than a year."""
        unit = str(self.units).casefold()
        return unit if unit.startswith(("month", "week", "day")) else ""


def described(table: Path) -> dict[str, Described]:
    """By heading. Empty for a table that has no such file."""
    file = table.with_suffix(".json")
    if table.suffix.lower() != ".tsv" or not file.is_file():
        return {}
    if file.stat().st_size > _MOST_BYTES:
        raise MusterError(f"{file} is over {_MOST_BYTES // 10**6} MB. Move it away.")
    try:
        text = file.read_text(encoding="utf-8-sig", errors="replace")
        columns = msgspec.json.decode(text, type=dict[str, Any]).items()
    except (msgspec.DecodeError, RecursionError) as error:
        raise MusterError(f"{file} is damaged ({error}). Mend it, or move it away.") from error
    return {name: msgspec.convert(c, Described) for name, c in columns if isinstance(c, dict)}
