from datetime import datetime
from pathlib import Path

import click

from muster_app.cli import opening, signing_in, terminal
from muster_app.operations.upkeep import erasing
from muster_drivers.equipment import Equipment
from muster_station.errors import MusterError
from muster_station.protocol.pseudonyms import parse_badge


@click.command("erase")
@terminal.study_argument
@click.argument("subject", required=False)
@click.option("--yes", is_flag=True, help="Do not ask for confirmation.")
@click.option(
    "--samples-only", is_flag=True, help="Only withdraw consent to keep samples. Results stay."
)
@click.option(
    "--expired",
    "today",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="TODAY",
    help="Delete everyone's samples, since the plan's date has passed. Type today's date, as in "
    "2030-12-31: the computer's clock alone is not trusted with this.",
)
def command(
    folder: Path, subject: str | None, yes: bool, samples_only: bool, today: datetime | None
) -> None:
    """Erase a person for good: identity, samples, references, notes and results.

    It reaches the backups and the connected devices, and lists what it cannot reach. With no
    SUBJECT, it tries again whatever is left over from earlier erasures.
    """
    if today and subject:
        raise click.UsageError("--expired is for everyone's samples, so it takes no SUBJECT.")
    if samples_only and not subject:
        raise click.UsageError("--samples-only needs a SUBJECT.")
    subject = parse_badge(subject) if subject else ""
    request = erasing.ErasureRequest(subject, samples_only, today.date() if today else None)
    if today or subject:
        signing_in.allow(folder, "erase")
    with opening.opened(folder, remind=today is None) as study:
        if today or subject:
            _confirm(request.describe(study), yes)
        with Equipment(study.folder, study.clock) as equipment:
            terminal.tell(*request.carry_out(study, equipment))
        if today:
            click.echo("All samples have been deleted.")
        elif samples_only:
            click.echo(f"The samples of {subject} have been deleted.")
        elif subject:
            click.echo(f"{subject} has been erased.")
        for held in erasing.left_on_devices(study) if terminal.can_ask() and not yes else ():
            question = f"On {held.system} at {held.station}, did you {held.removal}?"
            if click.confirm(question, err=True):
                erasing.note_erased_on_device(study, held)
        lines = erasing.left_to_do(study)
        if study.mode == "rehearsal":
            click.echo("This study is a rehearsal.")
    click.echo("Left for you to see to:" if lines else "Muster knows of nothing out of its reach.")
    for line in lines:
        click.echo(f"  {line}")


def _confirm(what: str, yes: bool) -> None:
    terminal.tell(what)
    if not (yes or (terminal.can_ask() and click.confirm("It cannot be undone. Go on?", err=True))):
        raise MusterError("Nothing was erased. To go on without being asked, add --yes.")
