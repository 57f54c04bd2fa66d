from pathlib import Path

import click

from muster_app.cli.terminal import study_argument, tell
from muster_app.operations import passphrase
from muster_station.errors import MusterError
from muster_station.store.backup import backup
from muster_station.store.folder import copies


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
        if copies.find(folder, out) is None:
            raise MusterError(f"{folder} knows of no copy in {out}.")
        copies.forget(folder, out)
        tell(f"Erasures no longer look for {out}.")
        return
    made = backup.back_up(folder, out, passphrase.vault_if_at_hand)
    click.echo(f"Backed up to {out}. Files copied: {made.copied:,}; unchanged: {made.unchanged:,}.")
    click.echo(f"Audit digest: {made.heads_digest}")
    if made.rehearsal:
        click.echo("This study is a rehearsal.")
    for remark in made.remarks:
        tell(remark)
    if made.problems:
        raise MusterError(f"The study, and so its copy, has faults. {made.problems[0]}")
