from pathlib import Path

import click

from muster_app.cli import signing_in
from muster_app.cli.terminal import study_argument, tell
from muster_app.operations.upkeep import backups
from muster_station.errors import MusterError


@click.command("backup")
@study_argument
@click.argument("out", type=click.Path(path_type=Path))
@click.option("--forget", is_flag=True, help="Only note that the copy in OUT has been destroyed.")
def command(folder: Path, out: Path, forget: bool) -> None:
    """Back up a study to OUT, or bring that backup up to date.

    The station may be running. With the passphrase in MUSTER_PASSPHRASE or the keyring, the vault
    is checked first; without it, the backup keeps the files that it replaces. To restore a backup,
    open it.
    """
    if forget:
        signing_in.allow(folder, "erase")
        backups.forget(folder, out)
        tell(f"Erasures no longer look for {out}.")
        return
    made = backups.make(folder, out)
    click.echo(f"Backed up to {out}. Files copied: {made.copied:,}; unchanged: {made.unchanged:,}.")
    click.echo(f"Audit digest: {made.heads_digest}")
    if made.rehearsal:
        click.echo("This study is a rehearsal.")
    tell(*made.remarks)
    if made.problems:
        raise MusterError(f"The study, and so its copy, has faults. {made.problems[0]}")
