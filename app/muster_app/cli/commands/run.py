from pathlib import Path

import click

from muster_app.cli.loading import launch
from muster_app.cli.terminal import study_argument


@click.command("run")
@study_argument
def command(folder: Path) -> None:
    """Open the station on a study."""
    launch(folder)
