"""The staff list. Each change is a fact of the study, so it is audited, backed up and merged."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from muster_station.clock import Clock
from muster_station.errors import MusterError, NeedsRepair
from muster_station.store.db import schema
from muster_station.store.records.records import Records

Role = Literal["operator", "experimenter"]
_KEY = "staff"


@dataclass(frozen=True)
class StaffMember:
    name: str
    role: Role | None
    """None takes them off the list."""
    salt: bytes = b""
    pin_digest: bytes = b""


def listed(study: Records) -> dict[str, StaffMember]:
    """By the name in lower case. The last row about a name stands."""
    rows = study.ledger.column("SELECT value FROM study_facts WHERE key = ? ORDER BY id", _KEY)
    try:
        every = [msgspec.json.decode(row, type=StaffMember) for row in rows]
    except msgspec.DecodeError as error:
        raise NeedsRepair(schema.damaged(study.ledger.file)) from error
    last = {member.name.casefold(): member for member in every}
    return {key: member for key, member in sorted(last.items()) if member.role}


def put(study: Records, member: StaffMember) -> None:
    study.set_fact(_KEY, msgspec.json.encode(member).decode())


@contextmanager
def if_staffed(folder: Path) -> Iterator[Records | None]:
    """A quick look, beside any station and without a copy. None if the study has no staff.

    It is also None if study.db cannot be read, which whatever opens it next will report.
    """
    file, staffed = folder / schema.DATABASE, None
    with ExitStack() as stack:
        with suppress(MusterError), schema.faults(file):
            connection = stack.enter_context(closing(schema.connect(file, wait_s=30)))
            study = Records(folder, connection, Clock())
            staffed = study if listed(study) else None
        yield staffed
