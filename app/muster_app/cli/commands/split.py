from pathlib import Path

import click

from muster_app.cli import opening, signing_in, terminal
from muster_app.operations import passphrase
from muster_app.operations.upkeep import stations


@click.command("split")
@terminal.study_argument
@click.argument("outs", metavar="OUT...", nargs=-1, required=True, type=click.Path(path_type=Path))
def command(folder: Path, outs: tuple[Path, ...]) -> None:
    """Make one copy of a study for each station.

    Each has its own share of the pseudonyms and device orders. 'muster merge' combines them.
    """
    signing_in.allow(folder, "copies")
    with opening.opened(folder, unlock=False) as study:
        stations.check_split(study, outs)
        # Made now, the vault gives all the stations one passphrase and one recovery key.
        can_choose = passphrase.from_environment() or (
            terminal.can_ask() and not study.plan.stand_ins
        )
        if can_choose and not passphrase.has_vault(folder):
            opening.unlock_vault(study)
        for name, out in zip(stations.split_study(study, outs), outs, strict=True):
            click.echo(f"{name}: {out}")
        if study.mode == "rehearsal":
            terminal.tell("This study is a rehearsal.")
