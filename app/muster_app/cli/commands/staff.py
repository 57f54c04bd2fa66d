"""`muster staff`: who works on a study, as operator or experimenter."""

import sys
from pathlib import Path
from typing import get_args

import click

from muster_app.cli import opening, signing_in, terminal
from muster_app.operations import access, passphrase, staffing
from muster_station.crew.staff import LIMIT, Role
from muster_station.plan.load import read_plan_text

_ROLES = click.Choice(get_args(Role), case_sensitive=False)


@click.group("staff")
def command() -> None:
    """Keep the list of operators and experimenters, each with a PIN.

    An operator cannot amend the plan, erase, export or see blinded results. This prevents
    mistakes, and does not stop someone who has the study's files.
    """
    click.get_current_context().call_on_close(access.sign_out)


@command.command("list")
@terminal.study_argument
def show(folder: Path) -> None:
    """List the staff and their roles."""
    read_plan_text(folder)  # It refuses a folder that is no study.
    rows = [{"name": member.name, "role": member.role} for member in staffing.listed_at(folder)]
    terminal.print_columns(rows)
    if not rows:
        terminal.tell("This study has no staff list, so anyone may do anything.")


@command.command("add")
@terminal.study_argument
@click.argument("name")
@click.option("--role", type=_ROLES, required=True, help="The first has to be an experimenter.")
def add(folder: Path, name: str, role: Role) -> None:
    """Add someone, by initials or a staff code. NAME is not encrypted.

    Without a terminal, their PIN is the first line of the standard input.
    """
    signing_in.allow(folder, "staff")
    with opening.opened(folder, unlock=False) as study:
        staffing.add(study, name, role, _new_pin(name))
    terminal.tell(f"{name} is an {role}. {LIMIT}")


@command.command("role")
@terminal.study_argument
@click.argument("name")
@click.argument("role", type=_ROLES, metavar="ROLE")
def change_role(folder: Path, name: str, role: Role) -> None:
    """Make someone an operator or an experimenter."""
    signing_in.allow(folder, "staff")
    with opening.opened(folder, unlock=False) as study:
        staffing.set_role(study, name, role)
    terminal.tell(f"{name} is an {role}.")


@command.command("remove")
@terminal.study_argument
@click.argument("name")
def remove(folder: Path, name: str) -> None:
    """Take someone off the list. Their records keep their name."""
    signing_in.allow(folder, "staff")
    with opening.opened(folder, unlock=False) as study:
        staffing.set_role(study, name, None)
    terminal.tell(f"{name} is off the staff list.")


@command.command("pin")
@terminal.study_argument
@click.argument("name")
@click.option(
    "--forgotten",
    is_flag=True,
    help="For an experimenter: give the passphrase or the recovery key, in place of signing in.",
)
def change_pin(folder: Path, name: str, forgotten: bool) -> None:
    """Change your own PIN or, as an experimenter, anyone's.

    Without a terminal, the new PIN is the first line of the standard input.
    """
    if staffing.listed_at(folder) and not forgotten:
        signing_in.sign_in(folder, "Sign in to change a PIN.")
    with opening.opened(folder, unlock=False, protect=False) as study:
        if forgotten:
            staffing.restore(study, name, _secret(folder), _new_pin(name))
        else:
            staffing.set_pin(study, name, _new_pin(name))
    terminal.tell(f"{name} has a new PIN.")


def _secret(folder: Path) -> str:
    if not passphrase.is_protected(folder):
        return ""
    return passphrase.from_environment() or opening.ask_passphrase()


def _new_pin(name: str) -> str:
    if not terminal.can_ask():
        return sys.stdin.readline(100)
    label = f"New PIN for {name}"
    return str(click.prompt(label, hide_input=True, confirmation_prompt=True, err=True))
