"""Changing the staff list, and the small operations that are nothing but a check and a call."""

from pathlib import Path

from muster_app.operations import access, passphrase
from muster_station.crew import staff
from muster_station.crew.staff import Role, StaffMember
from muster_station.desk import reception
from muster_station.errors import MusterError, NeedsRepair
from muster_station.store.records.staff import if_staffed
from muster_station.store.study import Study


def listed_at(folder: Path) -> list[StaffMember]:
    with if_staffed(folder) as study:
        return staff.everyone(study) if study else []


def add(study: Study, name: str, role: Role, pin: str) -> None:
    """Whoever starts the list is signed in as its first experimenter."""
    access.require(study, "staff")
    is_first = not staff.everyone(study)
    member = staff.add(study, name, role, pin)
    if is_first:
        access.take_as(study, member.name)


def set_role(study: Study, name: str, role: Role | None) -> None:
    access.require(study, "staff")
    if role is None and staff.named(study, name).name == access.signed_in(study):
        staff.check_not_last(study, name)
        raise MusterError("You are signed in, so another experimenter has to remove you.")
    staff.set_role(study, name, role)


def set_pin(study: Study, name: str, pin: str) -> None:
    """Anyone may change their own."""
    if staff.named(study, name).name != access.signed_in(study):
        access.require(study, "staff")
    staff.set_pin(study, name, pin)


def restore(study: Study, name: str, secret: str, pin: str) -> None:
    """For an experimenter who forgot their PIN. `secret` is the passphrase or the recovery key."""
    try:
        passphrase.check_opens(study.folder, secret)
    except passphrase.WrongPassphrase:
        raise
    except NeedsRepair:  # The secret is right, and the repair may need this experimenter.
        pass
    access.take_as(study, staff.restore(study, name, pin).name)


def hand_over(study: Study, name: str, pin: str) -> None:
    access.sign_in(study, name, pin)
    reception.hand_over(study, access.signed_in(study))


def record_amendment(study: Study, author: str, reason: str) -> None:
    """Make what plan.toml now says the plan in force."""
    access.require(study, "amend")
    study.record_plan_edit(author, reason)


def show_outcomes(study: Study) -> None:
    access.require(study, "results")
    reception.log_outcomes_shown(study)
