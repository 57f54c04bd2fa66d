from pathlib import Path

import click

from muster_app.cli import opening, terminal
from muster_app.cli.progress import progress_bar
from muster_app.operations.checks.verifying import verify_folder
from muster_station.errors import REPAIR, MusterError


@click.command("verify")
@terminal.study_argument
@click.option("--no-passphrase", is_flag=True, help="Check only what needs no passphrase.")
def command(folder: Path, no_passphrase: bool) -> None:
    """Check the database, the audit chain, the dispositions and the samples' hashes.

    A study whose station was killed is recovered first. It can run beside a station.
    """
    ask = opening.ask_passphrase if terminal.can_ask() else None
    with progress_bar("Subjects") as show:
        findings = verify_folder(folder, ask, terminal.tell, show, with_vault=not no_passphrase)
    for line in (*findings.summary, *findings.problems):
        click.echo(line)
    terminal.tell(*findings.unchecked)
    if findings.problems:
        count = len(findings.problems)
        raise MusterError(f"{folder} has faults: {count:,} listed above. Please {REPAIR}.")
    click.echo("No fault was found.")
