"""Who has signed in to this process, and the check with which a restricted operation begins."""

import os
from pathlib import Path

from muster_station.crew import staff
from muster_station.crew.staff import Action, StaffMember
from muster_station.errors import MusterError
from muster_station.store.records.records import Records
from muster_station.store.records.staff import if_staffed
from muster_station.user_settings import login_name

NAME_VARIABLE, PIN_VARIABLE = "MUSTER_STAFF", "MUSTER_PIN"
_signed_in: dict[str, tuple[str, Path]] = {}
"""A name and its folder, by the study's id: a sign-in serves its snapshots and copies too.

The role is looked up at each check, so a change to the list counts at once.
"""


class NotAllowed(MusterError):
    def __init__(self, action: Action, member: StaffMember | None) -> None:
        who = f"{member.name} is an operator" if member else "Nobody on the staff is signed in"
        super().__init__(
            f"Only an experimenter may {staff.EXPERIMENTERS_ONLY[action].what}. {who}."
        )


def sign_in(study: Records, name: str, pin: str) -> None:
    take_as(study, staff.admit(study, name, pin).name)


def sign_in_at(folder: Path, name: str, pin: str) -> None:
    """For a study that this process does not have open."""
    with if_staffed(folder) as study:
        if study:
            sign_in(study, name, pin)


def take_as(study: Records, name: str) -> None:
    """For someone who has shown who they are. From now on the study's rows carry their name."""
    study.station.sign_in(name)
    _signed_in[study.id] = name, study.folder


def sign_out(study: Records | None = None) -> None:
    """Of this study, or of all. It reads nothing, since the study may have become unreadable."""
    for id, (_, folder) in list(_signed_in.items()):
        if study is None or folder == study.folder:
            del _signed_in[id]


def signed_in(study: Records) -> str:
    name, _ = _signed_in.get(study.id, ("", None))
    return name


def operator(study: Records) -> str:
    """The name for the records of a command."""
    return signed_in(study) or login_name()


def operator_at(folder: Path) -> str:
    with if_staffed(folder) as study:
        return operator(study) if study else login_name()


def may(study: Records, action: Action) -> bool:
    return staff.may(study, signed_in(study), action)


def require(study: Records, action: Action) -> None:
    if not may(study, action):
        raise NotAllowed(action, staff.find(study, signed_in(study)))


def refusals(study: Records) -> dict[Action, str]:
    """What is closed to whoever is signed in, and why. A window greys these out."""
    if not staff.everyone(study):
        return {}
    member = staff.find(study, signed_in(study))
    return {a: str(NotAllowed(a, member)) for a in staff.EXPERIMENTERS_ONLY if not may(study, a)}


def require_at(folder: Path, action: Action) -> None:
    with if_staffed(folder) as study:
        if study:
            require(study, action)


def from_environment() -> tuple[str, str]:
    return os.environ.get(NAME_VARIABLE, ""), os.environ.get(PIN_VARIABLE, "")


def for_child(study: Records) -> bytes:
    """Who is signed in, for the standard input of a process of Muster's own."""
    return f"{signed_in(study)}\n".encode()


def from_parent(folder: Path, line: bytes) -> None:
    with if_staffed(folder) as study:
        if study and (name := line.decode().strip()):
            take_as(study, name)
