from pathlib import Path

import click

from muster_app.cli import signing_in
from muster_app.cli.opening import opened, unlock_vault
from muster_app.cli.terminal import study_argument, tell
from muster_app.operations import staffing
from muster_station.errors import MusterError


@click.command("amend")
@study_argument
@click.option("--author", default="", help="Who made the change.")
@click.option(
    "--reason", default="", help="Why. It is kept in the vault, and printed in the report."
)
@click.option("--undo", is_flag=True, help="Put plan.toml back to the plan in force instead.")
def command(folder: Path, author: str, reason: str, undo: bool) -> None:
    """Record an edit of plan.toml as a new plan version.

    Visits that have begun keep the version that they began under. It needs the passphrase.
    """
    if not undo:
        signing_in.allow(folder, "amend")
    with opened(folder, unlock=False) as study:
        if study.mode is None:
            raise MusterError("The study has not begun, so plan.toml can simply be edited.")
        if undo:
            if kept := study.undo_plan_edit():
                tell(f"Your edit is kept as {kept}.")
        elif study.plan_is_edited:
            unlock_vault(study)
            staffing.record_amendment(study, author, reason)
        tell(f"Plan version {study.plans.current().plan_version} is in force.")
