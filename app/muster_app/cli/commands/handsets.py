from pathlib import Path

import click

from muster_app.cli import opening
from muster_app.cli.terminal import study_argument
from muster_app.operations.upkeep import handsets
from muster_station.errors import MusterError


@click.command("handsets")
@study_argument
@click.option(
    "--wiped",
    multiple=True,
    metavar="HANDSET",
    help="Record that you have wiped it. May be repeated. SYSTEM/HANDSET also names one.",
)
def command(folder: Path, wiped: tuple[str, ...]) -> None:
    """Show whom each of this station's handsets holds."""
    with opening.opened(folder, unlock=False, protect=False) as study:
        if not handsets.listed(study):
            raise MusterError("No system of this study has handsets.")
        handsets.confirm_wiped(study, wiped)
        for handset in handsets.listed(study):
            click.echo(handset)
