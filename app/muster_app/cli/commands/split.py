import os
from pathlib import Path

import click

from muster_app.cli import opening, terminal
from muster_app.operations.passphrase import VARIABLE
from muster_station.store.merge import split
from muster_station.store.vault import vault


@click.command("split")
@terminal.study_argument
@click.argument("outs", metavar="OUT...", nargs=-1, required=True, type=click.Path(path_type=Path))
def command(folder: Path, outs: tuple[Path, ...]) -> None:
    """Make one copy of a study for each station.

    Each has its own share of the pseudonyms and device orders. 'muster merge' combines them.
    """
    with opening.opened(folder, unlock=False) as study:
        split.check(study, outs)
        # Made now, the vault gives all the stations one passphrase and one recovery key.
        can_choose = os.environ.get(VARIABLE) or (terminal.can_ask() and not study.plan.stand_ins)
        if can_choose and not vault.exists(folder):
            opening.unlock_vault(study)
        for name, out in zip(split.split(study, outs), outs, strict=True):
            click.echo(f"{name}: {out}")
        if study.mode == "rehearsal":
            terminal.tell("This study is a rehearsal.")
