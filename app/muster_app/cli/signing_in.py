"""Asks at the terminal who is there, if the command is not open to everyone."""

from pathlib import Path

import click

from muster_app.cli.terminal import can_ask, tell
from muster_app.operations import access
from muster_station.crew.staff import Action
from muster_station.errors import MusterError


def allow(folder: Path, action: Action) -> None:
    """Call it first, so that a refusal comes before any work or question."""
    try:
        access.require_at(folder, action)
    except access.NotAllowed as refusal:
        sign_in(folder, str(refusal))
        access.require_at(folder, action)


def sign_in(folder: Path, why: str) -> None:
    name, pin = access.from_environment()
    if not (name and pin):
        if not can_ask():
            variables = f"{access.NAME_VARIABLE} and {access.PIN_VARIABLE}"
            raise MusterError(f"{why} Set {variables}, or use a terminal.")
        tell(why)
        name = name or click.prompt("Your name on the staff list", err=True)
        pin = click.prompt(f"PIN of {name}", hide_input=True, err=True)
    access.sign_in_at(folder, name, pin)
    click.get_current_context().call_on_close(access.sign_out)
