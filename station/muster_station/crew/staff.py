"""Who works on a study, their PINs, and the table of who may do what.

This prevents mistakes. It does not stop someone who has the study's files.
"""

import hashlib
import hmac
import os
import re
from dataclasses import replace
from typing import Literal, NamedTuple

from muster_station.errors import MusterError
from muster_station.store.records import staff
from muster_station.store.records.records import Records
from muster_station.store.records.staff import Role as Role
from muster_station.store.records.staff import StaffMember as StaffMember
from muster_station.store.records.station import checked_operator

Action = Literal[
    "amend", "erase", "export", "results", "review", "copies", "loss", "passphrase", "staff"
]
LIMIT = "PINs prevent mistakes. They do not stop someone who has the study's files."


class Rule(NamedTuple):
    what: str
    """It completes "Only an experimenter may"."""
    only_if_blind: bool = False


EXPERIMENTERS_ONLY: dict[Action, Rule] = {
    "amend": Rule("change the plan"),
    "erase": Rule("erase people or samples, or take a backup off the list"),
    "export": Rule("export data, or write a report"),
    "results": Rule("see results, since the plan hides outcomes", only_if_blind=True),
    "review": Rule("review samples and give verdicts"),
    "copies": Rule("split or merge the study"),
    "loss": Rule("accept a repair that loses data"),
    "passphrase": Rule("change the passphrase or the recovery key"),
    "staff": Rule("change the staff list"),
}
"""Anything else is open to operators too."""


def everyone(study: Records) -> list[StaffMember]:
    return list(staff.listed(study).values())


def find(study: Records, name: str) -> StaffMember | None:
    return staff.listed(study).get(name.strip().casefold())


def named(study: Records, name: str) -> StaffMember:
    if member := find(study, name):
        return member
    raise MusterError(f"'{name.strip()[:40]}' is not on this study's staff list.")


def signature(study: Records, typed: str) -> str:
    """The operator's name for the records. With staff, it has to be one of theirs."""
    return named(study, typed).name if everyone(study) else checked_operator(typed)


def may(study: Records, name: str, action: Action) -> bool:
    if not everyone(study):
        return True
    if EXPERIMENTERS_ONLY[action].only_if_blind and not study.plan.procedure.hide_outcome:
        return True
    member = find(study, name)
    return member is not None and member.role == "experimenter"


def admit(study: Records, name: str, pin: str) -> StaffMember:
    member = named(study, name)
    if not hmac.compare_digest(_digest(pin, member.salt), member.pin_digest):
        raise MusterError(f"That is not the PIN of {member.name}.")
    return member


def add(study: Records, name: str, role: Role, pin: str) -> StaffMember:
    member = _with_pin(StaffMember(checked_operator(name), role), pin)
    if not member.name.isprintable():
        raise MusterError("A name may hold no tab, line break or other control character.")
    with study.atomic():
        if known := find(study, name):
            raise MusterError(f"{known.name} is on the staff list already.")
        if role != "experimenter" and not everyone(study):
            raise MusterError("The first on the staff list has to be an experimenter.")
        _record(study, member, f"added as {role}")
    return member


def set_role(study: Records, name: str, role: Role | None) -> None:
    """None takes them off the list. Their rows keep their name."""
    with study.atomic():
        member = named(study, name)
        if role == member.role:
            return
        check_not_last(study, name)
        changed = replace(member, role=role) if role else StaffMember(member.name, None)
        _record(study, changed, f"made {role}" if role else "removed")


def check_not_last(study: Records, name: str) -> None:
    member = named(study, name)
    if [each for each in everyone(study) if each.role == "experimenter"] == [member]:
        raise MusterError(f"{member.name} is the last experimenter. First add another.")


def set_pin(study: Records, name: str, pin: str) -> None:
    _record(study, _with_pin(named(study, name), pin), "new PIN")


def restore(study: Records, name: str, pin: str) -> StaffMember:
    """Give an experimenter a new PIN on the strength of the passphrase.

    Two stations may each have removed the other's experimenter. Their merge then has none, and
    anyone on the list can become one.
    """
    member = named(study, name)
    if member.role != "experimenter" and any(m.role == "experimenter" for m in everyone(study)):
        raise MusterError(f"{member.name} is an operator. Ask an experimenter for a new PIN.")
    member = _with_pin(replace(member, role="experimenter"), pin)
    _record(study, member, "new PIN as experimenter, by the passphrase")
    return member


def _record(study: Records, member: StaffMember, change: str) -> None:
    with study.atomic():
        staff.put(study, member)
        study.events.add("staff_changed", detail=change, value=member.name)


def _with_pin(member: StaffMember, pin: str) -> StaffMember:
    if not re.fullmatch(r"[0-9]{4,12}", pin.strip()):
        raise MusterError("A PIN has 4 to 12 digits.")
    salt = os.urandom(16)
    return replace(member, salt=salt, pin_digest=_digest(pin, salt))


def _digest(pin: str, salt: bytes) -> bytes:
    return hashlib.scrypt(pin.strip().encode(errors="replace"), salt=salt, n=2**14, r=8, p=1)
