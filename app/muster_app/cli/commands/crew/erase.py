from datetime import datetime
from pathlib import Path

import click

from muster_app.cli import opening, terminal
from muster_drivers.equipment import Equipment
from muster_station.errors import MusterError
from muster_station.protocol.pseudonyms import parse_badge
from muster_station.runner import device_erasure
from muster_station.store.erasure import erasure, out_of_reach
from muster_station.store.records import retention, tombstones
from muster_station.store.study import Study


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
    subject = subject and parse_badge(subject)
    with opening.opened(folder, remind=today is None) as study:
        if today:
            retention.check_past(study, today.date())
            _confirm("This deletes every sample. Results and references stay.", yes)
            erasure.end_retention(study, today.date())
            click.echo("All samples have been deleted.")
        elif subject and samples_only:
            _confirm(erasure.describe(study, subject, samples_only=True), yes)
            erasure.withdraw_samples(study, subject)
            click.echo(f"The samples of {subject} have been deleted.")
        elif subject:
            _confirm(erasure.describe(study, subject), yes)
            erasure.erase(study, subject)
            click.echo(f"{subject} has been erased.")
        _clear_devices(study, ask=not yes and terminal.can_ask())
        lines = out_of_reach.lines(study)
        if study.mode == "rehearsal":
            click.echo("This study is a rehearsal.")
    click.echo("Left for you to see to:" if lines else "Muster knows of nothing out of its reach.")
    for line in lines:
        click.echo(f"  {line}")


def _confirm(what: str, yes: bool) -> None:
    terminal.tell(what)
    if not (yes or (terminal.can_ask() and click.confirm("It cannot be undone. Go on?", err=True))):
        raise MusterError("Nothing was erased. To go on without being asked, add --yes.")


def _clear_devices(study: Study, *, ask: bool) -> None:
    with Equipment(study.folder, study.clock) as equipment:
        for system, fault in device_erasure.clear_devices(study, equipment).items():
            terminal.tell(f"{system} could not be reached: {fault}")
    for held in tombstones.left_on_devices(study) if ask else ():
        question = f"Has user {held.handle} been deleted from {held.system} at {held.station}?"
        if click.confirm(question, err=True):
            tombstones.note_erased_on_device(study, held)
